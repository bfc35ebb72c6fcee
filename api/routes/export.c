/* The file is made whole in the data folder before any of it is sent, so that a failure is an error
 * and never a short download. */
#include "api/routes/export.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "analyses/query/export/database.h"

enum { TIMEOUT_MS = 300000, MAX_FILE_MIB = TW_SQL_SCRATCH_MIB };
enum format { PARQUET, CSV, SQLITE, FORMAT_COUNT };

static const struct {
    const char *name, *content_type;
} formats[FORMAT_COUNT] = {
    [PARQUET] = { "parquet", "application/vnd.apache.parquet" },
    [CSV] = { "csv", "text/csv; charset=utf-8" },
    [SQLITE] = { "sqlite", "application/vnd.sqlite3" },
};

struct download {
    struct tw_handler_context *handler;
    enum format format;
    struct tw_database *database;
};

static bool read_format(struct download *download, struct tw_error *err)
{
    const char *name = formats[PARQUET].name;

    if (!tw_param_text(download->handler->params, "format", &name, err))
        return false;
    while (download->format < FORMAT_COUNT && strcmp(formats[download->format].name, name) != 0)
        download->format++;
    return download->format < FORMAT_COUNT ||
           tw_param_reject("format", "parquet, csv or sqlite", err);
}

/* SQLite opens files by name, so this one has a name until then. */
static bool open_database(struct download *download, struct tw_error *err)
{
    struct tw_handler_context *handler = download->handler;
    struct tw_path path;

    if (!tw_path_format(&path, err, "%s/scratch-XXXXXX", handler->api->scratch_folder))
        return false;
    handler->file = mkostemp(path.text, O_CLOEXEC);
    if (handler->file < 0)
        return tw_fail_errno(err, TW_ERR_IO, "cannot create a scratch file");
    download->database = tw_database_create(path.text, err);
    unlink(path.text);
    return download->database;
}

static bool begin(struct download *download, struct tw_error *err)
{
    struct tw_handler_context *handler = download->handler;

    handler->content_type = formats[download->format].content_type;
    if (download->format == SQLITE)
        return open_database(download, err);
    handler->file = tw_open_scratch(handler->api->scratch_folder, err);
    return handler->file >= 0;
}

static bool end(struct download *download, bool ok, struct tw_error *err)
{
    ok = ok && (!download->database || tw_database_finish(download->database, err));
    tw_database_destroy(download->database);
    return ok;
}

static bool may_go_on(const struct tw_handler_context *handler, struct tw_error *err)
{
    struct stat status;

    return tw_go_on(&handler->experiment->cancel, err) &&
           ((fstat(handler->file, &status) == 0 && status.st_size >> 20 < MAX_FILE_MIB) ||
            tw_fail(err, TW_ERR_LIMIT,
                    "the file would be larger than %d MiB; ask for less, or use the command export",
                    MAX_FILE_MIB));
}

static bool write_bytes(void *context, struct tw_str bytes, struct tw_error *err)
{
    const struct tw_handler_context *handler = context;

    return may_go_on(handler, err) &&
           (tw_write_all(handler->file, bytes) ||
            tw_fail_errno(err, TW_ERR_IO, "cannot write in '%s'", handler->api->scratch_folder));
}

static bool write_rows(const struct download *download, const char *name,
                       const struct tw_rowset *rows, struct tw_error *err)
{
    const struct tw_byte_sink out = { write_bytes, download->handler };

    if (download->format == SQLITE)
        return tw_database_add(download->database, name, rows, err) &&
               may_go_on(download->handler, err);
    return download->format == CSV ? tw_rowset_write_csv(rows, out, err)
                                   : tw_rowset_write_parquet(rows, TW_STR(""), out, err);
}

static bool write_dataset(const struct download *download, struct tw_dataset dataset,
                          struct tw_error *err)
{
    const struct tw_export_input input = { download->handler->experiment,
                                           { .timeout_ms = TIMEOUT_MS,
                                             .memory_mib = TW_SQL_MEMORY_MIB,
                                             .scratch_mib = TW_SQL_SCRATCH_MIB } };
    struct tw_rowset rows = { 0 };

    if (download->format == PARQUET && !dataset.query)
        return tw_export_tables_as_parquet(&input, dataset.name, NULL,
                                           (struct tw_byte_sink){ write_bytes, download->handler },
                                           err);
    bool ok = tw_export_rows(&input, dataset, &rows, err) &&
              write_rows(download, dataset.name, &rows, err);

    tw_rowset_free(&rows);
    return ok;
}

static bool read_datasets(const struct download *download, tw_datasets *datasets,
                          struct tw_error *err)
{
    const json_t *params = download->handler->params;
    const char *table = NULL;
    const char *query = NULL;

    if (!tw_param_text(params, "table", &table, err) ||
        !tw_param_text(params, "query", &query, err))
        return false;
    if (!table && !query && download->format == SQLITE)
        return tw_datasets_add_all_tables(datasets, err);
    if (!table == !query)
        return tw_fail(err, TW_ERR_INVALID, "Give either 'table' or 'query'");
    return tw_datasets_add(datasets, (struct tw_dataset){ table ? table : "result", query }, err);
}

static bool write_datasets(struct download *download, const tw_datasets *datasets,
                           struct tw_error *err)
{
    bool ok = begin(download, err);

    for (size_t i = 0; ok && i < datasets->count; i++)
        ok = write_dataset(download, datasets->items[i], err);
    return end(download, ok, err);
}

bool tw_post_export(struct tw_handler_context *handler, struct tw_error *err)
{
    struct download download = { handler };
    tw_datasets datasets = { 0 };
    bool ok = tw_handler_open_experiment(handler, err) && read_format(&download, err) &&
              read_datasets(&download, &datasets, err) &&
              tw_experiment_check(handler->experiment, err) &&
              write_datasets(&download, &datasets, err);

    free(datasets.items);
    return ok;
}

bool tw_answer_with_rows(struct tw_handler_context *handler,
                         bool (*fill)(void *context, const struct tw_sql_sink *sink,
                                      struct tw_error *err),
                         void *context, struct tw_error *err)
{
    struct download download = { handler };
    struct tw_rowset rows = { handler->api->scratch_folder, MAX_FILE_MIB };
    const struct tw_sql_sink sink = tw_rowset_sink(&rows);
    bool ok = read_format(&download, err) && fill(context, &sink, err) && begin(&download, err) &&
              write_rows(&download, "result", &rows, err);

    tw_rowset_free(&rows);
    return end(&download, ok, err);
}
