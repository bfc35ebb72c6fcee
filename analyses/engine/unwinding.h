/* A reader unwinds stacks with the symbol files at hand, so an event store with stacks that were
 * cut short is out of date once other files are given. They are told apart by their paths alone: a
 * program that is merely built again would unwind less than the one that ran. */
#pragma once

#include "analyses/engine/job.h"
#include "base/event/notes.h"

/* Adds the job's files to the `notes` of a new event store, if they could matter. */
void tw_unwinding_note(const struct tw_index_job *job, struct tw_notes *notes);

/* Whether the event store with these `notes` should be read again from its source. */
bool tw_unwinding_is_stale(const struct tw_index_job *job, const struct tw_notes *notes);
