/* Prints the results of scripts and XML analyses, any number of them in one report. */
#pragma once

#include "analyses/query/scripts/result.h"
#include "server/cli/report.h"

enum tw_script_rows { TW_ROWS_OF_ATTRIBUTES, TW_ROWS_OF_INTERVALS, TW_ROWS_OF_SEGMENTS };
enum { TW_SCRIPT_REPORT_COLUMNS = 6 };

/* Start with the first three members set, and free it whatever the result. */
struct tw_script_report {
    struct tw_report_form form;
    enum tw_script_rows rows;
    bool names_traces;
    struct tw_report *report; /* NULL until a result has been added. */
    struct tw_report_column columns[TW_SCRIPT_REPORT_COLUMNS];
    struct tw_cell cells[TW_SCRIPT_REPORT_COLUMNS];
    size_t leading; /* How many columns tell which result a row is of. */
};

/* `analysis` is an id, which gets a column, or else always NULL. */
TW_NODISCARD bool tw_script_report_add(struct tw_script_report *report, const char *trace_name,
                                       const char *analysis, const struct tw_script_result *result,
                                       struct tw_error *err);
void tw_script_report_free(struct tw_script_report *report);
