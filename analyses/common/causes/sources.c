#include "analyses/common/causes/sources.h"

enum { FEW_TRACES = 16 };

static void close_trace(struct tw_trace_sources *opened)
{
    for (size_t i = 0; i < opened->ranked.count; i++) {
        const struct tw_open_source *each = &opened->ranked.items[i];

        if (each->source->close)
            each->source->close(each->state);
    }
    free(opened->ranked.items);
    *opened = (struct tw_trace_sources){ 0 };
}

void tw_cause_sources_free(struct tw_cause_sources *sources)
{
    for (size_t i = 0; sources->traces && i < sources->experiment->trace_count; i++)
        close_trace(&sources->traces[i]);
    free(sources->traces);
    sources->traces = NULL;
}

void tw_cause_sources_leave(struct tw_cause_sources *sources, const struct tw_trace *trace)
{
    if (sources->traces && sources->experiment->trace_count > FEW_TRACES)
        close_trace(&sources->traces[trace - sources->experiment->traces]);
}

static bool open_source(struct tw_experiment *experiment, const struct tw_trace *trace,
                        const struct tw_analysis_class *analysis, struct tw_trace_sources *opened,
                        struct tw_error *err)
{
    const struct tw_cause_source *source = analysis->causes;
    const void *result = tw_index_result(trace->index, analysis, err);

    if (!result || (source->applies && !source->applies(result)))
        return result;
    if (!tw_array_reserve(&opened->ranked, opened->ranked.count + 1))
        return tw_fail_memory(err);
    void *state = source->open ? source->open(experiment, trace, result, err) : (void *)result;

    if (state)
        opened->ranked.items[opened->ranked.count++] = (struct tw_open_source){ source, state };
    return state;
}

static bool open_trace(struct tw_experiment *experiment, const struct tw_trace *trace,
                       struct tw_trace_sources *opened, struct tw_error *err)
{
    if (tw_index_status(trace->index).state != TW_INDEX_READY)
        return true;
    opened->processes = tw_index_result(trace->index, &tw_processes_analysis, err);
    bool ok = opened->processes;

    for (unsigned rank = 0; ok && rank <= TW_RANK_REQUEST; rank++) {
        for (size_t i = 0; ok && i < tw_analysis_count; i++) {
            const struct tw_analysis_class *analysis = tw_analyses[i];

            ok = !analysis->causes || analysis->causes->rank != rank ||
                 open_source(experiment, trace, analysis, opened, err);
        }
    }
    return ok;
}

const struct tw_trace_sources *tw_cause_sources_of(struct tw_cause_sources *sources,
                                                   const struct tw_trace *trace,
                                                   struct tw_error *err)
{
    struct tw_experiment *experiment = sources->experiment;

    if (!sources->traces)
        sources->traces = tw_alloc(experiment->trace_count, sizeof *sources->traces, err);
    if (!sources->traces)
        return NULL;
    struct tw_trace_sources *opened = &sources->traces[trace - experiment->traces];

    if (!opened->is_open && !open_trace(experiment, trace, opened, err)) {
        close_trace(opened);
        return NULL;
    }
    opened->is_open = true;
    return opened;
}

bool tw_cause_sources_pair(struct tw_cause_sources *sources, struct tw_path_place *place,
                           struct tw_path_place *twin, struct tw_error *err)
{
    const struct tw_trace_sources *opened = tw_cause_sources_of(sources, place->trace, err);

    *twin = (struct tw_path_place){ 0 };
    for (size_t i = 0; opened && !place->owner && i < opened->ranked.count; i++) {
        const struct tw_open_source *each = &opened->ranked.items[i];

        if (each->source->pair && each->source->pair(each->state, *place, place, twin))
            break;
    }
    return opened;
}

static bool is_better(const struct tw_subject *a, const struct tw_subject *b)
{
    if (!b->place.trace || a->is_unfinished != b->is_unfinished)
        return !b->place.trace || b->is_unfinished;
    return a->range.end_ns - a->range.start_ns > b->range.end_ns - b->range.start_ns;
}

static bool choose_in(struct tw_cause_sources *sources, const struct tw_trace *trace,
                      struct tw_subject_request request, struct tw_subject *best,
                      struct tw_error *err)
{
    const struct tw_trace_sources *opened = tw_cause_sources_of(sources, trace, err);
    struct tw_subject found = { 0 };

    if (!opened || !opened->processes)
        return opened;
    request.range = tw_own_range(trace, request.range);
    for (size_t i = opened->ranked.count; i-- && !found.place.trace;) {
        const struct tw_open_source *each = &opened->ranked.items[i];

        found = (struct tw_subject){ 0 };
        if (each->source->choose && !each->source->choose(each->state, &request, &found, err))
            return false;
    }
    found.range = tw_axis_range(trace, found.range);
    const struct tw_trace *beaten = trace;

    if (found.place.trace && is_better(&found, best)) {
        beaten = best->place.trace;
        *best = found;
    }
    if (beaten && beaten != best->place.trace)
        tw_cause_sources_leave(sources, beaten);
    return true;
}

bool tw_cause_sources_choose(struct tw_cause_sources *sources, const struct tw_trace *trace,
                             const struct tw_subject_request *request, struct tw_subject *subject,
                             struct tw_error *err)
{
    *subject = (struct tw_subject){ 0 };
    for (size_t i = 0; i < sources->experiment->trace_count; i++) {
        const struct tw_trace *each = &sources->experiment->traces[i];

        if ((!trace || trace == each) &&
            (!tw_go_on(sources->cancel, err) || !choose_in(sources, each, *request, subject, err)))
            return false;
    }
    return true;
}
