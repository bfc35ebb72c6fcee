/* atrace markers in a recording of the function_graph tracer. */
#pragma once

#include "base/event/batch.h"

/* A marker is written from inside a system call, so it cannot nest with the kernel's calls.
 * This turns a marker's begin or end into that of an async span, on a track for its thread.
 * Events of other kinds are left as they are. */
void tw_move_marker_aside(struct tw_batch *batch, struct tw_event *event);
