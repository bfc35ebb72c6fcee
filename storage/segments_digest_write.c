/* Lanes are in no common order, so they are read in windows of time that fit in memory.
 *
 *   part    = cell count, (first start less the last before, last less first, count)...,
 *             and for each level: run count, summary block...
 *   summary = sized sums, (key and step, count)... */
#include "base/map.h"
#include "storage/segments_digest.h"

enum {
    CELL_SEGMENTS = 2048,
    RUNS_PER_LEVEL = 4,
    /* A summary must stand for this many segments for each thing in it. */
    SEGMENTS_PER_SUM = 12,
    SEGMENTS_PER_DURATION_COUNT = 3,
    MAX_SUMMARY_ITEMS = 1 << 17,
    /* Each window reads a leaf of every lane, so it grows with their number. */
    WINDOW_SEGMENTS_PER_LANE = 1024,
    LEAST_WINDOW_SEGMENTS = 1 << 17,
    MOST_WINDOW_SEGMENTS = 1 << 20,
    WINDOW_SLICES = 4096,
    PREFETCHED = 16,
};

struct held {
    int64_t start_ns, end_ns;
    uint32_t key;
};

struct run {
    struct tw_summary summary;
    struct tw_map duration_places;
    uint64_t count;
    unsigned children;
    bool is_too_varied;
};

struct builder {
    struct tw_digest digest;
    unsigned step_bits;
    struct run runs[TW_DIGEST_LEVELS + 1]; /* The open one of each level. */
    struct tw_range cell_starts;
    TW_ARRAY(struct held) window;
    size_t window_limit;
    TW_ARRAY(uint32_t) order;
    uint32_t slice_ends[WINDOW_SLICES + 1];
    struct tw_buffer sums, block;
    bool is_crowded; /* The window is a single instant, and still too much to hold. */
    bool failed;     /* For lack of memory. */
};

static void count_durations(struct builder *builder, struct run *run, struct tw_duration_count more)
{
    uint32_t place = tw_map_get(&run->duration_places, more.key, more.step);

    if (place)
        run->summary.durations.items[place - 1].count += more.count;
    else if (!tw_array_push(&run->summary.durations, more) ||
             !tw_map_put(&run->duration_places, more.key, more.step,
                         (uint32_t)run->summary.durations.count))
        builder->failed = true;
}

static inline void add_to_cell(struct builder *builder, const struct held *segment)
{
    struct run *cell = &builder->runs[0];
    struct tw_sum sum = tw_sum_of(segment->start_ns, segment->end_ns);
    uint32_t step = (uint32_t)TW_MIN(sum.total_ns >> builder->step_bits, TW_DURATION_STEPS - 1);

    if (!cell->count++)
        builder->cell_starts = (struct tw_range){ segment->start_ns, segment->start_ns };
    builder->cell_starts.start_ns = TW_MIN(builder->cell_starts.start_ns, segment->start_ns);
    builder->cell_starts.end_ns = TW_MAX(builder->cell_starts.end_ns, segment->start_ns);
    tw_sums_add(&cell->summary.sums, segment->key, &sum);
    if (step)
        count_durations(builder, cell, (struct tw_duration_count){ segment->key, step, 1 });
}

static void merge_run(struct builder *builder, struct run *above, const struct run *run)
{
    above->count += run->count;
    above->children++;
    above->is_too_varied |=
        run->is_too_varied ||
        above->summary.sums.keys.count + above->summary.durations.count > MAX_SUMMARY_ITEMS;
    if (above->is_too_varied)
        return;
    tw_sums_merge(&above->summary.sums, &run->summary.sums);
    for (size_t i = 0; i < run->summary.durations.count; i++)
        count_durations(builder, above, run->summary.durations.items[i]);
}

static bool is_worth_a_summary(const struct run *run)
{
    return !run->is_too_varied &&
           run->summary.sums.keys.count * SEGMENTS_PER_SUM +
                   run->summary.durations.count * SEGMENTS_PER_DURATION_COUNT <=
               run->count;
}

static tw_block_id write_summary(struct builder *builder, const struct tw_summary *summary,
                                 struct tw_error *err)
{
    tw_buffer_clear(&builder->sums);
    tw_buffer_clear(&builder->block);
    tw_sums_encode(&summary->sums, &builder->sums);
    tw_buffer_add_sized(&builder->block, tw_buffer_str(&builder->sums));
    for (size_t i = 0; i < summary->durations.count; i++) {
        const struct tw_duration_count *each = &summary->durations.items[i];

        tw_buffer_add_varint(&builder->block, (uint64_t)each->key * TW_DURATION_STEPS + each->step);
        tw_buffer_add_varint(&builder->block, each->count);
    }
    if (!tw_buffer_check(&builder->sums, err) || !tw_buffer_check(&builder->block, err))
        return TW_NO_BLOCK;
    return tw_store_append(builder->digest.store, tw_buffer_str(&builder->block), err);
}

