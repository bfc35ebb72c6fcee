/* How the columns of tables are stored in Parquet: alike for every trace. */
#pragma once

#include "analyses/common/tables/table.h"
#include "base/parquet/writer.h"

/* TW_SQL_TYPE_COUNT, for a column that a query computes, gives the narrowest. */
static inline enum tw_parquet_type tw_sql_parquet_type(enum tw_sql_type type)
{
    if (type == TW_SQL_INTEGER || type == TW_SQL_TYPE_COUNT)
        return TW_PARQUET_INTEGER;
    return type == TW_SQL_REAL || type == TW_SQL_NUMBER ? TW_PARQUET_REAL : TW_PARQUET_TEXT;
}
