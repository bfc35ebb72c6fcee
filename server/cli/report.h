/* Prints a subcommand's rows: as an aligned table for people, or exactly as JSON (an array with an
 * object for each row) or CSV. Rows are printed as they come, so memory does not follow their
 * count.
 *
 * No form holds a raw control character, but for tabs and line ends in quoted CSV. */
#pragma once

#include <stdio.h>

#include "base/text/cell.h"
#include "base/text/units.h"
#include "server/cli/command.h"

/* A member of a command's settings, which TW_REPORT_OPTIONS sets. */
struct tw_report_form {
    bool json, csv;
};

/* Two rows of a command's options, given the offset of that member. */
#define TW_REPORT_OPTIONS(form_offset)                                                             \
    { "--json", NULL, "print JSON, not a table", TW_OPTION_SWITCH,                                 \
      (form_offset) + offsetof(struct tw_report_form, json) },                                     \
    {                                                                                              \
        "--csv", NULL, "print CSV, not a table", TW_OPTION_SWITCH,                                 \
            (form_offset) + offsetof(struct tw_report_form, csv)                                   \
    }

struct tw_report_column {
    const char *key;   /* Its name in JSON and CSV. NULL leaves it out of them. */
    const char *title; /* Its heading in the table. NULL leaves it out of that. */
    enum tw_unit unit; /* What the table shows its durations and changes in: by default, time. */
};

/* Fails if both forms were asked for. Call it before any long work. */
TW_NODISCARD bool tw_report_form_check(struct tw_report_form form, struct tw_error *err);

/* The columns are borrowed until the report is destroyed. */
struct tw_report *tw_report_create(FILE *out, struct tw_report_form form,
                                   const struct tw_report_column *columns, size_t column_count,
                                   struct tw_error *err);

/* Takes a cell for each column. A table aligns numbers to the right and text to the left. */
TW_NODISCARD bool tw_report_row(struct tw_report *report, const struct tw_cell *cells,
                                struct tw_error *err);

/* Prints what was held back. Without it, JSON is left unclosed, as it should be after a failure. */
TW_NODISCARD bool tw_report_finish(struct tw_report *report, struct tw_error *err);
void tw_report_destroy(struct tw_report *report); /* Accepts NULL. */
