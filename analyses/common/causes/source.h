/* A source of causes: what an analysis knows about why things waited. It is the member `causes` of
 * the descriptor, and the walker (walk.h) builds the critical path from all of them.
 *
 * The walker stands at a place and an instant, and goes backwards. It asks the sources of that
 * place's trace one question: what was this place doing just before this instant? They are asked by
 * rising rank, and each sees the answer so far, which it may leave, shorten or replace:
 *
 *   tw_cause_stay(start)          It did this from `start` on. Go on here, at `start`.
 *   tw_cause_visit(start, other)  From `start` on it waited for `other`. Follow that back to
 *                                 `start`, and then go on here.
 *   tw_cause_move(start, other)   `other` set it off at `start`, and the time since is a step. Go
 *                                 on there; what this place did earlier is no cause.
 *   tw_cause_cut(ts)              Others may explain the time back to `ts`. Ask me again then.
 *
 * So a source need remember nothing, but must answer for any instant: the range, or a source of
 * higher rank, can end a step in the middle of a wait. A remote call, for example:
 *
 *       client  ---sent . . . . . . . . . . . . . . . . returned---
 *       server            . . received======replied . .
 *
 *   static bool explain(void *state, struct tw_cause_query *query, struct tw_error *err)
 *   {
 *       const struct tw_cause_step queued = { TW_STATE_QUEUED, .link = "rpc" };
 *       struct call call;   // The thread's last one that was sent before query->at_ns.
 *
 *       if (!find_call(state, query->place.id, query->at_ns, &call))
 *           return true;
 *       if (query->at_ns > call.returned_ns)
 *           tw_cause_cut(query, call.returned_ns);
 *       else if (query->at_ns > call.replied_ns)
 *           tw_cause_stay(query, call.replied_ns, &queued);
 *       else if (query->at_ns > call.received_ns)
 *           tw_cause_visit(query, call.received_ns,
 *                          tw_thread_place(query->place.trace, call.server),
 *                          &(struct tw_cause_step){ .link = "rpc" });
 *       else
 *           tw_cause_stay(query, call.sent_ns, &queued);
 *       return true;
 *   }
 *
 * All times here are those of the trace that the source was opened for. The walker puts them on the
 * experiment's axis, clips them to the range, and refuses links that run forward or in a circle.
 * An answer should cost a lookup, and never a pass over the trace. */
#pragma once

#include "analyses/common/processes/model.h"
#include "analyses/workspace/experiment.h"
#include "base/text/cell.h"

struct tw_cause_source;
struct tw_path_walker;

/* Where a path can be, in any trace of the experiment: a thread, or something that one source
 * makes up, such as a GPU activity, a span or a packet. Only its owner is asked about that. */
struct tw_path_place {
    const struct tw_trace *trace;
    const struct tw_cause_source *owner; /* NULL for a thread. */
    uint64_t id;                         /* A thread's number, or whatever the owner likes. */
    uint32_t part;                       /* More for the owner; 0 for a thread. */
};

static inline struct tw_path_place tw_thread_place(const struct tw_trace *trace,
                                                   tw_thread_number thread)
{
    return (struct tw_path_place){ .trace = trace, .id = thread };
}

static inline bool tw_place_equal(struct tw_path_place a, struct tw_path_place b)
{
    return a.trace == b.trace && a.owner == b.owner && a.id == b.id && a.part == b.part;
}

enum tw_step_state {
    TW_STATE_RUNNING, /* These three only as the scheduler's events show them. */
    TW_STATE_RUNNABLE,
    TW_STATE_BLOCKED,
    TW_STATE_UNKNOWN,
    TW_STATE_ACTIVE,   /* In a call, a span or a GPU activity, whether or not on a CPU. */
    TW_STATE_IDLE,     /* Between calls, with nothing known to be awaited. */
    TW_STATE_QUEUED,   /* Asked for but not begun: a delivery, a launch delay. */
    TW_STATE_TRANSFER, /* Data on its way: a packet, a collective. */
    TW_STATE_COUNT
};

extern const char *const tw_step_state_names[TW_STATE_COUNT];

enum { TW_MAX_STEP_FIELDS = 6 };

/* One more member of a step in the route's answer. It is left out if it is null or empty. */
struct tw_step_field {
    const char *key;      /* A literal. */
    struct tw_cell value; /* An integer or text. */
    bool is_id; /* Such as `correlation` or `span`: the summary adds steps up regardless of it. */
};

/* What a thread slept for, such as a disk or a futex. It becomes a field of the step. */
struct tw_awaited {
    const char *key; /* A literal, or NULL. */
    struct tw_label name;
};

/* What is said of a step. Its texts must last until the source is next called. */
struct tw_cause_step {
    enum tw_step_state state;
    /* A literal: the kind of link that is followed. Steps at the other place have it too. */
    const char *link;
    bool is_inferred;    /* A guess. So then are the steps at the other place. */
    struct tw_str name;  /* Of a place that is no thread: "GPU 0 stream 7", or a service. */
    struct tw_str work;  /* A kernel's or an operation's name. It ends the step's `calls`. */
    struct tw_str cause; /* What ended a wait, or its kind: "timer", "launch_delay". */
    /* Optional: the whole of the wait or work, unclipped. Neighbouring steps that agree in all,
     * and in this, become one. */
    struct tw_range whole;
    struct tw_step_field fields[TW_MAX_STEP_FIELDS];
    struct tw_awaited
        awaited; /* Steps at the other place have it too, unless they have their own. */
};

enum tw_cause_verb { TW_VERB_STAY, TW_VERB_VISIT, TW_VERB_MOVE };

