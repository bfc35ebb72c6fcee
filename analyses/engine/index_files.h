/* The open files of one trace's index: finding out which are missing, building them, loading them.
 * Each call needs the folder's lock, and the caller saves the job's bundle afterwards. */
#pragma once

#include "analyses/engine/analysis.h"
#include "analyses/engine/job.h"
#include "analyses/engine/recording.h"
#include "storage/events/events.h"

struct tw_result {
    struct tw_store *store;
    void *data; /* NULL if not loaded. */
    struct tw_notes notes;
};

/* Zeroed, nothing is open. */
struct tw_index_files {
    struct tw_store *events;
    uint64_t stamp;            /* Of the source that they were made from. */
    struct timespec stored_at; /* When the event store was written. */
    struct tw_event_index event_index;
    struct tw_result results[TW_MAX_ANALYSES];
    bool were_checked;
    bool events_are_lost; /* The check found the event store damaged, and its source is gone. */
};

enum tw_open_mode {
    TW_OPEN_LOAD,  /* Fail instead of building anything. */
    TW_OPEN_BUILD, /* Build what does not load. */
    TW_OPEN_CHECK, /* That, and also whatever has a damaged block. */
};

/* Opens the event store and the streaming analyses, building what is missing, damaged or behind
 * the source. With no source the event store is taken as it is, and without that too the call fails
 * with the recording's `absence`. Fails with TW_ERR_CONFLICT if the source is replaced meanwhile.
 */
TW_NODISCARD bool tw_index_files_open(struct tw_index_files *files, const struct tw_index_job *job,
                                      const struct tw_recording *recording, enum tw_open_mode mode,
                                      struct tw_error *err);

/* Fails if, since they were opened, the folder has been given to a later version of the source. */
TW_NODISCARD bool tw_index_files_are_in_place(const struct tw_index_files *files,
                                              const struct tw_index_job *job, struct tw_error *err);

/* Opens a derived analysis. If its file is missing or damaged, it is built, or without `build` the
 * call fails with TW_ERR_PENDING. It touches only that analysis's result. */
TW_NODISCARD bool tw_index_files_derive(struct tw_index_files *files,
                                        const struct tw_index_job *job, size_t number, bool build,
                                        struct tw_error *err);

void tw_index_files_close(struct tw_index_files *files);
