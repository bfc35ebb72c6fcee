#include "analyses/gpu/launches.h"

enum { MAX_OPEN_SCOPES = 256 };

struct tw_open_scopes {
    TW_ARRAY(struct tw_scope) list; /* In the order of their starts. Some may have ended. */
};

void tw_launches_free(struct tw_launches *launches)
{
    for (size_t i = 0; i < launches->open_scopes.count; i++)
        free(launches->open_scopes.items[i].list.items);
    free(launches->open_scopes.items);
    free(launches->ring.items);
    tw_map_free(&launches->places);
}

const struct tw_launch *tw_launches_find(const struct tw_launches *launches, int64_t correlation)
{
    uint32_t place = tw_map_get(&launches->places, (uint64_t)correlation, 0);

    return place ? &launches->ring.items[place - 1] : NULL;
}

static bool holds(struct tw_range outer, struct tw_range inner)
{
    return outer.start_ns <= inner.start_ns && inner.end_ns <= outer.end_ns;
}

bool tw_launches_add(struct tw_launches *launches, struct tw_launch launch)
{
    const uint32_t known = tw_map_get(&launches->places, (uint64_t)launch.correlation, 0);
    const size_t place = launches->count % TW_KEPT_LAUNCHES;

    /* A call of the runtime shares its id with the driver's call inside it. */
    if (known && launches->ring.items[known - 1].thread == launch.thread &&
        holds(launches->ring.items[known - 1].call, launch.call))
        return true;
    if (!tw_array_extend(&launches->ring, place + 1))
        return false;
    struct tw_launch *slot = &launches->ring.items[place];

    if (tw_map_get(&launches->places, (uint64_t)slot->correlation, 0) == place + 1)
        tw_map_remove(&launches->places, (uint64_t)slot->correlation, 0);
    *slot = launch;
    launches->count++;
    return tw_map_put(&launches->places, (uint64_t)launch.correlation, 0, (uint32_t)place + 1);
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
