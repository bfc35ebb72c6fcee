/* A trace is one recording, and not whatever is at its path.
 *
 * The catalog keeps the fingerprint that the source had when it was listed, and gives each
 * recording an index folder of its own. A source that has only grown, or was only touched, is still
 * that recording, and is indexed again. Anything else at the path is another recording, and the
 * event store of the first is then all that is left of it.
 *
 * A subcommand's trace may be unlisted: its row has no fingerprint. It stands for whatever is at
 * the path, and its folder is one that no listed trace has, so nothing there is user data. */
#pragma once

#include "analyses/engine/provenance.h"
#include "storage/catalog/catalog.h"

enum tw_source_state {
    TW_SOURCE_INDEXED,  /* It is as it was last read. */
    TW_SOURCE_TO_READ,  /* It is the recording, but has not been read as it is now. */
    TW_SOURCE_REPLACED, /* It is another recording. */
    TW_SOURCE_GONE,     /* Or out of reach. */
};

/* How a trace's source and its folder stand to its recording. */
struct tw_recording {
    enum tw_source_state source;
    struct tw_stamp stamp;       /* Of the source, unless it is gone. */
    struct tw_error absence;     /* What to tell users, if it is replaced or gone. */
    enum tw_holding holding;     /* Files of another recording count as nothing. */
    struct tw_provenance stored; /* Of what is held. */
};

static inline bool tw_recording_has_source(const struct tw_recording *recording)
{
    return recording->source == TW_SOURCE_INDEXED || recording->source == TW_SOURCE_TO_READ;
}

/* Fails with TW_ERR_FORBIDDEN if the source has come to lead outside the trace roots. Free `stored`
 * whatever the result. */
TW_NODISCARD bool tw_recording_examine(const struct tw_trace_row *trace, const char *folder,
                                       struct tw_recording *recording, struct tw_error *err);

/* Finds the latest of the `listed` traces whose recording is the one now at `path`, or NULL. */
TW_NODISCARD bool tw_recording_find(const char *data_folder, const tw_trace_rows *listed,
                                    const char *path, const struct tw_trace_row **found,
                                    struct tw_error *err);

bool tw_recording_folder_is_taken(const tw_trace_rows *listed, const struct tw_uuid *folder);

/* The folder for a recording at `path` that is none of the `listed`. */
struct tw_uuid tw_recording_spare_folder(const tw_trace_rows *listed, const char *path);