static void clear_run(struct run *run)
{
    tw_sums_clear(&run->summary.sums);
    tw_map_free(&run->duration_places);
    run->summary.durations.count = 0;
    run->count = run->children = 0;
    run->is_too_varied = false;
}

static bool close_run(struct builder *builder, size_t level, struct tw_error *err)
{
    struct run *run = &builder->runs[level];
    struct run *above = run + 1;
    tw_block_id block = TW_NO_BLOCK;

    if (run->children != 1 && is_worth_a_summary(run)) {
        block = write_summary(builder, &run->summary, err);
        if (!block)
            return false;
    }
    merge_run(builder, above, run);
    clear_run(run);
    if (builder->failed || !tw_array_push(&builder->digest.summaries[level], block))
        return tw_fail_memory(err);
    return above->children < RUNS_PER_LEVEL || level + 1 == TW_DIGEST_LEVELS ||
           close_run(builder, level + 1, err);
}

static bool close_cell(struct builder *builder, struct tw_error *err)
{
    struct tw_digest_cell cell = { builder->cell_starts,
                                   tw_digest_count(&builder->digest) + builder->runs[0].count };

    return !builder->runs[0].count ||
           ((tw_array_push(&builder->digest.cells, cell) || tw_fail_memory(err)) &&
            close_run(builder, 0, err));
}

/* Fills `order` with the window's places by slice of time, and `slice_ends` with where each ends.
 */
static void slice_window(struct builder *builder)
{
    const struct held *held = builder->window.items;
    uint32_t *ends = builder->slice_ends;
    struct tw_range starts = { TW_TIME_MAX, TW_TIME_MIN };
    unsigned shift = 0;

    for (size_t i = 0; i < builder->window.count; i++) {
        starts.start_ns = TW_MIN(starts.start_ns, held[i].start_ns);
        starts.end_ns = TW_MAX(starts.end_ns, held[i].start_ns);
    }
    while ((starts.end_ns - starts.start_ns) >> shift >= WINDOW_SLICES)
        shift++;
    memset(builder->slice_ends, 0, sizeof builder->slice_ends);
    for (size_t i = 0; i < builder->window.count; i++)
        ends[((held[i].start_ns - starts.start_ns) >> shift) + 1]++;
    for (size_t slice = 1; slice < WINDOW_SLICES; slice++)
        ends[slice] += ends[slice - 1];
    for (uint32_t i = 0; i < builder->window.count; i++)
        builder->order.items[ends[(held[i].start_ns - starts.start_ns) >> shift]++] = i;
}

/* Empties the window into cells, which end only between its slices. */
static bool cut_window(struct builder *builder, struct tw_error *err)
{
    const struct held *held = builder->window.items;

    if (!tw_array_extend(&builder->order, builder->window.count + PREFETCHED))
        return tw_fail_memory(err);
    const uint32_t *order = builder->order.items;
    const size_t count = builder->window.count;

    slice_window(builder);
    builder->window.count = 0;
    for (size_t slice = 0, at = 0; at < count; slice++) {
        for (; at < builder->slice_ends[slice]; at++) {
            __builtin_prefetch(&held[order[at + PREFETCHED]]);
            add_to_cell(builder, &held[order[at]]);
        }
        if (!builder->is_crowded && builder->runs[0].count >= CELL_SEGMENTS &&
            !close_cell(builder, err))
            return false;
    }
    return true;
}

