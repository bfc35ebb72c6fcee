/* What users have made: the catalog, joined to the engine. Thread-safe.
 *
 * Results are copies or references that the caller frees or releases. A conflict (TW_ERR_CONFLICT)
 * also gives the object in the way. */
#pragma once

#include "analyses/workspace/experiment.h"
#include "base/os/files.h"

enum { TW_MAX_NAME_BYTES = 1024, TW_MAX_CONFIGS = 256 };

/* Fails with TW_ERR_INVALID for a name that is empty or too long. */
TW_NODISCARD bool tw_check_name(const char *name, struct tw_error *err);

struct tw_workspace;

/* Locks the data folder against other servers. `engine` must outlive it. */
struct tw_workspace *tw_workspace_open(const char *data_folder, struct tw_engine *engine,
                                       struct tw_error *err);
void tw_workspace_close(struct tw_workspace *workspace); /* Accepts NULL. */

/* Ends the queries and builds that are running, and makes later ones end at once. */
void tw_workspace_cancel_queries(struct tw_workspace *workspace);

typedef TW_ARRAY(struct tw_experiment *) tw_experiments;

struct tw_new_trace {
    const char *path;
    const char *name;  /* NULL stands for the path's last part. */
    const char *owner; /* Empty if unknown. */
    bool defers_sync;  /* For one that an experiment is made of next, which syncs both. */
};

/* Checks that the path is a trace, and records it; nothing is indexed yet. Adding the same
 * recording again is no error; another one at the same path is another trace. */
TW_NODISCARD bool tw_workspace_add_trace(struct tw_workspace *workspace,
                                         const struct tw_new_trace *wanted,
                                         struct tw_trace_row *trace, struct tw_error *err);
TW_NODISCARD bool tw_workspace_get_trace(struct tw_workspace *workspace, const char *uuid,
                                         struct tw_trace_row *trace, struct tw_error *err);
TW_NODISCARD bool tw_workspace_list_traces(struct tw_workspace *workspace, tw_trace_rows *traces,
                                           struct tw_error *err);

/* Conflicts while an experiment lists it. Its index goes too, unless another name shares it. */
TW_NODISCARD bool tw_workspace_remove_trace(struct tw_workspace *workspace, const char *uuid,
                                            struct tw_trace_row *trace, struct tw_error *err);

struct tw_new_experiment {
    const char *name, *owner;
    tw_uuids traces;
    bool renames; /* Like the viewers, it answers a name that is taken with "name(1)" and so on. */
};

/* Records and opens an experiment. The same name with the same traces, in any order, is no error.
 * Fails with TW_ERR_NOT_FOUND for an unknown trace. */
TW_NODISCARD bool tw_workspace_add_experiment(struct tw_workspace *workspace,
                                              const struct tw_new_experiment *wanted,
                                              struct tw_experiment **experiment,
                                              struct tw_error *err);

/* Opens it if it is closed, which can fail with TW_ERR_BUSY (see upkeep.h). With `refresh`, sources
 * that have changed are indexed again. */
struct tw_experiment *tw_workspace_get_experiment(struct tw_workspace *workspace, const char *uuid,
                                                  bool refresh, struct tw_error *err);

/* The same, by its UUID or its name. */
struct tw_experiment *tw_workspace_get_baseline(struct tw_workspace *workspace, const char *name,
                                                struct tw_error *err);

/* To be told of each failure of a request on an experiment, which may be NULL. If a damaged index
 * was the cause, this starts to rebuild it, and turns the failure into TW_ERR_PENDING. */
void tw_workspace_repair(struct tw_workspace *workspace, const struct tw_experiment *experiment,
                         struct tw_error *failure);

/* Gives snapshots, and opens nothing. */
TW_NODISCARD bool tw_workspace_list_experiments(struct tw_workspace *workspace,
                                                tw_experiments *experiments, struct tw_error *err);

/* Cancels its work, and returns it closed. Its traces stay, unless there is `purged`: then those
 * that no other experiment lists go too, with their indexes, and are appended to it. */
struct tw_experiment *tw_workspace_remove_experiment(struct tw_workspace *workspace,
                                                     const char *uuid, tw_trace_rows *purged,
                                                     struct tw_error *err);

/* These change the configurations of an open experiment, named by its UUID: get it again to see
 * them. Those of one parent must differ in name. Removal takes along all that derive from it. */
TW_NODISCARD bool tw_workspace_add_config(struct tw_workspace *workspace, const char *experiment,
                                          const struct tw_config *config, struct tw_error *err);
TW_NODISCARD bool tw_workspace_remove_config(struct tw_workspace *workspace, const char *experiment,
                                             const struct tw_uuid *id, struct tw_error *err);

/* Gives one a new description and parameters. If either differs, it is built again. */
TW_NODISCARD bool tw_workspace_update_config(struct tw_workspace *workspace, const char *experiment,
                                             const struct tw_config *config, struct tw_error *err);

/* The `folder` that a configuration has, or will have once it is added. */
TW_NODISCARD bool tw_workspace_config_folder(const struct tw_workspace *workspace,
                                             const char *experiment, const struct tw_uuid *id,
                                             struct tw_path *folder, struct tw_error *err);

/* The configurations of the whole server. The caller frees the list, whatever the result. */
TW_NODISCARD bool tw_workspace_list_shared_configs(struct tw_workspace *workspace,
                                                   const struct tw_config_type *type,
                                                   tw_configs *configs, struct tw_error *err);
TW_NODISCARD bool tw_workspace_put_shared_config(struct tw_workspace *workspace,
                                                 const struct tw_config *config,
                                                 struct tw_error *err);
TW_NODISCARD bool tw_workspace_remove_shared_config(struct tw_workspace *workspace,
                                                    const struct tw_config *config,
                                                    struct tw_error *err);

/* Lends the catalog, for what only it holds of an experiment, such as bookmarks. The experiment is
 * not opened. `use` gets its UUID as stored, and must not call the workspace. */
TW_NODISCARD bool tw_workspace_with_catalog(struct tw_workspace *workspace, const char *experiment,
                                            bool (*use)(void *context, struct tw_catalog *catalog,
                                                        const char *experiment,
                                                        struct tw_error *err),
                                            void *context, struct tw_error *err);
