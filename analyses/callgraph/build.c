/* The store's parts:
 *   paths      the names; each path's parent and name; each stack's lanes, weight and depth; and
 *              the longest duration
 *   totals     the sums of all lanes
 *   durations  the digest of the calls, for the views of function durations
 *
 * One thread walks the stacks and numbers the paths, while another sums and writes the lanes. */
#include "analyses/callgraph/analysis.h"
#include "base/map.h"
#include "base/pipeline.h"

enum { HANDFUL_CALLS = 8192, NEAR_CALLEES = 4 };

/* Calls on their way to the lanes, keyed by path. A key of 0 ends a lane. */
typedef TW_ARRAY(struct tw_segment) handful;

static const struct tw_record no_call = { .start_ns = INT64_MAX };

/* One depth of the stack being walked. */
struct level {
    struct tw_intervals cursor;
    const struct tw_record *next; /* Or `no_call`. */
    uint32_t path;                /* Of the call last taken. */
};

/* A path's first few callees share a line of the cache, which they would not in a hash table. */
struct callees {
    struct {
        tw_name name;
        uint32_t path;
    } near[NEAR_CALLEES];
};

/* Each stack has two lanes: its calls, and then its samples. */
struct walker {
    size_t lane;          /* Twice the stack's number, plus one for its samples. */
    struct level *levels; /* The root, each depth, and one with no calls. NULL between lanes. */
    uint32_t level_count, depth;
    handful *taken;
    struct tw_name_map state_names;
    TW_ARRAY(struct callees) callees; /* By path. */
    struct tw_map further_callees;    /* By parent and name. */
    int64_t weight_ns;
    uint32_t deepest;
};

struct builder {
    struct walker walker;
    const struct tw_build *build;
    const struct tw_state *state;
    struct tw_call_index index;
    struct tw_buffer scratch;
    handful handfuls[TW_PIPELINE_MAX_SLOTS];
    struct tw_sums totals;
    struct tw_lane_writer *writer;
    size_t written_lanes;
};

static uint32_t add_path(struct builder *builder, uint32_t parent, tw_name name,
                         struct tw_error *err)
{
    struct walker *walker = &builder->walker;
    uint32_t path = (uint32_t)builder->index.paths.count;

    if (path == TW_MAX_CALL_PATHS) {
        tw_error_set(err, TW_ERR_LIMIT,
                     "there is no call graph: the trace has more than %d distinct call paths",
                     TW_MAX_CALL_PATHS);
        return 0;
    }
    if (!tw_array_push(&builder->index.paths, (struct tw_call_path){ parent, name }) ||
        !tw_array_push(&walker->callees, (struct callees){ 0 }))
        return tw_fail_memory(err);
    struct callees *callees = &walker->callees.items[parent];

    for (size_t i = 0; i < NEAR_CALLEES; i++) {
        if (!callees->near[i].path) {
            callees->near[i].name = name;
            return callees->near[i].path = path;
        }
    }
    return tw_map_put(&walker->further_callees, parent, name, path) ? path : tw_fail_memory(err);
}

static inline uint32_t path_for(struct builder *builder, uint32_t parent, tw_name name,
                                struct tw_error *err)
{
    const struct callees *callees = &builder->walker.callees.items[parent];
    uint32_t path = 0;

    for (size_t i = 0; i < NEAR_CALLEES; i++)
        path |= callees->near[i].path * (callees->near[i].name == name);
    if (!path)
        path = tw_map_get(&builder->walker.further_callees, parent, name);
    return path ? path : add_path(builder, parent, name, err);
}

static inline bool hand_over(handful *taken, struct tw_range times, uint32_t path,
                             struct tw_error *err)
{
    return tw_array_push(taken, (struct tw_segment){ times.start_ns, times.end_ns, path }) ||
           tw_fail_memory(err);
}

/* Adds a call to the open lane, and returns its path or 0. */
static inline uint32_t add_call(struct builder *builder, uint32_t parent, uint32_t depth,
                                tw_name name, struct tw_range times, struct tw_error *err)
{
    struct walker *walker = &builder->walker;
    uint32_t path = path_for(builder, parent, name, err);

    if (depth == 0)
        walker->weight_ns = tw_add_saturating(walker->weight_ns, times.end_ns - times.start_ns);
    walker->deepest = TW_MAX(walker->deepest, depth + 1);
    return path && hand_over(walker->taken, times, path, err) ? path : 0;
}

