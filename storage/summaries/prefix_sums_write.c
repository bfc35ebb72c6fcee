#include "storage/summaries/prefix_sums.h"

#include "base/vectors.h"

struct tw_written_page {
    int64_t end_ns;
    uint64_t sum;
    tw_block_id block;
    uint32_t link; /* To the page before it in its list of prefix sums; while the root is written,
                      after it. */
};

static void free_bytes(struct tw_prefix_sums_writer *writer,
                       struct tw_prefix_sums_builder *prefix_sums)
{
    tw_budget_resize(writer->budget, prefix_sums->capacity, 0);
    free(prefix_sums->bytes);
    prefix_sums->bytes = NULL;
    prefix_sums->size = prefix_sums->capacity = prefix_sums->count = 0;
}

static bool grow(struct tw_prefix_sums_writer *writer, struct tw_prefix_sums_builder *prefix_sums)
{
    size_t more = TW_MAX(prefix_sums->capacity / 2U, TW_PREFIX_SUMS_ITEM_ROOM + 15U);
    uint8_t *bytes = realloc(prefix_sums->bytes, prefix_sums->capacity + more);

    if (!bytes)
        return tw_fail_memory(&writer->err);
    tw_budget_resize(writer->budget, prefix_sums->capacity, prefix_sums->capacity + more);
    prefix_sums->bytes = bytes;
    prefix_sums->capacity += (uint16_t)more;
    return true;
}

static void begin_page(struct tw_prefix_sums_writer *writer, const int64_t *times, size_t count,
                       unsigned form)
{
    tw_buffer_clear(&writer->page);
    tw_buffer_add_varint(&writer->page, count);
    tw_buffer_add_varint(&writer->page, form);
    tw_elias_fano_encode(times, count, &writer->page);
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
TW_CLONED static uint64_t encode_items(struct tw_prefix_sums_writer *writer,
                                       struct tw_prefix_sums_builder *prefix_sums)
{
    int64_t times[TW_PREFIX_SUMS_PAGE_ITEMS];
    int64_t sums[TW_PREFIX_SUMS_PAGE_ITEMS + 1];
    uint32_t tags[TW_PREFIX_SUMS_PAGE_ITEMS];
    const uint8_t *from = prefix_sums->bytes;
    size_t count = prefix_sums->count;
    int64_t end_ns = prefix_sums->first_ns;
    uint64_t any_tag = 0;

    sums[0] = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned sizes = *from++;

        times[i] = end_ns = tw_advance(end_ns, take_bytes(&from, sizes & 7));
        sums[i + 1] = tw_advance(sums[i], take_bytes(&from, sizes >> 3 & 7));
        any_tag |= tags[i] = (uint32_t)take_bytes(&from, sizes >> 6);
    }
    unsigned tag_bits = any_tag ? 64 - (unsigned)__builtin_clzll(any_tag) : 0;

    begin_page(writer, times, count, tag_bits << 1 | TW_PREFIX_SUMS_HAS_SUMS);
    tw_elias_fano_encode(sums, count + 1, &writer->page);
    add_tags(&writer->page, tags, count, tag_bits);
    prefix_sums->size = prefix_sums->count = 0;
    return (uint64_t)sums[count];
}

static void list_page(struct tw_prefix_sums_writer *writer,
                      struct tw_prefix_sums_builder *prefix_sums, tw_block_id block, uint64_t sum)
{
    if (tw_array_push(&writer->pages, (struct tw_written_page){ prefix_sums->end_ns, sum, block,
                                                                prefix_sums->last_page }))
        prefix_sums->last_page = (uint32_t)writer->pages.count;
    else
        tw_fail_memory(&writer->err);
}

static tw_block_id store(struct tw_prefix_sums_writer *writer, const struct tw_buffer *bytes)
{
    if (writer->err.code || !tw_buffer_check(bytes, &writer->err))
        return TW_NO_BLOCK;
    return tw_store_append(writer->store, tw_buffer_str(bytes), &writer->err);
}

