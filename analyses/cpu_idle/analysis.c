#include "analyses/cpu_idle/analysis.h"

#include "analyses/common/subscriber/subscriber.h"
#include "analyses/common/tables/columns.h"
#include "storage/state/state_builder.h"

enum { IDLE, LOSS };
enum { STATE, CPU };

static const struct tw_topic topics[] = {
    [IDLE] = { .names = TW_TRACEPOINT("power", "cpu_idle") "|power_cpu_idle",
               .kinds = TW_KIND(TW_EVENT_OTHER),
               .fields = { [STATE] = "state", [CPU] = "cpu_id" } },
    [LOSS] = TW_LOSS_TOPIC,
};

struct builder {
    struct tw_subscriber subscriber;
    struct tw_state_builder *state;
    tw_attrs cpus;
};

/* The CPU may have left its state at any time since it entered it. */
static void on_loss(struct builder *builder, int16_t lost_cpu)
{
    for (size_t cpu = 0; cpu < builder->cpus.count; cpu++) {
        const tw_attr attr = builder->cpus.items[cpu];

        if (attr && (lost_cpu == TW_NO_CPU || cpu == (size_t)lost_cpu) &&
            tw_state_current(builder->state, attr).type)
            tw_state_set(builder->state, attr, tw_state_since(builder->state, attr), TW_NULL,
                         TW_NO_DETAIL);
    }
}

static bool take(void *data, const struct tw_match *match, struct tw_error *err)
{
    struct builder *builder = data;
    int64_t state;
    int64_t cpu = match->event->cpu;

    if (tw_is_kernel_loss(match->event))
        on_loss(builder, match->event->cpu);
    if (match->topic != IDLE || !tw_match_integer(match, STATE, &state))
        return true;
    tw_match_integer(match, CPU, &cpu);
    if ((uint64_t)cpu >= TW_MAX_CPUS)
        return true;
    if (!tw_array_extend(&builder->cpus, (size_t)cpu + 1))
        return tw_fail_memory(err);
    tw_attr *attr = &builder->cpus.items[cpu];

    if (!*attr) {
        *attr = tw_state_add(builder->state, TW_ROOT_ATTR, TW_NO_NAME);
        tw_state_describe(builder->state, *attr, "cpu", TW_INTEGER(cpu));
    }
    /* -1, signed or not, leaves idle. */
    tw_state_set(builder->state, *attr, match->event->ts_ns,
                 (uint32_t)state == UINT32_MAX ? TW_NULL : TW_INTEGER(state), TW_NO_DETAIL);
    return true;
}

static void *begin(const struct tw_build *build, struct tw_error *err)
{
    static const struct tw_subscriber_class class = { sizeof(struct builder), topics,
                                                      TW_ARRAY_LEN(topics), 1, take };
    struct builder *builder = tw_subscriber_create(&class, build, err);

    if (!builder)
        return NULL;
    builder->state = tw_state_builder_create(build->store, build->budget, err);
    if (builder->state)
        return builder;
    tw_subscriber_destroy(builder);
    return NULL;
}

static bool finish(void *data, struct tw_range span, struct tw_error *err)
{
    return tw_state_close(((struct builder *)data)->state, span, err);
}

static void discard(void *data)
{
    struct builder *builder = data;

    tw_state_builder_destroy(builder->state);
    free(builder->cpus.items);
    tw_subscriber_destroy(builder);
}

static void *open_result(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    (void)sources;
    return tw_state_open(store, err);
}

static void close_result(void *state)
{
    tw_state_destroy(state);
}

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    struct tw_sql_track track = { .state = tw_sql_result(trace, &tw_cpu_idle_analysis, err) };
    bool ok = track.state;

    while (ok && ++track.attr < tw_state_attr_count(track.state)) {
        track.number = (int32_t)tw_state_fact(track.state, track.attr, "cpu").integer;
        ok = tw_sql_add_track(tracks, track, err);
    }
    return ok;
}

static const struct tw_sql_column columns[] = {
    TW_SQL_CPU_BY(TW_SQL_GROUP, tw_sql_get_number),
    { "state", TW_SQL_INTEGER, TW_SQL_PLAIN, tw_sql_get_value,
      "The idle driver's number for it, from 0 for the shallowest." },
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    { NULL },
};

static const struct tw_sql_table table = { "cpu_idle_states",
                                           "One row for each stay of a CPU in an idle state.",
                                           columns, list, &tw_sql_interval_reader };

const struct tw_analysis_class tw_cpu_idle_analysis = {
    .id = "cpu_idle",
    .version = 2,
    .begin = begin,
    .consume = tw_subscriber_consume,
    .finish = finish,
    .discard = discard,
    .open = open_result,
    .close = close_result,
    .outputs = (const struct tw_output_class *const[]){ &tw_cpu_idle_output, NULL },
    .tables = (const struct tw_sql_table *const[]){ &table, NULL },
};
