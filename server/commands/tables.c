#include "analyses/common/tables/schema.h"
#include "server/cli/report.h"
#include "server/commands/commands.h"

static const struct tw_report_column columns[] = {
    { "table", "table" },
    { "column", "column" },
    { "type", "type" },
    { "unit", "unit" },
    { "key", "key" },
    { "hidden", "hidden" },
    { "description", "description" },
};

static struct tw_cell text_or_null(const char *text)
{
    return text ? tw_cell_text(tw_str_of(text)) : TW_NULL_CELL;
}

/* A table's own row has no column. */
static bool print_table(struct tw_report *report, const struct tw_sql_table *table,
                        struct tw_error *err)
{
    const struct tw_sql_column *column;
    bool ok = tw_report_row(report,
                            (struct tw_cell[TW_ARRAY_LEN(columns)]){
                                text_or_null(table->name),
                                [TW_ARRAY_LEN(columns) - 1] = text_or_null(table->description) },
                            err);

    for (size_t i = 0; ok && (column = tw_sql_column_at(table, i)); i++) {
        const struct tw_cell cells[] = {
            text_or_null(table->name),
            text_or_null(column->name),
            text_or_null(tw_sql_type_name(column->type)),
            text_or_null(column->unit),
            tw_cell_integer(tw_sql_is_key(table, column)),
            tw_cell_integer(column->is_hidden),
            text_or_null(column->description),
        };

        ok = tw_report_row(report, cells, err);
    }
    return ok;
}

static bool run(const struct tw_invocation *invocation, struct tw_error *err)
{
    const struct tw_report_form *form = invocation->settings;
    const char *name = invocation->operands.count ? invocation->operands.items[0] : NULL;
    const struct tw_sql_table *only = name ? tw_sql_table_named(tw_str_of(name)) : NULL;

    if (name && !only)
        return tw_fail(err, TW_ERR_INVALID, "there is no table '%s'", name);
    if (!tw_report_form_check(*form, err))
        return false;
    struct tw_report *report = tw_report_create(stdout, *form, columns, TW_ARRAY_LEN(columns), err);
    const struct tw_sql_table *table;
    bool ok = report;

    for (size_t i = 0; ok && (table = tw_sql_table_at(i)); i++)
        ok = (only && table != only) || print_table(report, table, err);
    ok = ok && tw_report_finish(report, err);
    tw_report_destroy(report);
    return ok;
}

static const struct tw_option options[] = { TW_REPORT_OPTIONS(0), { NULL } };
static const struct tw_report_form defaults;

const struct tw_command tw_tables_command = {
    .name = "tables",
    .operands = "[TABLE]",
    .summary = "describe the SQL tables and their columns",
    .most_operands = 1,
    .options = options,
    .default_settings = &defaults,
    .settings_bytes = sizeof defaults,
    .run = run,
};
