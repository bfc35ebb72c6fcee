#include "storage/segments/segment_index.h"
#include "storage/store/block_cache.h"

/* A cursor that reads in sequence loads more segments each time, up to this many, since each load
 * visits every list. */
enum { MOST_LOADED = 1 << 17 };

struct tw_ranked_segment {
    struct tw_segment segment;
    size_t order; /* In the scan, which settles ties. */
};

static bool decode(struct tw_segment_index *index, struct tw_decoder *in)
{
    size_t count = tw_decode_count(in);
    int64_t last_ns = 0;

    if (!tw_array_extend(&index->cells, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct tw_segment_index_cell *cell = &index->cells.items[i];

        cell->starts.start_ns = tw_advance(last_ns, (uint64_t)tw_decode_signed(in));
        cell->starts.end_ns = last_ns = tw_advance(cell->starts.start_ns, tw_decode_varint(in));
        cell->end_rank = tw_segment_index_rank(index, i) + tw_decode_varint(in);
    }
    for (size_t level = 0; level < TW_SEGMENT_INDEX_LEVELS; level++) {
        count = tw_decode_count(in);
        if (!tw_array_extend(&index->summaries[level], count))
            return false;
        for (size_t i = 0; i < count; i++)
            index->summaries[level].items[i] = tw_decode_below(in, UINT32_MAX);
    }
    return true;
}

bool tw_segment_index_open(struct tw_segment_index *index, const struct tw_segment_list_set *lists,
                           struct tw_store *store, const char *part, struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };
    bool ok = tw_store_get(store, part, &bytes, err);
    struct tw_decoder in = tw_buffer_decoder(&bytes);

    index->lists = *lists;
    index->lists.cache_serial = tw_cached_store_of(lists->store).serial;
    index->store = store;
    ok = ok && (decode(index, &in) || tw_fail_memory(err)) &&
         tw_store_check_decoded(store, &in, err);
    tw_buffer_free(&bytes);
    return ok;
}

void tw_segment_index_free(struct tw_segment_index *index)
{
    free(index->cells.items);
    for (size_t level = 0; level < TW_SEGMENT_INDEX_LEVELS; level++)
        free(index->summaries[level].items);
}

void tw_summary_free(struct tw_summary *summary)
{
    tw_sums_free(&summary->sums);
    free(summary->durations.items);
}

