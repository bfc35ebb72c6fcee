/* The events that were recorded. perf calls the description of one an attribute. */
#pragma once

#include "base/map.h"
#include "base/names.h"
#include "readers/perf_data/format.h"

enum { TW_PD_MAX_ATTRS = 1 << 14, TW_PD_MAX_IDS = 1 << 22 };

struct tw_pd_attr {
    uint64_t sample_type, read_format, branch_type, user_regs;
    uint64_t period; /* 0 if it was sampled at a frequency. */
    tw_name name;    /* As perf prints it: "cycles:u". */
    bool is_tracepoint, is_inherited;
    bool has_trailers; /* Its records that are no samples end with a thread, a time and an id. */
};

/* Zeroed, it is empty. */
struct tw_pd_attrs {
    TW_ARRAY(struct tw_pd_attr) list;
    struct tw_map by_id; /* A place in the list, from 1. */
    struct tw_names names;
    bool has_tracepoints;
};

void tw_pd_attrs_free(struct tw_pd_attrs *attrs);

/* Adds a struct perf_event_attr of any version, and the ids that its records carry. */
TW_NODISCARD bool tw_pd_attrs_add(struct tw_pd_attrs *attrs, struct tw_pd_cursor attr,
                                  struct tw_pd_cursor ids, struct tw_error *err);

/* NULL if no attribute has this id. */
static inline struct tw_pd_attr *tw_pd_attr_with_id(const struct tw_pd_attrs *attrs, uint64_t id)
{
    uint32_t number = tw_map_get(&attrs->by_id, id, 0);

    return number ? &attrs->list.items[number - 1] : NULL;
}

/* The attribute of a record that the kernel wrote. NULL only for a sample with an unknown id, or
 * if there is no attribute at all. */
const struct tw_pd_attr *tw_pd_attr_of(const struct tw_pd_attrs *attrs,
                                       const struct tw_pd_record *record, bool big_endian);
