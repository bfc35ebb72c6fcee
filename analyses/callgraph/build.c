/* The store's parts:
 *   paths      the names; each path's parent and name; each stack's lanes, weight and depth; and
 *              the longest duration
 *   totals     the sums of all lanes
 *   durations  the digest of the calls, for the views of function durations */
#include "analyses/callgraph/analysis.h"
#include "base/map.h"

/* One depth of the stack being walked. */
struct level {
    struct tw_intervals cursor;
    struct tw_interval next;
    bool has_next;
    uint32_t path; /* Of the call last taken. */
};

struct builder {
    const struct tw_build *build;
    const struct tw_state *state;
    struct tw_call_index index;
    struct tw_name_map state_names;
    struct tw_map children; /* By parent and name. */
    struct tw_sums totals;
    struct tw_lane_writer *writer;
    struct tw_call_lane lane;
    struct tw_buffer scratch;
    uint64_t calls;
};

static uint32_t path_for(struct builder *builder, uint32_t parent, tw_name name,
                         struct tw_error *err)
{
    uint32_t path = tw_map_get(&builder->children, parent, name);

    if (path)
        return path;
    path = (uint32_t)builder->index.paths.count;
    if (path == TW_MAX_CALL_PATHS) {
        tw_error_set(err, TW_ERR_LIMIT,
                     "there is no call graph: the trace has more than %d distinct call paths",
                     TW_MAX_CALL_PATHS);
        return 0;
    }
    if (tw_array_push(&builder->index.paths, (struct tw_call_path){ parent, name }) &&
        tw_map_put(&builder->children, parent, name, path))
        return path;
    tw_fail_memory(err);
    return 0;
}

/* Adds a call to the open lane, and returns its path or 0. */
static inline uint32_t add_call(struct builder *builder, uint32_t parent, uint32_t depth,
                                tw_name name, struct tw_range times, struct tw_error *err)
{
    struct tw_segment segment = { times.start_ns, times.end_ns,
                                  path_for(builder, parent, name, err) };

    if (depth == 0)
        builder->lane.weight_ns =
            tw_add_saturating(builder->lane.weight_ns, times.end_ns - times.start_ns);
    builder->lane.depth = TW_MAX(builder->lane.depth, depth + 1);
    if (++builder->calls % 4096 == 0 && !tw_go_on(builder->build->cancel, err))
        return 0;
    return segment.key && tw_lane_add(builder->writer, &segment, err) ? segment.key : 0;
}

static inline tw_name name_of(struct builder *builder, struct tw_value value)
{
    if (value.type == TW_VALUE_STRING && value.string < builder->state_names.known.count)
        return tw_name_map_get(&builder->state_names, value.string);
    tw_buffer_clear(&builder->scratch);
    tw_state_format(builder->state, value, &builder->scratch);
    return tw_names_intern(&builder->index.names, tw_buffer_str(&builder->scratch));
}

static inline bool advance(struct level *level, struct tw_error *err)
{
    enum tw_step step;

    do
        step = tw_intervals_next(&level->cursor, &level->next, err);
    while (step == TW_STEP_ITEM && !level->next.value.type);
    level->has_next = step == TW_STEP_ITEM;
    return step != TW_STEP_FAILED;
}

/* Whether the next call of `level` began before `limit`, the next call of a level above. */
static inline bool comes_before(const struct level *level, const struct tw_interval *limit)
{
    if (!level->has_next || !limit)
        return level->has_next;
    return level->next.start_ns != limit->start_ns ? level->next.start_ns < limit->start_ns
                                                   : level->next.detail.first < limit->detail.first;
}

/* A call's callees are the calls one level down that begin before the next call at its own level.
 * So the rows can be walked depth first, each only forwards. */
static bool walk(struct builder *builder, struct level *levels, uint32_t level_count,
                 struct tw_error *err)
{
    for (uint32_t depth = 0;;) {
        struct level *level = &levels[depth];
        const struct level *above = depth ? level - 1 : NULL;

        if (depth == level_count ||
            !comes_before(level, above && above->has_next ? &above->next : NULL)) {
            if (depth-- == 0)
                return true;
            continue;
        }
        struct tw_range times = { level->next.start_ns, level->next.end_ns };

        level->path = add_call(builder, above ? above->path : 0, depth,
                               name_of(builder, level->next.value), times, err);
        if (!level->path || !advance(level, err))
            return false;
        depth++;
    }
}

static bool add_calls(struct builder *builder, const struct tw_stack *stack, struct tw_error *err)
{
    struct level *levels = tw_alloc((size_t)stack->depth + 1, sizeof *levels, err);
    tw_attr frame = tw_state_first_child(builder->state, stack->calls);
    bool ok = levels;

    for (uint32_t depth = 0; ok && depth < stack->depth;
         depth++, frame = tw_state_next_sibling(builder->state, frame)) {
        tw_intervals_seek(&levels[depth].cursor, builder->state, frame, INT64_MIN);
        ok = advance(&levels[depth], err);
    }
    ok = ok && walk(builder, levels, stack->depth, err);
    for (uint32_t depth = 0; levels && depth < stack->depth; depth++)
        tw_intervals_free(&levels[depth].cursor);
    free(levels);
    return ok;
}

