#include "storage/summaries/prefix_sums.h"

#include "base/assert.h"
#include "base/vectors.h"

struct tw_written_page {
    int64_t end_ns;
    uint64_t sum;
    tw_block_id block;
    uint32_t link; /* To the list's previous page. Writing the root reverses the links. */
};

static void free_bytes(struct tw_prefix_sums_writer *writer, struct tw_prefix_sums_builder *builder)
{
    tw_budget_resize(writer->budget, builder->capacity, 0);
    free(builder->bytes);
    builder->bytes = NULL;
    builder->size = builder->capacity = builder->count = 0;
}

static bool grow(struct tw_prefix_sums_writer *writer, struct tw_prefix_sums_builder *builder)
{
    size_t more = TW_MAX(builder->capacity / 2U, TW_PREFIX_SUMS_ITEM_ROOM + 15U);
    uint8_t *bytes = realloc(builder->bytes, builder->capacity + more);

    if (!bytes)
        return tw_fail_memory(&writer->err);
    tw_budget_resize(writer->budget, builder->capacity, builder->capacity + more);
    builder->bytes = bytes;
    builder->capacity += (uint16_t)more;
    return true;
}

static void begin_page(struct tw_prefix_sums_writer *writer, const int64_t *times, size_t count,
                       unsigned form)
{
    TW_ASSERT(count > 0 && count <= TW_ELIAS_FANO_VALUES);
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
                                       struct tw_prefix_sums_builder *builder)
{
    int64_t times[TW_PREFIX_SUMS_PAGE_ITEMS];
    int64_t sums[TW_PREFIX_SUMS_PAGE_ITEMS + 1];
    uint32_t tags[TW_PREFIX_SUMS_PAGE_ITEMS];
    const uint8_t *from = builder->bytes;
    size_t count = builder->count;
    int64_t end_ns = builder->first_ns;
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
    builder->size = builder->count = 0;
    return (uint64_t)sums[count];
}

static void list_page(struct tw_prefix_sums_writer *writer, struct tw_prefix_sums_builder *builder,
                      tw_block_id block, uint64_t sum)
{
    if (tw_array_push(&writer->pages,
                      (struct tw_written_page){ builder->end_ns, sum, block, builder->last_page }))
        builder->last_page = (uint32_t)writer->pages.count;
    else
        tw_fail_memory(&writer->err);
}

static tw_block_id store(struct tw_prefix_sums_writer *writer, const struct tw_buffer *bytes)
{
    if (writer->err.code || !tw_buffer_check(bytes, &writer->err))
        return TW_NO_BLOCK;
    return tw_store_append(writer->store, tw_buffer_str(bytes), &writer->err);
}

static void flush(struct tw_prefix_sums_writer *writer, struct tw_prefix_sums_builder *builder)
{
    uint64_t sum = encode_items(writer, builder);

    list_page(writer, builder, store(writer, &writer->page), sum);
}

bool tw_prefix_sums_make_room(struct tw_prefix_sums_writer *writer,
                              struct tw_prefix_sums_builder *builder, int64_t end_ns)
{
    if (end_ns < builder->end_ns && (builder->count || builder->last_page))
        return tw_fail(&writer->err, TW_ERR_ORDER, "time ran backwards in prefix sums");
    bool is_cramped = builder->capacity - builder->size < TW_PREFIX_SUMS_ITEM_ROOM &&
                      tw_budget_cramps(writer->budget, builder->capacity);

    writer->cramped_bytes += is_cramped ? builder->size : 0;
    if (is_cramped || builder->count == TW_PREFIX_SUMS_PAGE_ITEMS)
        flush(writer, builder);
    if (builder->capacity - builder->size < TW_PREFIX_SUMS_ITEM_ROOM && !grow(writer, builder))
        return false;
    if (!builder->count)
        builder->first_ns = builder->end_ns = end_ns;
    return true;
}

void tw_prefix_sums_add_ticks(struct tw_prefix_sums_writer *writer,
                              struct tw_prefix_sums_builder *builder, const int64_t *times,
                              size_t count)
{
    begin_page(writer, times, count, 0);
    builder->end_ns = times[count - 1];
    list_page(writer, builder, store(writer, &writer->page), count);
}

void tw_prefix_sums_spill(struct tw_prefix_sums_writer *writer,
                          struct tw_prefix_sums_builder *builders, size_t count)
{
    if (!tw_budget_calls_for_spill(writer->budget, writer->cramped_bytes))
        return;
    for (struct tw_prefix_sums_builder *builder = builders; builder < builders + count; builder++) {
        if (builder->capacity <= TW_UNCHARGED_BYTES)
            continue;
        if (builder->count)
            flush(writer, builder);
        free_bytes(writer, builder);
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

/* The last items go in the root itself, so that a short list is a single block. */
tw_block_id tw_prefix_sums_finish(struct tw_prefix_sums_writer *writer,
                                  struct tw_prefix_sums_builder *builder,
                                  enum tw_prefix_sums_kind kind)
{
    tw_block_id root = TW_NO_BLOCK;

    tw_buffer_clear(&writer->page);
    if (builder->count)
        list_page(writer, builder, TW_NO_BLOCK, encode_items(writer, builder));
    if (builder->last_page) {
        tw_buffer_clear(&writer->root);
        tw_buffer_add_byte(&writer->root, kind);
        encode_pages(writer, builder->last_page);
        tw_buffer_add_str(&writer->root, tw_buffer_str(&writer->page));
        writer->root.failed |= writer->page.failed;
        root = store(writer, &writer->root);
    }
    tw_prefix_sums_free(writer, builder);
    return root;
}

bool tw_prefix_sums_writer_check(const struct tw_prefix_sums_writer *writer, struct tw_error *err)
{
    if (writer->err.code)
        *err = writer->err;
    return !writer->err.code;
}

void tw_prefix_sums_free(struct tw_prefix_sums_writer *writer,
                         struct tw_prefix_sums_builder *builder)
{
    free_bytes(writer, builder);
    builder->last_page = 0;
}

void tw_prefix_sums_writer_free(struct tw_prefix_sums_writer *writer)
{
    free(writer->pages.items);
    tw_buffer_free(&writer->page);
    tw_buffer_free(&writer->root);
}
