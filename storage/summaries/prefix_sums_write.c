#include "storage/summaries/prefix_sums.h"

#include "base/vectors.h"

struct tw_written_page {
    int64_t end_ns;
    uint64_t sum;
    tw_block_id block;
    uint32_t link; /* To the page before it in its tally; while the root is written, after it. */
};

static void free_bytes(struct tw_tally_writer *writer, struct tw_tally_builder *tally)
{
    tw_budget_resize(writer->budget, tally->capacity, 0);
    free(tally->bytes);
    tally->bytes = NULL;
    tally->size = tally->capacity = tally->count = 0;
}

static bool grow(struct tw_tally_writer *writer, struct tw_tally_builder *tally)
{
    size_t more = TW_MAX(tally->capacity / 2U, TW_TALLY_ITEM_ROOM + 15U);
    uint8_t *bytes = realloc(tally->bytes, tally->capacity + more);

    if (!bytes)
        return tw_fail_memory(&writer->err);
    tw_budget_resize(writer->budget, tally->capacity, tally->capacity + more);
    tally->bytes = bytes;
    tally->capacity += (uint16_t)more;
    return true;
}

static void begin_page(struct tw_tally_writer *writer, const int64_t *times, size_t count,
                       unsigned form)
{
    tw_buffer_clear(&writer->page);
    tw_buffer_add_varint(&writer->page, count);
    tw_buffer_add_varint(&writer->page, form);
    tw_ascending_encode(times, count, &writer->page);
}

static inline uint64_t take_bytes(const uint8_t **from, unsigned further)
{
    uint64_t value = tw_load64((const char *)*from) & UINT64_MAX >> (56 - 8 * further);

    *from += 1 + further;
    return value;
}

static void add_tags(struct tw_buffer *page, const uint32_t *tags, size_t count, unsigned bits)
{
    size_t size = tw_bits_size(count, bits);
    struct tw_bit_writer writer = { .to = tw_buffer_room(page, size + TW_WORD_BYTES) };

    if (!writer.to)
        return;
    for (size_t i = 0; i < count; i++)
        tw_bits_put_short(&writer, tags[i], bits);
    page->size += size;
}

/* Turns the waiting items into the writer's page, and returns their sum. */
TW_CLONED static uint64_t encode_items(struct tw_tally_writer *writer,
                                       struct tw_tally_builder *tally)
{
    int64_t times[TW_TALLY_PAGE_ITEMS];
    int64_t sums[TW_TALLY_PAGE_ITEMS + 1];
    uint32_t tags[TW_TALLY_PAGE_ITEMS];
    const uint8_t *from = tally->bytes;
    size_t count = tally->count;
    int64_t end_ns = tally->first_ns;
    uint64_t any_tag = 0;

    sums[0] = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned sizes = *from++;

        times[i] = end_ns = tw_advance(end_ns, take_bytes(&from, sizes & 7));
        sums[i + 1] = tw_advance(sums[i], take_bytes(&from, sizes >> 3 & 7));
        any_tag |= tags[i] = (uint32_t)take_bytes(&from, sizes >> 6);
    }
    unsigned tag_bits = any_tag ? 64 - (unsigned)__builtin_clzll(any_tag) : 0;

    begin_page(writer, times, count, tag_bits << 1 | TW_TALLY_HAS_SUMS);
    tw_ascending_encode(sums, count + 1, &writer->page);
    add_tags(&writer->page, tags, count, tag_bits);
    tally->size = tally->count = 0;
    return (uint64_t)sums[count];
}

static void list_page(struct tw_tally_writer *writer, struct tw_tally_builder *tally,
                      tw_block_id block, uint64_t sum)
{
    if (tw_array_push(&writer->pages,
                      (struct tw_written_page){ tally->end_ns, sum, block, tally->last_page }))
        tally->last_page = (uint32_t)writer->pages.count;
    else
        tw_fail_memory(&writer->err);
}

static tw_block_id store(struct tw_tally_writer *writer, const struct tw_buffer *bytes)
{
    if (writer->err.code || !tw_buffer_check(bytes, &writer->err))
        return TW_NO_BLOCK;
    return tw_store_append(writer->store, tw_buffer_str(bytes), &writer->err);
}

