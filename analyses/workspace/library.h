/* Keeps what the catalog says of traces (storage/catalog/library.h) in step with their indexes. */
#pragma once

#include "analyses/workspace/workspace.h"
#include "storage/catalog/library.h"

/* Lends a catalog that knows of all indexing that has ended, for searches and labels. `use` must
 * not call the workspace. Thread-safe. */
TW_NODISCARD bool tw_workspace_with_library(struct tw_workspace *workspace,
                                            bool (*use)(void *context, struct tw_catalog *catalog,
                                                        struct tw_error *err),
                                            void *context, struct tw_error *err);

/* tw_catalog_label() through that. `uuid` is as stored. */
TW_NODISCARD bool tw_workspace_label(struct tw_workspace *workspace, enum tw_entry_kind kind,
                                     const struct tw_uuid *uuid, const struct tw_labels *labels,
                                     struct tw_error *err);

/* Fills in what no server has recorded, from the sources and the indexes on disk: for traces that
 * an earlier version listed, or that a subcommand indexed. */
bool tw_library_survey(struct tw_catalog *catalog, const char *data_folder, struct tw_error *err);

struct tw_owner {
    char name[65];
};

/* The name of an account of this machine, or else its number. */
struct tw_owner tw_owner_of_account(uid_t uid);
