/* Reads the lists in windows of time, cuts each window into cells, and merges the summaries of the
 * cells upwards. docs/storage-format.md has the bytes, under "Segment indexes". */
#include "base/assert.h"
#include "base/map.h"
#include "base/os/pipeline.h"
#include "storage/segments/segment_index.h"
#include "storage/segments/segments_window.h"

enum {
    CELL_SEGMENTS = 2048,
    /* A summary is stored only if its run has this many segments for each entry in it. */
    SEGMENTS_PER_SUM = 12,
    SEGMENTS_PER_DURATION_COUNT = 3,
    MAX_SUMMARY_ITEMS = 1 << 17,
    COUNTS_AT_ONCE = 64,
    WINDOWS = 3, /* One each to be read, sliced and summed. */
};

struct run {
    struct tw_summary summary;
    struct tw_map duration_places;
    uint64_t count;
    unsigned children;
    bool is_too_varied;
};

struct builder {
    struct tw_segment_index index;
    unsigned step_bits;
    struct run runs[TW_SEGMENT_INDEX_LEVELS + 1]; /* The open one of each level. */
    struct tw_range cell_starts;
    struct tw_window_reader reader;
    struct tw_window windows[WINDOWS];
    struct tw_buffer sums, block;
    bool failed; /* For lack of memory. */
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

/* Adds a segment to the open cell's summary. The caller also calls count_in_cell() for it. */
static inline void add_to_cell(struct builder *builder, struct tw_held_segment segment)
{
    struct run *cell = &builder->runs[0];
    int64_t step = (segment.end_ns - segment.start_ns) >> builder->step_bits;

    step = TW_MIN(step, TW_DURATION_STEPS - 1);
    tw_sums_add_one(&cell->summary.sums, segment.key,
                    (struct tw_range){ segment.start_ns, segment.end_ns });
    if (step)
        count_durations(builder, cell,
                        (struct tw_duration_count){
                            segment.key, (uint32_t)TW_MIN(step, TW_DURATION_STEPS - 1), 1 });
}

/* `starts` must not lie before those counted so far. */
static void count_in_cell(struct builder *builder, size_t count, struct tw_range starts)
{
    if (!builder->runs[0].count)
        builder->cell_starts.start_ns = starts.start_ns;
    builder->cell_starts.end_ns = starts.end_ns;
    TW_ASSERT(count > 0);
    builder->runs[0].count += count;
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
    const struct tw_duration_count *counts = run->summary.durations.items;

    for (size_t first = 0; first < run->summary.durations.count; first += COUNTS_AT_ONCE) {
        size_t end = TW_MIN(first + COUNTS_AT_ONCE, run->summary.durations.count);

        for (size_t i = first; i < end; i++)
            tw_map_prefetch(&above->duration_places, counts[i].key, counts[i].step);
        for (size_t i = first; i < end; i++)
            count_durations(builder, above, counts[i]);
    }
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
    return tw_store_append(builder->index.store, tw_buffer_str(&builder->block), err);
}

static void clear_run(struct run *run)
{
    tw_sums_clear(&run->summary.sums);
    tw_map_clear(&run->duration_places);
    run->summary.durations.count = 0;
    run->count = run->children = 0;
    run->is_too_varied = false;
}

static bool close_run(struct builder *builder, size_t level, struct tw_error *err)
{
    struct run *run = &builder->runs[level];
    struct run *above = run + 1;
    tw_block_id block = TW_NO_BLOCK;

    TW_ASSERT(level < TW_SEGMENT_INDEX_LEVELS && run->children <= TW_SEGMENT_INDEX_FAN_OUT);
    if (run->children != 1 && is_worth_a_summary(run)) {
        block = write_summary(builder, &run->summary, err);
        if (!block)
            return false;
    }
    merge_run(builder, above, run);
    clear_run(run);
    if (builder->failed || !tw_array_push(&builder->index.summaries[level], block))
        return tw_fail_memory(err);
    return above->children < TW_SEGMENT_INDEX_FAN_OUT || level + 1 == TW_SEGMENT_INDEX_LEVELS ||
           close_run(builder, level + 1, err);
}

static bool close_cell(struct builder *builder, struct tw_error *err)
{
    struct tw_segment_index_cell cell = {
        builder->cell_starts, tw_segment_index_count(&builder->index) + builder->runs[0].count
    };

    return !builder->runs[0].count ||
           ((tw_array_push(&builder->index.cells, cell) || tw_fail_memory(err)) &&
            close_run(builder, 0, err));
}

static enum tw_step read_window(void *context, size_t slot, struct tw_error *err)
{
    struct builder *builder = context;