struct tw_cause_answer {
    enum tw_cause_verb verb;
    int64_t start_ns;
    struct tw_path_place other;
    struct tw_cause_step step;
};

/* Sources read it, and change it only through the functions below. */
struct tw_cause_query {
    struct tw_path_place place;
    int64_t at_ns;
    int64_t floor_ns; /* The path leaves this place by then, so nothing earlier matters. */
    /* If the place is visited for a wait whose `whole` was given: the end of that. Or INT64_MAX. */
    int64_t due_ns;
    int64_t range_ns;              /* The length of all that is being explained. */
    struct tw_cause_answer answer; /* So far. At first it is unknown, back to the floor. */
    struct tw_path_walker *walker;
};

/* These replace the answer. They are false, and do nothing, unless `start_ns` is before the query's
 * instant; a move may also start at it, and then makes no step. A link is refused as well if the
 * path has already been at `other` at this instant. Of a visit's `step`, only `link`,
 * `is_inferred`, `whole` and `awaited` count. A move's step is shown at the place that was asked
 * about. */
bool tw_cause_stay(struct tw_cause_query *query, int64_t start_ns,
                   const struct tw_cause_step *step);
bool tw_cause_visit(struct tw_cause_query *query, int64_t start_ns, struct tw_path_place other,
                    const struct tw_cause_step *step);
bool tw_cause_move(struct tw_cause_query *query, int64_t start_ns, struct tw_path_place other,
                   const struct tw_cause_step *step);

/* Lets the answer so far reach back only to `ts_ns`, if that is before the query's instant. */
void tw_cause_cut(struct tw_cause_query *query, int64_t ts_ns);

#define TW_WAKEUP_LINK "wakeup"

/* Whether the answer so far is a sleep that the scheduler's events show. Its `whole` is that. */
static inline bool tw_cause_is_sleep(const struct tw_cause_query *query)
{
    const struct tw_cause_step *step = &query->answer.step;

    return query->answer.verb == TW_VERB_STAY
               ? step->state == TW_STATE_BLOCKED
               : step->link && strcmp(step->link, TW_WAKEUP_LINK) == 0;
}

/* Leaves the answer as it is, but says what that sleep was for. */
static inline void tw_cause_name_awaited(struct tw_cause_query *query, const char *key,
                                         struct tw_label name)
{
    query->answer.step.awaited = (struct tw_awaited){ key, name };
}

/* Whether the path is at this place, or has yet to come back to it from a visit. */
bool tw_cause_is_waiting(const struct tw_cause_query *query, struct tw_path_place place);

/* A time of another trace as a time of the query's. */
int64_t tw_cause_time_from(const struct tw_cause_query *query, const struct tw_trace *other,
                           int64_t ts_ns);

/* Adds a sentence to the answer's `notes`, to say what is missing. Repeats are dropped. */
void tw_cause_note(struct tw_cause_query *query, const char *format, ...) TW_PRINTF(2, 3);

/* What a user asks to have explained. Texts that were not given are NULL. With no `call`, `span`,
 * `trace_id` or call id, it is the longest outermost call or root span. */
struct tw_subject_request {
    const char *call; /* A name: its longest. */
    bool has_call_id;
    int64_t call_id;
    const char *span, *trace_id;
    const char *thread;    /* If set, only calls on the threads with this tid or name count. */
    struct tw_range range; /* Only what touches it counts. */
};

struct tw_subject {
    struct tw_path_place place; /* Its `trace` is NULL if there is none. */
    struct tw_range range;
    struct tw_label id;        /* Optional: a span's, cut to fit. */
    char name[128], work[256]; /* As in a step, and cut to fit. */
    bool is_unfinished;        /* Its end was not recorded, so any other is preferred. */
};

/* The order in which sources are asked, so the last has the last word. */
enum tw_cause_rank {
    TW_RANK_CALLS,     /* What a thread with no scheduler events was in. */
    TW_RANK_SCHEDULER, /* Its states, and who woke it. */
    TW_RANK_HINT,      /* Explains a wait that those leave open: a flow, a packet. */
    TW_RANK_REQUEST,   /* Knows what was awaited better than a wakeup does: binder, a GPU, spans. */
};

/* All functions are optional. One walk calls them, from one thread. */
struct tw_cause_source {
    enum tw_cause_rank rank;

    /* Whether a trace has anything for it, given the analysis's result. */
    bool (*applies)(const void *result);

    /* Makes the `state` for one trace, when the path first gets there. Without it, the state is the
     * result. The experiment has settled, and outlives the state. */
    void *(*open)(struct tw_experiment *experiment, const struct tw_trace *trace,
                  const void *result, struct tw_error *err);
    void (*close)(void *state);

    /* Is asked about every thread of its trace, and about its own places. */
    bool (*explain)(void *state, struct tw_cause_query *query, struct tw_error *err);

    /* Fills the zeroed `subject` if its trace has one that fits. Within a trace the source of the
     * highest rank that does so decides, and among traces the longest subject is taken. */
    bool (*choose)(void *state, const struct tw_subject_request *request,
                   struct tw_subject *subject, struct tw_error *err);

    /* Appends the sized names of the calls that are open at a place all through `range`, from the
     * outermost. It is called for each finished step, from the last to the first. */
    bool (*calls)(void *state, struct tw_path_place place, struct tw_range range,
                  struct tw_buffer *names, struct tw_error *err);

    /* A thread may be in two traces: the kernel's, and one of user space. The sources of both are
     * then asked about it, each with its own place. This sets both, if it knows of such a pair. */
    bool (*pair)(void *state, struct tw_path_place thread, struct tw_path_place *in_kernel,
                 struct tw_path_place *in_user_space);
};
