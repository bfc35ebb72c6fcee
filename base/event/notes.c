#include "base/event/notes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/assert.h"
#include "base/range.h"

void tw_notes_free(struct tw_notes *notes)
{
    for (size_t i = 0; i < notes->properties.count; i++) {
        free(notes->properties.items[i].key);
        free(notes->properties.items[i].value);
    }
    free(notes->properties.items);
    free(notes->warnings.items);
    *notes = (struct tw_notes){ 0 };
}

bool tw_notes_check(const struct tw_notes *notes, struct tw_error *err)
{
    return !notes->failed || tw_fail_memory(err);
}

/* Returns the warning if this is its first case, and otherwise NULL. */
static struct tw_warning *count_warning(struct tw_notes *notes, const char *key, uint64_t count,
                                        struct tw_place place, const char *meaning)
{
    if (!count)
        return NULL;
    for (size_t i = 0; i < notes->warnings.count; i++) {
        struct tw_warning *known = &notes->warnings.items[i];

        if (strcmp(known->kind, key) == 0) {
            known->count += TW_MIN(count, UINT64_MAX - known->count);
            return NULL;
        }
    }
    struct tw_warning warning = { .count = count, .first = place };

    snprintf(warning.kind, sizeof warning.kind, "%s", key);
    snprintf(warning.meaning, sizeof warning.meaning, "%s", meaning);
    if (tw_array_push(&notes->warnings, warning))
        return &notes->warnings.items[notes->warnings.count - 1];
    notes->failed = true;
    return NULL;
}

static struct tw_warning *count_kind(struct tw_notes *notes, enum tw_warning_kind kind,
                                     uint64_t count, struct tw_place place)
{
    TW_ASSERT(kind > TW_WARN_NONE && kind < TW_WARNING_KINDS);
    return count_warning(notes, tw_warning_table[kind].key, count, place,
                         tw_warning_table[kind].meaning);
}

void tw_notes_warn(struct tw_notes *notes, enum tw_warning_kind kind, uint64_t count,
                   struct tw_place place)
{
    count_kind(notes, kind, count, place);
}

void tw_notes_warn_with(struct tw_notes *notes, enum tw_warning_kind kind, uint64_t count,
                        struct tw_place place, const char *format, ...)
{
    struct tw_warning *first = count_kind(notes, kind, count, place);
    char particulars[sizeof first->meaning];
    va_list args;

    if (!first)
        return;
    va_start(args, format);
    vsnprintf(particulars, sizeof particulars, format, args);
    va_end(args);
    size_t used = strlen(first->meaning);

    snprintf(first->meaning + used, sizeof first->meaning - used, ": %.*s",
             (int)(sizeof first->meaning - used), particulars);
}

const char *tw_notes_get(const struct tw_notes *notes, const char *key)
{
    for (size_t i = 0; i < notes->properties.count; i++) {
        if (strcmp(notes->properties.items[i].key, key) == 0)
            return notes->properties.items[i].value;
    }
    return NULL;
}

static char *copy_cut(struct tw_str text)
{
    return strndup(text.size ? text.data : "", TW_MIN(text.size, TW_MAX_PROPERTY_BYTES));
}

void tw_notes_set(struct tw_notes *notes, struct tw_str key, struct tw_str value)
{
    struct tw_property property = { copy_cut(key), copy_cut(value) };

    if (!property.key || !property.value) {
        notes->failed = true;
    } else if (notes->properties.count < TW_MAX_PROPERTIES && !tw_notes_get(notes, property.key)) {
        if (tw_array_push(&notes->properties, property))
            return;
        notes->failed = true;
    }
    free(property.key);
    free(property.value);
}

static int64_t time_of(const struct tw_notes *notes, const char *key)
{
    const char *text = tw_notes_get(notes, key);
    int64_t ts_ns = text ? strtoll(text, NULL, 10) : 0;

    return tw_time_is_valid(ts_ns) ? ts_ns : 0;
}

int64_t tw_notes_time_base_ns(const struct tw_notes *notes)
{
    return time_of(notes, TW_PROPERTY_TIME_BASE);
}

int64_t tw_notes_origin_ns(const struct tw_notes *notes)
{
    int64_t origin_ns = time_of(notes, TW_PROPERTY_ORIGIN);

    return TW_MAX(origin_ns, 0);
}

void tw_notes_merge(struct tw_notes *notes, const struct tw_notes *later, uint64_t lines_before)
{
    for (size_t i = 0; i < later->warnings.count; i++) {
        const struct tw_warning *warning = &later->warnings.items[i];
        struct tw_place place = warning->first;

        if (place.unit == TW_AT_LINE)
            place.at = tw_advance(place.at, lines_before);
        count_warning(notes, warning->kind, warning->count, place, warning->meaning);
    }
    for (size_t i = 0; i < later->properties.count; i++) {
        const struct tw_property *property = &later->properties.items[i];

        tw_notes_set(notes, tw_str_of(property->key), tw_str_of(property->value));
    }
    notes->failed |= later->failed;
}

void tw_warning_describe(const struct tw_warning *warning, struct tw_buffer *out)
{
    static const char *const units[] = {
        [TW_AT_LINE] = "line", [TW_AT_BYTE] = "byte", [TW_AT_TIME] = "time"
    };

    tw_buffer_printf(out, "%" PRIu64 ", first at %s %" PRId64 ": %s", warning->count,
                     units[warning->first.unit], warning->first.at, warning->meaning);
}

void tw_notes_encode(const struct tw_notes *notes, struct tw_buffer *out)
{
    tw_buffer_add_varint(out, notes->warnings.count);
    for (size_t i = 0; i < notes->warnings.count; i++) {
        const struct tw_warning *warning = &notes->warnings.items[i];

        tw_buffer_add_sized(out, tw_str_of(warning->kind));
        tw_buffer_add_sized(out, tw_str_of(warning->meaning));
        tw_buffer_add_varint(out, warning->count);
        tw_buffer_add_varint(out, warning->first.unit);
        tw_buffer_add_signed(out, warning->first.at);
    }
    tw_buffer_add_varint(out, notes->properties.count);
    for (size_t i = 0; i < notes->properties.count; i++) {
        tw_buffer_add_sized(out, tw_str_of(notes->properties.items[i].key));
        tw_buffer_add_sized(out, tw_str_of(notes->properties.items[i].value));
    }
}

void tw_notes_decode(struct tw_notes *notes, struct tw_decoder *in)
{
    for (uint32_t left = tw_decode_count(in); left > 0 && !in->failed; left--) {
        struct tw_str kind = tw_decode_sized(in);
        struct tw_str meaning = tw_decode_sized(in);
        struct tw_warning warning;

        snprintf(warning.kind, sizeof warning.kind, "%.*s", TW_STR_ARG(kind));
        snprintf(warning.meaning, sizeof warning.meaning, "%.*s", TW_STR_ARG(meaning));
        warning.count = tw_decode_varint(in);
        warning.first.unit = tw_decode_below(in, TW_AT_TIME + 1);
        warning.first.at = tw_decode_signed(in);
        count_warning(notes, warning.kind, warning.count, warning.first, warning.meaning);
    }
    for (uint32_t left = tw_decode_count(in); left > 0 && !in->failed; left--) {
        struct tw_str key = tw_decode_sized(in);

        tw_notes_set(notes, key, tw_decode_sized(in));
    }
}
