/* Keeps each thread's samples in a row for each measure, and puts the measures in order. */
#include "analyses/callstack/recorder.h"

/* What makes a measure the default, best first. */
enum preference { CHOSEN_BY_FILE, CLOCK, CLOCK_TICKS, CYCLES, COUNTER, TRACEPOINT };

static enum preference preference_of(struct tw_str name, enum tw_unit unit)
{
    if (unit == TW_UNIT_NS)
        return CLOCK;
    if (tw_str_starts(name, TW_STR("cpu-clock")) || tw_str_starts(name, TW_STR("task-clock")))
        return CLOCK_TICKS;
    if (tw_str_equal(name, TW_STR("cycles")) || tw_str_equal(name, TW_STR("cpu-cycles")))
        return CYCLES;
    return tw_str_find(name, TW_STR(":")) ? TRACEPOINT : COUNTER;
}

/* "cycles" for "cycles:u": the name without the privilege levels that were counted. */
static struct tw_str counter_of(struct tw_str measure)
{
    size_t size = measure.size;

    while (size &&
           memchr(TW_PRIVILEGE_LEVELS, measure.data[size - 1], sizeof TW_PRIVILEGE_LEVELS - 1))
        size--;
    return size && size < measure.size && measure.data[size - 1] == ':'
               ? (struct tw_str){ measure.data, size - 1 }
               : measure;
}

static tw_attr add_row(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                       const struct tw_batch *batch, const struct tw_event *event)
{
    struct tw_str counter = counter_of(tw_batch_text(batch, event->sample.measure));
    int64_t declared = event->sample.declared;
    struct tw_sample_row row = {
        .parent = tw_recorder_attr(recorder, &thread->attr, &thread->samples, TW_STACKS_SAMPLES),
        .measure = { tw_name_map_get(&recorder->names, event->sample.measure), event->variant },
        .counter = tw_names_intern(tw_state_builder_names(recorder->state), counter),
        .declared = declared > 0 ? declared : INT64_MAX,
        .preference = declared < 0 ? CHOSEN_BY_FILE : preference_of(counter, event->variant),
    };

    row.attr = tw_state_add(recorder->state, row.parent, row.measure.name);
    if (!row.attr || !tw_array_push(&recorder->sample_rows, row))
        tw_state_fail_memory(recorder->state);
    return row.attr;
}

void tw_record_sample(struct tw_recorder *recorder, const struct tw_batch *batch,
                      const struct tw_event *event, const struct tw_actors *actors)
{
    uint64_t key =
        (uint64_t)tw_name_map_get(&recorder->names, event->sample.measure) << 8 | event->variant;
    tw_attr row = tw_map_get(&recorder->sample_attrs, actors->self, key);

    if (!row) {
        row = add_row(recorder, &recorder->threads.items[actors->self], batch, event);
        if (row && !tw_map_put(&recorder->sample_attrs, actors->self, key, row))
            tw_state_fail_memory(recorder->state);
    }
    tw_state_mark(recorder->state, row, event->ts_ns,
                  TW_STRING(tw_name_map_get(&recorder->names, event->sample.stack)),
                  tw_sample_detail(event->sample.weight));
    if (event->sample.shown_ns > 0)
        tw_show_sample(recorder, batch, event, actors);
}

/* A counter that was sampled in one way only goes by its bare name. */
static void shorten_names(struct tw_recorder *recorder)
{
    enum { SEVERAL = TW_NAMES_MAX_BYTES };
    struct tw_sample_row *rows = recorder->sample_rows.items;
    struct tw_map measures = { 0 }; /* By counter: its one measure's name plus one, or SEVERAL. */

    for (size_t i = 0; i < recorder->sample_rows.count; i++) {
        uint32_t known = tw_map_get(&measures, rows[i].counter, 0);
        uint32_t own = rows[i].measure.name + 1;

        if (!tw_map_put(&measures, rows[i].counter, 0, !known || known == own ? own : SEVERAL))
            tw_state_fail_memory(recorder->state);
    }
    for (size_t i = 0; i < recorder->sample_rows.count; i++) {
        if (tw_map_get(&measures, rows[i].counter, 0) != SEVERAL) {
            rows[i].measure.name = rows[i].counter;
            tw_state_move(recorder->state, rows[i].attr, rows[i].parent, rows[i].counter);
        }
    }
    tw_map_free(&measures);
}

/* Names settle what is left, so that it never matters which measure fired first. */
static int default_first(const void *left, const void *right)
{
    const struct tw_sample_row *a = left;
    const struct tw_sample_row *b = right;

    if (a->preference != b->preference)
        return TW_COMPARE(a->preference, b->preference);
    if (a->declared != b->declared)
        return TW_COMPARE(a->declared, b->declared);
    int order = tw_str_compare(a->text, b->text);

    return order ? order : TW_COMPARE(a->measure.unit, b->measure.unit);
}

void tw_finish_samples(struct tw_recorder *recorder)
{
    struct tw_sample_row *rows = recorder->sample_rows.items;
    size_t count = recorder->sample_rows.count;
    struct tw_map numbers = { 0 }; /* By name and unit, from 1. */

    shorten_names(recorder);
    for (size_t i = 0; i < count; i++)
        rows[i].text = tw_names_text(tw_state_builder_names(recorder->state), rows[i].measure.name);
    tw_array_sort(&recorder->sample_rows, default_first);
    for (size_t i = 0; i < count; i++) {
        struct tw_measure measure = rows[i].measure;
        uint32_t number = tw_map_get(&numbers, measure.name, measure.unit);

        if (!number) {
            number = (uint32_t)numbers.count + 1;
            if (!tw_map_put(&numbers, measure.name, measure.unit, number))
                tw_state_fail_memory(recorder->state);
        }
        tw_state_describe(recorder->state, rows[i].attr, TW_FACT_MEASURE, TW_INTEGER(number - 1));
        tw_state_describe(recorder->state, rows[i].attr, TW_FACT_UNIT, TW_INTEGER(measure.unit));
    }
    tw_map_free(&numbers);
}
