/* Which process an atrace marker belongs to.
 *
 * A program writes the pid that getpid() gave it. In a container that is not the host's pid, and
 * two containers write the same ones. But drivers and services also write another process's pid on
 * purpose. So a marker is its writer's, if the writer's process is known, unless something shows
 * that the pid is the host's. */
#pragma once

#include "analyses/common/processes/model.h"
#include "base/map.h"

struct tw_process_tracker;

/* A zeroed one is empty. */
struct tw_marker_pids {
    struct tw_map used;   /* The pairs of a process and a pid that it has written as its own. */
    struct tw_map begins; /* The owners of open async spans; under owner 0, the latest. */
};

void tw_marker_pids_free(struct tw_marker_pids *pids);

/* Both take an event whose `owner_pid` is above 0, and its `writer`, which may be 0. `process` is
 * the writer's; it is 0 if it is unknown, or known only from a marker. */

/* For a call's begin or end: whether its pid should become that of the writer's process. */
bool tw_marker_names_process(struct tw_process_tracker *tracker, const struct tw_event *event,
                             tw_thread_number writer, tw_process_number process);

/* For a counter, an instant, or an async span's begin or end. */
tw_process_number tw_marker_owner(struct tw_process_tracker *tracker, const struct tw_event *event,
                                  tw_thread_number writer, tw_process_number process);
