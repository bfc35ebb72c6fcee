#include "analyses/query/sql/analysis.h"

#include <inttypes.h>

#include "analyses/common/tables/schema.h"
#include "analyses/query/sql/query.h"

enum {
    DEFAULT_ROWS = 100000,
    MAX_ROWS = 10000000,
    DEFAULT_TIMEOUT_MS = 30000,
    MAX_TIMEOUT_MS = 300000,
};

#define MAX_RESULT_BYTES TW_MIB(64)

bool tw_sql_json_columns(void *json, const struct tw_cell *names, size_t count,
                         struct tw_error *err)
{
    (void)err;
    tw_json_begin_array(json, "columns");
    for (size_t i = 0; i < count; i++)
        tw_cell_write(names[i], json);
    tw_json_end_array(json);
    tw_json_begin_array(json, "rows");
    return true;
}

bool tw_sql_json_row(void *context, const struct tw_cell *cells, size_t count, struct tw_error *err)
{
    struct tw_json *json = context;

    tw_json_begin_array(json, NULL);
    for (size_t i = 0; i < count; i++)
        tw_cell_write(cells[i], json);
    tw_json_end_array(json);
    return tw_buffer_check(&json->out, err);
}

static bool read_limit(const json_t *params, const char *key, int64_t most, int64_t *value,
                       struct tw_error *err)
{
    return tw_param_integer(params, key, value, err) &&
           ((*value >= 1 && *value <= most) ||
            tw_fail(err, TW_ERR_INVALID, "'%s' must be from 1 to %" PRId64, key, most));
}

static bool answer(const struct tw_question *question, struct tw_json *json, struct tw_error *err)
{
    const json_t *params = question->params;
    struct tw_sql_request request = { .max_rows = DEFAULT_ROWS,
                                      .max_bytes = MAX_RESULT_BYTES,
                                      .timeout_ms = DEFAULT_TIMEOUT_MS,
                                      .memory_mib = TW_SQL_MEMORY_MIB,
                                      .scratch_mib = TW_SQL_SCRATCH_MIB };
    const struct tw_sql_sink sink = { tw_sql_json_columns, tw_sql_json_row, json };
    bool truncated;

    if (!tw_param_require(params, "query", err) ||
        !tw_param_text(params, "query", &request.query, err) ||
        !read_limit(params, "max_rows", MAX_ROWS, &request.max_rows, err) ||
        !read_limit(params, "timeout_ms", MAX_TIMEOUT_MS, &request.timeout_ms, err) ||
        !tw_go_on(&question->experiment->cancel, err) ||
        !tw_experiment_check(question->experiment, err))
        return false;
    tw_json_begin_object(json, NULL);
    bool ok = tw_sql_run(question->experiment, &request, &sink, &truncated, err);

    tw_json_end_array(json);
    tw_json_bool(json, "truncated", truncated);
    tw_json_end_object(json);
    return ok;
}

static const struct tw_query_class sql_query = {
    "sql", answer, "{\"columns\":[],\"rows\":[],\"truncated\":false}"
};

static void describe_columns(const struct tw_sql_table *table, struct tw_json *json)
{
    const struct tw_sql_column *column;

    tw_json_begin_array(json, "columns");
    for (size_t i = 0; (column = tw_sql_column_at(table, i)); i++) {
        tw_json_begin_object(json, NULL);
        tw_json_text(json, "name", column->name);
        tw_json_text(json, "type", tw_sql_type_name(column->type));
        if (column->unit)
            tw_json_text(json, "unit", column->unit);
        tw_json_bool(json, "key", tw_sql_is_key(table, column));
        tw_json_bool(json, "hidden", column->is_hidden);
        tw_json_text(json, "description", column->description);
        tw_json_end_object(json);
    }
    tw_json_end_array(json);
}

static bool describe_tables(const struct tw_question *question, struct tw_json *json,
                            struct tw_error *err)
{
    const struct tw_sql_table *table;

    (void)question, (void)err;
    tw_json_begin_array(json, NULL);
    for (size_t i = 0; (table = tw_sql_table_at(i)); i++) {
        tw_json_begin_object(json, NULL);
        tw_json_text(json, "name", table->name);
        tw_json_text(json, "description", table->description);
        describe_columns(table, json);
        tw_json_end_object(json);
    }
    tw_json_end_array(json);
    return true;
}

static const struct tw_query_class tables_query = { "tables", describe_tables, .method = "GET",
                                                    .is_brief = true };

const struct tw_analysis_class tw_sql_analysis = {
    .id = "sql",
    .queries = (const struct tw_query_class *const[]){ &sql_query, &tables_query, NULL },
};