static inline tw_name name_of(struct builder *builder, const struct tw_payload *call)
{
    if (call->tag == TW_VALUE_STRING && call->value < builder->walker.state_names.known.count)
        return tw_name_map_get(&builder->walker.state_names, (tw_name)call->value);
    tw_buffer_clear(&builder->scratch);
    tw_state_format(builder->state, tw_value_unpack(call->tag, call->value), &builder->scratch);
    return tw_names_intern(&builder->index.names, tw_buffer_str(&builder->scratch));
}

static inline bool advance(struct level *level, struct tw_error *err)
{
    level->next = &no_call;
    return tw_series_next(&level->cursor.records, &level->next, err) != TW_STEP_FAILED;
}

static inline bool comes_before(const struct tw_record *call, const struct tw_record *other)
{
    return TW_UNLIKELY(call->start_ns == other->start_ns)
               ? call->payload.first < other->payload.first
               : call->start_ns < other->start_ns;
}

/* A call's callees are the calls one level down that begin before the next call at its own level.
 * So the rows can be walked depth first, each only forwards. */
static enum tw_step walk_calls(struct builder *builder, struct tw_error *err)
{
    struct walker *walker = &builder->walker;
    struct level *above = &walker->levels[walker->depth];
    uint32_t depth = walker->depth;

    while (walker->taken->count < HANDFUL_CALLS) {
        struct level *level = above + 1;
        const struct tw_record *call = level->next;

        if (!comes_before(call, above->next)) {
            if (!depth)
                return TW_STEP_END;
            depth--;
            above--;
            continue;
        }
        level->path = add_call(builder, above->path, depth++, name_of(builder, &call->payload),
                               (struct tw_range){ call->start_ns, call->end_ns }, err);
        tw_prefetch(&walker->callees.items[level->path]);
        if (!level->path || !advance(level, err))
            return TW_STEP_FAILED;
        above = level;
    }
    walker->depth = depth;
    return TW_STEP_ITEM;
}

static bool add_sample(struct builder *builder, const struct tw_record *sample,
                       struct tw_error *err)
{
    struct tw_str frames =
        tw_names_text(tw_state_names(builder->state), (tw_name)sample->payload.value);
    struct tw_range times = { sample->start_ns,
                              tw_time_clamp(sample->start_ns + sample->payload.first) };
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

static enum tw_step walk_samples(struct builder *builder, struct tw_error *err)
{
    struct level *level = &builder->walker.levels[1];

    while (level->next != &no_call && builder->walker.taken->count < HANDFUL_CALLS) {
        if (!add_sample(builder, level->next, err) || !advance(level, err))
            return TW_STEP_FAILED;
    }
    return level->next != &no_call ? TW_STEP_ITEM : TW_STEP_END;
}

/* Opens `count` rows from `row` on. */
static bool open_levels(struct builder *builder, tw_attr row, uint32_t count, struct tw_error *err)
{
    struct walker *walker = &builder->walker;

    walker->levels = tw_alloc((size_t)count + 2, sizeof *walker->levels, err);
    if (!walker->levels)
        return false;
    walker->level_count = count + 2;
    walker->depth = 0;
    walker->levels[0].next = walker->levels[count + 1].next = &no_call;
    for (uint32_t i = 1; i <= count; i++, row = tw_state_next_sibling(builder->state, row)) {
        tw_intervals_seek_valued(&walker->levels[i].cursor, builder->state, row);
        if (!advance(&walker->levels[i], err))
            return false;
    }
    return true;
}

static void close_levels(struct walker *walker)
{
    for (uint32_t i = 0; i < walker->level_count; i++)
        tw_intervals_free(&walker->levels[i].cursor);
    free(walker->levels);
    walker->levels = NULL;
    walker->level_count = 0;
}

static bool begin_lane(struct builder *builder, struct tw_error *err)
{
    const struct tw_stack *stack = &builder->index.stacks->stacks.items[builder->walker.lane / 2];

    if (builder->walker.lane % 2)
        return open_levels(builder, stack->samples, stack->samples ? 1 : 0, err);
    return open_levels(builder, tw_state_first_child(builder->state, stack->calls),
                       stack->calls ? stack->depth : 0, err);
}

static bool end_lane(struct builder *builder, struct tw_error *err)
{
    struct walker *walker = &builder->walker;
    struct tw_call_lane *both = &builder->index.lanes.items[walker->lane / 2];

    both->weight_ns = tw_add_saturating(both->weight_ns, walker->weight_ns);
    both->depth = TW_MAX(both->depth, walker->deepest);
    walker->weight_ns = walker->deepest = 0;
    close_levels(walker);
    walker->lane++;
    return hand_over(walker->taken, (struct tw_range){ 0 }, 0, err);
}

static enum tw_step take_handful(void *context, size_t slot, struct tw_error *err)
{
    struct builder *builder = context;
    struct walker *walker = &builder->walker;
    handful taken = builder->handfuls[slot]; /* Its neighbours are another thread's. */
    enum tw_step step = TW_STEP_END;

