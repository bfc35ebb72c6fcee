/* Writes what an output sends as the protocol's JSON. */
#pragma once

#include "api/request/data_request.h"

struct tw_json_sink {
    struct tw_sink sink;
    struct tw_json *json;
    const struct tw_part *part; /* Whose ids and times are being written. */
    size_t label_count;         /* Entries with fewer labels are padded to it. */
    bool with_spans;            /* Entries have a start and an end. */
    bool row_is_open;
    unsigned tags;                     /* Of the next state. */
    const struct tw_style *mark_style; /* If set, it is written into each mark. */
};

/* It takes all but series. */
struct tw_json_sink tw_json_sink_of(struct tw_json *json);

/* Ends the last row, if one was begun. */
void tw_json_sink_end_row(struct tw_json_sink *sink);

const char *tw_data_type_name(enum tw_data_type type);
