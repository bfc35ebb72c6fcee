#include "analyses/gpu/launches.h"

#include "base/assert.h"
#include "base/hash.h"

enum { MAX_OPEN_SCOPES = 256, NEIGHBOURING_IDS = 256, CHAINS = 2 * TW_KEPT_LAUNCHES };

struct tw_open_scopes {
    TW_ARRAY(struct tw_scope) list; /* In the order of their starts. Some may have ended. */
};

void tw_launches_free(struct tw_launches *launches)
{
    for (size_t i = 0; i < launches->open_scopes.count; i++)
        free(launches->open_scopes.items[i].list.items);
    free(launches->open_scopes.items);
    free(launches->ring.items);
    free(launches->first_links);
}

/* The link to the launch with this id, or the empty one that ends its chain. Ids are mostly counted
 * up, so neighbours get chains in the same cache lines. */
static uint32_t *link_to(const struct tw_launches *launches, int64_t correlation)
{
    const uint64_t id = (uint64_t)correlation;
    uint32_t *link =
        &launches->first_links[(tw_hash_pair(id / NEIGHBOURING_IDS, 0, tw_hash_table_seed) + id) %
                               CHAINS];

    while (*link && launches->ring.items[*link - 1].correlation != correlation)
        link = &launches->next_links[*link - 1];
    return link;
}

const struct tw_launch *tw_launches_find(const struct tw_launches *launches, int64_t correlation)
{
    uint32_t place = launches->count ? *link_to(launches, correlation) : 0;

    return place ? &launches->ring.items[place - 1] : NULL;
}

static bool holds(struct tw_range outer, struct tw_range inner)
{
    return outer.start_ns <= inner.start_ns && inner.end_ns <= outer.end_ns;
}

static void forget(struct tw_launches *launches, size_t place)
{
    TW_ASSERT(launches->ring.items);
    uint32_t *link = link_to(launches, launches->ring.items[place].correlation);

    if (*link == place + 1)
        *link = launches->next_links[place];
}

bool tw_launches_add(struct tw_launches *launches, struct tw_launch launch)
{
    const struct tw_launch *known = tw_launches_find(launches, launch.correlation);
    const size_t place = launches->count % TW_KEPT_LAUNCHES;

    /* A call of the runtime shares its id with the driver's call inside it. */
    if (known && known->thread == launch.thread && holds(known->call, launch.call))
        return true;
    if (!launches->first_links)
        launches->first_links = calloc(CHAINS + TW_KEPT_LAUNCHES, sizeof(uint32_t));
    if (!launches->first_links || !tw_array_extend(&launches->ring, place + 1))
        return false;
    TW_ASSERT(launches->ring.items);
    launches->next_links = launches->first_links + CHAINS;
    if (launches->count++ >= TW_KEPT_LAUNCHES)
        forget(launches, place);
    uint32_t *link = link_to(launches, launch.correlation);

    launches->next_links[place] = *link ? launches->next_links[*link - 1] : 0;
    launches->ring.items[place] = launch;
    *link = (uint32_t)place + 1;
    return true;
}

bool tw_launches_enter(struct tw_launches *launches, tw_thread_number thread, struct tw_scope scope)
{
    if (!tw_array_extend(&launches->open_scopes, (size_t)thread + 1))
        return false;
    struct tw_open_scopes *open = &launches->open_scopes.items[thread];
    size_t kept = 0;

    for (size_t i = 0; i < open->list.count; i++) {
        if (open->list.items[i].call.end_ns >= scope.call.start_ns)
            open->list.items[kept++] = open->list.items[i];
    }
    open->list.count = TW_MIN(kept, MAX_OPEN_SCOPES - 1);
    return tw_array_push(&open->list, scope);
}

static void find_scopes(const struct tw_open_scopes *open, struct tw_launch *launch)
{
    const struct tw_scope *innermost = NULL;

    for (size_t i = 0; i < open->list.count; i++) {
        const struct tw_scope *scope = &open->list.items[i];

        if (!holds(scope->call, launch->call))
            continue;
        if (scope->operation)
            launch->operation = scope->operation;
        if (scope->operator_name &&
            (!innermost || scope->call.start_ns > innermost->call.start_ns ||
             scope->call.end_ns <= innermost->call.end_ns))
            innermost = scope;
    }
    launch->operator_name = innermost ? innermost->operator_name : TW_NO_NAME;
}

void tw_launches_settle(struct tw_launches *launches)
{
    for (; launches->settled < launches->count; launches->settled++) {
        struct tw_launch *launch = &launches->ring.items[launches->settled % TW_KEPT_LAUNCHES];

        if (launch->thread < launches->open_scopes.count)
            find_scopes(&launches->open_scopes.items[launch->thread], launch);
    }
}
