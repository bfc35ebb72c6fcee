/* Writes the fields of events as JSON objects, fast enough for every row of a table. */
#pragma once

#include "analyses/common/tables/table.h"

/* An event, in a block of the row's trace or in a batch that was made from one. */
struct tw_sql_event {
    const struct tw_batch *batch;
    const struct tw_event *event;
    uint32_t block;
    bool is_copy; /* Each copy of one block must give its names the same numbers. */
};

/* The original fields of an event in `row->events`, as the text of a JSON object. */
struct tw_cell tw_sql_fields(struct tw_sql_row *row, const struct tw_event *event);

/* The same after those of a copied event, with each name only once. */
struct tw_cell tw_sql_merged_fields(struct tw_sql_row *row, const struct tw_sql_event *copy,
                                    const struct tw_event *event);

/* As tw_fields_find(), for an event in `row->events`. */
bool tw_sql_find_field(struct tw_sql_row *row, const struct tw_event *event, struct tw_str name,
                       struct tw_field *field);
