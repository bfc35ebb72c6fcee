/* A folder of Parquet files, FOLDER/DATASET/NAME.parquet, with one for each source. Thread-safe,
 * and several processes may fill one folder.
 *
 * A note in each file says which source it is of, and what it was made from. So an export resumes,
 * and never replaces the file of another source: a NAME that is taken gets a hash of the source. */
#pragma once

#include "analyses/query/export/export.h"

enum { TW_MAX_EXPORTED_COLUMNS = 2048 };

struct tw_export_file {
    const char *folder;
    struct tw_dataset dataset;
    const char *source;
    bool shares_name; /* Another source that is being exported has the same last component. */
    uint64_t stamp;   /* Differs if what the source holds does. 0 if that is not known. */
    /* Of a query: a digit for each column, the enum tw_parquet_type that it must at least have so
     * that all sources get one schema. May be empty. */
    const char *least_types;

    /* Results. */
    struct tw_path path;
    bool exists, is_current;
    bool is_unwritable;                  /* Writing failed for a reason that is not the source's. */
    char types[TW_MAX_EXPORTED_COLUMNS]; /* In the same form. Empty for a table. */
};

/* Sets the results from what is in the folder. */
TW_NODISCARD bool tw_export_file_find(struct tw_export_file *file, struct tw_error *err);

/* Writes files that were looked for, and sets their results: one query's, or those of any tables,
 * which then share a child program. */
TW_NODISCARD bool tw_export_files_write(struct tw_export_file *const *files, size_t count,
                                        const struct tw_export_input *input, struct tw_error *err);

/* Sets `types` to the widest among the files that a query has in the folder, of whatever source.
 * False, saying so in `discord`, unless they all have those and are of that query. */
bool tw_export_survey(const char *folder, struct tw_dataset dataset,
                      char types[TW_MAX_EXPORTED_COLUMNS], struct tw_error *discord);

/* Widens the digits in `types` to those of `other`. False if they were as wide already. */
bool tw_types_widen(char types[TW_MAX_EXPORTED_COLUMNS], const char *other);
