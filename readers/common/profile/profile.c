#include "readers/common/profile/profile.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

enum { MAX_SAMPLES = 1 << 24, MAX_DEPTH = 100000, MAX_MEASURES = 64, MILLION = 1000000 };
#define MAX_STACK_BYTES TW_MIB(8)

/* A few bytes of a table can stand for a deep stack, which every analysis then walks. So the frames
 * of all samples are limited by the file's size, and long names count as several frames. */
enum { FREE_FRAMES = 1 << 25, FRAMES_PER_BYTE = 256, MAX_FRAMES = 1 << 30, BYTES_PER_FRAME = 128 };

void tw_profile_init(struct tw_profile *profile, const struct tw_source *source)
{
    *profile = (struct tw_profile){ .source = source };
    tw_profile_check_memory(profile, tw_array_extend(&profile->frames, 1));
}

void tw_profile_free(struct tw_profile *profile)
{
    tw_names_free(&profile->names);
    tw_notes_free(&profile->notes);
    free(profile->frames.items);
    free(profile->threads.items);
    free(profile->series.items);
    free(profile->samples.items);
    free(profile->marks.items);
    free(profile->measures.items);
    tw_map_free(&profile->callees);
    tw_map_free(&profile->series_numbers);
    tw_map_free(&profile->thread_numbers);
    tw_buffer_free(&profile->text);
}

bool tw_profile_goes_on(struct tw_profile *profile)
{
    return !profile->failure.code && tw_go_on(profile->source->cancel, &profile->failure) &&
           tw_names_check(&profile->names, &profile->failure);
}

bool tw_profile_fail(struct tw_profile *profile, enum tw_errc code, const char *format, ...)
{
    char cause[256];
    va_list arguments;

    if (profile->failure.code)
        return false;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return tw_fail(&profile->failure, code, "cannot read '%s': %s", profile->source->path, cause);
}

bool tw_profile_check_memory(struct tw_profile *profile, bool had_memory)
{
    return had_memory || tw_profile_fail(profile, TW_ERR_MEMORY, "out of memory");
}

bool tw_profile_check_rows(struct tw_profile *profile, size_t rows)
{
    return rows <= TW_MAX_PROFILE_ROWS ||
           tw_profile_fail(profile, TW_ERR_LIMIT, "a table of its profile has over %d rows",
                           TW_MAX_PROFILE_ROWS);
}

bool tw_profile_charge(struct tw_profile *profile, size_t frames, size_t text_bytes)
{
    uint64_t most = TW_MIN(FREE_FRAMES + FRAMES_PER_BYTE * profile->source_bytes, MAX_FRAMES);

    profile->work += frames + text_bytes / BYTES_PER_FRAME;
    return profile->work <= most ||
           tw_profile_fail(profile, TW_ERR_LIMIT,
                           "its samples expand to over %llu frames, the limit for its size",
                           (unsigned long long)most);
}

tw_name tw_profile_name(struct tw_profile *profile, struct tw_str text)
{
    if (!tw_profile_charge(profile, 0, text.size))
        return TW_NO_NAME;
    if (!text.size || !memchr(text.data, '\n', text.size))
        return tw_names_intern(&profile->names, text.size ? text : TW_UNKNOWN_FRAME);
    tw_buffer_clear(&profile->text);
    for (size_t i = 0; i < text.size; i++)
        tw_buffer_add_byte(&profile->text, text.data[i] == '\n' ? ' ' : (uint8_t)text.data[i]);
    tw_profile_check_memory(profile, !profile->text.failed);
    return tw_names_intern(&profile->names, tw_buffer_str(&profile->text));
}

tw_name tw_profile_missing_name(struct tw_profile *profile)
{
    tw_profile_warn(profile, TW_WARN_BROKEN_STACK);
    return tw_profile_name(profile, TW_UNKNOWN_FRAME);
}

tw_stack_id tw_profile_push(struct tw_profile *profile, tw_stack_id caller, tw_name name)
{
    if (profile->failure.code || !tw_profile_charge(profile, 1, 0))
        return TW_NO_STACK;
    tw_stack_id stack = tw_map_get(&profile->callees, caller, name);

    if (stack)
        return stack;
    struct tw_profile_frame above = profile->frames.items[caller];
    size_t text_bytes =
        above.text_bytes + (caller != TW_NO_STACK) + tw_names_text(&profile->names, name).size;
    struct tw_profile_frame frame = { caller, name, above.depth + 1, (uint32_t)text_bytes };

    stack = (tw_stack_id)profile->frames.count;
    if (frame.depth > MAX_DEPTH || text_bytes > MAX_STACK_BYTES)
        return tw_profile_fail(profile, TW_ERR_LIMIT,
                               "a stack has over %d frames, or 8 MiB of names", MAX_DEPTH);
    return tw_profile_check_rows(profile, stack) &&
                   tw_profile_check_memory(profile,
                                           tw_array_push(&profile->frames, frame) &&
                                               tw_map_put(&profile->callees, caller, name, stack))
               ? stack
               : TW_NO_STACK;
}