static void flush(struct tw_tally_writer *writer, struct tw_tally_builder *tally)
{
    uint64_t sum = encode_items(writer, tally);

    list_page(writer, tally, store(writer, &writer->page), sum);
}

bool tw_tally_make_room(struct tw_tally_writer *writer, struct tw_tally_builder *tally,
                        int64_t end_ns)
{
    if (end_ns < tally->end_ns && (tally->count || tally->last_page))
        return tw_fail(&writer->err, TW_ERR_ORDER, "time ran backwards in a tally");
    bool is_cramped = tally->capacity - tally->size < TW_TALLY_ITEM_ROOM &&
                      tw_budget_cramps(writer->budget, tally->capacity);

    writer->cramped_bytes += is_cramped ? tally->size : 0;
    if (is_cramped || tally->count == TW_TALLY_PAGE_ITEMS)
        flush(writer, tally);
    if (tally->capacity - tally->size < TW_TALLY_ITEM_ROOM && !grow(writer, tally))
        return false;
    if (!tally->count)
        tally->first_ns = tally->end_ns = end_ns;
    return true;
}

void tw_tally_add_ticks(struct tw_tally_writer *writer, struct tw_tally_builder *tally,
                        const int64_t *times, size_t count)
{
    begin_page(writer, times, count, 0);
    tally->end_ns = times[count - 1];
    list_page(writer, tally, store(writer, &writer->page), count);
}

void tw_tally_spill(struct tw_tally_writer *writer, struct tw_tally_builder *tallies, size_t count)
{
    if (!tw_budget_calls_for_spill(writer->budget, writer->cramped_bytes))
        return;
    for (struct tw_tally_builder *tally = tallies; tally < tallies + count; tally++) {
        if (tally->capacity <= TW_UNCHARGED_BYTES)
            continue;
        if (tally->count)
            flush(writer, tally);
        free_bytes(writer, tally);
    }
    writer->cramped_bytes = 0;
}

static void encode_pages(struct tw_tally_writer *writer, uint32_t last_page)
{
    struct tw_written_page *pages = writer->pages.items;
    uint32_t first_page = 0;
    size_t count = 0;
    int64_t end_ns = 0;

    for (uint32_t at = last_page; at; count++) {
        uint32_t before = pages[at - 1].link;

        pages[at - 1].link = first_page;
        first_page = at;
        at = before;
    }
    tw_buffer_add_varint(&writer->root, count);
    for (uint32_t at = first_page; at; at = pages[at - 1].link) {
        tw_buffer_add_varint(&writer->root, pages[at - 1].block);
        tw_buffer_add_varint(&writer->root, (uint64_t)pages[at - 1].end_ns - (uint64_t)end_ns);
        tw_buffer_add_varint(&writer->root, pages[at - 1].sum);
        end_ns = pages[at - 1].end_ns;
    }
}

/* The last items go in the root itself, so that a short tally is a single block. */
tw_block_id tw_tally_finish(struct tw_tally_writer *writer, struct tw_tally_builder *tally,
                            enum tw_tally_kind kind)
{
    tw_block_id root = TW_NO_BLOCK;

    tw_buffer_clear(&writer->page);
    if (tally->count)
        list_page(writer, tally, TW_NO_BLOCK, encode_items(writer, tally));
    if (tally->last_page) {
        tw_buffer_clear(&writer->root);
        tw_buffer_add_byte(&writer->root, kind);
        encode_pages(writer, tally->last_page);
        tw_buffer_add_str(&writer->root, tw_buffer_str(&writer->page));
        writer->root.failed |= writer->page.failed;
        root = store(writer, &writer->root);
    }
    tw_tally_free(writer, tally);
    return root;
}

bool tw_tally_writer_check(const struct tw_tally_writer *writer, struct tw_error *err)
{
    if (writer->err.code)
        *err = writer->err;
    return !writer->err.code;
}

void tw_tally_free(struct tw_tally_writer *writer, struct tw_tally_builder *tally)
{
    free_bytes(writer, tally);
    tally->last_page = 0;
}

void tw_tally_writer_free(struct tw_tally_writer *writer)
{
    free(writer->pages.items);
    tw_buffer_free(&writer->page);
    tw_buffer_free(&writer->root);
}
