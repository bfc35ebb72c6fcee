/* Evidence of how two files' clocks differ: a span in one whose parent is in the other.
 *
 * Only a file of one service can be taken to have one clock. A collector's file has those of many
 * hosts, and its skew is corrected request by request. */
#include "analyses/workspace/clocks/aligner.h"
#include "analyses/spans/analysis.h"
#include "analyses/workspace/experiment.h"

/* For each trace: how many lookups it may make, and how many spans they may go through. */
enum { MAX_LOOKUPS = 4096, MAX_COMPARISONS = 1 << 24 };

struct gathering {
    size_t trace_count;
    const void *const *results;
    struct tw_clock_evidence *evidence;
    struct tw_span_page page;
    size_t lookups, comparisons;
};

static bool has_one_service(const void *result)
{
    const struct tw_span_store *store = &((const struct tw_span_result *)result)->spans;

    for (size_t i = 1; i < store->operations.count; i++) {
        if (store->operations.items[i].service != store->operations.items[0].service)
            return false;
    }
    return store->span_count;
}

static void report(struct tw_clock_evidence *evidence, size_t parent_trace,
                   const struct tw_span *parent, size_t child_trace, const struct tw_span *child)
{
    if ((parent->flags | child->flags) & (TW_SPAN_NO_START | TW_SPAN_REUSES_ID))
        return;
    tw_evidence_precedes(evidence, (struct tw_moment){ parent_trace, parent->start_ns },
                         (struct tw_moment){ child_trace, child->start_ns });
    /* A client that gave up ends before its server does. */
    if (tw_span_role(parent) == TW_SPAN_CLIENT && tw_span_role(child) == TW_SPAN_SERVER &&
        !((parent->flags | child->flags) & (TW_SPAN_NO_END | TW_SPAN_FAILED)) &&
        tw_span_length(parent) >= tw_span_length(child))
        tw_evidence_precedes(evidence, (struct tw_moment){ child_trace, child->end_ns },
                             (struct tw_moment){ parent_trace, parent->end_ns });
}

static bool find_parent(struct gathering *gathering, size_t trace, struct tw_str trace_id,
                        const struct tw_span *child, struct tw_error *err)
{
    struct tw_str parent_id = child->flags & TW_SPAN_SHARED ? child->id : child->parent_id;

    for (size_t other = 0; other < gathering->trace_count; other++) {
        const struct tw_span_result *result = gathering->results[other];
        const struct tw_request *request;

        if (other == trace || !result)
            continue;
        gathering->lookups++;
        if (!tw_request_find(&gathering->page, &result->spans, trace_id, &request, err))
            return false;
        for (uint32_t i = 0; request && i < request->count; i++, gathering->comparisons++) {
            if (tw_str_equal(request->spans[i].id, parent_id) &&
                !(request->spans[i].flags & child->flags & TW_SPAN_SHARED))
                report(gathering->evidence, other, &request->spans[i], trace, child);
        }
    }
    return true;
}

static bool may_go_on(const struct gathering *gathering)
{
    return gathering->lookups < MAX_LOOKUPS && gathering->comparisons < MAX_COMPARISONS;
}

static bool gather_trace(struct gathering *gathering, size_t trace, const atomic_bool *cancel,
                         struct tw_error *err)
{
    const struct tw_span_result *result = gathering->results[trace];
    struct tw_request_cursor cursor = { &result->spans, TW_ALL_TIME, cancel };
    const struct tw_request *request;
    enum tw_step step = TW_STEP_END;
    bool ok = true;

    gathering->lookups = gathering->comparisons = 0;
    while (ok && may_go_on(gathering) &&
           (step = tw_request_next(&cursor, &request, err)) == TW_STEP_ITEM) {
        for (uint32_t i = 0; ok && may_go_on(gathering) && i < request->count;
             i += request->spans[i].size) {
            if (request->spans[i].flags & (TW_SPAN_ORPHAN | TW_SPAN_SHARED))
                ok = find_parent(gathering, trace, request->trace_id, &request->spans[i], err);
        }
    }
    tw_span_page_free(&cursor.page);
    return ok && step != TW_STEP_FAILED;
}

static bool gather(struct tw_experiment *experiment, const void *const *results,
                   struct tw_clock_evidence *evidence, struct tw_error *err)
{
    struct gathering gathering = { experiment->trace_count, results, evidence };
    bool ok = true;

    for (size_t i = 0; ok && i < experiment->trace_count; i++)
        ok = !results[i] || gather_trace(&gathering, i, &experiment->cancel, err);
    tw_span_page_free(&gathering.page);
    return ok;
}

const struct tw_aligner tw_span_aligner = {
    .source = "spans",
    .tolerance_ns = 1000000, /* Node's SDK starts spans on whole milliseconds. */
    .applies = has_one_service,
    .gather = gather,
};
