/* Keeps each thread's samples in a row for each measure, and puts the measures in order. */
#include "analyses/callstack/recorder.h"

/* What makes a measure the default, best first. */
enum preference { CHOSEN_BY_FILE, CLOCK, CLOCK_TICKS, CYCLES, COUNTER, TRACEPOINT };

static bool names_a_clock(struct tw_str name)
{
    return tw_str_starts(name, TW_STR("cpu-clock")) || tw_str_starts(name, TW_STR("task-clock"));
}

static enum preference preference_of(struct tw_str name, enum tw_unit unit)
{
    if (unit == TW_UNIT_NS)
        return CLOCK;
    if (names_a_clock(name))
        return CLOCK_TICKS;
    if (tw_str_equal(name, TW_STR("cycles")) || tw_str_equal(name, TW_STR("cpu-cycles")))
        return CYCLES;
    return tw_str_find(name, TW_STR(":")) ? TRACEPOINT : COUNTER;
}

/* A sample that names no measure is time only if it has the period of a clock. */
static struct tw_measure measure_of(struct tw_recorder *recorder, const struct tw_batch *batch,
                                    const struct tw_event *event)
{
    if (event->sample.measure)
        return (struct tw_measure){ tw_name_map_get(&recorder->names, event->sample.measure),
                                    event->variant };
    bool is_time = event->sample.weight > 1 && names_a_clock(tw_batch_text(batch, event->name));

    return (struct tw_measure){ tw_names_intern(tw_state_builder_names(recorder->state),
                                                TW_STR("samples")),
                                is_time ? TW_UNIT_NS : TW_UNIT_COUNT };
}

static tw_attr add_row(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                       struct tw_measure measure, int64_t declared)
{
    tw_attr rows = tw_recorder_attr(recorder, &thread->attr, &thread->samples, TW_STACKS_SAMPLES);
    struct tw_sample_row row = { tw_state_add(recorder->state, rows, measure.name), measure };

    row.declared = declared > 0 ? declared : INT64_MAX;
    row.preference =
        declared < 0
            ? CHOSEN_BY_FILE
            : preference_of(tw_names_text(tw_state_builder_names(recorder->state), measure.name),
                            measure.unit);
    if (!row.attr || !tw_array_push(&recorder->sample_rows, row))
        tw_state_fail_memory(recorder->state);
    return row.attr;
}

void tw_record_sample(struct tw_recorder *recorder, const struct tw_batch *batch,
                      const struct tw_event *event, const struct tw_roles *roles)
{
    struct tw_measure measure = measure_of(recorder, batch, event);
    uint64_t key = (uint64_t)measure.name << 8 | measure.unit;
    tw_attr row = tw_map_get(&recorder->sample_attrs, roles->self, key);

    if (!row) {
        row = add_row(recorder, &recorder->threads.items[roles->self], measure,
                      event->sample.measure ? event->sample.declared : 0);
        if (row && !tw_map_put(&recorder->sample_attrs, roles->self, key, row))
            tw_state_fail_memory(recorder->state);
    }
    tw_state_mark(recorder->state, row, event->ts_ns,
                  TW_STRING(tw_name_map_get(&recorder->names, event->sample.stack)),
                  tw_sample_detail(event->sample.weight));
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
