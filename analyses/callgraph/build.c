/* The store's parts:
 *   paths      the names; the paths; for calls and then each sampled measure, its lists; the
 *              longest duration of a finished call; and how the graph was coarsened
 *   totals-N   the sums of all lists of one of those, counted from 0
 *   durations  the segment index of the calls, for the views of function durations
 *
 * One thread walks the stacks and numbers the paths, while another sums and writes the lists. */
#include "analyses/callgraph/analysis.h"
#include "base/os/pipeline.h"

enum { HANDFUL_CALLS = 8192 };

/* A path takes about 200 bytes while the graph is built. Calls that have more than this many are
 * walked again, in the ways of tw_walker_coarsen() that fit them. */
enum { MOST_FINE_PATHS = 1 << 19, LEAST_MERGED_NAMES = 1000 };

struct builder {
    const struct tw_build *build;
    struct tw_families *families; /* Only in the second walk. */
    struct tw_call_index index;
    struct tw_buffer lists, scratch;
    struct tw_walker *walker;
    size_t source; /* 0 for calls, or a sampled measure's number plus one. */
    size_t walked_lists;
    bool is_walking;
    tw_walked handfuls[TW_PIPELINE_MAX_SLOTS]; /* In these, a key of 0 ends a list. */
    struct tw_sums totals;
    struct tw_segment_list_writer *writers[2]; /* By the segments' `owner`. */
    size_t written_lists;
};

/* The attribute that a stack has its calls or samples under, if it has any. */
static tw_attr source_attr(const struct builder *builder, size_t number)
{
    const struct tw_stacks *stacks = builder->index.stacks;
    const struct tw_stack *stack = &stacks->stacks.items[number];

    return builder->source ? tw_stacks_samples(stacks, stack, builder->source - 1) : stack->calls;
}

static bool begin_list(struct builder *builder, struct tw_error *err)
{
    size_t stack = builder->index.lists.items[builder->walked_lists].stack;

    builder->is_walking = true;
    if (builder->source)
        return tw_walk_samples(builder->walker, source_attr(builder, stack), err);
    return tw_walk_calls(builder->walker, &builder->index.stacks->stacks.items[stack], err);
}

static bool end_list(struct builder *builder, tw_walked *taken, struct tw_error *err)
{
    builder->index.lists.items[builder->walked_lists++].totals = tw_walk_totals(builder->walker);
    builder->is_walking = false;
    return tw_array_push(taken, (struct tw_segment){ 0 }) || tw_fail_memory(err);
}

static enum tw_step take_handful(void *context, size_t slot, struct tw_error *err)
{
    struct builder *builder = context;
    tw_walked taken = builder->handfuls[slot]; /* Its neighbours are another thread's. */
    enum tw_step step = TW_STEP_END;

    taken.count = 0;
    while (step == TW_STEP_END && taken.count < HANDFUL_CALLS &&
           builder->walked_lists < builder->index.lists.count) {
        step = TW_STEP_FAILED;
        if (builder->is_walking || begin_list(builder, err))
            step = tw_walk_on(builder->walker, &taken, HANDFUL_CALLS, err);
        if (step == TW_STEP_END && !end_list(builder, &taken, err))
            step = TW_STEP_FAILED;
    }
    builder->handfuls[slot] = taken;
    return step == TW_STEP_END && taken.count ? TW_STEP_ITEM : step;
}

static bool write_handful(void *context, size_t slot, struct tw_error *err)
{
    struct builder *builder = context;
    const tw_walked calls = builder->handfuls[slot];
    struct tw_segment_list_writer *const writers[] = { builder->writers[0], builder->writers[1] };
    bool ok = true;

    for (size_t i = 0; ok && i < calls.count; i++) {
        const struct tw_segment *call = &calls.items[i];

        if (call->key) {
            ok = tw_segment_list_add(writers[call->owner], call, err);
            continue;
        }
        struct tw_call_list *list = &builder->index.lists.items[builder->written_lists++];

        ok = tw_segment_list_finish(writers[0], &list->segments, err) &&
             tw_segment_list_finish(writers[1], &list->overlaps, err);
    }
    return ok;
}

static bool write_lists(struct builder *builder, struct tw_error *err)
{
    const struct tw_build *build = builder->build;
    const struct tw_pipeline stages = { builder, take_handful, NULL, write_handful,
                                        .slot_count = TW_PIPELINE_MAX_SLOTS };

    builder->writers[0] =
        (builder->source ? tw_segment_list_writer_create_weighted
                         : tw_segment_list_writer_create)(build->store, &builder->totals, err);
    builder->writers[1] = tw_segment_list_writer_create(build->store, &builder->totals, err);
    bool ok = builder->writers[0] && builder->writers[1] &&
              tw_pipeline_run(&stages, build->threads, build->cancel, err);

    tw_segment_list_writer_destroy(builder->writers[0]);
    tw_segment_list_writer_destroy(builder->writers[1]);
    return ok;
}

