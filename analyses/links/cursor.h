/* Reads any number of links in the order of time, a few thousand at once. */
#pragma once

#include "analyses/callstack/call_finder.h"
#include "analyses/common/links/source.h"

struct tw_experiment;

/* Zeroed, it is ready for tw_link_cursor_seek(), and can be used again. free(links.items) releases
 * it. */
struct tw_link_cursor {
    const struct tw_link_scope *scope;
    struct tw_link_query query; /* Its range is what is still to be read. */
    int64_t slice_ns;
    tw_link_list links;
    size_t at;
};

/* Prepares to read the links of all analyses, by the time of their ends on the query's side. The
 * query's `most` is not used. */
void tw_link_cursor_seek(struct tw_link_cursor *cursor, const struct tw_link_scope *scope,
                         struct tw_link_query query);

/* The link is the caller's to change, until the cursor moves. */
enum tw_step tw_link_cursor_next(struct tw_link_cursor *cursor, struct tw_link **link,
                                 struct tw_error *err);

/* The query for a superset of the links that have a call at their end on `side`. */
struct tw_link_query tw_query_for_call(const struct tw_stacks *stacks,
                                       const struct tw_found_call *call, enum tw_link_side side);

/* Gives an end its row, call and name, if its source left that to us. */
void tw_link_end_complete(struct tw_link_end *end, const struct tw_recorded_stacks *recorded,
                          struct tw_call_finder *finder);

/* Of an experiment that has settled. */
struct tw_link_scope tw_link_scope_of(struct tw_experiment *experiment);
