#include "base/encoding/packing.h"
#include "base/radix_sort.h"
#include "storage/links/link_format.h"

struct tw_link_writer {
    struct tw_store *store;
    struct tw_arrows_builder arrows;
    TW_ARRAY(struct tw_stored_link) run;
    TW_ARRAY(struct tw_keyed) keys;      /* Twice as many as the links. */
    TW_ARRAY(struct tw_link_place) ends; /* One of each link. */
    struct tw_link_columns columns;
    struct tw_buffer block, bounds;
    uint64_t count;
};

struct tw_link_writer *tw_link_writer_create(struct tw_store *store, struct tw_budget *budget,
                                             struct tw_error *err)
{
    struct tw_link_writer *writer = tw_alloc(1, sizeof *writer, err);

    if (writer) {
        writer->store = store;
        writer->arrows.writer = (struct tw_series_writer){ .store = store, .budget = budget };
    }
    return writer;
}

void tw_link_writer_destroy(struct tw_link_writer *writer)
{
    if (!writer)
        return;
    tw_arrows_builder_free(&writer->arrows);
    free(writer->run.items);
    free(writer->keys.items);
    free(writer->ends.items);
    tw_buffer_free(&writer->block);
    tw_buffer_free(&writer->bounds);
    free(writer);
}

/* The places of `ends` by track and then by time. Valid until the next call. */
static const struct tw_keyed *sort_ends(struct tw_link_writer *writer)
{
    const struct tw_link_place *ends = writer->ends.items;
    const size_t count = writer->run.count;
    struct tw_keyed *one = writer->keys.items, *other = one + count;

    for (size_t i = 0; i < count; i++)
        one[i] = (struct tw_keyed){ ends[i].ts_ns, i };
    struct tw_keyed *by_time = tw_radix_sort(one, other, count);

    for (size_t i = 0; i < count; i++)
        by_time[i].key = ends[by_time[i].place].track;
    return tw_radix_sort(by_time, by_time == one ? other : one, count);
}

/* Writes the first `column_count` columns, and notes the block's bounds. */
static bool write_block(struct tw_link_writer *writer, size_t column_count, struct tw_error *err)
{
    struct tw_link_columns *columns = &writer->columns;
    uint64_t *times = columns->values[TW_COLUMN_TIME];
    struct tw_range range = { TW_TIME_MAX, TW_TIME_MIN };

    for (size_t i = 0; i < columns->count; i++) {
        range.start_ns = TW_MIN(range.start_ns, (int64_t)times[i]);
        range.end_ns = TW_MAX(range.end_ns, (int64_t)times[i]);
    }
    for (size_t i = 0; i < columns->count; i++)
        times[i] -= (uint64_t)range.start_ns;
    tw_buffer_clear(&writer->block);
    tw_buffer_add_varint(&writer->block, columns->count - 1);
    for (size_t i = 0; i < column_count; i++)
        tw_pack_wide(columns->values[i], columns->count, &writer->block);
    tw_block_id id = tw_buffer_check(&writer->block, err)
                         ? tw_store_append(writer->store, tw_buffer_str(&writer->block), err)
                         : TW_NO_BLOCK;

    tw_buffer_add_varint(&writer->bounds, id);
    tw_buffer_add_byte(&writer->bounds, column_count == TW_LINK_COLUMNS ? TW_EFFECT : TW_CAUSE);
    tw_buffer_add_varint(&writer->bounds, columns->values[TW_COLUMN_TRACK][0]);
    tw_buffer_add_varint(&writer->bounds, columns->values[TW_COLUMN_TRACK][columns->count - 1]);
    tw_buffer_add_signed(&writer->bounds, range.start_ns);
    tw_buffer_add_signed(&writer->bounds, range.end_ns);
    columns->count = 0;
    return id;
}

static bool ends_block(const struct tw_link_writer *writer, size_t at)
{
    return writer->columns.count == TW_BLOCK_LINKS || at + 1 == writer->run.count;
}

static bool write_run(struct tw_link_writer *writer, struct tw_error *err)
{
    struct tw_link_columns *columns = &writer->columns;
    const size_t count = writer->run.count;

    if (!count)
        return true;
    if (!tw_array_reserve(&writer->keys, 2 * count) || !tw_array_reserve(&writer->ends, count))
        return tw_fail_memory(err);
    struct tw_link_place *ends = writer->ends.items;

    for (size_t i = 0; i < count; i++)
        ends[i] = writer->run.items[i].ends[TW_EFFECT];
    const struct tw_keyed *keys = sort_ends(writer);

    for (size_t i = 0; i < count; i++) {
        const struct tw_stored_link *link = &writer->run.items[keys[i].place];

        tw_link_to_columns(link, columns, columns->count++);
        ends[i] = link->ends[TW_CAUSE];
        if (ends_block(writer, i) && !write_block(writer, TW_LINK_COLUMNS, err))
            return false;
    }
    keys = sort_ends(writer);
    for (size_t i = 0; i < count; i++) {
        const struct tw_link_place *cause = &ends[keys[i].place];

        columns->values[TW_COLUMN_TIME][columns->count] = (uint64_t)cause->ts_ns;
        columns->values[TW_COLUMN_TRACK][columns->count] = cause->track;
        columns->values[TW_COLUMN_PLACE][columns->count++] = keys[i].place;
        if (ends_block(writer, i) && !write_block(writer, TW_INDEX_COLUMNS, err))
            return false;
    }
    writer->run.count = 0;
    return true;
}

static uint32_t arrow_end(const struct tw_link_place *place)
{
    return place->row ? place->row : place->track | TW_ARROW_ON_TRACK;
}

bool tw_link_writer_add(struct tw_link_writer *writer, const struct tw_stored_link *link,
                        struct tw_error *err)
{
    const struct tw_link_place *cause = &link->ends[TW_CAUSE];
    const struct tw_link_place *effect = &link->ends[TW_EFFECT];

    if (!tw_array_push(&writer->run, *link))
        return tw_fail_memory(err);
    tw_arrows_add(&writer->arrows, (struct tw_arrow){ cause->ts_ns, effect->ts_ns, arrow_end(cause),
                                                      arrow_end(effect) });
    writer->count++;
    return writer->run.count < TW_RUN_LINKS || write_run(writer, err);
}

bool tw_link_writer_finish(struct tw_link_writer *writer, struct tw_error *err)
{
    if (!write_run(writer, err))
        return false;
    tw_buffer_add_varint(&writer->bounds, TW_NO_BLOCK);
    tw_buffer_add_varint(&writer->bounds, writer->count);
    return tw_store_put(writer->store, TW_LINKS_PART, &writer->bounds, err) &&
           tw_arrows_finish(&writer->arrows, TW_LINK_ARROWS_PART, err);
}
