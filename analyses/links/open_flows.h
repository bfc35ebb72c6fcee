/* The flows that a later event may continue, each with the place of its latest start or step.
 * Many never end, so there are limits, past which the oldest are forgotten. Zeroed, it is empty. */
#pragma once

#include "analyses/callstack/ages.h"
#include "base/map.h"
#include "base/names.h"
#include "storage/links/link_store.h"

enum { TW_MAX_OPEN_FLOWS = 1 << 20, TW_MAX_ENDED_FLOWS = 1 << 18 };

struct tw_flow {
    int64_t id;
    tw_name scope, name;
    struct tw_link_place place;
    bool has_ended;    /* It may still have more ends. */
    bool is_contested; /* It started while another with its id was open. */
};

struct tw_open_flows {
    struct tw_flow_pool {
        struct tw_ages ages;
        TW_ARRAY(struct tw_flow) flows; /* By their numbers in `ages`. */
    } pools[2];                         /* By `has_ended`. */
    /* The latest flow of each scope and id; and by their names too, those that it has displaced. */
    struct tw_map latest, displaced;
    uint64_t dropped; /* How many were forgotten before they had ended. */
};

void tw_open_flows_free(struct tw_open_flows *flows);

/* The flow with the scope, id and name of `like`; failing that and with `any_name`, the latest with
 * its scope and id; or NULL. It is valid until `flows` changes. */
const struct tw_flow *tw_flow_find(const struct tw_open_flows *flows, const struct tw_flow *like,
                                   bool any_name);

/* For a flow that will soon be asked for. The table is far larger than the cache, and waiting for
 * it would be most of the work. */
static inline void tw_flow_prefetch(const struct tw_open_flows *flows, tw_name scope, int64_t id)
{
    tw_map_prefetch(&flows->latest, scope, (uint64_t)id);
}

/* These go by its scope, id and name. Keeping replaces, and is false if memory ran out. */
TW_NODISCARD bool tw_flow_keep(struct tw_open_flows *flows, struct tw_flow flow);
void tw_flow_forget(struct tw_open_flows *flows, struct tw_flow flow);
