#include "analyses/workspace/experiment.h"

#include "analyses/workspace/alignment.h"
#include "analyses/workspace/config_store.h"
#include "analyses/workspace/time_offset.h"

static pthread_mutex_t ring_lock = PTHREAD_MUTEX_INITIALIZER;

void tw_configs_free(tw_configs *configs)
{
    for (size_t i = 0; i < configs->count; i++)
        tw_config_release(configs->items[i]);
    free(configs->items);
}

struct tw_config **tw_configs_find(const tw_configs *configs, const char *id)
{
    for (size_t i = 0; i < configs->count; i++) {
        if (strcmp(configs->items[i]->id.text, id) == 0)
            return &configs->items[i];
    }
    return NULL;
}

static bool fill_trace(struct tw_trace *trace, const struct tw_trace_row *row, size_t number,
                       struct tw_engine *engine, struct tw_error *err)
{
    struct tw_trace_row copy;

    if (!tw_trace_row_copy(&copy, row, err))
        return false;
    *trace = (struct tw_trace){ copy.uuid, copy.name, copy.path, copy.folder, copy.fingerprint };
    trace->index = engine ? tw_engine_open(engine, row, (unsigned)number, err) : NULL;
    return trace->index || !engine;
}

struct tw_experiment *tw_experiment_create(const struct tw_experiment_row *row,
                                           const struct tw_trace_row *traces, size_t count,
                                           struct tw_engine *engine, struct tw_error *err)
{
    struct tw_experiment *experiment =
        tw_alloc(1, sizeof *experiment + count * sizeof(struct tw_trace), err);

    if (!experiment)
        return NULL;
    experiment->uuid = row->uuid;
    experiment->name = strdup(row->name);
    experiment->is_open = engine;
    experiment->references = 1;
    experiment->next_live = experiment;
    experiment->used_ms = tw_engine_now_ms();
    experiment->trace_count = count;
    experiment->omits_time_base = row->omits_time_base;
    bool ok = experiment->name || tw_fail_memory(err);

    if (ok && engine) {
        experiment->alignment_mode = tw_default_alignment_mode(experiment, engine);
        experiment->alignment = tw_alignment_create(count, err);
        ok = experiment->alignment;
    }
    for (size_t i = 0; ok && i < count; i++) {
        ok = fill_trace(&experiment->traces[i], &traces[i], i, engine, err);
        experiment->traces[i].experiment = experiment;
        experiment->traces[i].number = i;
    }
    if (ok)
        return experiment;
    tw_experiment_release(experiment);
    return NULL;
}

struct tw_experiment *tw_experiment_remake(const struct tw_experiment *experiment,
                                           struct tw_engine *engine, struct tw_error *err)
{
    const struct tw_experiment_row row = { experiment->uuid, experiment->name,
                                           .omits_time_base = experiment->omits_time_base };
    struct tw_trace_row *rows = tw_alloc(experiment->trace_count, sizeof *rows, err);

    for (size_t i = 0; rows && i < experiment->trace_count; i++) {
        const struct tw_trace *trace = &experiment->traces[i];

        rows[i] = (struct tw_trace_row){ trace->uuid, trace->name, trace->path, trace->folder,
                                         trace->fingerprint };
    }
    struct tw_experiment *remade =
        rows ? tw_experiment_create(&row, rows, experiment->trace_count, engine, err) : NULL;

    free(rows);
    return remade;
}

struct tw_experiment *tw_experiment_snapshot(struct tw_experiment *experiment, struct tw_error *err)
{
    struct tw_experiment *copy = tw_experiment_remake(experiment, NULL, err);

    if (!copy || !experiment->is_open)
        return copy;
    tw_alignment_start(experiment);
    copy->is_open = true;
    copy->alignment_mode = experiment->alignment_mode;
    copy->alignment = tw_alignment_retain(experiment->alignment);
    for (size_t i = 0; i < copy->trace_count; i++) {
        copy->traces[i].index = tw_index_retain(experiment->traces[i].index);
        copy->traces[i].user_offset_ns = experiment->traces[i].user_offset_ns;
    }
    return copy;
}

void tw_experiment_succeed(struct tw_experiment *experiment, struct tw_experiment *previous)
{
    pthread_mutex_lock(&ring_lock);
    atomic_store(&experiment->cancel, atomic_load(&previous->cancel));
    experiment->next_live = previous->next_live;
    previous->next_live = experiment;
    pthread_mutex_unlock(&ring_lock);
}

static void leave_ring(struct tw_experiment *experiment)
{
    struct tw_experiment *before = experiment;

    pthread_mutex_lock(&ring_lock);
    while (before->next_live != experiment)
        before = before->next_live;
    before->next_live = experiment->next_live;
    pthread_mutex_unlock(&ring_lock);
}

struct tw_experiment *tw_experiment_retain(struct tw_experiment *experiment)
{
    atomic_fetch_add(&experiment->references, 1);
    return experiment;
}

struct tw_experiment *tw_experiment_lend(struct tw_experiment *experiment, struct tw_error *err)
{
    size_t trace_bytes = experiment->trace_count * sizeof(struct tw_trace);
    struct tw_experiment *handle = tw_alloc(1, sizeof *handle + trace_bytes, err);

