/* A call's category is a field of its opening event. */
#pragma once

#include "analyses/common/tables/table.h"

struct tw_cell tw_sql_get_category(struct tw_sql_row *row);
