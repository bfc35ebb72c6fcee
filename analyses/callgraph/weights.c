#include "analyses/callgraph/weights.h"

struct tw_graph_times tw_graph_times_elapsed(struct tw_graph_times times)
{
    times.calls += times.unfinished_calls;
    times.total_ns = tw_add_saturating(times.total_ns, times.unfinished_ns);
    times.self_ns = tw_add_saturating(times.self_ns, times.unfinished_self_ns);
    return times;
}

void tw_path_weights_free(struct tw_path_weights *weights)
{
    tw_sums_free(&weights->sums);
    free(weights->times.items);
    free(weights->ordered.items);
}

/* Or NULL: a range may hold a call of no length at its edge, and nothing of the caller. */
static struct tw_graph_times *times_of(const struct tw_path_weights *weights, uint32_t path)
{
    const struct tw_sum *sum = path ? tw_sums_find(&weights->sums, path) : NULL;

    return sum ? &weights->times.items[sum - weights->sums.sums.items] : NULL;
}

static int by_number(const void *left, const void *right)
{
    return TW_COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* Self time is the total less the time that any callee covers. Lists the paths that are not plain
 * in `ordered`. */
static bool find_self_times(struct tw_path_weights *weights, const struct tw_call_path *paths)
{
    const struct tw_sums *sums = &weights->sums;

    weights->times.count = weights->ordered.count = 0;
    if (!tw_array_extend(&weights->times, sums->keys.count))
        return false;
    for (size_t i = 0; i < sums->keys.count; i++) {
        const struct tw_call_path *path = &paths[sums->keys.items[i]];
        struct tw_graph_times *times = &weights->times.items[i];
        struct tw_graph_times *caller = times_of(weights, path->parent);
        int64_t total_ns = sums->sums.items[i].total_ns;

        times->calls = sums->sums.items[i].count;
        times->total_ns = total_ns;
        if (caller) /* For now, what its callees cover. */
            caller->self_ns = tw_add_saturating(
                caller->self_ns, path->kind == TW_PATH_OVERLAP ? -total_ns : total_ns);
        if (path->plain != sums->keys.items[i] &&
            !tw_array_push(&weights->ordered, sums->keys.items[i]))
            return false;
    }
    for (struct tw_graph_times *times = weights->times.items;
         times < weights->times.items + weights->times.count; times++)
        times->self_ns = TW_MAX(times->total_ns - TW_MAX(times->self_ns, 0), 0);
    return true;
}

/* Children come after their parents, so going backwards sees each path's callees first. Until then,
 * `unfinished_ns` gathers their totals. Returns whether any callees overlap. */
static bool set_unfinished_apart(struct tw_path_weights *weights, const struct tw_call_path *paths)
{
    bool overlap = false;

    tw_array_sort(&weights->ordered, by_number);
    for (size_t i = weights->ordered.count; i-- > 0;) {
        uint32_t number = weights->ordered.items[i];
        struct tw_graph_times *times = times_of(weights, number);
        struct tw_graph_times *caller = times_of(weights, paths[number].parent);

        overlap |= paths[number].kind == TW_PATH_OVERLAP;
        if (paths[number].kind != TW_PATH_CALL)
            *tw_sums_find(&weights->sums, number) = (struct tw_sum){ 0 };
        if (paths[number].kind == TW_PATH_OVERLAP) {
            *times = (struct tw_graph_times){ 0 };
        } else if (paths[number].kind == TW_PATH_UNFINISHED) {
            int64_t total_ns = TW_MIN(times->unfinished_ns, times->total_ns - times->self_ns);

            *times = (struct tw_graph_times){ .total_ns = total_ns,
                                              .unfinished_calls = times->calls,
                                              .unfinished_ns = times->total_ns - total_ns,
                                              .unfinished_self_ns = times->self_ns };
        }
        if (caller && paths[paths[number].parent].kind == TW_PATH_UNFINISHED)
            caller->unfinished_ns = tw_add_saturating(caller->unfinished_ns, times->total_ns);
    }
    return overlap;
}

static bool merge_paths(struct tw_path_weights *weights, const struct tw_call_path *paths,
                        const uint32_t *same_path)
{
    struct tw_sums *sums = &weights->sums;

    for (size_t i = 0, count = sums->keys.count; i < count; i++) {
        uint32_t plain = paths[sums->keys.items[i]].plain;
        uint32_t into = same_path ? same_path[plain] : plain;

        if (!into || into == sums->keys.items[i])
            continue;
        struct tw_sum moved = sums->sums.items[i];

        tw_sums_add(sums, into, &moved);
        if (sums->failed || !tw_array_extend(&weights->times, sums->keys.count))
            return false;
        tw_graph_times_add(times_of(weights, into), &weights->times.items[i]);
        sums->sums.items[i] = (struct tw_sum){ 0 };
        weights->times.items[i] = (struct tw_graph_times){ 0 };
    }
    return true;
}

/* Calls of one name that overlap each other can add up to more than their caller. */
static bool keep_within_callers(struct tw_path_weights *weights, const struct tw_call_path *paths,
                                const uint32_t *same_path)
{
    size_t count = weights->sums.keys.count;

    if (!tw_array_extend(&weights->ordered, count))
        return false;
    memcpy(weights->ordered.items, weights->sums.keys.items, count * sizeof(uint32_t));
    tw_array_sort(&weights->ordered, by_number);
    for (size_t i = 0; i < count; i++) {
        uint32_t parent = paths[weights->ordered.items[i]].parent;
        struct tw_graph_times *times = times_of(weights, weights->ordered.items[i]);
        const struct tw_graph_times *caller =
            times_of(weights, same_path ? same_path[parent] : parent);

        if (!caller)
            continue;
        times->total_ns = TW_MIN(times->total_ns, caller->total_ns);
        times->self_ns = TW_MIN(times->self_ns, times->total_ns);
        times->unfinished_ns = TW_MIN(times->unfinished_ns,
                                      tw_graph_times_elapsed(*caller).total_ns - times->total_ns);
        times->unfinished_self_ns = TW_MIN(times->unfinished_self_ns, times->unfinished_ns);
    }
    return true;
}

bool tw_path_weights_settle(struct tw_path_weights *weights, const struct tw_call_index *index,
                            const uint32_t *same_path, struct tw_error *err)
{
    const struct tw_call_path *paths = index->paths.items;

    if (!find_self_times(weights, paths))
        return tw_fail_memory(err);
    if (!weights->ordered.count && !same_path)
        return true;
    bool overlap = set_unfinished_apart(weights, paths);

    return (merge_paths(weights, paths, same_path) &&
            (!overlap || keep_within_callers(weights, paths, same_path))) ||
           tw_fail_memory(err);
}
