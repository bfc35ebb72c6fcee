/* What users made: traces and experiments. A change is on disk before its call returns.
 * Use from one thread at a time. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/uuid.h"

struct tw_trace_row {
    struct tw_uuid uuid;
    char *name, *path;
};

typedef TW_ARRAY(struct tw_uuid) tw_uuids;

struct tw_experiment_row {
    struct tw_uuid uuid;
    char *name;
    tw_uuids traces;
};

struct tw_catalog;

/* Creates the file, or migrates it to this version. One from a newer version is left untouched. */
struct tw_catalog *tw_catalog_open(const char *path, struct tw_error *err);
void tw_catalog_close(struct tw_catalog *catalog); /* Accepts NULL. */

/* Each visits its rows in the order added. A row is borrowed for the call. */
TW_NODISCARD bool tw_catalog_each_trace(struct tw_catalog *catalog,
                                        bool (*visit)(void *context, const struct tw_trace_row *row,
                                                      struct tw_error *err),
                                        void *context, struct tw_error *err);
TW_NODISCARD bool tw_catalog_each_experiment(struct tw_catalog *catalog,
                                             bool (*visit)(void *context,
                                                           const struct tw_experiment_row *row,
                                                           struct tw_error *err),
                                             void *context, struct tw_error *err);

TW_NODISCARD bool tw_catalog_add_trace(struct tw_catalog *catalog, const struct tw_trace_row *row,
                                       struct tw_error *err);
TW_NODISCARD bool tw_catalog_add_experiment(struct tw_catalog *catalog,
                                            const struct tw_experiment_row *row,
                                            struct tw_error *err);

/* Fails for a trace that an experiment lists. */
TW_NODISCARD bool tw_catalog_remove_trace(struct tw_catalog *catalog, const char *uuid,
                                          struct tw_error *err);
TW_NODISCARD bool tw_catalog_remove_experiment(struct tw_catalog *catalog, const char *uuid,
                                               struct tw_error *err);
