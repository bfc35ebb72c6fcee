/* What the segment outputs share: the source of one request, and its keys grouped by name. */
#pragma once

#include "analyses/common/segments/outputs.h"
#include "base/names.h"

/* Close it whatever the result. */
TW_NODISCARD bool tw_segment_source_open(struct tw_segment_source *source,
                                         const struct tw_view *view, struct tw_error *err);
void tw_segment_source_close(struct tw_segment_source *source);

/* A kind is numbered by the lowest key that has its name. Zeroed, the set can be freed. */
struct tw_segment_kinds {
    struct tw_segment_source source;
    struct tw_names names;
    TW_ARRAY(tw_name) name_of_key;
    TW_ARRAY(uint32_t) kind_of_name; /* Plus one. */
};

TW_NODISCARD bool tw_segment_kinds_open(struct tw_segment_kinds *kinds, const struct tw_view *view,
                                        struct tw_error *err);
void tw_segment_kinds_free(struct tw_segment_kinds *kinds);

static inline uint32_t tw_segment_kind(const struct tw_segment_kinds *kinds, uint32_t key)
{
    return kinds->kind_of_name.items[kinds->name_of_key.items[key]] - 1;
}

static inline struct tw_str tw_segment_kind_name(const struct tw_segment_kinds *kinds,
                                                 uint32_t kind)
{
    return tw_names_text(&kinds->names, kinds->name_of_key.items[kind]);
}

struct tw_kind_sum {
    struct tw_sum sum;
    struct tw_str name;
    uint32_t kind;
    int64_t spent_ns; /* The total without that of recursive segments. */
    bool is_unfinished;
};

typedef TW_ARRAY(struct tw_kind_sum) tw_kind_sums;

/* Fills an empty list with the kinds that touch the range, by name. */
TW_NODISCARD bool tw_segment_kinds_sum(const struct tw_segment_kinds *kinds, struct tw_range range,
                                       tw_kind_sums *list, struct tw_error *err);
