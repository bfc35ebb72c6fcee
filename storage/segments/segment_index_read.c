#include "storage/segments/segment_index.h"
#include "storage/store/block_cache.h"

/* A cursor that reads on loads more each time, since each load visits every list. */
enum { MOST_LOADED = 1 << 17 };

struct tw_ranked_segment {
    struct tw_segment segment;
    size_t order; /* In the scan, which settles ties. */
};

static bool decode(struct tw_segment_index *segment_index, struct tw_decoder *in)
{
    size_t count = tw_decode_count(in);
    int64_t last_ns = 0;

    if (!tw_array_extend(&segment_index->cells, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct tw_segment_index_cell *cell = &segment_index->cells.items[i];

        cell->starts.start_ns = tw_advance(last_ns, (uint64_t)tw_decode_signed(in));
        cell->starts.end_ns = last_ns = tw_advance(cell->starts.start_ns, tw_decode_varint(in));
        cell->end_rank = tw_segment_index_rank(segment_index, i) + tw_decode_varint(in);
    }
    for (size_t level = 0; level < TW_SEGMENT_INDEX_LEVELS; level++) {
        count = tw_decode_count(in);
        if (!tw_array_extend(&segment_index->summaries[level], count))
            return false;
        for (size_t i = 0; i < count; i++)
            segment_index->summaries[level].items[i] = tw_decode_below(in, UINT32_MAX);
    }
    return true;
}

bool tw_segment_index_open(struct tw_segment_index *segment_index,
                           const struct tw_segment_list_set *lists, struct tw_store *store,
                           const char *part, struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };
    bool ok = tw_store_get(store, part, &bytes, err);
    struct tw_decoder in = tw_buffer_decoder(&bytes);

    segment_index->lists = *lists;
    segment_index->lists.cache_serial = tw_cached_store_of(lists->store).serial;
    segment_index->store = store;
    ok = ok && (decode(segment_index, &in) || tw_fail_memory(err)) &&
         tw_store_check_decoded(store, &in, err);
    tw_buffer_free(&bytes);
    return ok;
}

void tw_segment_index_free(struct tw_segment_index *segment_index)
{
    free(segment_index->cells.items);
    for (size_t level = 0; level < TW_SEGMENT_INDEX_LEVELS; level++)
        free(segment_index->summaries[level].items);
}

void tw_summary_free(struct tw_summary *summary)
{
    tw_sums_free(&summary->sums);
    free(summary->durations.items);
}

