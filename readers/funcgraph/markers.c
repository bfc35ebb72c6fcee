#include "readers/funcgraph/markers.h"

#include <inttypes.h>

void tw_move_marker_aside(struct tw_batch *batch, struct tw_event *event)
{
    if (event->kind != TW_EVENT_CALL_BEGIN && event->kind != TW_EVENT_CALL_END)
        return;
    bool has_tid = event->tid != TW_NO_ID && !(event->flags & TW_EVENT_TEXT_TID);

    event->kind = event->kind == TW_EVENT_CALL_BEGIN ? TW_EVENT_ASYNC_BEGIN : TW_EVENT_ASYNC_END;
    event->variant = TW_ASYNC_NESTS | TW_ASYNC_GLOBAL; /* An end need not name its process. */
    event->async.id = has_tid ? event->tid : -1 - event->cpu;
    event->async.scope = tw_batch_constant(batch, "thread markers");
    event->async.track =
        has_tid ? tw_names_printf(&batch->names, "Markers of thread %" PRId64, event->tid)
                : tw_batch_constant(batch, "Markers");
}
