/* Where the traces of an experiment lie on its axis. */
#include "analyses/workspace/alignment_state.h"

static int by_start(const void *a, const void *b)
{
    return TW_COMPARE(((const struct tw_range *)a)->start_ns,
                      ((const struct tw_range *)b)->start_ns);
}

static struct tw_spans measure(const struct tw_experiment *experiment)
{
    struct tw_range traces[TW_MAX_EXPERIMENT_TRACES];
    size_t count = 0;

    for (size_t i = 0; i < experiment->trace_count; i++) {
        struct tw_index *index = experiment->traces[i].index;

        if (tw_index_status(index).state == TW_INDEX_READY && tw_index_events(index)->has_times)
            traces[count++] = tw_trace_span(&experiment->traces[i]);
    }
    if (!count)
        return (struct tw_spans){ { 0, 0 }, { 0, 0 } };
    int64_t first_ns = traces[0].start_ns;

    qsort(traces, count, sizeof *traces, by_start);
    struct tw_spans spans = { traces[0], traces[0] };

    for (const struct tw_range *next = traces + 1; next < traces + count; next++) {
        spans.whole.end_ns = TW_MAX(spans.whole.end_ns, next->end_ns);
        if (next->start_ns <= spans.main.end_ns)
            spans.main.end_ns = TW_MAX(spans.main.end_ns, next->end_ns);
        else if (next->start_ns <= first_ns)
            spans.main = *next;
    }
    return spans;
}

struct tw_spans tw_experiment_spans(const struct tw_experiment *experiment)
{
    struct tw_alignment *alignment = experiment->alignment;

    if (!alignment || alignment->state != TW_ALIGNMENT_ENDED)
        return measure(experiment);
    struct tw_experiment *version = experiment->traces[0].experiment;

    if (version->has_spans)
        return version->spans;
    struct tw_spans spans = measure(experiment);

    pthread_mutex_lock(&alignment->lock);
    if (!version->has_spans)
        version->spans = spans;
    version->has_spans = true;
    pthread_mutex_unlock(&alignment->lock);
    return spans;
}
