/* Turns a script's changes into the file that result.h reads. Use from one thread at a time.
 *
 * An attribute holds a value or is a stack, which its first change decides. A stack has no children
 * but its frames. Times outside the trace are moved to its nearer end. */
#pragma once

#include "analyses/query/scripts/change.h"
#include "base/range.h"

/* Journals are replayed under these limits, so they may only rise. */
enum {
    TW_SCRIPT_MAX_ATTRIBUTES = 1 << 18, /* With the levels of stacks. */
    TW_SCRIPT_MAX_PATH_PARTS = 64,
    TW_SCRIPT_MAX_STACK_DEPTH = 4096,
    TW_SCRIPT_MAX_COLORS = 1 << 16,
    TW_SCRIPT_MAX_SEGMENT_NAMES = 1 << 16,
};

#define TW_SCRIPT_MAX_VALUE_BYTES TW_KIB(64)
#define TW_SCRIPT_MAX_TEXT_BYTES TW_MIB(64) /* Of all distinct names and values. */

/* How many changes a script may make for a trace of this size. */
static inline uint64_t tw_script_change_limit(uint64_t events)
{
    return (UINT64_C(1) << 24) + 8 * events;
}

/* The same for its CPU time: 30 s, and 5 s for each million events. */
static inline int64_t tw_script_time_limit_ms(uint64_t events)
{
    return 30000 + (int64_t)(events / 200);
}

struct tw_script_writer;

/* `source` tells people what the file was made from. */
struct tw_script_writer *tw_script_writer_create(const char *path, const char *source,
                                                 struct tw_range span, uint64_t most_changes,
                                                 struct tw_error *err);
void tw_script_writer_destroy(struct tw_script_writer *writer); /* Accepts NULL. */

/* After TW_ERR_INVALID or TW_ERR_ORDER nothing has changed. Any other failure is final. */

/* Finds or makes a child. */
TW_NODISCARD bool tw_script_attribute(struct tw_script_writer *writer, tw_handle parent,
                                      struct tw_str name, tw_handle *child, struct tw_error *err);

/* TW_CHANGE_ATTRIBUTE must make a new one. */
TW_NODISCARD bool tw_script_apply(struct tw_script_writer *writer, const struct tw_change *change,
                                  struct tw_error *err);

/* For a front end whose stacks are ordinary attributes, with a child for each level. A frame is a
 * value that is kept even if it lasts no time, and is known to be unfinished if nothing ends it.
 * `ordinal` counts the stack's earlier pushes of the same instant. */
TW_NODISCARD bool tw_script_enter(struct tw_script_writer *writer, tw_handle level, int64_t ts_ns,
                                  struct tw_cell value, uint32_t ordinal, struct tw_error *err);

/* Has the views of stacks show such an attribute, as the calls of `thread` in `process`. Both lie
 * above it, or are 0. */
void tw_script_mark_stack(struct tw_script_writer *writer, tw_handle stack, tw_handle thread,
                          tw_handle process);

/* Once for each such thread or process. Its id is an integer, or null if it stands for none. */
void tw_script_identify(struct tw_script_writer *writer, tw_handle attribute, struct tw_cell id);

/* An attribute's latest value, or a stack's innermost. Text lasts until the next change. */
struct tw_cell tw_script_get(struct tw_script_writer *writer, tw_handle attribute);

/* Closes the history at the trace's end, adds what the views need, and commits the file.
 * `printed` is kept with it. Only destroying may follow. */
TW_NODISCARD bool tw_script_writer_finish(struct tw_script_writer *writer,
                                          const struct tw_buffer *printed,
                                          const atomic_bool *cancel, struct tw_error *err);
