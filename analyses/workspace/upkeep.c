#include "analyses/workspace/upkeep.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>

#include "analyses/engine/index_cache.h"
#include "analyses/workspace/workspace_state.h"

/* With more traces open than this, an experiment is closed as soon as it has been idle so long. */
enum { MOST_OPEN_TRACES = TW_MAX_EXPERIMENT_TRACES, CROWDED_IDLE_MS = 1000 };

enum { ROUND_MS = 250, TRIM_ANYWAY_MS = 60 * 60 * 1000 };

static size_t count_open(const struct tw_workspace *workspace)
{
    size_t count = 0;

    for (size_t i = 0; i < workspace->experiments.count; i++)
        count += workspace->experiments.items[i]->is_open;
    return count;
}

/* The open experiment that has been idle longest, if that was since before `since_ms`. */
static struct tw_experiment **find_idlest(struct tw_workspace *workspace, int64_t since_ms)
{
    struct tw_experiment **idlest = NULL;

    for (size_t i = 0; i < workspace->experiments.count; i++) {
        struct tw_experiment **each = &workspace->experiments.items[i];
        int64_t idle_ms = (*each)->is_open ? tw_experiment_idle_since_ms(*each) : INT64_MAX;

        if (idle_ms < since_ms) {
            since_ms = idle_ms;
            idlest = each;
        }
    }
    return idlest;
}

static struct tw_experiment *close_experiment(struct tw_workspace *workspace,
                                              struct tw_experiment **known, struct tw_error *err)
{
    struct tw_experiment *replaced = *known;
    struct tw_experiment *closed = tw_experiment_remake(replaced, NULL, err);

    if (!closed)
        return NULL;
    tw_workspace_collect_outcomes(workspace, replaced);
    *known = closed;
    workspace->upkeep.totals.closed_experiments++;
    return replaced;
}

bool tw_workspace_make_room(struct tw_workspace *workspace, struct tw_experiment **displaced,
                            struct tw_error *err)
{
    int64_t most = workspace->upkeep.limits.open_experiments;

    *displaced = NULL;
    if (!most || count_open(workspace) < (size_t)most)
        return true;
    struct tw_experiment **idlest = find_idlest(workspace, INT64_MAX);

    if (!idlest)
        return tw_fail(err, TW_ERR_BUSY,
                       "All %" PRId64 " open experiments are being queried or indexed; try again "
                       "shortly",
                       most);
    *displaced = close_experiment(workspace, idlest, err);
    return *displaced;
}

static size_t count_open_traces(const struct tw_workspace *workspace)
{
    size_t count = 0;

    for (size_t i = 0; i < workspace->experiments.count; i++)
        count += workspace->experiments.items[i]->is_open
                     ? workspace->experiments.items[i]->trace_count
                     : 0;
    return count;
}

static bool close_one_idle(struct tw_workspace *workspace)
{
    int64_t idle_ms = workspace->upkeep.limits.idle_s * 1000;
    struct tw_error later;

    pthread_mutex_lock(&workspace->lock);
    if (count_open_traces(workspace) > MOST_OPEN_TRACES)
        idle_ms = CROWDED_IDLE_MS;
    struct tw_experiment **idlest =
        idle_ms ? find_idlest(workspace, tw_engine_now_ms() - idle_ms) : NULL;
    struct tw_experiment *replaced = idlest ? close_experiment(workspace, idlest, &later) : NULL;
    bool closed = replaced;

    pthread_mutex_unlock(&workspace->lock);
    tw_experiment_release(replaced);
    return closed;
}

static bool trim_cache(struct tw_workspace *workspace)
{
    struct tw_upkeep *upkeep = &workspace->upkeep;
    struct tw_cache_outcome outcome;
    tw_trace_rows traces = { 0 };
    struct tw_error later;
    bool ok = tw_workspace_list_traces(workspace, &traces, &later) &&
              tw_index_cache_trim(tw_engine_options(workspace->engine), &traces, &outcome, &later);

    tw_trace_rows_free(&traces);
    if (!ok)
        return false;
    pthread_mutex_lock(&workspace->lock);
    upkeep->totals.index_bytes = outcome.bytes;
    upkeep->totals.evicted_indexes += outcome.evicted;
    pthread_mutex_unlock(&workspace->lock);
    return true;
}

/* False once it must end. */
static bool rest(struct tw_workspace *workspace)
{
    struct tw_upkeep *upkeep = &workspace->upkeep;
    int64_t until_ms = tw_engine_now_ms() + ROUND_MS;

    pthread_mutex_lock(&workspace->lock);
    while (upkeep->is_running &&
           tw_engine_wait_until(&upkeep->stopping, &workspace->lock, until_ms))
        ;
    bool goes_on = upkeep->is_running;

    pthread_mutex_unlock(&workspace->lock);
    return goes_on;
}

static void *run(void *context)
{
    struct tw_workspace *workspace = context;
    uint64_t trimmed_turnover = 0;
    int64_t trim_due_ms = 0;

    do {
        while (close_one_idle(workspace))
            ;
        tw_workspace_store_outcomes(workspace);
        struct tw_engine_counts now = tw_engine_count(workspace->engine);

        if ((now.turnover == trimmed_turnover && tw_engine_now_ms() < trim_due_ms) ||
            !tw_index_cache_is_due(tw_engine_data_folder(workspace->engine)) ||
            !trim_cache(workspace))
            continue;
        trimmed_turnover = now.turnover;
        trim_due_ms = tw_engine_now_ms() + TRIM_ANYWAY_MS;
#ifdef __GLIBC__
        if (!now.indexing)
            malloc_trim(0); /* Or what closed indexes have freed would stay resident. */
#endif
    } while (rest(workspace));
    return NULL;
}

bool tw_workspace_start_upkeep(struct tw_workspace *workspace,
                               const struct tw_workspace_limits *limits, struct tw_error *err)
{
    struct tw_upkeep *upkeep = &workspace->upkeep;

    upkeep->limits = *limits;
    upkeep->is_running = true;
    pthread_cond_init(&upkeep->stopping, NULL);
    errno = pthread_create(&upkeep->thread, NULL, run, workspace);
    if (!errno)
        return true;
    upkeep->is_running = false;
    return tw_fail_errno(err, TW_ERR_MEMORY, "cannot start a worker thread");
}

void tw_workspace_stop_upkeep(struct tw_workspace *workspace)
{
    struct tw_upkeep *upkeep = &workspace->upkeep;

    if (!upkeep->is_running)
        return;
    pthread_mutex_lock(&workspace->lock);
    upkeep->is_running = false;
    pthread_cond_signal(&upkeep->stopping);
    pthread_mutex_unlock(&workspace->lock);
    pthread_join(upkeep->thread, NULL);
    pthread_cond_destroy(&upkeep->stopping);
}

struct tw_workspace_gauges tw_workspace_gauges(struct tw_workspace *workspace)
{
    struct tw_engine_counts counts = tw_engine_count(workspace->engine);

    pthread_mutex_lock(&workspace->lock);
    struct tw_workspace_gauges gauges = workspace->upkeep.totals;

    gauges.traces = workspace->traces.count;
    gauges.experiments = workspace->experiments.count;
    gauges.open_experiments = count_open(workspace);
    pthread_mutex_unlock(&workspace->lock);
    gauges.indexing = counts.indexing;
    gauges.repairs = counts.repairs;
    return gauges;
}
