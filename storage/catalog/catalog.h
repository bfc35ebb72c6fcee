/* What users made: traces, experiments, bookmarks, configurations and tokens. A change is on disk
 * before its call returns. Use from one thread at a time. */
#pragma once

#include "base/array.h"
#include "base/encoding/uuid.h"
#include "base/error.h"
#include "base/range.h"
#include "storage/catalog/trace_row.h"

typedef TW_ARRAY(struct tw_uuid) tw_uuids;

struct tw_experiment_row {
    struct tw_uuid uuid;
    char *name;
    tw_uuids traces;
    bool omits_time_base; /* Its times count from each trace's time base. */
};

struct tw_bookmark_row {
    struct tw_uuid uuid;
    const char *name;
    struct tw_range range;
    const char *note; /* To keep that of a bookmark that is replaced, NULL. */
};

struct tw_config_row {
    struct tw_uuid id;
    const char *type, *name, *description;
    const char *parent;     /* The output that it was made from, or "". */
    const char *parameters; /* JSON. */
};

struct tw_token_row {
    const char *name, *role;
    const char *created; /* In UTC, as ISO 8601. */
};

struct tw_catalog;

/* Creates the file, or migrates it to this version. One from a newer version is left untouched. */
struct tw_catalog *tw_catalog_open(const char *path, struct tw_error *err);
void tw_catalog_close(struct tw_catalog *catalog); /* Accepts NULL. */

/* Appends all traces, in the order added. The caller frees the list, whatever the result. */
TW_NODISCARD bool tw_catalog_list_traces(struct tw_catalog *catalog, tw_trace_rows *traces,
                                         struct tw_error *err);

/* The same for those that have not failed, and whose events or whose size are not known. */
TW_NODISCARD bool tw_catalog_list_unsurveyed(struct tw_catalog *catalog, tw_trace_rows *unindexed,
                                             tw_trace_rows *unmeasured, struct tw_error *err);

/* Each visits its rows in the order added. A row is borrowed for the call. */
TW_NODISCARD bool tw_catalog_each_experiment(struct tw_catalog *catalog,
                                             bool (*visit)(void *context,
                                                           const struct tw_experiment_row *row,
                                                           struct tw_error *err),
                                             void *context, struct tw_error *err);

struct tw_trace_arrival {
    const char *key, *contents; /* See below. */
    const char *owner;          /* Empty if unknown. */
    int64_t bytes;
    bool defers_sync; /* It is on disk only with the next change that does not defer. */
};

/* Both give the row its UUID. That is the one that Trace Compass makes of a trace's `key` or an
 * experiment's name, unless it has ever stood for other `contents`, which are any text that tells
 * recordings apart. */
TW_NODISCARD bool tw_catalog_add_trace(struct tw_catalog *catalog, struct tw_trace_row *row,
                                       const struct tw_trace_arrival *arrival,
                                       struct tw_error *err);
TW_NODISCARD bool tw_catalog_add_experiment(struct tw_catalog *catalog,
                                            struct tw_experiment_row *row, const char *contents,
                                            const char *owner, struct tw_error *err);

/* Fails for a trace that an experiment lists. */
TW_NODISCARD bool tw_catalog_remove_trace(struct tw_catalog *catalog, const char *uuid,
                                          struct tw_error *err);

/* Its bookmarks and configurations go too. With `purged`, so do the traces that no other
 * experiment lists, which are appended to it. */
TW_NODISCARD bool tw_catalog_remove_experiment(struct tw_catalog *catalog, const char *uuid,
                                               tw_uuids *purged, struct tw_error *err);

/* Visits an experiment's bookmarks, or only that with `uuid` if it is not NULL. */
TW_NODISCARD bool
tw_catalog_each_bookmark(struct tw_catalog *catalog, const char *experiment, const char *uuid,
                         void (*visit)(void *context, const struct tw_bookmark_row *row),
                         void *context, struct tw_error *err);

/* Adds it, or replaces the one with its UUID. */
TW_NODISCARD bool tw_catalog_put_bookmark(struct tw_catalog *catalog, const char *experiment,
                                          const struct tw_bookmark_row *row, struct tw_error *err);
TW_NODISCARD bool tw_catalog_remove_bookmark(struct tw_catalog *catalog, const char *uuid,
                                             struct tw_error *err);

/* For the configurations of the whole server, `experiment` is NULL. */
TW_NODISCARD bool tw_catalog_each_config(struct tw_catalog *catalog, const char *experiment,
                                         bool (*visit)(void *context,
                                                       const struct tw_config_row *row,
                                                       struct tw_error *err),
                                         void *context, struct tw_error *err);

/* Adds it, or replaces the name, description and parameters of the one with its id. */
TW_NODISCARD bool tw_catalog_put_config(struct tw_catalog *catalog, const char *experiment,
                                        const struct tw_config_row *row, struct tw_error *err);

/* Removes all of them or none. */
TW_NODISCARD bool tw_catalog_remove_configs(struct tw_catalog *catalog, const tw_uuids *ids,
                                            struct tw_error *err);

/* Visits the tokens, or only that with the hash `sha256` if it is not NULL. */
TW_NODISCARD bool tw_catalog_each_token(struct tw_catalog *catalog, const char *sha256,
                                        void (*visit)(void *context,
                                                      const struct tw_token_row *row),
                                        void *context, struct tw_error *err);

/* These fail with TW_ERR_CONFLICT if the name is taken, and TW_ERR_NOT_FOUND if it is unknown. */
TW_NODISCARD bool tw_catalog_add_token(struct tw_catalog *catalog, const char *name,
                                       const char *role, const char *sha256, struct tw_error *err);
TW_NODISCARD bool tw_catalog_remove_token(struct tw_catalog *catalog, const char *name,
                                          struct tw_error *err);
