/* Writes what an output sends as the protocol's JSON. */
#pragma once

#include "api/outputs.h"

struct tw_json_sink {
    struct tw_sink sink;
    struct tw_json *json;
    const struct tw_part *part; /* Whose ids are being written. */
    size_t label_count;         /* Entries with fewer labels are padded to it. */
    bool row_is_open;
};

struct tw_json_sink tw_json_sink_of(struct tw_json *json);

/* Ends the last row, if one was begun. */
void tw_json_sink_end_row(struct tw_json_sink *sink);
