#include "analyses/query/scripts/lookup.h"

bool tw_queryable_find(struct tw_str id, size_t *place, struct tw_error *err)
{
    const struct tw_analysis_class *analysis;
    struct tw_buffer known = { 0 };

    for (*place = 0; (analysis = tw_analysis_with_state(*place)); ++*place) {
        if (tw_str_equal(id, tw_str_of(analysis->id)))
            return true;
    }
    for (size_t i = 0; i < *place; i++)
        tw_buffer_printf(&known, "%s'%s'",
                         !i               ? ""
                         : i + 1 < *place ? ", "
                                          : " or ",
                         tw_analysis_with_state(i)->id);
    tw_error_set(err, TW_ERR_INVALID, "the analysis must be %.*s",
                 TW_STR_ARG(tw_buffer_str(&known)));
    tw_buffer_free(&known);
    return false;
}

void tw_state_lookup_free(struct tw_state_lookup *lookup)
{
    tw_map_free(&lookup->children);
    free(lookup->nodes.items);
}

static bool list_children(struct tw_state_lookup *lookup)
{
    const struct tw_state *state = lookup->state;

    if (!tw_array_extend(&lookup->nodes, tw_state_attr_count(state)))
        return false;
    for (tw_attr attr = (tw_attr)lookup->nodes.count; attr-- > 1;) {
        tw_attr parent = tw_state_parent(state, attr);
        uint64_t hash = tw_hash(tw_state_name(state, attr), tw_hash_table_seed);

        lookup->nodes.items[attr].namesake = tw_map_get(&lookup->children, parent, hash);
        if (!tw_map_put(&lookup->children, parent, hash, attr))
            return false;
    }
    return true;
}

static bool read_at(struct tw_state_lookup *lookup, tw_attr attr, int64_t ts_ns,
                    struct tw_interval *interval, struct tw_error *err)
{
    struct tw_interval *seen = &lookup->nodes.items[attr].seen;

    if ((ts_ns < seen->start_ns || ts_ns >= seen->end_ns) &&
        !tw_state_at(lookup->state, attr, ts_ns, seen, err))
        return false;
    *interval = *seen;
    return true;
}

/* A name may have a '/' in it, as "kworker/0:1" does, so each way to cut the path is tried. */
static bool search(struct tw_state_lookup *lookup, tw_attr parent, struct tw_str path,
                   int64_t ts_ns, struct tw_interval *interval, struct tw_error *err)
{
    for (size_t size = 1; size <= path.size && !interval->value.type; size++) {
        if (size < path.size && path.data[size] != '/')
            continue;
        struct tw_str name = { path.data, size };

        for (tw_attr attr =
                 tw_map_get(&lookup->children, parent, tw_hash(name, tw_hash_table_seed));
             attr && !interval->value.type; attr = lookup->nodes.items[attr].namesake) {
            if (tw_str_equal(name, tw_state_name(lookup->state, attr)) &&
                !(size == path.size
                      ? read_at(lookup, attr, ts_ns, interval, err)
                      : search(lookup, attr, tw_str_skip(path, size + 1), ts_ns, interval, err)))
                return false;
        }
    }
    return true;
}

bool tw_state_lookup_at(struct tw_state_lookup *lookup, struct tw_str path, int64_t ts_ns,
                        struct tw_interval *interval, struct tw_error *err)
{
    enum { MAX_PATH_BYTES = 4096 };

    *interval = (struct tw_interval){ 0 };
    if (path.size > MAX_PATH_BYTES)
        return tw_fail(err, TW_ERR_INVALID, "a path may have %d bytes", MAX_PATH_BYTES);
    if (!lookup->nodes.count && !list_children(lookup))
        return tw_fail_memory(err);
    return search(lookup, TW_ROOT_ATTR, path, ts_ns, interval, err);
}
