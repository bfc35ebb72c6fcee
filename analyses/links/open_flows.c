/* The maps hold handles: twice a flow's number in its pool, plus one if it has ended. */
#include "analyses/links/open_flows.h"

void tw_open_flows_free(struct tw_open_flows *flows)
{
    for (size_t i = 0; i < TW_ARRAY_LEN(flows->pools); i++) {
        free(flows->pools[i].ages.links.items);
        free(flows->pools[i].flows.items);
    }
    tw_map_free(&flows->latest);
    tw_map_free(&flows->displaced);
}

static const struct tw_flow *flow_of(const struct tw_open_flows *flows, uint32_t handle)
{
    return handle ? &flows->pools[handle % 2].flows.items[handle / 2] : NULL;
}

static uint64_t named_scope(const struct tw_flow *flow)
{
    return (uint64_t)flow->scope << 32 | flow->name;
}

const struct tw_flow *tw_flow_find(const struct tw_open_flows *flows, const struct tw_flow *like,
                                   bool any_name)
{
    const struct tw_flow *latest =
        flow_of(flows, tw_map_get(&flows->latest, like->scope, (uint64_t)like->id));

    if (latest && latest->name == like->name)
        return latest;
    const struct tw_flow *named =
        flow_of(flows, tw_map_get(&flows->displaced, named_scope(like), (uint64_t)like->id));

    return named || !any_name ? named : latest;
}

void tw_flow_forget(struct tw_open_flows *flows, struct tw_flow flow)
{
    uint32_t handle = tw_map_get(&flows->latest, flow.scope, (uint64_t)flow.id);

    if (handle && flow_of(flows, handle)->name == flow.name)
        tw_map_remove(&flows->latest, flow.scope, (uint64_t)flow.id);
    else if ((handle = tw_map_get(&flows->displaced, named_scope(&flow), (uint64_t)flow.id)))
        tw_map_remove(&flows->displaced, named_scope(&flow), (uint64_t)flow.id);
    if (handle)
        tw_ages_remove(&flows->pools[handle % 2].ages, handle / 2);
}

bool tw_flow_keep(struct tw_open_flows *flows, struct tw_flow flow)
{
    struct tw_flow_pool *pool = &flows->pools[flow.has_ended];

    tw_flow_forget(flows, flow);
    if (pool->ages.count == (flow.has_ended ? TW_MAX_ENDED_FLOWS : TW_MAX_OPEN_FLOWS)) {
        tw_flow_forget(flows, pool->flows.items[tw_ages_oldest(&pool->ages)]);
        flows->dropped += !flow.has_ended;
        const struct tw_flow *next = &pool->flows.items[tw_ages_oldest(&pool->ages)];

        tw_flow_prefetch(flows, next->scope, next->id);
    }
    uint32_t number = tw_ages_add(&pool->ages);
    uint32_t handle = 2 * number + flow.has_ended;
    uint32_t other = tw_map_get(&flows->latest, flow.scope, (uint64_t)flow.id);

    if (!number || !tw_array_extend(&pool->flows, (size_t)number + 1))
        return false;
    pool->flows.items[number] = flow;
    /* An end does not make its flow the latest. */
    if (other && flow.has_ended)
        return tw_map_put(&flows->displaced, named_scope(&flow), (uint64_t)flow.id, handle);
    return (!other || tw_map_put(&flows->displaced, named_scope(flow_of(flows, other)),
                                 (uint64_t)flow.id, other)) &&
           tw_map_put(&flows->latest, flow.scope, (uint64_t)flow.id, handle);
}
