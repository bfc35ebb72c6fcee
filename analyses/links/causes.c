/* A flow says that one call caused another, not that a thread waited for it. So the path follows
 * one only from the start of a call, and only if the thread was free when the flow was sent:
 *
 *   sender        ========sent
 *   thread  ==previous==. . . . . . ==call==
 *
 * With `sent` after the end of `previous` the path moves to the sender, and the time between is
 * the delivery. Otherwise the call was queued behind `previous`, and the path stays. */
#include "analyses/links/causes.h"

#include "analyses/callstack/call_finder.h"
#include "analyses/common/links/source.h"
#include "analyses/links/analysis.h"
#include "analyses/links/flow_log.h"
#include "analyses/links/flows.h"

enum {
    /* A search that meets this many links gives up. It then goes backwards in windows that double,
     * the first of which is one part in FIRST_SHARE of its time. */
    FIRST_SEARCH_LINKS = 256,
    FIRST_SHARE = 4096,
};

/* A link that the path follows from the start of a call. */
struct handover {
    tw_thread_number thread, sender; /* No sender if there is none. */
    int64_t sent_ns, start_ns;
    bool is_nested, is_inferred;
};

struct flows {
    const struct tw_stored_links *links;
    const struct tw_recorded_stacks *recorded;
    struct tw_call_finder finder;
    /* The last one whose call's start the path has reached. The scheduler's states may then take
     * several steps to get back to `sent_ns`. */
    struct handover reached;
};

static void *open_flows(struct tw_experiment *experiment, const struct tw_trace *trace,
                        const void *log, struct tw_error *err)
{
    const struct tw_stored_links *links = tw_index_result(trace->index, &tw_links_analysis, err);
    const struct tw_recorded_stacks *recorded =
        links ? tw_index_result(trace->index, &tw_callstack_analysis, err) : NULL;
    struct flows *flows = recorded ? tw_alloc(1, sizeof *flows, err) : NULL;

    (void)experiment, (void)log;
    if (flows)
        *flows = (struct flows){ links, recorded, tw_call_finder_of(recorded, 0) };
    return flows;
}

static void close_flows(void *state)
{
    tw_call_finder_free(&((struct flows *)state)->finder);
    free(state);
}

/* For the latest handover to a call of one thread that starts within `starts`. */
struct search {
    struct flows *flows;
    tw_thread_number thread;
    const struct tw_stack *stack;
    struct tw_range starts;
    size_t links_left;
    struct handover best;
};

/* Since when nothing had kept the thread from a call: its caller had begun, and the one before it
 * had ended. INT64_MAX for one that overlaps others, or is a label. */
static int64_t free_since(struct search *search, const struct tw_found_call *call, bool is_nested)
{
    struct tw_call_finder *finder = &search->flows->finder;
    struct tw_found_call previous = tw_call_before(finder, call->row, call->frame.start_ns);
    int64_t free_ns = previous.row ? previous.frame.end_ns : INT64_MIN;

    if (tw_state_parent(finder->state, call->row) != search->stack->calls ||
        call->frame.detail.second & TW_FRAME_OVERLAPS)
        return INT64_MAX;
    if (!is_nested)
        return free_ns;
    struct tw_found_call caller = tw_caller_of(finder, call);

    return caller.row ? TW_MAX(free_ns, caller.frame.start_ns) : INT64_MAX;
}

static bool consider(void *context, const struct tw_stored_link *link)
{
    struct search *search = context;
    struct tw_call_finder *finder = &search->flows->finder;
    const struct tw_link_place *cause = &link->ends[TW_CAUSE];
    const struct handover *best = &search->best;

    if (!--search->links_left)
        return false;
    if ((link->kind != TW_FLOW_CAUSES && link->kind != TW_FLOW_MAY_CAUSE) || !cause->track ||
        cause->track == search->thread || cause->ts_ns > search->starts.end_ns)
        return true;
    struct tw_found_call call = tw_call_with_id(finder, (tw_call_id)link->ends[TW_EFFECT].item);
    struct handover found = { search->thread,
                              cause->track,
                              cause->ts_ns,
                              call.frame.start_ns,
                              call.row != tw_state_first_child(finder->state, search->stack->calls),
                              link->kind == TW_FLOW_MAY_CAUSE };

    if (call.row && found.start_ns >= TW_MAX(search->starts.start_ns, found.sent_ns) &&
        found.start_ns <= search->starts.end_ns &&
        (!best->sender || found.start_ns > best->start_ns ||
         (found.start_ns == best->start_ns && found.sent_ns > best->sent_ns)) &&
        found.sent_ns > free_since(search, &call, found.is_nested))
        search->best = found;
    return true;
}

