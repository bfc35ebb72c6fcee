#include "analyses/query/export/export.h"

#include "analyses/common/tables/schema.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { MAX_NAME_BYTES = 100 };

static bool check_query(struct tw_dataset dataset, struct tw_error *err)
{
    const char *name = dataset.name;

    if (!strspn(name, LETTERS) || name[strspn(name, LETTERS "0123456789_")] ||
        strlen(name) > MAX_NAME_BYTES)
        return tw_fail(err, TW_ERR_INVALID,
                       "'%.100s' cannot name a query: use a letter, and then up to 99 letters, "
                       "digits or '_'",
                       name);
    for (size_t i = 0; tw_sql_table_at(i); i++) {
        if (strcasecmp(tw_sql_table_at(i)->name, name) == 0)
            return tw_fail(err, TW_ERR_INVALID, "'%s' cannot name a query: it is a table", name);
    }
    return tw_sql_check(dataset.query, err);
}

bool tw_datasets_add(tw_datasets *datasets, struct tw_dataset dataset, struct tw_error *err)
{
    if (!dataset.query && !tw_sql_table_named(tw_str_of(dataset.name)))
        return tw_fail(err, TW_ERR_INVALID, "there is no table '%.100s'", dataset.name);
    if (dataset.query && !check_query(dataset, err))
        return false;
    for (size_t i = 0; i < datasets->count; i++) {
        if (strcasecmp(datasets->items[i].name, dataset.name) == 0)
            return tw_fail(err, TW_ERR_INVALID, "'%s' is given twice", dataset.name);
    }
    return tw_array_push(datasets, dataset) || tw_fail_memory(err);
}

bool tw_datasets_add_all_tables(tw_datasets *datasets, struct tw_error *err)
{
    bool ok = true;

    for (size_t i = 0; ok && tw_sql_table_at(i); i++)
        ok = tw_datasets_add(datasets, (struct tw_dataset){ tw_sql_table_at(i)->name }, err);
    return ok;
}

static bool run(const struct tw_export_input *input, enum tw_sql_form form, const char *query,
                const char *note, const struct tw_sql_sink *sink, struct tw_error *err)
{
    struct tw_sql_request request = input->limits;
    bool truncated;

    request.form = form;
    request.query = query;
    request.note = note;
    request.max_rows = request.max_bytes = INT64_MAX;
    return tw_sql_run(input->experiment, &request, sink, &truncated, err);
}

bool tw_export_rows(const struct tw_export_input *input, struct tw_dataset dataset,
                    struct tw_rowset *rowset, struct tw_error *err)
{
    const struct tw_sql_sink sink = tw_rowset_sink(rowset);

    rowset->scratch_folder = tw_index_options(input->experiment->traces[0].index)->data_folder;
    rowset->most_mib = input->limits.scratch_mib;
    rowset->source = dataset.query ? input->source : NULL;
    return dataset.query ? run(input, TW_SQL_STATEMENT, dataset.query, NULL, &sink, err)
                         : run(input, TW_SQL_TABLE_ROWS, dataset.name, NULL, &sink, err);
}

bool tw_export_tables_as_parquet(const struct tw_export_input *input, const char *tables,
                                 const char *notes, struct tw_byte_sink out, struct tw_error *err)
{
    const struct tw_sql_sink sink = { .bytes = out.write, .context = out.context };

    return run(input, TW_SQL_TABLE_PARQUET, tables, notes, &sink, err);
}