/* The first cell that has a start at or after `ts_ns`, and a rank at or above `rank`. */
static size_t find_cell(const struct tw_segment_index *index, int64_t ts_ns, uint64_t rank)
{
    size_t low = 0;
    size_t high = index->cells.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct tw_segment_index_cell *cell = &index->cells.items[middle];

        if (cell->starts.end_ns < ts_ns || cell->end_rank <= rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t tw_segment_index_cell_at(const struct tw_segment_index *index, int64_t ts_ns)
{
    return find_cell(index, ts_ns, 0);
}

uint64_t tw_segment_index_estimate(const struct tw_segment_index *index, struct tw_range range)
{
    size_t end = tw_segment_index_cell_at(index, range.end_ns);

    return tw_segment_index_rank(index, TW_MIN(end + 1, index->cells.count)) -
           tw_segment_index_rank(index, tw_segment_index_cell_at(index, range.start_ns));
}

/* Scanning. */

struct summarised_run {
    tw_block_id block;
    size_t end; /* The cell after it. */
};

/* The best summary of a run that begins with the cell `first` and ends by the cell `limit`. */
static struct summarised_run choose_run(const struct tw_segment_index *index, size_t first,
                                        size_t limit, uint64_t preferred_count)
{
    struct summarised_run best = { TW_NO_BLOCK, first + 1 };
    size_t cells = 1;

    for (size_t level = 0; level < TW_SEGMENT_INDEX_LEVELS && first % cells == 0;
         level++, cells *= TW_SEGMENT_INDEX_FAN_OUT) {
        size_t end = TW_MIN(first + cells, index->cells.count);
        uint64_t count = tw_segment_index_rank(index, end) - tw_segment_index_rank(index, first);

        if (first / cells >= index->summaries[level].count || end > limit ||
            (best.block && count > preferred_count))
            break;
        if (index->summaries[level].items[first / cells])
            best = (struct summarised_run){ index->summaries[level].items[first / cells], end };
    }
    return best;
}

static bool read_summary(const struct tw_segment_index *index, tw_block_id block,
                         struct tw_buffer *bytes, struct tw_summary *summary, struct tw_error *err)
{
    if (!tw_store_read(index->store, block, bytes, err))
        return false;
    struct tw_decoder in = tw_buffer_decoder(bytes);
    struct tw_decoder sums = tw_decoder_of(tw_decode_sized(&in));

    tw_sums_clear(&summary->sums);
    tw_sums_decode(&summary->sums, &sums, index->lists.key_limit);
    summary->durations.count = 0;
    while (tw_decoder_left(&in)) {
        uint64_t code = tw_decode_varint(&in);
        struct tw_duration_count each = { (uint32_t)(code / TW_DURATION_STEPS),
                                          code % TW_DURATION_STEPS, tw_decode_varint(&in) };

        if (each.key >= index->lists.key_limit)
            tw_decoder_fail(&in);
        else if (!tw_array_push(&summary->durations, each))
            return tw_fail_memory(err);
    }
    in.failed |= sums.failed;
    return tw_store_check_decoded(index->store, &in, err) &&
           (!summary->sums.failed || tw_fail_memory(err));
}

/* Excludes the cells from `first` to before `end`, which a summary covers, from the scan `rest`.
 * A scan can skip one gap. Usually these cells only widen it, so both edges of a range are read in
 * one visit to each list. If they would make a second gap, all before them is scanned now. */
static bool leave_out(const struct tw_segment_index *index, struct tw_segment_scan *rest,
                      size_t first, size_t end, struct tw_error *err)
{
    const struct tw_segment_index_cell *cells = index->cells.items;
    int64_t start_ns = first ? cells[first - 1].starts.end_ns + 1 : INT64_MIN;
    struct tw_segment_scan before = *rest;

    rest->gap_end_ns = end < index->cells.count ? cells[end].starts.start_ns : INT64_MAX;
    if (before.gap_start_ns == before.gap_end_ns) {
        rest->gap_start_ns = start_ns;
        return true;
    }
    if (before.gap_end_ns >= start_ns)
        return true;
    before.range.end_ns = start_ns - 1;
    rest->gap_start_ns = INT64_MIN;
    return tw_segment_list_set_scan(&index->lists, &before, err);
}

bool tw_segment_index_scan(const struct tw_segment_index *index,
                           const struct tw_segment_index_scan *scan, struct tw_error *err)
{
    struct tw_segment_scan rest = scan->scan;
    int64_t from_ns = TW_MAX(rest.range.start_ns, rest.first_start_ns);
    size_t cell = tw_segment_index_cell_at(index, from_ns);
    size_t limit = scan->take_summary ? tw_segment_index_cell_at(index, rest.range.end_ns + 1) : 0;
    struct tw_summary summary = { 0 };
    struct tw_buffer bytes = { 0 };
    bool ok = true;

    cell += cell < limit && index->cells.items[cell].starts.start_ns < from_ns;
    while (ok && cell < limit) {
        struct summarised_run run = choose_run(index, cell, limit, scan->preferred_count);

        ok = !run.block ||
             (tw_go_on(rest.cancel, err) && leave_out(index, &rest, cell, run.end, err) &&
              read_summary(index, run.block, &bytes, &summary, err) &&
              scan->take_summary(rest.context, &summary, err));
        cell = run.end;
    }
    tw_summary_free(&summary);
    tw_buffer_free(&bytes);
    return ok && tw_segment_list_set_scan(&index->lists, &rest, err);
}

static bool sum_summary(void *sums, const struct tw_summary *summary, struct tw_error *err)
{
    (void)err;
    tw_sums_merge(sums, &summary->sums);
    return true;
}

bool tw_segment_index_sum(const struct tw_segment_index *index, struct tw_range range,
                          const atomic_bool *cancel, struct tw_sums *sums, struct tw_error *err)
{
    struct tw_segment_index_scan scan = { { range, INT64_MIN, cancel, tw_sums_take_segments, sums },
                                          sum_summary,
                                          UINT64_MAX };

    return tw_segment_index_scan(index, &scan, err) && (!sums->failed || tw_fail_memory(err));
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
    const struct tw_segment_index *index = cursor->index;
    const struct tw_segment_index_cell *cells = index->cells.items;
    bool reads_on = cursor->rank == cursor->loaded_rank + cursor->loaded.count;
    uint64_t wanted = reads_on ? TW_MIN(4 * cursor->loaded.count, MOST_LOADED) : 0;
    size_t first = find_cell(index, INT64_MIN, cursor->rank);
    uint64_t first_rank = tw_segment_index_rank(index, first);
    size_t last = first;

    while (last + 1 < index->cells.count && cells[last + 1].end_rank - first_rank <= wanted)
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
    bool ok = tw_segment_list_set_scan(&index->lists, &scan, err);

    outcome.failed = cursor->loaded.count != loading.to_keep;
    if (!ok || !tw_store_check_decoded(index->store, &outcome, err)) {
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
    if (cursor->rank >= tw_segment_index_count(cursor->index))
        return TW_STEP_END;
    if (!load_if_needed(cursor, err))
        return TW_STEP_FAILED;
    *segment = &cursor->loaded.items[cursor->rank++ - cursor->loaded_rank].segment;
    return TW_STEP_ITEM;
}

bool tw_segment_index_seek_time(struct tw_segment_index_cursor *cursor, int64_t ts_ns,
                                struct tw_error *err)
{
    const struct tw_segment_index *index = cursor->index;
    size_t cell = tw_segment_index_cell_at(index, ts_ns);

    cursor->rank = tw_segment_index_rank(index, cell);
    if (cell == index->cells.count || index->cells.items[cell].starts.start_ns >= ts_ns)
        return true;
    if (!load_if_needed(cursor, err))
        return false;
    while (cursor->rank + 1 < index->cells.items[cell].end_rank &&
           cursor->loaded.items[cursor->rank - cursor->loaded_rank].segment.start_ns < ts_ns)
        cursor->rank++;
    return true;
}