uint32_t tw_profile_thread(struct tw_profile *profile, struct tw_profile_thread thread)
{
    uint64_t pid = (uint64_t)thread.pid ^ (uint64_t)thread.flags << 56;
    uint32_t known = tw_map_get(&profile->thread_numbers, pid, (uint64_t)thread.tid);
    uint32_t number = (uint32_t)profile->threads.count;

    if (known)
        return known - 1;
    if (tw_profile_check_rows(profile, number))
        tw_profile_check_memory(profile, tw_array_push(&profile->threads, thread) &&
                                             tw_map_put(&profile->thread_numbers, pid,
                                                        (uint64_t)thread.tid, number + 1));
    return number;
}

uint32_t tw_profile_sole_thread(struct tw_profile *profile)
{
    tw_name name = tw_names_intern(&profile->names, TW_STR("profile"));

    return tw_profile_thread(
        profile, (struct tw_profile_thread){ name, name, TW_EVENT_TEXT_PID | TW_EVENT_TEXT_TID });
}

uint32_t tw_profile_measure(struct tw_profile *profile, struct tw_str name, enum tw_unit unit,
                            int64_t declared)
{
    /* Samples must never be added to the measure of calls. */
    struct tw_profile_measure measure = {
        tw_names_intern(&profile->names,
                        tw_str_equal(name, TW_STR("calls")) ? TW_STR("sampled calls") : name),
        unit, declared
    };
    uint32_t number = 0;

    for (; number < profile->measures.count; number++) {
        if (profile->measures.items[number].name == measure.name &&
            profile->measures.items[number].unit == unit)
            return number;
    }
    if (number == MAX_MEASURES)
        return tw_profile_fail(profile, TW_ERR_LIMIT, "it has over %d measures", MAX_MEASURES);
    tw_profile_check_memory(profile, tw_array_push(&profile->measures, measure));
    return number;
}

uint32_t tw_profile_series(struct tw_profile *profile, uint32_t thread, uint32_t measure,
                           unsigned bits)
{
    uint32_t known = tw_map_get(&profile->series_numbers, thread, measure);
    uint32_t number = (uint32_t)profile->series.count;
    struct tw_profile_series series = { thread, measure, bits, INT64_MAX };

    if (known)
        return known - 1;
    if (tw_profile_check_rows(profile, number))
        tw_profile_check_memory(
            profile, tw_array_push(&profile->series, series) &&
                         tw_map_put(&profile->series_numbers, thread, measure, number + 1));
    return number;
}

void tw_profile_add_label(struct tw_buffer *labels, struct tw_str key, struct tw_str value)
{
    tw_buffer_add_sized(labels, key);
    tw_buffer_add_sized(labels, value);
}

tw_name tw_profile_labels(struct tw_profile *profile, const struct tw_buffer *labels)
{
    tw_profile_check_memory(profile, !labels->failed);
    return tw_names_intern(&profile->names, tw_buffer_str(labels));
}

/* A call graph holds no negative weights, which the difference of two profiles has. */
static void move_to_decreases(struct tw_profile *profile, struct tw_profile_sample *sample)
{
    struct tw_profile_series series = profile->series.items[sample->series];
    struct tw_profile_measure measure = profile->measures.items[series.measure];

    tw_buffer_clear(&profile->text);
    tw_buffer_printf(&profile->text, "%.200s (negative)",
                     tw_names_text(&profile->names, measure.name).data);
    tw_profile_warn(profile, TW_WARN_NEGATIVE_WEIGHT);
    sample->series = tw_profile_series(
        profile, series.thread,
        tw_profile_measure(profile, tw_buffer_str(&profile->text), measure.unit, 0),
        series.bits & TW_SERIES_COUNTED);
    sample->weight = -TW_MAX(sample->weight, -INT64_MAX);
    sample->millionths = -sample->millionths;
}