static int by_time(const void *left, const void *right)
{
    return TW_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/* Ends the window sooner, so that about half of what it holds is left for the next. An instant
 * that overflows it becomes a cell of its own. */
static bool make_room(struct builder *builder, struct tw_range *range, struct tw_error *err)
{
    int64_t starts[63];
    size_t kept = 0;

    if (range->start_ns == range->end_ns) {
        bool ok = builder->is_crowded || close_cell(builder, err);

        builder->is_crowded = true;
        return ok && cut_window(builder, err);
    }
    for (size_t i = 0; i < TW_ARRAY_LEN(starts); i++)
        starts[i] =
            builder->window.items[i * builder->window.count / TW_ARRAY_LEN(starts)].start_ns;
    qsort(starts, TW_ARRAY_LEN(starts), sizeof *starts, by_time);
    range->end_ns = TW_MAX(starts[TW_ARRAY_LEN(starts) / 2] - 1, range->start_ns);
    for (size_t i = 0; i < builder->window.count; i++) {
        if (builder->window.items[i].start_ns <= range->end_ns)
            builder->window.items[kept++] = builder->window.items[i];
    }
    builder->window.count = kept;
    return true;
}

static bool hold(struct tw_segment_scan *scan, const struct tw_segment *segments, size_t count,
                 struct tw_error *err)
{
    struct builder *builder = scan->context;

    if (!tw_array_reserve(&builder->window, builder->window.count + count))
        return tw_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        builder->window.items[builder->window.count++] =
            (struct held){ segments[i].start_ns, segments[i].end_ns, segments[i].key };
    while (builder->window.count + count > builder->window_limit) {
        if (!make_room(builder, &scan->range, err))
            return false;
    }
    return true;
}

static struct tw_lane join_lanes(const struct tw_lane_set *set)
{
    struct tw_lane all = { .span = { TW_TIME_MAX, TW_TIME_MIN } };

    for (size_t i = 0; i < set->lane_count; i++) {
        const struct tw_lane *lane = set->lane(set->context, i);

        if (!lane->count)
            continue;
        all.span.start_ns = TW_MIN(all.span.start_ns, lane->span.start_ns);
        all.span.end_ns = TW_MAX(all.span.end_ns, lane->span.end_ns);
        all.count += lane->count;
    }
    return all;
}

/* The window from `from_ns` that would be mostly full if segments came as densely as in `like`. */
static struct tw_range plan_window(const struct builder *builder, int64_t from_ns, int64_t last_ns,
                                   struct tw_range like, uint64_t count)
{
    double width_ns = ((double)(like.end_ns - like.start_ns) + 1) * 0.8 *
                      (double)builder->window_limit / ((double)count + 1);

    return (struct tw_range){ from_ns, width_ns < (double)(last_ns - from_ns)
                                           ? from_ns + (int64_t)width_ns
                                           : last_ns };
}

static bool read_lanes(struct builder *builder, const atomic_bool *cancel, struct tw_error *err)
{
    const struct tw_lane all = join_lanes(&builder->digest.lanes);
    struct tw_segment_scan scan = { all.span, all.span.start_ns, cancel, hold, builder };
    uint64_t count = all.count;

    for (; scan.first_start_ns <= all.span.end_ns; scan.first_start_ns = scan.range.end_ns + 1) {
        scan.range = plan_window(builder, scan.first_start_ns, all.span.end_ns, scan.range, count);
        builder->is_crowded = false;
        if (!tw_lane_set_scan(&builder->digest.lanes, &scan, err))
            return false;
        count = builder->window.count;
        if (!cut_window(builder, err) || (builder->is_crowded && !close_cell(builder, err)))
            return false;
    }
    return true;
}

/* Closes the open runs, up to the one that covers all. */
static bool close_all(struct builder *builder, struct tw_error *err)
{
    bool ok = close_cell(builder, err);

    for (size_t level = 1;
         ok && level < TW_DIGEST_LEVELS && builder->digest.summaries[level - 1].count > 1; level++)
        ok = !builder->runs[level].children || close_run(builder, level, err);
    return ok;
}

static bool save(struct builder *builder, const char *part, struct tw_error *err)
{
    const struct tw_digest *digest = &builder->digest;
    struct tw_buffer *out = &builder->block;
    int64_t last_ns = 0;

    tw_buffer_clear(out);
    tw_buffer_add_varint(out, digest->cells.count);
    for (size_t i = 0; i < digest->cells.count; i++) {
        const struct tw_digest_cell *cell = &digest->cells.items[i];

        tw_buffer_add_signed(out, cell->starts.start_ns - last_ns);
        tw_buffer_add_varint(out, (uint64_t)(cell->starts.end_ns - cell->starts.start_ns));
        tw_buffer_add_varint(out, cell->end_rank - tw_digest_rank(digest, i));
        last_ns = cell->starts.end_ns;
    }
    for (size_t level = 0; level < TW_DIGEST_LEVELS; level++) {
        tw_buffer_add_varint(out, digest->summaries[level].count);
        for (size_t i = 0; i < digest->summaries[level].count; i++)
            tw_buffer_add_varint(out, digest->summaries[level].items[i]);
    }
    return tw_store_put(digest->store, part, out, err);
}

bool tw_digest_build(const struct tw_lane_set *lanes, struct tw_store *store, const char *part,
                     const atomic_bool *cancel, struct tw_error *err)
{
    struct builder *builder = tw_alloc(1, sizeof *builder, err);

    if (!builder)
        return false;
    builder->digest = (struct tw_digest){ .lanes = *lanes, .store = store };
    builder->step_bits = tw_duration_step_bits(lanes->longest_ns);
    builder->window_limit =
        TW_MIN(TW_MAX(lanes->lane_count * WINDOW_SEGMENTS_PER_LANE, LEAST_WINDOW_SEGMENTS),
               MOST_WINDOW_SEGMENTS);
    bool ok =
        read_lanes(builder, cancel, err) && close_all(builder, err) && save(builder, part, err);

    for (size_t level = 0; level < TW_ARRAY_LEN(builder->runs); level++) {
        tw_summary_free(&builder->runs[level].summary);
        tw_map_free(&builder->runs[level].duration_places);
    }
    tw_digest_free(&builder->digest);
    tw_buffer_free(&builder->sums);
    tw_buffer_free(&builder->block);
    free(builder->window.items);
    free(builder->order.items);
    free(builder);
    return ok;
}
