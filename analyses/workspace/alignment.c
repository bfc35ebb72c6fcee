#include <unistd.h>

#include "analyses/workspace/alignment_state.h"
#include "analyses/workspace/clocks/origins.h"
#include "analyses/workspace/config_store.h"

/* Aligning most experiments takes less, and their clients then never see it running. */
enum { PATIENCE_MS = 250 };
enum { POLL_US = 10000 };

struct tw_alignment *tw_alignment_create(size_t trace_count, struct tw_error *err)
{
    struct tw_alignment *alignment =
        tw_alloc(1, sizeof *alignment + trace_count * sizeof(struct tw_placement), err);

    if (!alignment)
        return NULL;
    alignment->references = 1;
    pthread_mutex_init(&alignment->lock, NULL);
    pthread_cond_init(&alignment->ended, NULL);
    return alignment;
}

struct tw_alignment *tw_alignment_retain(struct tw_alignment *alignment)
{
    atomic_fetch_add(&alignment->references, 1);
    return alignment;
}

void tw_alignment_release(struct tw_alignment *alignment)
{
    if (!alignment || atomic_fetch_sub(&alignment->references, 1) > 1)
        return;
    tw_clock_evidence_free(&alignment->evidence);
    free(alignment->fits);
    pthread_cond_destroy(&alignment->ended);
    pthread_mutex_destroy(&alignment->lock);
    free(alignment);
}

static bool applies(const struct tw_analysis_class *analysis, struct tw_index *index)
{
    struct tw_error failed;
    const void *result =
        tw_index_result(index, analysis->derive ? analysis->sources[0] : analysis, &failed);

    return result && analysis->aligner->applies(result);
}

static bool may_have_evidence(const struct tw_experiment *experiment,
                              const struct tw_analysis_class *analysis)
{
    size_t count = 0;

    for (size_t i = 0; analysis->aligner && count < 2 && i < experiment->trace_count; i++)
        count += applies(analysis, experiment->traces[i].index);
    return count == 2;
}

/* A deferred analysis is built now. One that fails has a warning of its own. */
static const void *await_result(struct tw_experiment *experiment, struct tw_index *index,
                                const struct tw_analysis_class *analysis)
{
    struct tw_error err;
    const void *result;

    while (!(result = tw_index_result(index, analysis, &err)) && err.code == TW_ERR_PENDING &&
           tw_go_on(&experiment->cancel, &err))
        usleep(POLL_US);
    return result;
}

static bool gather(struct tw_experiment *experiment, const struct tw_analysis_class *analysis,
                   struct tw_error *err)
{
    struct tw_clock_evidence *evidence = &experiment->alignment->evidence;
    const void *results[TW_MAX_EXPERIMENT_TRACES] = { NULL };

    for (size_t i = 0; i < experiment->trace_count; i++) {
        if (applies(analysis, experiment->traces[i].index))
            results[i] = await_result(experiment, experiment->traces[i].index, analysis);
    }
    evidence->aligner = analysis->aligner;
    return tw_go_on(&experiment->cancel, err) &&
           analysis->aligner->gather(experiment, results, evidence, err) &&
           (!evidence->failed || tw_fail_memory(err));
}

static bool fit_pairs(struct tw_alignment *alignment, const atomic_bool *cancel,
                      struct tw_error *err)
{
    alignment->fits = tw_alloc(alignment->evidence.pairs.count + 1, sizeof *alignment->fits, err);
    bool ok = alignment->fits;

    for (size_t i = 0; ok && i < alignment->evidence.pairs.count; i++) {
        struct tw_pair_evidence *pair = &alignment->evidence.pairs.items[i];

        tw_pair_evidence_finish(pair);
        ok = tw_go_on(cancel, err) &&
             (tw_clock_fit(pair, &alignment->fits[i]) || tw_fail_memory(err));
    }
    return ok;
}

/* Leaves each trace where it is. */
static void reset_placements(const struct tw_experiment *experiment)
{
    for (size_t i = 0; i < experiment->trace_count; i++) {
        struct tw_index *index = experiment->traces[i].index;
        struct tw_placement *placement = &experiment->alignment->traces[i];

        *placement = (struct tw_placement){ .root = i };
        if (tw_index_status(index).state != TW_INDEX_READY)
            continue;
        const struct tw_event_index *events = tw_index_events(index);

        placement->clock_uuid = tw_notes_get(&events->notes, TW_PROPERTY_CLOCK);
        placement->host = tw_notes_get(&events->notes, TW_PROPERTY_HOST);
        placement->has_times = events->has_times;
        placement->span = events->span;
        placement->origin_ns = tw_notes_origin_ns(&events->notes);
    }
}

