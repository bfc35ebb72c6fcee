#include "base/encoding/packing.h"
#include "storage/links/link_format.h"
#include "storage/store/block_cache.h"
#include "storage/store/part.h"

static bool add_block(struct tw_link_store *links, enum tw_link_side side,
                      struct tw_link_block block)
{
    if (links->blocks[side].count % TW_RUN_BLOCKS == 0 &&
        !tw_array_push(&links->runs[side], block.times))
        return false;
    struct tw_range *run = tw_array_last(&links->runs[side]);

    run->start_ns = TW_MIN(run->start_ns, block.times.start_ns);
    run->end_ns = TW_MAX(run->end_ns, block.times.end_ns);
    return tw_array_push(&links->blocks[side], block);
}

static bool decode_bounds(void *into, struct tw_decoder *in)
{
    struct tw_link_store *links = into;

    for (struct tw_link_block block; (block.id = tw_decode_below(in, UINT32_MAX));) {
        enum tw_link_side side = tw_decode_below(in, TW_LINK_SIDES);

        block.first_track = tw_decode_below(in, UINT32_MAX);
        block.last_track = tw_decode_below(in, UINT32_MAX);
        block.times.start_ns = tw_decode_signed(in);
        block.times.end_ns = tw_decode_signed(in);
        if (!add_block(links, side, block))
            return false;
    }
    links->count = tw_decode_varint(in);
    if (links->blocks[TW_CAUSE].count != links->blocks[TW_EFFECT].count)
        tw_decoder_fail(in);
    return true;
}

bool tw_link_store_open(struct tw_link_store *links, struct tw_store *store, struct tw_error *err)
{
    links->cache_serial = tw_cached_store_of(store).serial;
    return tw_arrows_open(&links->arrows, store, TW_LINK_ARROWS_PART, err) &&
           tw_part_load(store, TW_LINKS_PART, decode_bounds, links, err);
}

void tw_link_store_free(struct tw_link_store *links)
{
    for (size_t side = 0; side < TW_LINK_SIDES; side++) {
        free(links->blocks[side].items);
        free(links->runs[side].items);
    }
}

struct searcher {
    const struct tw_link_store *links;
    const struct tw_link_search *search;
    struct tw_error *err;
    bool is_over;
    struct tw_buffer bytes;
    struct tw_link_columns columns;
    /* Of the run in hand: which links the index has named, and in which blocks. */
    uint64_t wanted[TW_RUN_LINKS / 64];
    bool is_block_wanted[TW_RUN_BLOCKS];
};

static bool read_block(struct searcher *searcher, enum tw_link_side side, size_t number)
{
    const struct tw_link_block *block = &searcher->links->blocks[side].items[number];
    struct tw_cached_store source = { searcher->links->arrows.store,
                                      searcher->links->cache_serial };
    struct tw_link_columns *columns = &searcher->columns;

    if (!tw_cached_read(source, block->id, &searcher->bytes, searcher->err))
        return false;
    struct tw_decoder in = tw_buffer_decoder(&searcher->bytes);

    columns->count = (size_t)tw_decode_below(&in, TW_BLOCK_LINKS) + 1;
    for (int i = 0; i < (side == TW_EFFECT ? TW_LINK_COLUMNS : TW_INDEX_COLUMNS); i++)
        tw_unpack_wide(&in, columns->values[i], columns->count);
    for (size_t i = 0; i < columns->count; i++)
        columns->values[TW_COLUMN_TIME][i] += (uint64_t)block->times.start_ns;
    return tw_store_check_decoded(source.store, &in, searcher->err);
}

static bool may_hold(const struct tw_link_search *search, const struct tw_link_block *block)
{
    return block->times.start_ns <= search->range.end_ns &&
           block->times.end_ns >= search->range.start_ns &&
           (search->track == TW_ANY_TRACK ||
            (block->first_track <= search->track && search->track <= block->last_track));
}

static bool matches(const struct searcher *searcher, size_t at)
{
    int64_t ts_ns = (int64_t)searcher->columns.values[TW_COLUMN_TIME][at];
    uint32_t track = (uint32_t)searcher->columns.values[TW_COLUMN_TRACK][at];

    return may_hold(searcher->search,
                    &(struct tw_link_block){ TW_NO_BLOCK, track, track, { ts_ns, ts_ns } });
}

static void visit(struct searcher *searcher, size_t at)
{
    struct tw_stored_link link = tw_link_from_columns(&searcher->columns, at);

    searcher->is_over = !searcher->search->visit(searcher->search->context, &link);
}

static void want(struct searcher *searcher, size_t at)
{
    size_t place = searcher->columns.values[TW_COLUMN_PLACE][at] % TW_RUN_LINKS;

    searcher->wanted[place / 64] |= UINT64_C(1) << place % 64;
    searcher->is_block_wanted[place / TW_BLOCK_LINKS] = true;
}

/* Visits the links that the index has named, of the run with the blocks from `first` to `end`. */
static bool visit_wanted(struct searcher *searcher, size_t first, size_t end)
{
    for (size_t block = 0; block < end - first && !searcher->is_over; block++) {
        uint64_t *wanted = &searcher->wanted[block * TW_BLOCK_LINKS / 64];

        if (!searcher->is_block_wanted[block])
            continue;
        if (!read_block(searcher, TW_EFFECT, first + block))
            return false;
        for (size_t at = 0; at < searcher->columns.count && !searcher->is_over; at++) {
            if (wanted[at / 64] >> at % 64 & 1)
                visit(searcher, at);
        }
        memset(wanted, 0, TW_BLOCK_LINKS / 8);
        searcher->is_block_wanted[block] = false;
    }
    return true;
}

static bool search_run(struct searcher *searcher, size_t run)
{
    enum tw_link_side side = searcher->search->side;
    size_t first = run * TW_RUN_BLOCKS;
    size_t end = TW_MIN(first + TW_RUN_BLOCKS, searcher->links->blocks[side].count);

    for (size_t block = first; block < end && !searcher->is_over; block++) {
        if (!may_hold(searcher->search, &searcher->links->blocks[side].items[block]))
            continue;
        if (!read_block(searcher, side, block))
            return false;
        for (size_t at = 0; at < searcher->columns.count && !searcher->is_over; at++) {
            if (matches(searcher, at))
                (side == TW_EFFECT ? visit : want)(searcher, at);
        }
    }
    return side == TW_EFFECT || visit_wanted(searcher, first, end);
}

bool tw_link_store_search(const struct tw_link_store *links, const struct tw_link_search *search,
                          struct tw_error *err)
{
    struct searcher searcher = { links, search, err };
    bool ok = true;

    for (size_t run = 0; ok && !searcher.is_over && run < links->runs[search->side].count; run++) {
        struct tw_range times = links->runs[search->side].items[run];

        if (times.start_ns <= search->range.end_ns && times.end_ns >= search->range.start_ns)
            ok = search_run(&searcher, run);
    }
    tw_buffer_free(&searcher.bytes);
    return ok;
}
