#include "analyses/common/tables/schema.h"

const struct tw_sql_table *tw_sql_table_at(size_t place)
{
    for (size_t i = 0; i < tw_analysis_count; i++) {
        for (const struct tw_sql_table *const *table = tw_analyses[i]->tables; table && *table;
             table++) {
            if (place-- == 0)
                return *table;
        }
    }
    return NULL;
}

const struct tw_sql_table *tw_sql_table_named(struct tw_str name)
{
    const struct tw_sql_table *table;
    size_t place = 0;

    do
        table = tw_sql_table_at(place++);
    while (table && !tw_str_equal(name, tw_str_of(table->name)));
    return table;
}

static struct tw_cell get_trace(struct tw_sql_row *row)
{
    return tw_cell_integer(row->track->trace->number);
}

const struct tw_sql_column *tw_sql_column_at(const struct tw_sql_table *table, size_t place)
{
    static const struct tw_sql_column trace = { "trace", TW_SQL_INTEGER, TW_SQL_GROUP, get_trace,
                                                "The trace's place in the experiment, from 0." };
    size_t own = 0;

    while (table->columns[own].name)
        own++;
    return place < own ? &table->columns[place] : place == own ? &trace : NULL;
}

bool tw_sql_is_key(const struct tw_sql_table *table, const struct tw_sql_column *column)
{
    switch (column->pushdown) {
    case TW_SQL_KEY:
    case TW_SQL_GROUP:
    case TW_SQL_LOCATED:
        return true;
    case TW_SQL_START:
    case TW_SQL_END:
        return table->reader;
    case TW_SQL_DURATION:
        return table->reader && table->reader->skips_short;
    default:
        return false;
    }
}

const char *tw_sql_type_name(enum tw_sql_type type)
{
    static const char *const names[TW_SQL_TYPE_COUNT] = {
        [TW_SQL_INTEGER] = "integer", [TW_SQL_REAL] = "real", [TW_SQL_NUMBER] = "number",
        [TW_SQL_TEXT] = "text",       [TW_SQL_JSON] = "json", [TW_SQL_ID] = "id",
        [TW_SQL_ANY] = "any",
    };

    return names[type];
}
