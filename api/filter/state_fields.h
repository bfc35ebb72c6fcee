/* The fields of a time graph's states, as a filter sees them: the label, the times, the metadata
 * of the row, and the keys of the tooltip. The last two are fetched only if the filter asks. */
#pragma once

#include "api/filter/filter.h"
#include "api/request/data_request.h"
#include "base/map.h"

struct tw_state_fields {
    struct tw_sink sink; /* Takes the tree and tooltips. */
    const struct tw_part *part;
    struct tw_error failure; /* The first, if its code is set. */

    uint32_t entry;
    struct tw_range times;
    const struct tw_look *look;

    bool has_metadata, has_tooltip;
    struct tw_map places;      /* For each requested entry, one past its place in `metadata`. */
    struct tw_buffer metadata; /* Like `tooltip`, names and values, each after its size. */
    struct tw_buffer tooltip;
    struct tw_event_cursor events;
};

struct tw_state_fields tw_state_fields_of(const struct tw_part *part);
void tw_state_fields_free(struct tw_state_fields *fields);

/* Turns to a state, which must be of one of the part's entries. `look` is borrowed. */
void tw_state_fields_select(struct tw_state_fields *fields, uint32_t entry, struct tw_range times,
                            const struct tw_look *look);

/* Takes a `struct tw_state_fields`. "Any field" leaves out the tooltip, which would cost a
 * thousand times as much, but takes in the name of the state's style. */
tw_filter_subject tw_state_fields_pass;
