/* The part is the names, and then the members of each struct tw_meter as varints, up to the end. */
#include "analyses/common/meters/meters.h"

#include "storage/store/part.h"

#define PART "meters"
#define MOST_AMOUNT (INT64_MAX / TW_PREFIX_SUMS_PAGE_ITEMS)

void tw_meters_free(struct tw_meters *meters)
{
    tw_names_free(&meters->names);
    free(meters->list.items);
}

static bool decode(void *into, struct tw_decoder *in)
{
    struct tw_meters *meters = into;

    tw_names_decode(&meters->names, in);
    while (tw_decoder_left(in)) {
        struct tw_meter meter = { .group = tw_decode_below(in, UINT32_MAX) };

        meter.name = tw_decode_below(in, UINT32_MAX);
        meter.numbers[0] = tw_decode_signed(in);
        meter.numbers[1] = tw_decode_signed(in);
        meter.total = tw_decode_signed(in);
        meter.root = tw_decode_below(in, UINT32_MAX);
        if (!tw_array_push(&meters->list, meter))
            return false;
    }
    return !meters->names.bytes.failed;
}

bool tw_meters_open(struct tw_meters *meters, struct tw_store *store, struct tw_error *err)
{
    meters->source = tw_cached_store_of(store);
    return tw_part_load(store, PART, decode, meters, err);
}

void *tw_meters_open_result(struct tw_store *store, const void *const *sources,
                            struct tw_error *err)
{
    struct tw_meters *meters = tw_alloc(1, sizeof *meters, err);

    (void)sources;
    if (!meters || tw_meters_open(meters, store, err))
        return meters;
    tw_meters_close_result(meters);
    return NULL;
}

void tw_meters_close_result(void *result)
{
    tw_meters_free(result);
    free(result);
}

bool tw_meters_have_amounts(const struct tw_meters *meters)
{
    for (size_t i = 0; i < meters->list.count; i++) {
        if (meters->list.items[i].root)
            return true;
    }
    return false;
}

bool tw_meter_between(const struct tw_meters *meters, const struct tw_meter *meter,
                      const int64_t *edges, size_t count, double *amounts, struct tw_error *err)
{
    struct tw_prefix_sums_cursor cursor = { 0 };
    bool ok = tw_prefix_sums_open(&cursor, meters->source, meter->root, err) &&
              tw_prefix_sums_between(&cursor, edges, count, amounts, err);

    tw_prefix_sums_cursor_free(&cursor);
    return ok;
}

void tw_meters_builder_free(struct tw_meters_builder *builder)
{
    for (size_t i = 0; i < builder->sums.count; i++)
        tw_prefix_sums_free(&builder->writer, &builder->sums.items[i]);
    free(builder->sums.items);
    tw_prefix_sums_writer_free(&builder->writer);
    tw_meters_free(&builder->built);
}

bool tw_meters_have_room(const struct tw_meters_builder *builder, const struct tw_build *build,
                         size_t count, int64_t ts_ns)
{
    const bool has_room = builder->built.list.count + count <= TW_MAX_METERS;

    tw_notes_warn(build->notes, TW_WARN_TOO_MANY_SERIES, !has_room, TW_TIME(ts_ns));
    return has_room;
}

bool tw_meters_add(struct tw_meters_builder *builder, const struct tw_build *build,
                   struct tw_meter meter, struct tw_error *err)
{
    builder->writer.store = build->store;
    builder->writer.budget = build->budget;
    return (tw_array_extend(&builder->sums, builder->built.list.count + 1) &&
            tw_array_push(&builder->built.list, meter)) ||
           tw_fail_memory(err);
}

void tw_meters_count(struct tw_meters_builder *builder, size_t meter, int64_t ts_ns, int64_t amount,
                     uint32_t tag)
{
    const struct tw_prefix_sums_item item = { ts_ns, TW_MIN(TW_MAX(amount, 0), MOST_AMOUNT), tag };
    int64_t *total = &builder->built.list.items[meter].total;

    *total = tw_add_saturating(*total, item.amount);
    tw_prefix_sums_add(&builder->writer, &builder->sums.items[meter], item);
    if (TW_UNLIKELY(builder->writer.cramped_bytes))
        tw_prefix_sums_spill(&builder->writer, builder->sums.items, builder->sums.count);
}

bool tw_meters_finish(struct tw_meters_builder *builder, const struct tw_build *build,
                      struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };

    tw_names_encode(&builder->built.names, &bytes);
    for (size_t i = 0; i < builder->built.list.count; i++) {
        const struct tw_meter *meter = &builder->built.list.items[i];

        tw_buffer_add_varint(&bytes, meter->group);
        tw_buffer_add_varint(&bytes, meter->name);
        tw_buffer_add_signed(&bytes, meter->numbers[0]);
        tw_buffer_add_signed(&bytes, meter->numbers[1]);
        tw_buffer_add_signed(&bytes, meter->total);
        tw_buffer_add_varint(&bytes, meter->name ? tw_prefix_sums_finish(&builder->writer,
                                                                         &builder->sums.items[i],
                                                                         TW_PREFIX_SUMS_INSTANTS)
                                                 : TW_NO_BLOCK);
    }
    bool ok = tw_names_check(&builder->built.names, err) &&
              tw_prefix_sums_writer_check(&builder->writer, err) &&
              tw_store_put(build->store, PART, &bytes, err);

    tw_buffer_free(&bytes);
    return ok;
}