static void flush(struct tw_prefix_sums_writer *writer, struct tw_prefix_sums_builder *prefix_sums)
{
    uint64_t sum = encode_items(writer, prefix_sums);

    list_page(writer, prefix_sums, store(writer, &writer->page), sum);
}

bool tw_prefix_sums_make_room(struct tw_prefix_sums_writer *writer,
                              struct tw_prefix_sums_builder *prefix_sums, int64_t end_ns)
{
    if (end_ns < prefix_sums->end_ns && (prefix_sums->count || prefix_sums->last_page))
        return tw_fail(&writer->err, TW_ERR_ORDER, "time ran backwards in prefix sums");
    bool is_cramped = prefix_sums->capacity - prefix_sums->size < TW_PREFIX_SUMS_ITEM_ROOM &&
                      tw_budget_cramps(writer->budget, prefix_sums->capacity);

    writer->cramped_bytes += is_cramped ? prefix_sums->size : 0;
    if (is_cramped || prefix_sums->count == TW_PREFIX_SUMS_PAGE_ITEMS)
        flush(writer, prefix_sums);
    if (prefix_sums->capacity - prefix_sums->size < TW_PREFIX_SUMS_ITEM_ROOM &&
        !grow(writer, prefix_sums))
        return false;
    if (!prefix_sums->count)
        prefix_sums->first_ns = prefix_sums->end_ns = end_ns;
    return true;
}

void tw_prefix_sums_add_ticks(struct tw_prefix_sums_writer *writer,
                              struct tw_prefix_sums_builder *prefix_sums, const int64_t *times,
                              size_t count)
{
    begin_page(writer, times, count, 0);
    prefix_sums->end_ns = times[count - 1];
    list_page(writer, prefix_sums, store(writer, &writer->page), count);
}

void tw_prefix_sums_spill(struct tw_prefix_sums_writer *writer,
                          struct tw_prefix_sums_builder *builders, size_t count)
{
    if (!tw_budget_calls_for_spill(writer->budget, writer->cramped_bytes))
        return;
    for (struct tw_prefix_sums_builder *prefix_sums = builders; prefix_sums < builders + count;
         prefix_sums++) {
        if (prefix_sums->capacity <= TW_UNCHARGED_BYTES)
            continue;
        if (prefix_sums->count)
            flush(writer, prefix_sums);
        free_bytes(writer, prefix_sums);
    }
    writer->cramped_bytes = 0;
}

static void encode_pages(struct tw_prefix_sums_writer *writer, uint32_t last_page)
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

/* The last items go in the root itself, so that a short list of prefix sums is a single block. */
tw_block_id tw_prefix_sums_finish(struct tw_prefix_sums_writer *writer,
                                  struct tw_prefix_sums_builder *prefix_sums,
                                  enum tw_prefix_sums_kind kind)
{
    tw_block_id root = TW_NO_BLOCK;

    tw_buffer_clear(&writer->page);
    if (prefix_sums->count)
        list_page(writer, prefix_sums, TW_NO_BLOCK, encode_items(writer, prefix_sums));
    if (prefix_sums->last_page) {
        tw_buffer_clear(&writer->root);
        tw_buffer_add_byte(&writer->root, kind);
        encode_pages(writer, prefix_sums->last_page);
        tw_buffer_add_str(&writer->root, tw_buffer_str(&writer->page));
        writer->root.failed |= writer->page.failed;
        root = store(writer, &writer->root);
    }
    tw_prefix_sums_free(writer, prefix_sums);
    return root;
}

bool tw_prefix_sums_writer_check(const struct tw_prefix_sums_writer *writer, struct tw_error *err)
{
    if (writer->err.code)
        *err = writer->err;
    return !writer->err.code;
}

void tw_prefix_sums_free(struct tw_prefix_sums_writer *writer,
                         struct tw_prefix_sums_builder *prefix_sums)
{
    free_bytes(writer, prefix_sums);
    prefix_sums->last_page = 0;
}

void tw_prefix_sums_writer_free(struct tw_prefix_sums_writer *writer)
{
    free(writer->pages.items);
    tw_buffer_free(&writer->page);
    tw_buffer_free(&writer->root);
}