/* The first cell that reaches both the time and the rank. */
static size_t find_cell(const struct tw_segment_index *segment_index, int64_t ts_ns, uint64_t rank)
{
    size_t low = 0;
    size_t high = segment_index->cells.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct tw_segment_index_cell *cell = &segment_index->cells.items[middle];

        if (cell->starts.end_ns < ts_ns || cell->end_rank <= rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t tw_segment_index_cell_at(const struct tw_segment_index *segment_index, int64_t ts_ns)
{
    return find_cell(segment_index, ts_ns, 0);
}

uint64_t tw_segment_index_estimate(const struct tw_segment_index *segment_index,
                                   struct tw_range range)
{
    size_t end = tw_segment_index_cell_at(segment_index, range.end_ns);

    return tw_segment_index_rank(segment_index, TW_MIN(end + 1, segment_index->cells.count)) -
           tw_segment_index_rank(segment_index,
                                 tw_segment_index_cell_at(segment_index, range.start_ns));
}

/* Scanning. */

struct summarised_run {
    tw_block_id block;
    size_t end; /* The cell after it. */
};

/* The best summary of a run that begins with the cell `first` and ends by the cell `limit`. */
static struct summarised_run choose_run(const struct tw_segment_index *segment_index, size_t first,
                                        size_t limit, uint64_t preferred_count)
{
    struct summarised_run best = { TW_NO_BLOCK, first + 1 };
    size_t cells = 1;

    for (size_t level = 0; level < TW_SEGMENT_INDEX_LEVELS && first % cells == 0;
         level++, cells *= 4) {
        size_t end = TW_MIN(first + cells, segment_index->cells.count);
        uint64_t count =
            tw_segment_index_rank(segment_index, end) - tw_segment_index_rank(segment_index, first);

        if (first / cells >= segment_index->summaries[level].count || end > limit ||
            (best.block && count > preferred_count))
            break;
        if (segment_index->summaries[level].items[first / cells])
            best = (struct summarised_run){ segment_index->summaries[level].items[first / cells],
                                            end };
    }
    return best;
}

static bool read_summary(const struct tw_segment_index *segment_index, tw_block_id block,
                         struct tw_buffer *bytes, struct tw_summary *summary, struct tw_error *err)
{
    if (!tw_store_read(segment_index->store, block, bytes, err))
        return false;
    struct tw_decoder in = tw_buffer_decoder(bytes);
    struct tw_decoder sums = tw_decoder_of(tw_decode_sized(&in));

    tw_sums_clear(&summary->sums);
    tw_sums_decode(&summary->sums, &sums, segment_index->lists.key_limit);
    summary->durations.count = 0;
    while (tw_decoder_left(&in)) {
        uint64_t code = tw_decode_varint(&in);
        struct tw_duration_count each = { (uint32_t)(code / TW_DURATION_STEPS),
                                          code % TW_DURATION_STEPS, tw_decode_varint(&in) };

        if (each.key >= segment_index->lists.key_limit)
            tw_decoder_fail(&in);
        else if (!tw_array_push(&summary->durations, each))
            return tw_fail_memory(err);
    }
    in.failed |= sums.failed;
    return tw_store_check_decoded(segment_index->store, &in, err) &&
           (!summary->sums.failed || tw_fail_memory(err));
}

/* Takes the cells from `first` to before `end` out of `rest`. Usually they only widen its gap, so
 * that both edges of a range are read in one visit to each list. Where they would make a second
 * gap, all before them is read now. */
static bool leave_out(const struct tw_segment_index *segment_index, struct tw_segment_scan *rest,
                      size_t first, size_t end, struct tw_error *err)
{
    const struct tw_segment_index_cell *cells = segment_index->cells.items;
    int64_t start_ns = first ? cells[first - 1].starts.end_ns + 1 : INT64_MIN;
    struct tw_segment_scan before = *rest;

    rest->gap_end_ns = end < segment_index->cells.count ? cells[end].starts.start_ns : INT64_MAX;
    if (before.gap_start_ns == before.gap_end_ns) {
        rest->gap_start_ns = start_ns;
        return true;
    }
    if (before.gap_end_ns >= start_ns)
        return true;
    before.range.end_ns = start_ns - 1;
    rest->gap_start_ns = INT64_MIN;
    return tw_segment_list_set_scan(&segment_index->lists, &before, err);
}

bool tw_segment_index_scan(const struct tw_segment_index *segment_index,
                           const struct tw_segment_index_scan *scan, struct tw_error *err)
{
    struct tw_segment_scan rest = scan->scan;
    int64_t from_ns = TW_MAX(rest.range.start_ns, rest.first_start_ns);
    size_t cell = tw_segment_index_cell_at(segment_index, from_ns);
    size_t limit =
        scan->take_summary ? tw_segment_index_cell_at(segment_index, rest.range.end_ns + 1) : 0;
    struct tw_summary summary = { 0 };
    struct tw_buffer bytes = { 0 };
    bool ok = true;

    cell += cell < limit && segment_index->cells.items[cell].starts.start_ns < from_ns;
    while (ok && cell < limit) {
        struct summarised_run run = choose_run(segment_index, cell, limit, scan->preferred_count);

        ok = !run.block ||
             (tw_go_on(rest.cancel, err) && leave_out(segment_index, &rest, cell, run.end, err) &&
              read_summary(segment_index, run.block, &bytes, &summary, err) &&
              scan->take_summary(rest.context, &summary, err));
        cell = run.end;
    }
    tw_summary_free(&summary);
    tw_buffer_free(&bytes);
    return ok && tw_segment_list_set_scan(&segment_index->lists, &rest, err);
}

static bool sum_summary(void *sums, const struct tw_summary *summary, struct tw_error *err)
{
    (void)err;
    tw_sums_merge(sums, &summary->sums);
    return true;
}

bool tw_segment_index_sum(const struct tw_segment_index *segment_index, struct tw_range range,
                          const atomic_bool *cancel, struct tw_sums *sums, struct tw_error *err)
{
    struct tw_segment_index_scan scan = { { range, INT64_MIN, cancel, tw_sums_take_segments, sums },
                                          sum_summary,
                                          UINT64_MAX };

    return tw_segment_index_scan(segment_index, &scan, err) &&
           (!sums->failed || tw_fail_memory(err));
}

/* The cursor. */

struct loading {
    struct tw_segment_index_cursor *cursor;
    uint64_t to_skip, to_keep;
};

static bool load_segments(struct tw_segment_scan *scan, const struct tw_segment *segments,
                          size_t count, struct tw_error *err)
{
    struct loading *loading = scan->context;
    struct tw_segment_index_cursor *cursor = loading->cursor;
    size_t i = TW_MIN(loading->to_skip, count);

    for (loading->to_skip -= i; i < count && cursor->loaded.count < loading->to_keep; i++) {
        struct tw_ranked_segment ranked = { segments[i], cursor->loaded.count };

        if (!tw_array_push(&cursor->loaded, ranked))
            return tw_fail_memory(err);
    }
    if (cursor->loaded.count == loading->to_keep)
        tw_segment_scan_stop(scan);
    return true;
}

static int in_rank_order(const void *left, const void *right)
{
    const struct tw_ranked_segment *a = left;
    const struct tw_ranked_segment *b = right;

    if (a->segment.start_ns != b->segment.start_ns)
        return TW_COMPARE(a->segment.start_ns, b->segment.start_ns);
    return a->segment.end_ns != b->segment.end_ns ? TW_COMPARE(b->segment.end_ns, a->segment.end_ns)
                                                  : TW_COMPARE(a->order, b->order);
}

/* Loads the cell that holds the cursor's rank, and those after it that fit. An instant with too
 * many segments to sort is ranked as it is scanned, and loaded in pieces. */
static bool load(struct tw_segment_index_cursor *cursor, struct tw_error *err)
{
    const struct tw_segment_index *segment_index = cursor->segment_index;
    const struct tw_segment_index_cell *cells = segment_index->cells.items;
    bool reads_on = cursor->rank == cursor->loaded_rank + cursor->loaded.count;
    uint64_t wanted = reads_on ? TW_MIN(4 * cursor->loaded.count, MOST_LOADED) : 0;
    size_t first = find_cell(segment_index, INT64_MIN, cursor->rank);
    uint64_t first_rank = tw_segment_index_rank(segment_index, first);
    size_t last = first;

    while (last + 1 < segment_index->cells.count && cells[last + 1].end_rank - first_rank <= wanted)
        last++;
    struct tw_range starts = { cells[first].starts.start_ns, cells[last].starts.end_ns };
    struct loading loading = { cursor, 0, cells[last].end_rank - first_rank };
    struct tw_segment_scan scan = { starts, starts.start_ns, cursor->cancel, load_segments,
                                    &loading };
    bool is_crowded = starts.start_ns == starts.end_ns && loading.to_keep > MOST_LOADED;

    if (is_crowded) {
        loading.to_skip = cursor->rank - first_rank;
        loading.to_keep = TW_MIN(loading.to_keep - loading.to_skip, MOST_LOADED);
    }
    cursor->loaded_rank = first_rank + loading.to_skip;
    cursor->loaded.count = 0;
    struct tw_decoder outcome = { 0 };
    bool ok = tw_segment_list_set_scan(&segment_index->lists, &scan, err);

    outcome.failed = cursor->loaded.count != loading.to_keep;
    if (!ok || !tw_store_check_decoded(segment_index->store, &outcome, err)) {
        cursor->loaded.count = 0;
        return false;
    }
    if (!is_crowded)
        tw_array_sort(&cursor->loaded, in_rank_order);
    return true;
}

static bool load_if_needed(struct tw_segment_index_cursor *cursor, struct tw_error *err)
{
    return cursor->rank - cursor->loaded_rank < cursor->loaded.count || load(cursor, err);
}

void tw_segment_index_cursor_free(struct tw_segment_index_cursor *cursor)
{
    free(cursor->loaded.items);
}

enum tw_step tw_segment_index_next(struct tw_segment_index_cursor *cursor,
                                   const struct tw_segment **segment, struct tw_error *err)
{
    if (cursor->rank >= tw_segment_index_count(cursor->segment_index))
        return TW_STEP_END;
    if (!load_if_needed(cursor, err))
        return TW_STEP_FAILED;
    *segment = &cursor->loaded.items[cursor->rank++ - cursor->loaded_rank].segment;
    return TW_STEP_ITEM;
}

bool tw_segment_index_seek_time(struct tw_segment_index_cursor *cursor, int64_t ts_ns,
                                struct tw_error *err)
{
    const struct tw_segment_index *segment_index = cursor->segment_index;
    size_t cell = tw_segment_index_cell_at(segment_index, ts_ns);

    cursor->rank = tw_segment_index_rank(segment_index, cell);
    if (cell == segment_index->cells.count ||
        segment_index->cells.items[cell].starts.start_ns >= ts_ns)
        return true;
    if (!load_if_needed(cursor, err))
        return false;
    while (cursor->rank + 1 < segment_index->cells.items[cell].end_rank &&
           cursor->loaded.items[cursor->rank - cursor->loaded_rank].segment.start_ns < ts_ns)
        cursor->rank++;
    return true;
}
