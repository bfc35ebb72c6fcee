/* Android's binder: calls from a thread of one process to a thread of another.
 *
 *     client  ---sent . . . . . . . . . . . . . . . . returned---
 *     server            . . received======replied . .
 *
 * A one-way call has no reply, and nobody waits for it. The file holds:
 *
 *   a log        of calls, numbered in the order in which they ended: see call_log.h
 *   segments     the completed calls, by method. The owner is the client, the value the number.
 *   links        from each request, and each reply, to its receipt
 *   a state      an attribute for each thread, with the fact "thread", which has its outermost
 *   system       frames; deeper ones are on its children. See enum tw_binder_bits. */
#pragma once

#include "analyses/binder/call_log.h"
#include "analyses/common/links/source.h"
#include "analyses/kernel/analysis.h"
#include "storage/segments/segment_index.h"

#define TW_BINDER_PART "binder"
#define TW_BINDER_INDEX_PART "binder_index"

/* What a call asks for. Calls of one method are alike. Method 0 stands for all past a limit. */
struct tw_binder_method {
    uint32_t pid, node, code; /* The server's process, its object, and the function's number. */
    bool is_one_way;
    tw_thread_number server; /* The first that received one, or 0. */
};

typedef TW_ARRAY(struct tw_binder_method) tw_binder_methods;

/* A frame is a thread's part in a two-way call, and its value is the method. A client's has the
 * call's number as its first detail, and a server's has the client. These are in the second, beside
 * TW_FRAME_UNFINISHED. The receipt of a one-way call is a server's frame of no length. */
enum tw_binder_bits {
    TW_BINDER_SERVES = 1 << TW_FRAME_BIT_COUNT,
    TW_BINDER_FAILED = 2 << TW_FRAME_BIT_COUNT,
};

/* A stored link's `kind`, and also its name. */
enum tw_binder_message { TW_BINDER_REQUEST = 1, TW_BINDER_ONE_WAY, TW_BINDER_REPLY };

struct tw_binder_result {
    const struct tw_kernel_result *kernel;
    struct tw_state *state;
    TW_ARRAY(tw_attr) thread_attrs; /* By thread number. Empty if the trace has no binder calls. */
    tw_binder_methods methods;
    struct tw_binder_log log;
    struct tw_segment_list completed;
    int64_t longest_ns;
    struct tw_segment_index index;
    struct tw_stored_links links;
    struct tw_evidence losses; /* Only its gaps, as binder's own events show them. */
};

extern const struct tw_analysis_class tw_binder_analysis;

/* The parts of its descriptor. */
extern const struct tw_output_class *const tw_binder_outputs[];
extern const struct tw_output_class tw_binder_graph_output;
extern const struct tw_sql_table tw_sql_binder_calls_table;
extern const struct tw_cause_source tw_binder_causes;
extern const struct tw_finder tw_binder_finder;

bool tw_binder_applies(const void *result);

/* `completed` as a set of lists, which borrows the result. */
struct tw_segment_list_set tw_binder_segments(const struct tw_binder_result *binder,
                                              struct tw_store *store);

/* TW_ROOT_ATTR if the thread took part in no call; any number is safe. */
static inline tw_attr tw_binder_thread_attr(const struct tw_binder_result *binder, uint64_t thread)
{
    return thread < binder->thread_attrs.count ? binder->thread_attrs.items[thread] : TW_ROOT_ATTR;
}

/* Any number is safe. */
static inline const struct tw_binder_method *
tw_binder_method_at(const struct tw_binder_result *binder, uint64_t number)
{
    return &binder->methods.items[number < binder->methods.count ? number : 0];
}

/* As tw_binder_log_read(). */
static inline const struct tw_binder_call *tw_binder_call_at(const struct tw_binder_result *binder,
                                                             struct tw_binder_cursor *cursor,
                                                             uint64_t number, struct tw_error *err)
{
    return tw_binder_log_read(&binder->log, cursor, number,
                              binder->kernel->processes->threads.count, err);
}

/* Appends "system_server node 13986 code 2". */
void tw_binder_add_method_name(const struct tw_binder_result *binder, uint64_t number,
                               struct tw_buffer *text);

/* Whether the tracer lost events within `times`. */
bool tw_binder_has_gap(const struct tw_binder_result *binder, struct tw_range times);

/* Whether events were lost during the call, so that its reply may be that of a later one. */
bool tw_binder_is_inferred(const struct tw_binder_result *binder,
                           const struct tw_binder_call *call);
