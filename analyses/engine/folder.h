/* A trace's folder of index files: DATA/index/HASH-OF-PATH/NAME.vVERSIONS.sqlite.
 * An analysis's file is named by its own version and those of all that it was built from. */
#pragma once

#include "analyses/engine/analysis.h"
#include "base/files.h"

/* Raise it when readers or the block encoding would store other events for the same source. */
enum { TW_EVENTS_VERSION = 1 };

TW_NODISCARD bool tw_folder_of(struct tw_path *folder, const char *data_folder,
                               const char *source_path, struct tw_error *err);

/* The path of an analysis's file, or with NULL of the event store. */
TW_NODISCARD bool tw_folder_file(struct tw_path *file, const char *folder,
                                 const struct tw_analysis_class *analysis, struct tw_error *err);

/* Creates the folder and waits for its lock, which keeps out other threads and processes.
 * Returns a descriptor whose closing unlocks it, or -1. A negative `patience_ms` never ends. */
int tw_folder_lock(const char *folder, int patience_ms, const atomic_bool *cancel,
                   struct tw_error *err);

/* With the lock held: removes every file, or only those that this version would not use. */
void tw_folder_empty(const char *folder);
void tw_folder_tidy(const char *folder);

/* Adds the notes to an analysis's store and commits it. */
TW_NODISCARD bool tw_folder_commit(struct tw_store *store, const struct tw_notes *notes,
                                   struct tw_error *err);
TW_NODISCARD bool tw_folder_read_notes(struct tw_store *store, struct tw_notes *notes,
                                       struct tw_error *err);