static void find_longest(struct builder *builder)
{
    const struct tw_sums *totals = &builder->totals;

    for (size_t i = 0; i < totals->keys.count; i++) {
        if (builder->index.paths.items[totals->keys.items[i]].kind == TW_PATH_CALL)
            builder->index.longest_ns =
                TW_MAX(builder->index.longest_ns, totals->sums.items[i].max_ns);
    }
}

static bool write_source(struct builder *builder, struct tw_error *err)
{
    struct tw_call_index *index = &builder->index;
    size_t first = index->lists.count;

    for (uint32_t i = 0; i < index->stacks->stacks.count; i++) {
        if (source_attr(builder, i) &&
            !tw_array_push(&index->lists, (struct tw_call_list){ .stack = i }))
            return tw_fail_memory(err);
    }
    tw_sums_clear(&builder->totals);
    if (!write_lists(builder, err))
        return false;
    if (!builder->source) {
        index->call_list_count = index->lists.count;
        find_longest(builder);
    }
    tw_buffer_add_varint(&builder->lists, index->lists.count - first);
    for (size_t i = first; i < index->lists.count; i++)
        tw_call_list_encode(&index->lists.items[i], &builder->lists);
    tw_buffer_clear(&builder->scratch);
    tw_sums_encode(&builder->totals, &builder->scratch);
    return tw_store_put(index->store, tw_call_totals_part(builder->source).text, &builder->scratch,
                        err);
}

static bool write_calls(struct builder *builder, struct tw_error *err)
{
    if (builder->families)
        tw_walker_coarsen(builder->walker, builder->families);
    else
        tw_walker_limit_paths(builder->walker, MOST_FINE_PATHS);
    bool ok = write_source(builder, err);

    tw_walker_limit_paths(builder->walker, TW_MAX_CALL_PATHS);
    builder->index.coarsened = tw_walker_coarsened(builder->walker);
    return ok;
}

static bool write_sources(struct builder *builder, struct tw_error *err)
{
    struct tw_call_index *index = &builder->index;

    builder->walker = tw_walker_create(index->stacks->state, &index->paths, &index->names, err);
    bool ok = builder->walker && write_calls(builder, err);

    while (ok && ++builder->source <= index->stacks->measures.count)
        ok = write_source(builder, err);
    tw_walker_destroy(builder->walker);
    tw_sums_free(&builder->totals);
    for (size_t i = 0; i < TW_PIPELINE_MAX_SLOTS; i++)
        free(builder->handfuls[i].items);
    return ok;
}

static bool save(struct builder *builder, struct tw_error *err)
{
    struct tw_call_index *index = &builder->index;
    struct tw_buffer *out = &builder->scratch;

    if (!tw_buffer_check(&builder->lists, err) || !tw_names_check(&index->names, err) ||
        !tw_call_paths_mark_recursion(&index->paths, tw_names_limit(&index->names), err))
        return false;
    tw_buffer_clear(out);
    tw_names_encode(&index->names, out);
    tw_call_paths_encode(&index->paths, out);
    tw_buffer_add_str(out, tw_buffer_str(&builder->lists));
    tw_buffer_add_signed(out, index->longest_ns);
    tw_buffer_add_varint(out, index->coarsened);
    return tw_store_put(index->store, "paths", out, err);
}

static bool write_index(struct builder *builder, struct tw_error *err)
{
    const struct tw_build *build = builder->build;
    bool ok = write_sources(builder, err) && save(builder, err) &&
              (tw_call_index_give_keys(&builder->index) || tw_fail_memory(err));

    tw_buffer_free(&builder->lists);
    tw_buffer_free(&builder->scratch);
    struct tw_segment_list_set lists = tw_call_index_lists(&builder->index);

    ok = ok && tw_segment_index_build(&lists, build->store, "durations", build->threads,
                                      build->cancel, err);
    tw_call_index_free(&builder->index);
    return ok;
}

static void warn_of_coarsening(const struct builder *builder)
{
    struct tw_notes *notes = builder->build->notes;
    int64_t start_ns = tw_state_span(builder->index.stacks->state).start_ns;
    enum tw_warning_kind kind;

    for (size_t at = 0; notes && (kind = tw_call_index_next_warning(&builder->index, &at));)
        tw_notes_warn(notes, kind, 1, TW_TIME(start_ns));
}

bool tw_call_index_build(const struct tw_build *build, const struct tw_stacks *stacks,
                         struct tw_error *err)
{
    const struct builder fresh = { build, .index = { .stacks = stacks, .store = build->store } };
    struct builder builder = fresh;

    if (write_index(&builder, err))
        return true;
    if (builder.source || builder.index.paths.count != MOST_FINE_PATHS || err->code != TW_ERR_LIMIT)
        return false;
    struct tw_families families = { .least_members = LEAST_MERGED_NAMES };

    builder = fresh;
    builder.families = &families;
    bool ok = tw_families_find(&families, tw_state_names(stacks->state), err) &&
              write_index(&builder, err);

    tw_families_free(&families);
    if (ok)
        warn_of_coarsening(&builder);
    return ok;
}