    if (!handle)
        return NULL;
    handle->uuid = experiment->uuid;
    handle->name = experiment->name;
    handle->is_open = experiment->is_open;
    handle->references = 1;
    handle->original = tw_experiment_retain(experiment);
    handle->configs = experiment->configs;
    handle->builders = experiment->builders;
    handle->omits_time_base = experiment->omits_time_base;
    handle->alignment_mode = experiment->alignment_mode;
    handle->alignment = experiment->alignment;
    handle->trace_count = experiment->trace_count;
    memcpy(handle->traces, experiment->traces, trace_bytes);
    tw_experiment_succeed(handle, experiment);
    return handle;
}

/* Gives up a reference, and returns the experiment that nobody needs any more, if there is one. */
static struct tw_experiment *let_go(struct tw_experiment *experiment)
{
    while (experiment) {
        struct tw_experiment *original = experiment->original;

        atomic_store(&experiment->used_ms, tw_engine_now_ms());
        if (atomic_fetch_sub(&experiment->references, 1) > 1)
            break;
        leave_ring(experiment);
        if (!original)
            return experiment;
        free(experiment);
        experiment = original;
    }
    return NULL;
}

void tw_experiment_release(struct tw_experiment *experiment)
{
    experiment = let_go(experiment);
    if (!experiment)
        return;
    tw_configs_free(&experiment->configs); /* First, since their results borrow from the indexes. */
    tw_alignment_release(experiment->alignment);
    for (size_t i = 0; i < experiment->trace_count; i++) {
        tw_index_release(experiment->traces[i].index);
        free(experiment->traces[i].name);
        free(experiment->traces[i].path);
        free(experiment->traces[i].fingerprint);
    }
    free(experiment->name);
    free(experiment);
}

bool tw_experiment_list_configs(const struct tw_experiment *experiment,
                                const struct tw_config_type *type, tw_configs *configs,
                                struct tw_error *err)
{
    for (size_t i = 0; i < experiment->configs.count; i++) {
        struct tw_config *config = experiment->configs.items[i];

        if (config->type == type && !tw_array_push(configs, tw_config_retain(config)))
            return tw_fail_memory(err);
    }
    return true;
}

void tw_experiment_cancel(struct tw_experiment *experiment, bool deleted)
{
    struct tw_experiment *live = experiment;

    pthread_mutex_lock(&ring_lock);
    do {
        atomic_store(&live->cancel, true);
        live = live->next_live;
    } while (live != experiment);
    pthread_mutex_unlock(&ring_lock);
    for (size_t i = 0; i < experiment->configs.count; i++)
        tw_config_retire(experiment->configs.items[i], deleted);
}

bool tw_experiment_has_trace(const struct tw_experiment *experiment, const char *uuid)
{
    for (size_t i = 0; i < experiment->trace_count; i++) {
        if (strcasecmp(experiment->traces[i].uuid.text, uuid) == 0)
            return true;
    }
    return false;
}

int64_t tw_experiment_idle_since_ms(struct tw_experiment *experiment)
{
    pthread_mutex_lock(&ring_lock);
    bool is_held = experiment->next_live != experiment || atomic_load(&experiment->references) > 1;

    pthread_mutex_unlock(&ring_lock);
    int64_t since_ms = is_held ? INT64_MAX : atomic_load(&experiment->used_ms);

    for (size_t i = 0; i < experiment->trace_count; i++) {
        int64_t settled_ms = tw_index_settled_ms(experiment->traces[i].index);

        since_ms = TW_MAX(since_ms, settled_ms);
    }
    return since_ms;
}

bool tw_experiment_settle(struct tw_experiment *experiment, struct tw_error *err)
{
    for (size_t i = 0; i < experiment->trace_count; i++) {
        if (tw_index_status(experiment->traces[i].index).state == TW_INDEX_RUNNING)
            return tw_fail(err, TW_ERR_PENDING, "the trace is being indexed");
    }
    return tw_alignment_settle(experiment, err);
}

bool tw_experiment_check(struct tw_experiment *experiment, struct tw_error *err)
{
    if (!tw_experiment_settle(experiment, err))
        return false;
    for (size_t i = 0; i < experiment->trace_count; i++) {
        const char *failure = tw_index_status(experiment->traces[i].index).failure;

        if (failure)
            return tw_fail(err, TW_ERR_UNREADABLE, "%s", failure);
    }
    return true;
}

struct tw_clock_map tw_trace_clock(const struct tw_trace *trace)
{
    struct tw_clock_map map = tw_trace_aligned_clock(trace);

    map.offset_ns = tw_time_clamp(map.offset_ns + tw_trace_time_offset_ns(trace));
    return map;
}

int64_t tw_trace_time_offset_ns(const struct tw_trace *trace)
{
    return tw_time_clamp(trace->user_offset_ns - tw_trace_omitted_ns(trace));
}

struct tw_range tw_trace_span(const struct tw_trace *trace)
{
    struct tw_clock_map clock = tw_trace_clock(trace);

    return tw_clock_range_to_axis(&clock, tw_index_events(trace->index)->span);
}

struct tw_range tw_experiment_span(struct tw_experiment *experiment)
{
    return tw_experiment_spans(experiment).whole;
}