static void work_out(struct tw_experiment *experiment)
{
    struct tw_alignment *alignment = experiment->alignment;
    struct tw_error err;

    reset_placements(experiment);
    tw_gather_origins(alignment->traces, experiment->trace_count, &alignment->evidence);
    bool ok = !alignment->evidence.failed || tw_fail_memory(&err);

    for (size_t i = 0; ok && i < tw_analysis_count; i++)
        ok = !may_have_evidence(experiment, tw_analyses[i]) ||
             gather(experiment, tw_analyses[i], &err);
    if (!ok || !fit_pairs(alignment, &experiment->cancel, &err) ||
        !tw_clocks_join(alignment->traces, experiment->trace_count, &alignment->evidence,
                        alignment->fits, &experiment->cancel, &err)) {
        reset_placements(experiment);
        alignment->failure = err;
        alignment->met_damage = err.code == TW_ERR_CORRUPT;
    }
    pthread_mutex_lock(&alignment->lock);
    alignment->state = TW_ALIGNMENT_ENDED;
    pthread_cond_broadcast(&alignment->ended);
    pthread_mutex_unlock(&alignment->lock);
}

/* Takes over a reference to the experiment. */
static void run_job(void *context)
{
    struct tw_experiment *experiment = context;
    const struct tw_engine_options *engine = tw_index_options(experiment->traces[0].index);

    work_out(experiment);
    tw_experiment_release(experiment);
    if (engine->changed)
        engine->changed(engine->context);
}

void tw_alignment_start(struct tw_experiment *experiment)
{
    struct tw_alignment *alignment = experiment->alignment;
    enum tw_alignment_state unstarted = TW_ALIGNMENT_UNSTARTED;
    bool is_long = false;

    if (alignment->state != TW_ALIGNMENT_UNSTARTED)
        return;
    for (size_t i = 0; i < experiment->trace_count; i++) {
        if (tw_index_status(experiment->traces[i].index).state == TW_INDEX_RUNNING)
            return;
    }
    alignment->started_ms = tw_engine_now_ms();
    if (!atomic_compare_exchange_strong(&alignment->state, &unstarted, TW_ALIGNMENT_RUNNING))
        return;
    /* It serves all queries, so the `cancel` of this one must not end it. */
    while (experiment->original)
        experiment = experiment->original;
    for (size_t i = 0; experiment->builders && i < tw_analysis_count; i++)
        is_long |= may_have_evidence(experiment, tw_analyses[i]);
    alignment->job = (struct tw_job){ run_job, tw_experiment_retain(experiment) };
    if (!is_long || !tw_builders_submit(experiment->builders, &alignment->job))
        run_job(experiment);
}

bool tw_alignment_settle(struct tw_experiment *experiment, struct tw_error *err)
{
    struct tw_alignment *alignment = experiment->alignment;

    tw_alignment_start(experiment);
    if (alignment->state != TW_ALIGNMENT_ENDED)
        return tw_fail(err, TW_ERR_PENDING, "the traces' clocks are being aligned");
    if (!alignment->met_damage || !atomic_exchange(&alignment->met_damage, false))
        return true;
    *err = alignment->failure;
    return false;
}

bool tw_trace_await_alignment(const struct tw_trace *trace)
{
    struct tw_alignment *alignment = trace->experiment->alignment;

    tw_alignment_start(trace->experiment);
    pthread_mutex_lock(&alignment->lock);
    while (alignment->state == TW_ALIGNMENT_RUNNING &&
           tw_engine_wait_until(&alignment->ended, &alignment->lock,
                                alignment->started_ms + PATIENCE_MS))
        continue;
    pthread_mutex_unlock(&alignment->lock);
    return alignment->state == TW_ALIGNMENT_ENDED;
}

const struct tw_alignment *tw_trace_alignment(const struct tw_trace *trace)
{
    const struct tw_alignment *alignment = trace->experiment ? trace->experiment->alignment : NULL;

    return alignment && alignment->state == TW_ALIGNMENT_ENDED ? alignment : NULL;
}

/* NULL if the trace is left where it is. */
static const struct tw_placement *placement_in_force(const struct tw_trace *trace)
{
    const struct tw_alignment *alignment = tw_trace_alignment(trace);

    return alignment && trace->experiment->alignment_mode != TW_ALIGN_OFF
               ? &alignment->traces[trace->number]
               : NULL;
}

int64_t tw_trace_omitted_ns(const struct tw_trace *trace)
{
    if (!trace->index || !trace->experiment->omits_time_base)
        return 0;
    const struct tw_placement *placement = placement_in_force(trace);
    size_t reference = !placement                                             ? trace->number
                       : trace->experiment->alignment_mode == TW_ALIGN_STARTS ? 0
                                                                              : placement->root;

    return tw_index_time_base_ns(trace->experiment->traces[reference].index);
}

struct tw_clock_map tw_trace_aligned_clock(const struct tw_trace *trace)
{
    const struct tw_placement *placement = placement_in_force(trace);
    struct tw_clock_map map = placement ? placement->fit.map : (struct tw_clock_map){ 0 };

    if (placement && trace->experiment->alignment_mode == TW_ALIGN_STARTS)
        map.offset_ns = tw_time_clamp(map.offset_ns + placement->to_start_ns);
    return map;
}
