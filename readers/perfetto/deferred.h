/* Most bodies of kernel events mean the same whatever came before them. The reader adds such an
 * event with only its time, CPU and thread, and leaves its body in the chunk, for any thread to
 * read later. */
#pragma once

#include "readers/perfetto/decoder.h"

/* Starts to leave bodies from the `bundle` of the packet being read. False if they must all be read
 * now. tw_end_deferring() follows when the packet has been read. */
bool tw_begin_deferring(struct tw_perfetto *in, struct tw_str bundle);
void tw_end_deferring(struct tw_perfetto *in);

/* No event leaves the reader with this kind. */
enum { TW_EVENT_DEFERRED = TW_EVENT_KIND_COUNT };

/* Leaves the body of `event`, which lies in `bundle` and is its field of this number. */
static inline void tw_defer(struct tw_event *event, uint32_t number, struct tw_str body,
                            struct tw_str bundle)
{
    event->kind = TW_EVENT_DEFERRED;
    event->slot.number[0] = number;
    event->slot.number[1] = body.size ? body.data - bundle.data : 0;
    event->slot.number[2] = (int64_t)body.size;
}

/* Completes the events of `batch`. It runs on many threads at once, beside the reader. */
TW_NODISCARD bool tw_read_deferred(struct tw_str chunk, struct tw_batch *batch,
                                   struct tw_error *err);