/* A link can arrive anywhere in its call, so it looks up to the end of the last of those calls. */
static bool search_links(struct search *search, size_t most_links, struct tw_error *err)
{
    struct tw_call_finder *finder = &search->flows->finder;
    struct tw_link_search links = { TW_EFFECT, search->thread, search->starts, consider, search };

    for (struct tw_found_call open = tw_call_at(finder, search->stack, search->starts.end_ns);
         open.row && open.frame.start_ns >= search->starts.start_ns;
         open = tw_caller_of(finder, &open))
        links.range.end_ns = open.frame.end_ns;
    search->links_left = most_links;
    return tw_link_store_search(&search->flows->links->store, &links, err) &&
           tw_call_finder_check(finder, err);
}

static bool find_latest(struct search *search, struct tw_range starts, struct tw_error *err)
{
    search->starts = starts;
    if (!search_links(search, FIRST_SEARCH_LINKS, err))
        return false;
    if (search->links_left)
        return true;
    int64_t length_ns = (starts.end_ns - starts.start_ns) / FIRST_SHARE;

    search->best.sender = 0;
    for (; !search->best.sender && starts.start_ns <= starts.end_ns;
         length_ns = tw_add_saturating(length_ns, length_ns + 1)) {
        search->starts =
            (struct tw_range){ starts.end_ns - TW_MIN(length_ns, starts.end_ns - starts.start_ns),
                               starts.end_ns };
        if (!search_links(search, SIZE_MAX, err))
            return false;
        starts.end_ns = search->starts.start_ns - 1;
    }
    return true;
}

/* Where the range ends between two outermost calls, the next one's flow may be on its way. */
static bool find_on_its_way(struct search *search, int64_t at_ns, struct tw_error *err)
{
    struct tw_call_finder *finder = &search->flows->finder;

    if (tw_call_at(finder, search->stack, at_ns).row)
        return true;
    struct tw_found_call next = tw_call_after(finder, search->stack, at_ns);

    if (next.row &&
        !find_latest(search, (struct tw_range){ next.frame.start_ns, next.frame.start_ns }, err))
        return false;
    if (search->best.sent_ns >= at_ns)
        search->best.sender = 0;
    return true;
}

/* What the scheduler's events say of the time stays in the path, and so does a wait's cause. */
static void follow(struct flows *flows, struct tw_cause_query *query)
{
    const struct handover *handover = &flows->reached;
    const struct tw_cause_step *known = &query->answer.step;
    const struct tw_cause_step delivery = { TW_STATE_QUEUED, "flow", handover->is_inferred,
                                            .cause = TW_STR("delivery"),
                                            .whole = { handover->sent_ns, handover->start_ns } };
    bool says_more = known->state == TW_STATE_RUNNING || known->state == TW_STATE_RUNNABLE ||
                     (known->state == TW_STATE_BLOCKED && known->cause.size);

    if (says_more && query->at_ns > handover->sent_ns) {
        tw_cause_cut(query, handover->sent_ns);
        return;
    }
    tw_cause_move(query, handover->sent_ns, tw_thread_place(query->place.trace, handover->sender),
                  &delivery);
    flows->reached.sender = 0;
}

static bool explain(void *state, struct tw_cause_query *query, struct tw_error *err)
{
    struct flows *flows = state;
    const struct handover *reached = &flows->reached;
    tw_thread_number thread = (tw_thread_number)query->place.id;
    struct search search = { flows, thread, tw_stack_of_thread(flows->recorded, thread) };
    int64_t at_ns = query->at_ns;

    /* If the answer already leads elsewhere, the kernel has named a waker. */
    if (query->answer.verb != TW_VERB_STAY || !search.stack || !search.stack->calls)
        return true;
    if (!reached->sender || reached->thread != thread || at_ns < reached->sent_ns ||
        at_ns > reached->start_ns) {
        struct tw_range starts = {
            TW_MIN(TW_MAX(query->answer.start_ns, query->floor_ns) + 1, at_ns), at_ns
        };

        if ((at_ns - query->floor_ns == query->range_ns && !find_on_its_way(&search, at_ns, err)) ||
            (!search.best.sender && !find_latest(&search, starts, err)))
            return false;
        if (search.best.sender && search.best.start_ns < at_ns)
            tw_cause_cut(query, search.best.start_ns);
        if (!search.best.sender || search.best.start_ns < at_ns)
            return true;
        flows->reached = search.best;
    }
    follow(flows, query);
    return true;
}

const struct tw_cause_source tw_flow_causes = {
    .rank = TW_RANK_HINT,
    .applies = tw_has_flows,
    .open = open_flows,
    .close = close_flows,
    .explain = explain,
};
