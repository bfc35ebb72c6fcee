#include "analyses/perf_counters/analysis.h"

#include "base/event/fields.h"
#include "base/map.h"

#define PREFIX "context.perf_"

enum { LONGEST_NAME = 128, MOST_NAMES = 1 << 12 };

struct reading {
    uint64_t value;
    uint32_t meter;
};

struct builder {
    struct tw_build build;
    struct tw_meters_builder meters;
    TW_ARRAY(struct reading) last;
    /* By counter, and CPU or thread: the place in `last`, plus one. By the name of an ungrouped
     * counter and ALL_CPUS: its meter, plus one. */
    struct tw_map places;
    TW_ARRAY(bool) is_probed; /* By the batch's names of events. */
};

#define ALL_CPUS UINT64_MAX

static bool has_counters(const struct tw_batch *batch, const struct tw_event *event)
{
    return memmem(batch->fields.data + event->fields_at, event->fields_size, PREFIX,
                  strlen(PREFIX));
}

/* All events of a channel have its contexts, so the first of each name tells. */
static bool probe(struct builder *builder, const struct tw_batch *batch, bool *found)
{
    const struct tw_event *end = batch->events.items + batch->events.count;

    builder->is_probed.count = 0;
    if (!tw_array_extend(&builder->is_probed, tw_names_limit(&batch->names)))
        return false;
    bool *is_probed = builder->is_probed.items;

    for (const struct tw_event *event = batch->events.items; event < end; event++) {
        if (is_probed[event->name] || event->flags & TW_EVENT_DERIVED)
            continue;
        is_probed[event->name] = true;
        if (event->cpu != TW_NO_CPU && has_counters(batch, event)) {
            *found = true;
            break;
        }
    }
    return true;
}

static enum tw_perf_group group_of(struct tw_str name)
{
    if (tw_str_starts(name, TW_STR("cpu_")))
        return TW_PERF_OF_CPU;
    return tw_str_starts(name, TW_STR("thread_")) ? TW_PERF_OF_THREAD : TW_PERF_UNGROUPED;
}

static bool add_reading(struct builder *builder, struct tw_meter meter, uint64_t owner,
                        struct tw_error *err)
{
    const bool is_shared = meter.group == TW_PERF_UNGROUPED;
    uint32_t number = is_shared ? tw_map_get(&builder->places, meter.name, ALL_CPUS) : 0;

    if (number) {
        int64_t *first = &builder->meters.built.list.items[number - 1].numbers[TW_PERF_FIRST];

        *first = tw_add_saturating(*first, meter.numbers[TW_PERF_FIRST]);
    } else {
        if (!tw_meters_add(&builder->meters, &builder->build, meter, err))
            return false;
        number = (uint32_t)builder->meters.built.list.count;
    }
    return (tw_array_push(&builder->last,
                          (struct reading){ (uint64_t)meter.numbers[TW_PERF_FIRST], number - 1 }) &&
            tw_map_put(&builder->places, meter.name, owner, (uint32_t)builder->last.count) &&
            (!is_shared || tw_map_put(&builder->places, meter.name, ALL_CPUS, number))) ||
           tw_fail_memory(err);
}

static bool read_counter(struct builder *builder, const struct tw_event *event,
                         tw_thread_number thread, struct tw_str text, int64_t value,
                         struct tw_error *err)
{
    struct tw_names *names = &builder->meters.built.names;
    const enum tw_perf_group group = group_of(text);
    const uint64_t owner = group == TW_PERF_OF_THREAD ? thread : (uint64_t)event->cpu;
    const tw_name name = tw_names_limit(names) < MOST_NAMES ? tw_names_intern(names, text)
                                                            : tw_names_find(names, text);
    const uint32_t place = tw_map_get(&builder->places, name, owner);

    if (!name || (group == TW_PERF_OF_THREAD && !thread))
        return true;
    if (!place) {
        const int64_t shown = group == TW_PERF_OF_THREAD
                                  ? tw_thread_at(builder->build.processes, thread)->tid.number
                                  : event->cpu;

        return !tw_meters_have_room(&builder->meters, &builder->build, 1, event->ts_ns) ||
               add_reading(builder, (struct tw_meter){ group, name, { shown, value } }, owner, err);
    }
    struct reading *last = &builder->last.items[place - 1];

    /* A counter falls when it is reset, as when its CPU comes online again. */
    if ((uint64_t)value > last->value)
        tw_meters_count(&builder->meters, last->meter, event->ts_ns,
                        (int64_t)((uint64_t)value - last->value), thread);
    last->value = (uint64_t)value;
    return true;
}

static bool read_event(struct builder *builder, const struct tw_feed *feed, size_t place,
                       struct tw_error *err)
{
    const struct tw_event *event = &feed->batch->events.items[place];
    struct tw_fields fields = tw_fields_of(feed->batch, event);
    int64_t value;

    for (struct tw_field field; tw_fields_next(&fields, &field);) {
        if (tw_str_take(&field.name, TW_STR(PREFIX)) && field.name.size <= LONGEST_NAME &&
            tw_field_to_integer(&field, &value) && value >= 0 &&
            !read_counter(builder, event, tw_running_thread(event, &feed->actors[place]),
                          field.name, value, err))
            return false;
    }
    return true;
}

static bool consume(void *data, const struct tw_feed *feed, struct tw_error *err)
{
    struct builder *builder = data;
    const struct tw_batch *batch = feed->batch;
    struct tw_names *names = &builder->meters.built.names;
    bool found = builder->last.count;

    if (!found && batch->fields.size && !probe(builder, batch, &found))
        return tw_fail_memory(err);
    if (!found)
        return true;
    tw_names_intern(names, TW_STR("CPU")); /* As in enum tw_perf_group. */
    tw_names_intern(names, TW_STR("TID"));
    tw_names_intern(names, TW_STR("Ungrouped"));
    for (size_t i = 0; i < batch->events.count; i++) {
        if (batch->events.items[i].cpu != TW_NO_CPU && !read_event(builder, feed, i, err))
            return false;
    }
    return true;
}

static void *begin(const struct tw_build *build, struct tw_error *err)
{
    struct builder *builder = tw_alloc(1, sizeof *builder, err);

    if (builder)
        builder->build = *build;
    return builder;
}

static bool finish(void *data, struct tw_range span, struct tw_error *err)
{
    struct builder *builder = data;

    (void)span;
    return tw_meters_finish(&builder->meters, &builder->build, err);
}

static void discard(void *data)
{
    struct builder *builder = data;

    tw_meters_builder_free(&builder->meters);
    tw_map_free(&builder->places);
    free(builder->last.items);
    free(builder->is_probed.items);
    free(builder);
}

const struct tw_analysis_class tw_perf_counters_analysis = {
    .id = "perf_counters",
    .version = 1,
    .sources = { &tw_processes_analysis },
    .begin = begin,
    .consume = consume,
    .finish = finish,
    .discard = discard,
    .open = tw_meters_open_result,
    .close = tw_meters_close_result,
    .tables = (const struct tw_sql_table *const[]){ &tw_sql_perf_counters_table, NULL },
};
