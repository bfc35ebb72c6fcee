/* What each thread waited for, as rows of a state system, so that the critical path finds a wait
 * with one lookup. A thread has a row for its waits on the GPU, and one for those on threads. */
#pragma once

#include "analyses/common/processes/model.h"
#include "base/map.h"
#include "storage/state/state_builder.h"

enum tw_wait_row { TW_WAITS_FOR_THREADS, TW_WAITS_FOR_GPU, TW_WAIT_ROWS };

/* An interval's first detail. Its value is the number of what was awaited. */
enum tw_wait_kind {
    TW_WAIT_BACKWARD,      /* For a thread: it runs a backward pass, or has yet to ask for one. */
    TW_WAIT_SYNC,          /* For an activity, from the start of a call to the activity's end. */
    TW_WAIT_INFERRED_SYNC, /* The same, where the trace does not say which activity. */
    TW_WAIT_OWN_WORK,      /* The thread stands for a stream, and this activity is its next. */
};

struct tw_wait_rows {
    TW_ARRAY(struct tw_wait_row_owner {
        tw_thread_number thread;
        enum tw_wait_row row;
        tw_attr attr;
    })
    list;
    struct tw_map attrs; /* By thread and row. */
};

void tw_wait_rows_free(struct tw_wait_rows *rows);

/* TW_ROOT_ATTR if the thread has no such waits. */
static inline tw_attr tw_wait_row(const struct tw_wait_rows *rows, uint64_t thread,
                                  enum tw_wait_row row)
{
    return tw_map_get(&rows->attrs, thread, row);
}

/* Whatever of `range` lies before the end of the row's last wait is left out. */
void tw_wait_rows_add(struct tw_wait_rows *rows, struct tw_state_builder *state,
                      tw_thread_number thread, struct tw_range range, enum tw_wait_kind kind,
                      uint32_t awaited);

void tw_wait_rows_encode(const struct tw_wait_rows *rows, struct tw_buffer *out);

/* False if memory ran out. Damage shows in the decoder. */
TW_NODISCARD bool tw_wait_rows_decode(struct tw_wait_rows *rows, struct tw_decoder *in,
                                      size_t attr_count);
