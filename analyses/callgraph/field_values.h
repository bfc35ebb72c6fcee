/* The values that some fields have on a trace's calls and async spans. They are read in one pass
 * over the events, and then looked up by frame. */
#pragma once

#include "analyses/engine/engine.h"
#include "base/map.h"
#include "storage/series/series.h"

enum { TW_MAX_SPLIT_RULES = 16 };

/* Which field tells apart the calls of which name. The texts are borrowed. */
struct tw_split_rules {
    size_t count;
    struct tw_split_rule {
        struct tw_str name; /* Empty for every name. */
        struct tw_str field;
    } items[TW_MAX_SPLIT_RULES];
};

/* Adds "FIELD" or "NAME=FIELD". False if it is neither, or if there are too many. */
bool tw_split_rules_add(struct tw_split_rules *rules, struct tw_str text);

struct tw_field_value {
    int64_t ts_ns;
    uint32_t ordinal : 27; /* With `ts_ns`, it names the event. */
    uint32_t is_end : 1;
    uint32_t rule : 4;
    tw_name text;
    uint64_t span_id; /* Async spans nest only if they have the same. */
};

/* Start with `rules` set. */
struct tw_field_values {
    const struct tw_split_rules *rules;
    TW_ARRAY(struct tw_field_value) values; /* In the order of events, and then of rules. */
    struct tw_names texts;
    /* By time and ordinal: the complete calls that end just when another call's end has a value.
     * Their frames look as if that event had ended them. */
    struct tw_map lookalikes;
    bool has_ends, has_complete_calls;
};

void tw_field_values_free(struct tw_field_values *values);

/* Reads at least those of the frames that touch `range`, in the trace's own time. */
TW_NODISCARD bool tw_field_values_read(struct tw_field_values *values, const struct tw_index *index,
                                       struct tw_range range, const atomic_bool *cancel,
                                       struct tw_error *err);

/* The value for the first rule that fits a frame called `name`, from the event that began it, or
 * else from the one that ended it; or NULL. */
const struct tw_field_value *tw_field_value_of(const struct tw_field_values *values,
                                               const struct tw_record *frame, struct tw_str name);
