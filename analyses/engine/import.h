/* Builds the event store and the files of the streaming analyses. */
#pragma once

#include "analyses/engine/identity.h"
#include "analyses/engine/job.h"
#include "storage/events.h"

/* Reads the source into an empty folder. The event store is committed first, so a crash leaves
 * either nothing or whole files, from which tw_replay() builds the rest. */
TW_NODISCARD bool tw_import(const struct tw_index_job *job, struct tw_identity identity,
                            struct tw_error *err);

/* The digest of the source that an event store was made from. */
TW_NODISCARD bool tw_import_identity(struct tw_store *events, struct tw_identity *identity,
                                     struct tw_error *err);

/* Builds the `wanted` analyses, by number, from the event store. */
TW_NODISCARD bool tw_replay(const struct tw_index_job *job, struct tw_store *events,
                            const struct tw_event_index *index, const bool *wanted,
                            struct tw_error *err);