    taken.count = 0;
    walker->taken = &taken;
    while (step == TW_STEP_END && taken.count < HANDFUL_CALLS &&
           walker->lane < 2 * builder->index.lanes.count) {
        step = TW_STEP_FAILED;
        if (walker->levels || begin_lane(builder, err))
            step = walker->lane % 2 ? walk_samples(builder, err) : walk_calls(builder, err);
        if (step == TW_STEP_END && !end_lane(builder, err))
            step = TW_STEP_FAILED;
    }
    walker->taken = NULL;
    builder->handfuls[slot] = taken;
    return step == TW_STEP_END && taken.count ? TW_STEP_ITEM : step;
}

static bool write_handful(void *context, size_t slot, struct tw_error *err)
{
    struct builder *builder = context;
    const handful calls = builder->handfuls[slot];
    struct tw_lane_writer *writer = builder->writer;
    bool ok = true;

    for (size_t i = 0; ok && i < calls.count; i++) {
        const struct tw_segment *call = &calls.items[i];

        if (call->key) {
            ok = tw_lane_add(writer, call, err);
            continue;
        }
        size_t lane = builder->written_lanes++;
        struct tw_call_lane *both = &builder->index.lanes.items[lane / 2];

        ok = tw_lane_finish(writer, lane % 2 ? &both->samples : &both->calls, err);
    }
    return ok;
}

static bool write_lanes(struct builder *builder, struct tw_error *err)
{
    const struct tw_build *build = builder->build;
    const struct tw_pipeline stages = { builder, take_handful, NULL, write_handful,
                                        .slot_count = TW_PIPELINE_MAX_SLOTS };

    if (!tw_array_extend(&builder->index.paths, 1) ||
        !tw_array_extend(&builder->walker.callees, 1) ||
        !tw_array_extend(&builder->index.lanes, builder->index.stacks->stacks.count) ||
        !tw_name_map_bind(&builder->walker.state_names, tw_state_names(builder->state),
                          &builder->index.names))
        return tw_fail_memory(err);
    builder->writer = tw_lane_writer_create(build->store, &builder->totals, err);
    bool ok = builder->writer && tw_pipeline_run(&stages, build->threads, build->cancel, err);

    tw_lane_writer_destroy(builder->writer);
    close_levels(&builder->walker);
    free(builder->walker.callees.items);
    tw_map_free(&builder->walker.further_callees);
    for (size_t i = 0; i < TW_PIPELINE_MAX_SLOTS; i++)
        free(builder->handfuls[i].items);
    return ok;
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
                               .index = { .stacks = stacks, .store = build->store } };
    bool ok = write_lanes(&builder, err) && save(&builder, err);

    tw_name_map_free(&builder.walker.state_names);
    tw_sums_free(&builder.totals);
    tw_buffer_free(&builder.scratch);
    struct tw_lane_set lanes = tw_call_index_lanes(&builder.index);

    ok = ok &&
         tw_digest_build(&lanes, build->store, "durations", build->threads, build->cancel, err);
    tw_names_free(&builder.index.names);
    free(builder.index.paths.items);
    free(builder.index.lanes.items);
    return ok;
}
