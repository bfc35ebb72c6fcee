/* What the engine needs of the process model: to have it built from events in time order, ahead of
 * the analyses. analyses/common/processes/ does so. Use from one thread at a time. */
#pragma once

#include "base/event/batch.h"

struct tw_actors;
struct tw_process_tracker;
struct tw_processes;

struct tw_process_tracker *tw_tracker_create(struct tw_error *err);
void tw_tracker_destroy(struct tw_process_tracker *tracker); /* Accepts NULL. */

const struct tw_processes *tw_tracker_processes(const struct tw_process_tracker *tracker);

/* Learns from a batch, and returns the actors of its events, valid until the next call; or NULL.
 * Since it sees every event, it also tells their `kinds`. */
const struct tw_actors *tw_tracker_follow(struct tw_process_tracker *tracker,
                                          const struct tw_batch *batch, tw_kinds *kinds,
                                          struct tw_error *err);

/* Leads from the names of the last batch to those of the model, as `known` of a name map does. */
const tw_name *tw_tracker_names(const struct tw_process_tracker *tracker);

/* Settles the model: every thread then has a process, and a life within `span`. */
TW_NODISCARD bool tw_tracker_finish(struct tw_process_tracker *tracker, struct tw_range span,
                                    struct tw_error *err);
