/* A trace's folder of index files: DATA/index/UUID/NAME.vVERSIONS.sqlite.
 * An analysis's file is named by its own version and those of all that it was built from. */
#pragma once

#include "analyses/engine/analysis.h"
#include "base/encoding/uuid.h"
#include "base/os/files.h"

#define TW_INDEX_FOLDER "index"

/* Raise it when readers or the block encoding would store other events for the same source.
 * The store of a source that has vanished cannot be made again, so whoever raises it must also
 * upgrade the released ones (upgrade.h): tests/integration/test_formats.py holds them to that. */
enum { TW_EVENTS_VERSION = 3 };

#define TW_OLD_EVENTS_FILE "events.v2.sqlite"
#define TW_SCRIPTS_FOLDER "scripts" /* With the results of `tracewell script`. */
#define TW_BUNDLE_FILE "small.v1.bundle"
#define TW_TOMBSTONE_FILE "evicted.sqlite"

TW_NODISCARD bool tw_folder_of(struct tw_path *folder, const char *data_folder,
                               const struct tw_uuid *name, struct tw_error *err);

/* The path of an analysis's file, or with NULL of the event store. */
TW_NODISCARD bool tw_folder_file(struct tw_path *file, const char *folder,
                                 const struct tw_analysis_class *analysis, struct tw_error *err);

/* Creates the folder and waits for its lock, which keeps out other threads and processes.
 * Returns a descriptor whose closing unlocks it, or -1. A negative `patience_ms` never ends. */
int tw_folder_lock(const char *folder, int patience_ms, const atomic_bool *cancel,
                   struct tw_error *err);

/* The same, but it neither creates nor waits. */
int tw_folder_try_lock(const char *folder);

/* Visits what has a UUID for its name in any folder, which need not exist. */
bool tw_folder_each_uuid(const char *folder,
                         bool (*visit)(void *context, const char *path, const struct tw_uuid *name,
                                       struct tw_error *err),
                         void *context, struct tw_error *err);

/* The folder's modification time is that of its last use. */
void tw_folder_touch(const char *folder);

/* A suspect folder has every block checked when it is next opened. */
void tw_folder_mark_suspect(const char *folder);
bool tw_folder_is_suspect(const char *folder);

/* These need the lock. */

/* Fails with TW_ERR_UNSUPPORTED if a newer version has written here: nothing may then be changed.
 */
TW_NODISCARD bool tw_folder_check_version(const char *folder, struct tw_error *err);

bool tw_folder_has_derived(const char *folder);

/* Durably removes all that can be derived from an event store. */
TW_NODISCARD bool tw_folder_clear(const char *folder, struct tw_error *err);

/* Removes what this version would not use. An earlier event store goes only if it `is_spare`. */
void tw_folder_tidy(const char *folder, bool is_spare);

/* Whether this version would use a file of this name. */
bool tw_folder_file_is_current(const char *name);

/* Removes all but the tombstone. */
TW_NODISCARD bool tw_folder_bury(const char *folder, struct tw_error *err);

/* Whether any process has its event store open. */
bool tw_folder_is_claimed(const char *folder);

/* Reads every block of one of its files. */
bool tw_folder_file_is_whole(const char *path, const atomic_bool *cancel);

/* Adds the notes to an analysis's store and commits it. */
TW_NODISCARD bool tw_folder_commit(struct tw_store *store, const struct tw_notes *notes,
                                   struct tw_error *err);
TW_NODISCARD bool tw_folder_read_notes(struct tw_store *store, struct tw_notes *notes,
                                       struct tw_error *err);
