/* Traces that users sent. Each is the folder uploads/NAME of the data folder, which appears whole
 * or not at all and never changes: `files` has the bytes, or what they unpacked to, and `receipt`
 * describes them. So uploads outlive the catalog. Thread-safe. */
#pragma once

#include "analyses/workspace/folders.h"
#include "analyses/workspace/workspace.h"
#include "base/encoding/sha256.h"

struct tw_upload_limits {
    int64_t quota_mib; /* For all of them, with those on their way. */
    int64_t at_once;
};

struct tw_receipt {
    struct tw_sha256 sha256; /* Of the bytes sent. */
    int64_t bytes;           /* What it counts against the quota. */
    struct tw_path trace;    /* Or the folder of several. */
};

struct tw_uploads;

/* Removes what an earlier server left unfinished. `workspace` must outlive it. */
struct tw_uploads *tw_uploads_open(const char *data_folder, struct tw_workspace *workspace,
                                   struct tw_upload_limits limits, struct tw_error *err);
void tw_uploads_cancel(struct tw_uploads *uploads); /* Ends any unpacking, now and later. */
void tw_uploads_close(struct tw_uploads *uploads);  /* Accepts NULL. */

const char *tw_uploads_folder(const struct tw_uploads *uploads); /* Canonical. */
uint64_t tw_uploads_used_bytes(struct tw_uploads *uploads);
unsigned tw_uploads_in_progress(struct tw_uploads *uploads);

/* Visits them in the order of their names. */
TW_NODISCARD bool tw_uploads_each(struct tw_uploads *uploads,
                                  void (*visit)(void *context, const char *name,
                                                const struct tw_receipt *receipt),
                                  void *context, struct tw_error *err);

/* Its traces and their indexes go too. Conflicts while an experiment lists one of them. */
TW_NODISCARD bool tw_uploads_remove(struct tw_uploads *uploads, const char *name,
                                    struct tw_receipt *receipt, struct tw_error *err);

/* Whether any of the traces is in the upload of this name. */
bool tw_uploads_hold_any(const struct tw_uploads *uploads, const char *name,
                         const tw_trace_rows *traces);

/* Removes those that held any of these traces, and that hold no listed trace now. Appends
 * their names. */
TW_NODISCARD bool tw_uploads_purge(struct tw_uploads *uploads, const tw_trace_rows *removed,
                                   tw_owned_paths *names, struct tw_error *err);

/* Like tw_workspace_add_path(), for an experiment. An archive of several traces has no paths that
 * could be listed, so it is stored as an upload, under a free name. */
TW_NODISCARD bool tw_uploads_add_path(struct tw_uploads *uploads, const char *path,
                                      const char *owner, tw_trace_rows *traces,
                                      struct tw_error *warning, struct tw_error *err);

/* One that is on its way. Use it from one thread at a time. Passing the quota is TW_ERR_LIMIT. */
struct tw_upload;

/* Touches no file, so it never waits. `announced_bytes` is 0 if the size is not known. */
struct tw_upload *tw_upload_begin(struct tw_uploads *uploads, const char *name,
                                  uint64_t announced_bytes, struct tw_error *err);
TW_NODISCARD bool tw_upload_write(struct tw_upload *upload, struct tw_str bytes,
                                  struct tw_error *err);

struct tw_upload_terms {
    const char *owner;
    /* Other bytes under its name do not conflict: "run.json" becomes "run-2.json", and so on. */
    bool renames;
    /* An archive may hold several traces. The caller makes an experiment of the traces next. */
    bool is_for_experiment;
    bool takes_several; /* It may hold several even so. */
};

/* Makes it durable, adds its traces, and appends them. If the name is taken by the same bytes, that
 * upload is the result. */
TW_NODISCARD bool tw_upload_finish(struct tw_upload *upload, const struct tw_upload_terms *terms,
                                   tw_trace_rows *traces, struct tw_error *err);

const char *tw_upload_name(const struct tw_upload *upload); /* Final once it is finished. */

/* Both remove whatever was not finished, and accept NULL. The second leaves that to a worker. */
void tw_upload_destroy(struct tw_upload *upload);
void tw_upload_abandon(struct tw_upload *upload);
