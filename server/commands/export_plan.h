/* What the commands `export` and `batch` share: writing one trace's files into a Parquet folder. */
#pragma once

#include "analyses/query/export/folder.h"
#include "base/os/pool.h"
#include "server/cli/each.h"
#include "server/cli/sql_options.h"

/* Set the first members, add the datasets, and start it. */
struct tw_export_plan {
    const char *to;
    struct tw_sql_limits limits;
    bool rewrites; /* Files that are up to date, too. */
    tw_datasets datasets;

    struct tw_export_types {
        char digits[TW_MAX_EXPORTED_COLUMNS];
    } * least_types; /* For each dataset. Change them only while no trace is being exported. */
    uint64_t symbols_stamp;
    struct tw_pool *pool;
};

TW_NODISCARD bool tw_export_plan_start(struct tw_export_plan *plan,
                                       const struct tw_engine_options *options,
                                       struct tw_error *err);
void tw_export_plan_free(struct tw_export_plan *plan);

/* A table is as large as it is, so the limits on time and size are only for queries. */
struct tw_export_input tw_export_plan_input(const struct tw_export_plan *plan,
                                            struct tw_dataset dataset,
                                            struct tw_experiment *experiment, const char *source);

/* The files of one source, one for each dataset. A zeroed one is empty. */
struct tw_exported {
    struct tw_export_file *files;
    size_t count;
    bool is_unwritable; /* It failed because of the folder, and so will every other. */
};

void tw_exported_free(void *exported);

/* Finds the files of a source, whose stamp may be 0. */
TW_NODISCARD bool tw_exported_find(struct tw_exported *exported, const struct tw_export_plan *plan,
                                   const char *source, uint64_t stamp, bool shares_name,
                                   struct tw_error *err);

/* Writes those that are not current, side by side. */
TW_NODISCARD bool tw_exported_write(struct tw_exported *exported, const struct tw_export_plan *plan,
                                    struct tw_experiment *experiment, const char *query_source,
                                    struct tw_error *err);

/* Both steps for a task. It opens the trace only if some file needs that. */
TW_NODISCARD bool tw_export_task(struct tw_exported *exported, const struct tw_export_plan *plan,
                                 struct tw_task *task, bool shares_name, struct tw_error *err);
