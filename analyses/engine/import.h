/* Builds the event store and the files of the streaming analyses. */
#pragma once

#include "analyses/engine/job.h"
#include "analyses/engine/provenance.h"
#include "readers/common/reader.h"
#include "storage/events/events.h"

/* Where the events of a new store come from. */
struct tw_import_source {
    const struct tw_reader_class *format;
    const char *path;
    struct tw_provenance provenance;
    /* A user's own file, and not an earlier store. It is refused if it holds no events, and with
     * TW_ERR_CONFLICT if it is replaced while it is read. */
    bool is_original;
};

/* Reads it into a cleared folder. A crash leaves only whole files, from which tw_replay() builds
 * the rest, and an earlier event store stays until the new one is finished. */
TW_NODISCARD bool tw_import(const struct tw_index_job *job, const struct tw_import_source *source,
                            struct tw_error *err);

/* Builds the `wanted` analyses, by number, from the event store. */
TW_NODISCARD bool tw_replay(const struct tw_index_job *job, struct tw_store *events,
                            const struct tw_event_index *index, const bool *wanted,
                            struct tw_error *err);
