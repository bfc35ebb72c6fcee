/* Binder on the critical path. A client's time in a call is the request's time in the queue, the
 * server's own path up to its reply, and the return. Wakeups cannot tell this: the client is often
 * not yet asleep when the reply comes, and the server's earlier work is no part of the call. */
#include "analyses/binder/analysis.h"
#include "analyses/common/causes/readers.h"
#include "analyses/common/causes/source.h"

#define LINK "binder"

struct causes {
    const struct tw_binder_result *binder;
    struct tw_state_readers readers;
    struct tw_binder_cursor cursor;
};

static void *open_causes(struct tw_experiment *experiment, const struct tw_trace *trace,
                         const void *result, struct tw_error *err)
{
    struct causes *causes = tw_alloc(1, sizeof *causes, err);

    (void)experiment;
    (void)trace;
    if (causes)
        causes->binder = result;
    return causes;
}

static void close_causes(void *state)
{
    tw_state_readers_free(&((struct causes *)state)->readers);
    free(state);
}

/* The thread's innermost frame just before the query's instant, or a null one. `since_ns` is set to
 * the time from which that has been so. */
static bool find_innermost(struct causes *causes, tw_attr thread, int64_t at_ns,
                           struct tw_interval *frame, int64_t *since_ns, struct tw_error *err)
{
    const struct tw_state *state = causes->binder->state;

    *frame = (struct tw_interval){ 0 };
    for (tw_attr row = thread; row; row = row == thread ? tw_state_first_child(state, thread)
                                                        : tw_state_next_sibling(state, row)) {
        struct tw_interval found;

        if (!tw_state_readers_at(&causes->readers, state, row, at_ns - 1, &found, err))
            return false;
        *since_ns = TW_MAX(*since_ns, found.start_ns);
        if (!found.value.type)
            break;
        *frame = found;
    }
    return true;
}

/* Where the scheduler shows the client running or waiting for a CPU, that says more. */
static void explain_return(struct tw_cause_query *query, int64_t from_ns, struct tw_cause_step step)
{
    const struct tw_cause_answer *known = &query->answer;

    if (known->verb == TW_VERB_STAY &&
        (known->step.state == TW_STATE_RUNNING || known->step.state == TW_STATE_RUNNABLE))
        step.state = known->step.state;
    else
        step.cause = TW_STR("reply");
    tw_cause_stay(query, step.cause.size ? from_ns : TW_MAX(from_ns, known->start_ns), &step);
}

static void explain_call(const struct causes *causes, struct tw_cause_query *query,
                         const struct tw_binder_call *call, int64_t since_ns)
{
    struct tw_cause_step step = { TW_STATE_QUEUED, LINK,
                                  tw_binder_is_inferred(causes->binder, call) };

    if (query->at_ns > call->replied_ns) {
        explain_return(query, TW_MAX(call->replied_ns, since_ns), step);
    } else if (query->at_ns > call->received_ns) {
        if (!tw_cause_visit(query, TW_MAX(call->received_ns, since_ns),
                            tw_thread_place(query->place.trace, call->server), &step))
            tw_cause_cut(query, TW_MAX(call->received_ns, since_ns));
    } else {
        step.cause = TW_STR("request");
        tw_cause_stay(query, since_ns, &step);
    }
}

static bool is_unexplained(const struct tw_cause_query *query)
{
    const struct tw_cause_answer *known = &query->answer;

    return known->verb == TW_VERB_STAY &&
           (known->step.state == TW_STATE_UNKNOWN || known->step.state == TW_STATE_IDLE);
}

static bool keep_latest_request(void *context, const struct tw_stored_link *link)
{
    struct tw_link_place *sender = context;

    if (link->kind != TW_BINDER_REPLY && link->ends[TW_CAUSE].ts_ns > sender->ts_ns)
        *sender = link->ends[TW_CAUSE];
    return true;
}

/* If only binder tells why a thread took up work at this instant, and the thread was free when that
 * was sent, the path goes on at the sender. */
static bool explain_receipt(const struct causes *causes, struct tw_cause_query *query,
                            int64_t free_ns, struct tw_error *err)
{
    const struct tw_cause_answer *known = &query->answer;
    struct tw_link_place sender = { INT64_MIN };
    const struct tw_link_search search = { TW_EFFECT,
                                           (uint32_t)query->place.id,
                                           { query->at_ns, query->at_ns },
                                           keep_latest_request,
                                           &sender };

    if (!is_unexplained(query))
        return true;
    if (!tw_link_store_search(&causes->binder->links.store, &search, err))
        return false;
    if (sender.track && sender.ts_ns >= free_ns &&
        TW_MAX(sender.ts_ns, query->floor_ns) >= known->start_ns)
        tw_cause_move(query, sender.ts_ns, tw_thread_place(query->place.trace, sender.track),
                      &(struct tw_cause_step){ TW_STATE_QUEUED, LINK, .cause = TW_STR("request") });
    return true;
}

static bool explain(void *state, struct tw_cause_query *query, struct tw_error *err)
{
    struct causes *causes = state;
    const tw_attr thread = tw_binder_thread_attr(causes->binder, query->place.id);
    int64_t since_ns = INT64_MIN;
    struct tw_interval frame;

    if (!thread)
        return true;
    if (!find_innermost(causes, thread, query->at_ns, &frame, &since_ns, err))
        return false;
    const uint32_t bits = frame.detail.second;

    if (frame.value.type && !bits) {
        const struct tw_binder_call *call =
            tw_binder_call_at(causes->binder, &causes->cursor, frame.detail.first, err);

        if (call)
            explain_call(causes, query, call, since_ns);
        return call;
    }
    if (!frame.value.type && !explain_receipt(causes, query, since_ns, err))
        return false;
    /* With no scheduler events, serving a call is all that shows a thread at work. */
    if (bits == TW_BINDER_SERVES && is_unexplained(query))
        tw_cause_stay(
            query, query->answer.start_ns,
            &(struct tw_cause_step){ TW_STATE_ACTIVE, .whole = { frame.start_ns, frame.end_ns } });
    if (frame.value.type && !(bits & TW_BINDER_SERVES))
        tw_cause_note(query,
                      bits & TW_BINDER_FAILED
                          ? "A binder call failed, and was not followed."
                          : "A binder call has no reply in the trace, and was not followed.");
    tw_cause_cut(query, since_ns);
    return true;
}

const struct tw_cause_source tw_binder_causes = {
    .rank = TW_RANK_REQUEST,
    .applies = tw_binder_applies,
    .open = open_causes,
    .close = close_causes,
    .explain = explain,
};
