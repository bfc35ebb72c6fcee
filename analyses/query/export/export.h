/* What is exported, and how it is read. Rows go to one file (file.h), to a folder of Parquet files
 * (folder.h) or to an SQLite database (database.h). */
#pragma once

#include "analyses/query/export/rowset.h"

/* A table, or a query under a name. */
struct tw_dataset {
    const char *name;
    const char *query; /* NULL for the table of that name. */
};

typedef TW_ARRAY(struct tw_dataset) tw_datasets;

/* Both fail with TW_ERR_INVALID for what could not be exported from any trace. Neither copies. */
TW_NODISCARD bool tw_datasets_add(tw_datasets *datasets, struct tw_dataset dataset,
                                  struct tw_error *err);
TW_NODISCARD bool tw_datasets_add_all_tables(tw_datasets *datasets, struct tw_error *err);

/* Where rows come from. The experiment must have passed tw_experiment_check(). */
struct tw_export_input {
    struct tw_experiment *experiment;
    struct tw_sql_request limits; /* Only those on time, memory and scratch. */
    const char *source;           /* If set, a query's rows gain it as the column `source`. */
};

/* Fills a zeroed rowset, which the caller frees whatever the result. */
TW_NODISCARD bool tw_export_rows(const struct tw_export_input *input, struct tw_dataset dataset,
                                 struct tw_rowset *rowset, struct tw_error *err);

/* Streams tables as Parquet, and gives `out` no bytes at the end of each file. `tables` has a name
 * on each line, and `notes` a note for each, or it is NULL. */
TW_NODISCARD bool tw_export_tables_as_parquet(const struct tw_export_input *input,
                                              const char *tables, const char *notes,
                                              struct tw_byte_sink out, struct tw_error *err);
