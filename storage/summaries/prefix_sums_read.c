#include "storage/summaries/prefix_sums.h"

struct tw_prefix_sums_page {
    int64_t end_ns;
    uint64_t sum_before;
    tw_block_id block;
};

bool tw_prefix_sums_open(struct tw_prefix_sums_cursor *cursor, struct tw_cached_store source,
                         tw_block_id root, struct tw_error *err)
{
    cursor->source = source;
    cursor->pages.count = cursor->page = cursor->total = 0;
    cursor->is_loaded = false;
    if (!root)
        return true;
    if (!tw_cached_read(source, root, &cursor->root, err))
        return false;
    struct tw_decoder in = tw_buffer_decoder(&cursor->root);
    int64_t end_ns = 0;

    cursor->kind = tw_decode_below(&in, TW_PREFIX_SUMS_STRETCHES + 1);
    uint32_t count = tw_decode_count(&in);

    if (!tw_array_reserve(&cursor->pages, count))
        return tw_fail_memory(err);
    while (cursor->pages.count < count) {
        struct tw_prefix_sums_page *page = &cursor->pages.items[cursor->pages.count++];

        page->block = tw_decode_below(&in, UINT32_MAX);
        page->end_ns = end_ns = tw_advance(end_ns, tw_decode_varint(&in));
        page->sum_before = cursor->total;
        cursor->total += tw_decode_varint(&in);
    }
    cursor->last_page = in;
    return tw_store_check_decoded(source.store, &in, err);
}

void tw_prefix_sums_cursor_free(struct tw_prefix_sums_cursor *cursor)
{
    free(cursor->pages.items);
    tw_buffer_free(&cursor->root);
    tw_buffer_free(&cursor->block);
    *cursor = (struct tw_prefix_sums_cursor){ 0 };
}

/* Stands before the first item of the present page. */
static bool load(struct tw_prefix_sums_cursor *cursor, struct tw_error *err)
{
    tw_block_id block = cursor->pages.items[cursor->page].block;

    cursor->is_loaded = false;
    if (block && !tw_cached_read(cursor->source, block, &cursor->block, err))
        return false;
    struct tw_decoder in = block ? tw_buffer_decoder(&cursor->block) : cursor->last_page;
    size_t count = tw_decode_below(&in, TW_PREFIX_SUMS_PAGE_TICKS + 1);

    if (!count) {
        tw_decoder_fail(&in);
        count = 1;
    }
    cursor->form = tw_decode_below(&in, TW_PREFIX_SUMS_FORM_LIMIT);
    tw_elias_fano_open(&cursor->times, &in, count);
    if (cursor->form & TW_PREFIX_SUMS_HAS_SUMS)
        tw_elias_fano_open(&cursor->sums, &in, count + 1);
    cursor->tags = tw_decode_bytes(&in, tw_bits_size(count, cursor->form >> 1));
    cursor->passed_ns = INT64_MIN;
    cursor->is_loaded = tw_store_check_decoded(cursor->source.store, &in, err);
    return cursor->is_loaded;
}

/* The first page that ends after `ts_ns`. */
static size_t find_page(const struct tw_prefix_sums_cursor *cursor, int64_t ts_ns)
{
    const struct tw_prefix_sums_page *pages = cursor->pages.items;
    size_t low = cursor->page && ts_ns >= pages[cursor->page - 1].end_ns ? cursor->page : 0;
    size_t high = low;

    /* It is usually at or just past the present one. */
    for (size_t stride = 1; high < cursor->pages.count && pages[high].end_ns <= ts_ns;
         stride *= 2) {
        low = high + 1;
        high = TW_MIN(high + stride, cursor->pages.count);
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (pages[middle].end_ns <= ts_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The page's sum up to `ts_ns`, which is before the next item's end. */
static uint64_t sum_within_page(struct tw_prefix_sums_cursor *cursor, int64_t ts_ns)
{
    if (!(cursor->form & TW_PREFIX_SUMS_HAS_SUMS))
        return cursor->times.index;
    tw_elias_fano_move_to(&cursor->sums, cursor->times.index);
    uint64_t before = (uint64_t)cursor->sums.value;

    if (cursor->kind == TW_PREFIX_SUMS_INSTANTS)
        return before;
    struct tw_elias_fano after = cursor->sums;
    uint64_t left_ns = (uint64_t)cursor->times.value - (uint64_t)ts_ns;

    tw_elias_fano_step(&after);
    return (uint64_t)after.value - TW_MIN(left_ns, (uint64_t)after.value - before);
}

bool tw_prefix_sums_seek(struct tw_prefix_sums_cursor *cursor, int64_t ts_ns, uint64_t *sum,
                         struct tw_error *err)
{
    size_t page = find_page(cursor, ts_ns);

    cursor->is_loaded &= page == cursor->page && ts_ns >= cursor->passed_ns;
    cursor->page = page;
    *sum = cursor->total;
    if (page == cursor->pages.count)
        return true;
    if (!cursor->is_loaded && !load(cursor, err))
        return false;
    tw_elias_fano_move_past(&cursor->times, ts_ns);
    cursor->passed_ns = ts_ns;
    *sum = cursor->pages.items[page].sum_before + sum_within_page(cursor, ts_ns);
    return true;
}

enum tw_step tw_prefix_sums_next(struct tw_prefix_sums_cursor *cursor,
                                 struct tw_prefix_sums_item *item, struct tw_error *err)
{
    if (cursor->page == cursor->pages.count)
        return TW_STEP_END;
    if (!cursor->is_loaded && !load(cursor, err))
        return TW_STEP_FAILED;
    size_t index = cursor->times.index;

    *item = (struct tw_prefix_sums_item){
        cursor->times.value, 1, (uint32_t)tw_bits_at(cursor->tags, index, cursor->form >> 1)
    };
    if (cursor->form & TW_PREFIX_SUMS_HAS_SUMS) {
        uint64_t before = (uint64_t)cursor->sums.value;

        tw_elias_fano_step(&cursor->sums);
        item->amount = (int64_t)((uint64_t)cursor->sums.value - before);
    }
    cursor->passed_ns = item->end_ns;
    cursor->is_loaded = index + 1 < cursor->times.count;
    if (cursor->is_loaded)
        tw_elias_fano_step(&cursor->times);
    else
        cursor->page++;
    return TW_STEP_ITEM;
}

bool tw_prefix_sums_between(struct tw_prefix_sums_cursor *cursor, const int64_t *edges,
                            size_t count, double *amounts, struct tw_error *err)
{
    uint64_t before;
    uint64_t after;

    if (!tw_prefix_sums_seek(cursor, edges[0], &before, err))
        return false;
    for (size_t i = 0; i < count; i++, before = after) {
        if (!tw_prefix_sums_seek(cursor, edges[i + 1], &after, err))
            return false;
        amounts[i] += (double)(after - before);
    }
    return true;
}
