/* How an analysis offers links: a cause and its effect, each a place in a trace. Its descriptor
 * names a struct tw_link_source, and its links are then in the table `links`, on the Flame Chart
 * and in the route for a call's links. The critical path asks the same questions. */
#pragma once

#include "analyses/common/processes/model.h"
#include "base/clock_map.h"
#include "storage/links/link_store.h"
#include "storage/state/state_types.h"

/* With only the first three set, the end belongs to the thread's innermost call at that time. */
struct tw_link_end {
    uint32_t trace; /* Its place in the experiment. */
    tw_thread_number thread;
    int64_t ts_ns; /* In that trace's own time. */

    /* For a source that knows better. They are of the call-stack analysis. */
    tw_attr row;  /* Of the call or span there. An end on no thread needs it. */
    int64_t call; /* The id of the call there, or 0. */
    tw_name name; /* Of the call, span or instant there, or none. */
};

struct tw_link {
    const char *kind;   /* As the table shows it: "flow", "launch", "binder", "packet". */
    struct tw_str name; /* May be empty. It lives as long as the source's result. */
    uint32_t variant;   /* The source's own: a stored link's `kind`. */
    struct tw_link_end ends[TW_LINK_SIDES];
};

typedef TW_ARRAY(struct tw_link) tw_link_list;

/* The experiment. Sources also run in the SQL program, which has no struct tw_experiment. */
struct tw_link_scope {
    size_t trace_count;
    /* As tw_index_result(). */
    const void *(*result)(const struct tw_link_scope *scope, uint32_t trace,
                          const struct tw_analysis_class *analysis, struct tw_error *err);
    struct tw_clock_map (*clock)(const struct tw_link_scope *scope, uint32_t trace);
    void *context;
    const atomic_bool *cancel; /* Or NULL. */
};

/* Asks for the links whose end on `side` is in `trace`, within `range` of its own time. */
struct tw_link_query {
    uint32_t trace;
    enum tw_link_side side;
    struct tw_range range;
    uint32_t track; /* A thread's number; or TW_NO_THREAD, or TW_ANY_TRACK. */
    size_t most;    /* The search may end once the list is longer than this. */
};

enum { TW_NO_THREAD = 0 };

/* Links within one trace. In their places, `track` is the thread's number, and `row`, `name` and
 * `item` are 0 or as in struct tw_link_end, with the call's id as in an experiment's first trace.
 */
struct tw_stored_links {
    struct tw_link_store store;
    struct tw_names names; /* Of the links. */
};

/* It has one of the two functions. */
struct tw_link_source {
    const char *kind;

    /* For links that are stored with the index. */
    const struct tw_stored_links *(*stored)(const void *result);
    /* Optional with that. Given the result of the analysis's first source, it tells whether there
     * can be any, so that a derived analysis is not built in vain. */
    bool (*applies)(const void *source);

    /* For links that are matched when asked for, such as those between traces. Appends them in any
     * order, but always the same. */
    bool (*match)(const struct tw_link_scope *scope, const struct tw_link_query *query,
                  tw_link_list *found, struct tw_error *err);
};

/* Sets `*links` to what an analysis has stored for a trace, or to NULL if there is nothing. */
TW_NODISCARD bool tw_links_stored_by(const struct tw_analysis_class *analysis,
                                     const struct tw_link_scope *scope, uint32_t trace,
                                     const struct tw_stored_links **links, struct tw_error *err);

/* Appends the links of one analysis, or with NULL of all, in no particular order. */
TW_NODISCARD bool tw_links_find(const struct tw_analysis_class *analysis,
                                const struct tw_link_scope *scope,
                                const struct tw_link_query *query, tw_link_list *found,
                                struct tw_error *err);