    return tw_window_read(&builder->reader, &builder->windows[slot], err);
}

static bool slice_window(void *context, size_t slot, struct tw_error *err)
{
    return tw_window_slice(&((struct builder *)context)->windows[slot], err);
}

static bool add_crowd(struct tw_segment_scan *scan, const struct tw_segment *segments, size_t count,
                      struct tw_error *err)
{
    (void)err;
    for (const struct tw_segment *each = segments; each < segments + count; each++)
        add_to_cell(scan->context,
                    (struct tw_held_segment){ each->start_ns, each->end_ns, each->key });
    count_in_cell(scan->context, count,
                  (struct tw_range){ segments->start_ns, segments->start_ns });
    return true;
}

/* An instant at which more segments start than a window can hold becomes a cell of its own. */
static bool add_crowded_instant(struct builder *builder, int64_t ts_ns, struct tw_error *err)
{
    struct tw_segment_scan scan = {
        { ts_ns, ts_ns }, ts_ns, builder->reader.cancel, add_crowd, builder
    };

    return close_cell(builder, err) &&
           tw_segment_list_set_scan(&builder->index.lists, &scan, err) && close_cell(builder, err);
}

/* Adds the segments from `at` to before `end` in the window's order. */
static void add_slices(struct builder *builder, const struct tw_window *window, size_t at,
                       size_t end)
{
    const struct tw_held_segment *held = window->segments.items;
    const uint32_t *order = window->order.items;
    struct tw_range starts = { TW_TIME_MAX, TW_TIME_MIN };

    for (size_t i = at; i < end; i++) {
        tw_prefetch_item(&held[order[i + TW_WINDOW_LOOKAHEAD]]);
        add_to_cell(builder, held[order[i]]);
        starts.start_ns = TW_MIN(starts.start_ns, held[order[i]].start_ns);
        starts.end_ns = TW_MAX(starts.end_ns, held[order[i]].start_ns);
    }
    count_in_cell(builder, end - at, starts);
}

/* Empties a window into cells, which end only between its slices. */
static bool cut_window(void *context, size_t slot, struct tw_error *err)
{
    struct builder *builder = context;
    const struct tw_window *window = &builder->windows[slot];

    if (window->is_crowded)
        return add_crowded_instant(builder, window->starts.start_ns, err);
    for (size_t slice = 0, at = 0; at < window->segments.count; at = window->slice_ends[slice++]) {
        size_t wanted_end =
            TW_MIN(at + CELL_SEGMENTS - builder->runs[0].count, window->segments.count);

        while (window->slice_ends[slice] < wanted_end)
            slice++;
        add_slices(builder, window, at, window->slice_ends[slice]);
        if (builder->runs[0].count >= CELL_SEGMENTS && !close_cell(builder, err))
            return false;
    }
    return true;
}

/* Closes the open runs, up to the one that covers all. */
static bool close_all(struct builder *builder, struct tw_error *err)
{
    bool ok = close_cell(builder, err);

    for (size_t level = 1;
         ok && level < TW_SEGMENT_INDEX_LEVELS && builder->index.summaries[level - 1].count > 1;
         level++)
        ok = !builder->runs[level].children || close_run(builder, level, err);
    return ok;
}

static bool save(struct builder *builder, const char *part, struct tw_error *err)
{
    const struct tw_segment_index *index = &builder->index;
    struct tw_buffer *out = &builder->block;
    int64_t last_ns = 0;

    tw_buffer_clear(out);
    tw_buffer_add_varint(out, index->cells.count);
    for (size_t i = 0; i < index->cells.count; i++) {
        const struct tw_segment_index_cell *cell = &index->cells.items[i];

        tw_buffer_add_signed(out, cell->starts.start_ns - last_ns);
        tw_buffer_add_varint(out, (uint64_t)(cell->starts.end_ns - cell->starts.start_ns));
        tw_buffer_add_varint(out, cell->end_rank - tw_segment_index_rank(index, i));
        last_ns = cell->starts.end_ns;
    }
    for (size_t level = 0; level < TW_SEGMENT_INDEX_LEVELS; level++) {
        tw_buffer_add_varint(out, index->summaries[level].count);
        for (size_t i = 0; i < index->summaries[level].count; i++)
            tw_buffer_add_varint(out, index->summaries[level].items[i]);
    }
    return tw_store_put(index->store, part, out, err);
}

bool tw_segment_index_build(const struct tw_segment_list_set *lists, struct tw_store *store,
                            const char *part, unsigned threads, const atomic_bool *cancel,
                            struct tw_error *err)
{
    struct builder *builder = tw_alloc(1, sizeof *builder, err);

    if (!builder)
        return false;
    builder->index = (struct tw_segment_index){ .lists = *lists, .store = store };
    builder->step_bits = tw_duration_step_bits(lists->longest_ns);
    builder->reader = tw_window_reader_of(lists, cancel);
    const struct tw_pipeline stages = { builder, read_window, slice_window, cut_window,
                                        .slot_count = WINDOWS };
    bool ok = tw_pipeline_run(&stages, threads, cancel, err) && close_all(builder, err) &&
              save(builder, part, err);

    for (size_t level = 0; level < TW_ARRAY_LEN(builder->runs); level++) {
        tw_summary_free(&builder->runs[level].summary);
        tw_map_free(&builder->runs[level].duration_places);
    }
    tw_segment_index_free(&builder->index);
    tw_buffer_free(&builder->sums);
    tw_buffer_free(&builder->block);
    for (size_t i = 0; i < WINDOWS; i++)
        tw_window_free(&builder->windows[i]);
    free(builder);
    return ok;
}