static bool has_room(struct tw_profile *profile)
{
    return !profile->failure.code &&
           (profile->samples.count + profile->marks.count < MAX_SAMPLES ||
            tw_profile_fail(profile, TW_ERR_LIMIT, "its samples have over %d values", MAX_SAMPLES));
}

void tw_profile_add(struct tw_profile *profile, struct tw_profile_sample sample)
{
    TW_ASSERT(tw_time_is_valid(sample.ts_ns));
    if (!profile->failure.code && (sample.weight < 0 || sample.millionths < 0))
        move_to_decreases(profile, &sample);
    if (!has_room(profile))
        return;
    struct tw_profile_series series = profile->series.items[sample.series];

    if (profile->measures.items[series.measure].unit == TW_UNIT_NS) {
        sample.weight += sample.millionths >= MILLION / 2;
        sample.millionths = 0;
    }
    if (!sample.weight && !sample.millionths)
        sample.stack = TW_NO_STACK;
    if (!sample.stack && !(series.bits & TW_SERIES_CHARTED))
        return;
    struct tw_profile_frame frame = profile->frames.items[sample.stack];

    profile->fractional |= (uint64_t)(sample.millionths != 0) << series.measure;
    profile->weighed_samples += sample.stack != TW_NO_STACK;
    if (tw_profile_charge(profile, frame.depth,
                          frame.text_bytes + tw_names_text(&profile->names, sample.labels).size))
        tw_profile_check_memory(profile, tw_array_push(&profile->samples, sample));
}

void tw_profile_add_mark(struct tw_profile *profile, struct tw_profile_mark mark)
{
    TW_ASSERT(tw_time_is_valid(mark.ts_ns));
    if (has_room(profile) &&
        tw_profile_charge(profile, 1,
                          tw_names_text(&profile->names, mark.name).size +
                              tw_names_text(&profile->names, mark.labels).size))
        tw_profile_check_memory(profile, tw_array_push(&profile->marks, mark));
}

/* A long double holds any time to the nanosecond, which a double does not. */
bool tw_amount_read(struct tw_str text, int64_t scale, struct tw_amount *amount)
{
    char digits[64];
    char *end;
    int64_t whole;

    if (tw_str_to_int(text, &whole)) {
        if (__builtin_mul_overflow(whole, scale, &whole) || !tw_time_is_valid(whole))
            return false;
        *amount = (struct tw_amount){ whole, 0 };
        return true;
    }
    if (!text.size || text.size >= sizeof digits)
        return false;
    *(char *)mempcpy(digits, text.data, text.size) = '\0';
    if (strspn(digits, "0123456789+-.eE") != text.size)
        return false;
    long double value = strtold(digits, &end) * scale;

    if (*end || !(fabsl(value) < TW_TIME_MAX - 1))
        return false;
    int64_t millionths = llroundl((value - truncl(value)) * MILLION);

    *amount = (struct tw_amount){ (int64_t)value + millionths / MILLION,
                                  (int32_t)(millionths % MILLION) };
    return true;
}

bool tw_scaled_read(struct tw_str text, int64_t scale, int64_t *value)
{
    struct tw_amount amount;

    if (!tw_amount_read(text, scale, &amount))
        return false;
    *value = amount.whole + amount.millionths / (MILLION / 2);
    return true;
}

int64_t tw_unit_scale(struct tw_str name, enum tw_unit *unit)
{
    static const struct {
        const char *names[4];
        enum tw_unit unit;
        int64_t scale;
    } known[] = {
        { { "nanoseconds", "nanosecond", "ns" }, TW_UNIT_NS, 1 },
        { { "microseconds", "microsecond", "us", "µs" }, TW_UNIT_NS, 1000 },
        { { "milliseconds", "millisecond", "ms", "tracing-ms" }, TW_UNIT_NS, MILLION },
        { { "seconds", "second", "s" }, TW_UNIT_NS, INT64_C(1000) * MILLION },
        { { "bytes", "byte" }, TW_UNIT_BYTES, 1 },
        { { "kilobytes", "kilobyte", "kb" }, TW_UNIT_BYTES, 1 << 10 },
        { { "megabytes", "megabyte", "mb" }, TW_UNIT_BYTES, 1 << 20 },
    };

    for (size_t i = 0; i < TW_ARRAY_LEN(known); i++) {
        for (size_t k = 0; k < TW_ARRAY_LEN(known[i].names) && known[i].names[k]; k++) {
            *unit = known[i].unit;
            if (tw_str_equal(name, tw_str_of(known[i].names[k])))
                return known[i].scale;
        }
    }
    *unit = TW_UNIT_COUNT;
    return 1;
}
