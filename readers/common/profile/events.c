/* Turns a profile that has been filled in into batches of events. */
#include "base/event/fields.h"
#include "readers/common/profile/profile.h"

enum { MILLION = 1000000, USUAL_GAPS_IN_A_LONG_ONE = 4 };

static int by_series_and_time(const void *left, const void *right)
{
    const struct tw_profile_sample *a = left;
    const struct tw_profile_sample *b = right;

    if (a->series != b->series)
        return TW_COMPARE(a->series, b->series);
    if (a->ts_ns != b->ts_ns)
        return TW_COMPARE(a->ts_ns, b->ts_ns);
    return a->stack != b->stack ? TW_COMPARE(a->stack, b->stack) : TW_COMPARE(a->weight, b->weight);
}

static int ascending(const void *left, const void *right)
{
    return TW_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/* The time until the next sample of the same series, or 0. */
static int64_t gap_after(const struct tw_profile *profile, size_t at)
{
    const struct tw_profile_sample *sample = &profile->samples.items[at];

    return at + 1 < profile->samples.count && sample[1].series == sample->series
               ? sample[1].ts_ns - sample->ts_ns
               : 0;
}

/* The median gap stands for the sampling period, which these files do not give. */
static void find_long_gaps(struct tw_profile *profile)
{
    TW_ARRAY(int64_t) gaps = { 0 };

    for (size_t i = 0; i < profile->samples.count; i++) {
        if (profile->series.items[profile->samples.items[i].series].bits & TW_SERIES_HAS_GAPS &&
            gap_after(profile, i))
            tw_profile_check_memory(profile, tw_array_push(&gaps, gap_after(profile, i)));
    }
    tw_array_sort(&gaps, ascending);
    for (size_t i = 0; gaps.count && i < profile->series.count; i++) {
        if (profile->series.items[i].bits & TW_SERIES_HAS_GAPS)
            profile->series.items[i].longest_ns =
                TW_MIN(gaps.items[(gaps.count - 1) / 2], INT64_MAX / USUAL_GAPS_IN_A_LONG_ONE) *
                USUAL_GAPS_IN_A_LONG_ONE;
    }
    free(gaps.items);
}

/* Weights are integers, so a measure with fractions is counted in millionths. */
static void scale_fractions(struct tw_profile *profile)
{
    for (size_t i = 0; i < profile->samples.count; i++) {
        struct tw_profile_sample *sample = &profile->samples.items[i];

        if (!(profile->fractional >> profile->series.items[sample->series].measure & 1))
            continue;
        if (sample->weight >= TW_TIME_MAX / MILLION)
            tw_profile_fail(profile, TW_ERR_LIMIT, "it has fractions, and weights over 4 * 10^12");
        else
            sample->weight = sample->weight * MILLION + sample->millionths;
    }
    for (size_t i = 0; i < profile->measures.count; i++) {
        struct tw_profile_measure *measure = &profile->measures.items[i];

        if (!(profile->fractional >> i & 1))
            continue;
        tw_buffer_clear(&profile->text);
        tw_buffer_printf(&profile->text, "%.200s (millionths)",
                         tw_names_text(&profile->names, measure->name).data);
        measure->name = tw_names_intern(&profile->names, tw_buffer_str(&profile->text));
        measure->unit = TW_UNIT_COUNT;
    }
}

static tw_name carry(const struct tw_profile *profile, struct tw_batch *batch, int64_t name)
{
    return tw_batch_intern(batch, tw_names_text(&profile->names, (tw_name)name));
}

static void set_thread(const struct tw_profile *profile, struct tw_batch *batch,
                       struct tw_event *event, size_t number)
{
    const struct tw_profile_thread *thread = &profile->threads.items[number];

    event->flags |= TW_EVENT_LOCAL_TID | thread->flags;
    event->pid =
        thread->flags & TW_EVENT_TEXT_PID ? carry(profile, batch, thread->pid) : thread->pid;
    event->tid =
        thread->flags & TW_EVENT_TEXT_TID ? carry(profile, batch, thread->tid) : thread->tid;
}

static void add_name(const struct tw_profile *profile, struct tw_batch *batch, size_t thread,
                     enum tw_event_kind kind, tw_name name)
{
    if (!name)
        return;
    struct tw_event *event = tw_batch_add_untimed(batch, kind);

    set_thread(profile, batch, event, thread);
    event->info.name = carry(profile, batch, name);
}

static tw_name spell(struct tw_profile *profile, struct tw_batch *batch, tw_stack_id stack)
{
    size_t size = profile->frames.items[stack].text_bytes;

    tw_buffer_clear(&profile->text);
    char *text = (char *)tw_buffer_room(&profile->text, size);

    if (!tw_profile_check_memory(profile, text))
        return TW_NO_NAME;
    for (; stack; stack = profile->frames.items[stack].caller) {
        const struct tw_profile_frame *frame = &profile->frames.items[stack];
        struct tw_str name = tw_names_text(&profile->names, frame->name);

        memcpy(text + frame->text_bytes - name.size, name.data, name.size);
        if (frame->caller)
            text[frame->text_bytes - name.size - 1] = '\n';
    }
    return tw_batch_intern(batch, (struct tw_str){ text, size });
}

static void add_labels(struct tw_batch *batch, struct tw_str labels)
{
    for (struct tw_decoder in = tw_decoder_of(labels); tw_decoder_left(&in);) {
        struct tw_str key = tw_decode_sized(&in);

        tw_fields_add_text(batch, key, tw_decode_sized(&in));
    }
}

static void add_sample(struct tw_profile *profile, struct tw_batch *batch, size_t at)
{
    const struct tw_profile_sample *sample = &profile->samples.items[at];
    const struct tw_profile_series *series = &profile->series.items[sample->series];
    const struct tw_profile_measure *measure = &profile->measures.items[series->measure];
    struct tw_event *event = tw_batch_add(batch, sample->ts_ns, tw_batch_constant(batch, "sample"));

    set_thread(profile, batch, event, series->thread);
    if (!sample->stack || !(series->bits & TW_SERIES_COUNTED))
        event->flags |= TW_EVENT_DERIVED;
    if (!sample->stack) /* It only makes the trace reach its time. */
        return;
    event->kind = TW_EVENT_SAMPLE;
    event->variant = measure->unit;
    event->layout = tw_batch_constant(batch, "measure=s1 weight=n0 stack=s0");
    event->sample.stack = spell(profile, batch, sample->stack);
    event->sample.measure = carry(profile, batch, measure->name);
    event->sample.weight = sample->weight;
    event->sample.declared = measure->declared;
    if (series->bits & TW_SERIES_CHARTED)
        event->sample.shown_ns = TW_MIN(gap_after(profile, at), series->longest_ns);
    add_labels(batch, tw_names_text(&profile->names, sample->labels));
}

static void add_mark(const struct tw_profile *profile, struct tw_batch *batch,
                     const struct tw_profile_mark *mark)
{
    struct tw_event *event = tw_batch_add(batch, mark->ts_ns, carry(profile, batch, mark->name));

    set_thread(profile, batch, event, mark->thread);
    event->kind = mark->kind;
    event->slot.name[0] = event->name;
    if (mark->kind == TW_EVENT_ASYNC_BEGIN || mark->kind == TW_EVENT_ASYNC_END) {
        event->async.scope = event->name;
        event->async.id = mark->id;
        event->variant = TW_ASYNC_NESTS;
    } else if (mark->kind == TW_EVENT_COUNTER) {
        event->counter.integer = mark->value;
        event->layout = tw_batch_constant(batch, "value=n1");
    }
    add_labels(batch, tw_names_text(&profile->names, mark->labels));
}

static bool add_next(struct tw_profile *profile, struct tw_batch *batch)
{
    if (profile->next_thread < profile->threads.count) {
        const struct tw_profile_thread *thread = &profile->threads.items[profile->next_thread];

        add_name(profile, batch, profile->next_thread, TW_EVENT_PROCESS_INFO, thread->process_name);
        add_name(profile, batch, profile->next_thread++, TW_EVENT_THREAD_INFO, thread->name);
    } else if (profile->next_mark < profile->marks.count) {
        add_mark(profile, batch, &profile->marks.items[profile->next_mark++]);
    } else if (profile->next_sample < profile->samples.count) {
        add_sample(profile, batch, profile->next_sample++);
    } else {
        return false;
    }
    return true;
}

enum tw_step tw_profile_read(struct tw_profile *profile, struct tw_batch *batch,
                             struct tw_error *err)
{
    bool has_more = !profile->is_finished;

    if (!profile->is_finished && tw_profile_goes_on(profile)) {
        profile->is_finished = true;
        tw_map_free(&profile->callees);
        tw_array_sort(&profile->samples, by_series_and_time);
        find_long_gaps(profile);
        scale_fractions(profile);
        tw_notes_merge(&batch->notes, &profile->notes, 0);
    }
    while (tw_profile_goes_on(profile) && !tw_batch_is_full(batch) && add_next(profile, batch))
        has_more = true;
    if (profile->failure.code) {
        *err = profile->failure;
        return TW_STEP_FAILED;
    }
    if (!tw_notes_check(&profile->notes, err) || !tw_batch_check(batch, err))
        return TW_STEP_FAILED;
    return has_more ? TW_STEP_ITEM : TW_STEP_END;
}