static bool add_sample(struct builder *builder, const struct tw_interval *sample,
                       struct tw_error *err)
{
    struct tw_str frames = tw_names_text(tw_state_names(builder->state), sample->value.string);
    struct tw_range times = { sample->start_ns,
                              tw_time_clamp(sample->start_ns + sample->detail.first) };
    uint32_t path = 0;

    for (uint32_t depth = 0; frames.size; depth++) {
        path = add_call(builder, path, depth,
                        tw_names_intern(&builder->index.names, tw_str_take_until(&frames, '\n')),
                        times, err);
        if (!path)
            return false;
    }
    return true;
}

static bool add_samples(struct builder *builder, tw_attr samples, struct tw_error *err)
{
    struct level level = { 0 };
    bool ok;

    tw_intervals_seek(&level.cursor, builder->state, samples, INT64_MIN);
    do
        ok = advance(&level, err) && (!level.has_next || add_sample(builder, &level.next, err));
    while (ok && level.has_next);
    tw_intervals_free(&level.cursor);
    return ok;
}

static bool add_lane(struct builder *builder, const struct tw_stack *stack, struct tw_error *err)
{
    builder->lane = (struct tw_call_lane){ 0 };
    if ((stack->calls && !add_calls(builder, stack, err)) ||
        !tw_lane_finish(builder->writer, &builder->lane.calls, err))
        return false;
    if (stack->samples && !(add_samples(builder, stack->samples, err) &&
                            tw_lane_finish(builder->writer, &builder->lane.samples, err)))
        return false;
    return tw_array_push(&builder->index.lanes, builder->lane) || tw_fail_memory(err);
}

static bool save(struct builder *builder, struct tw_error *err)
{
    struct tw_buffer *out = &builder->scratch;

    if (!tw_buffer_check(out, err) || !tw_names_check(&builder->index.names, err))
        return false;
    tw_buffer_clear(out);
    tw_names_encode(&builder->index.names, out);
    tw_buffer_add_varint(out, builder->index.paths.count - 1);
    for (size_t i = 1; i < builder->index.paths.count; i++) {
        tw_buffer_add_varint(out, builder->index.paths.items[i].parent);
        tw_buffer_add_varint(out, builder->index.paths.items[i].name);
    }
    for (size_t i = 0; i < builder->index.lanes.count; i++) {
        const struct tw_call_lane *lane = &builder->index.lanes.items[i];

        tw_lane_encode(&lane->calls, out);
        tw_lane_encode(&lane->samples, out);
        tw_buffer_add_signed(out, lane->weight_ns);
        tw_buffer_add_varint(out, lane->depth);
    }
    for (size_t i = 0; i < builder->totals.sums.count; i++)
        builder->index.longest_ns =
            TW_MAX(builder->index.longest_ns, builder->totals.sums.items[i].max_ns);
    tw_buffer_add_signed(out, builder->index.longest_ns);
    if (!tw_store_put(builder->build->store, "paths", out, err))
        return false;
    tw_buffer_clear(out);
    tw_sums_encode(&builder->totals, out);
    return tw_store_put(builder->build->store, "totals", out, err);
}

bool tw_call_index_build(const struct tw_build *build, const void *source, struct tw_error *err)
{
    const struct tw_stacks *stacks = source;
    struct builder builder = { .build = build,
                               .state = stacks->state,
                               .index.store = build->store };

    builder.writer = tw_lane_writer_create(build->store, &builder.totals, err);
    bool ok =
        builder.writer && ((tw_array_extend(&builder.index.paths, 1) &&
                            tw_name_map_bind(&builder.state_names, tw_state_names(stacks->state),
                                             &builder.index.names)) ||
                           tw_fail_memory(err));

    for (size_t i = 0; ok && i < stacks->stacks.count; i++)
        ok = add_lane(&builder, &stacks->stacks.items[i], err);
    tw_lane_writer_destroy(builder.writer);
    tw_map_free(&builder.children);
    ok = ok && save(&builder, err);
    tw_name_map_free(&builder.state_names);
    tw_sums_free(&builder.totals);
    tw_buffer_free(&builder.scratch);
    struct tw_lane_set lanes = tw_call_index_lanes(&builder.index);

    ok = ok && tw_digest_build(&lanes, build->store, "durations", build->cancel, err);
    tw_names_free(&builder.index.names);
    free(builder.index.paths.items);
    free(builder.index.lanes.items);
    return ok;
}
