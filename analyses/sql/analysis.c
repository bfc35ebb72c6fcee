#include "analyses/sql/analysis.h"

const struct tw_analysis_class tw_sql_analysis = { .id = "sql" };
