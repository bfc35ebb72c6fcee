/* An arrow's record runs from the end of the arrow before it in its class to its own end. So the
 * records from some tier up are the first arrow after each line of that tier's grid. */
#include "storage/series/arrows.h"

enum { BITS_PER_CLASS = 4 };

static unsigned class_of(int64_t length_ns)
{
    return (tw_tier(0, length_ns) + BITS_PER_CLASS - 1) / BITS_PER_CLASS;
}

static int64_t longest_in_class(unsigned class)
{
    return class * BITS_PER_CLASS < 63 ? (INT64_C(1) << class * BITS_PER_CLASS) - 1 : INT64_MAX;
}

void tw_arrows_append(struct tw_arrows_builder *builder, struct tw_range times, uint32_t source,
                      uint32_t target)
{
    int64_t length_ns = times.end_ns - times.start_ns;
    struct tw_series *series = &builder->classes[class_of(length_ns)];

    if (TW_UNLIKELY(!series->capacity))
        series->start_ns = series->end_ns = TW_TIME_MIN;
    if (TW_UNLIKELY(length_ns < 0 || times.end_ns < series->end_ns)) {
        tw_error_set(&builder->writer.err, TW_ERR_ORDER,
                     "an arrow runs backwards, or ends before an earlier one");
        return;
    }
    const struct tw_payload payload = { (uint64_t)length_ns, source, target };

    if (!tw_series_try_add(series, times.end_ns, &payload))
        tw_series_add(&builder->writer, series, times.end_ns, &payload);
}

bool tw_arrows_finish(struct tw_arrows_builder *builder, const char *part, struct tw_error *err)
{
    struct tw_buffer roots = { 0 };

    for (size_t i = 0; i < TW_ARROW_CLASSES; i++)
        tw_buffer_add_varint(&roots, tw_series_finish(&builder->writer, &builder->classes[i]));
    if (builder->writer.err.code)
        *err = builder->writer.err;
    bool ok = !builder->writer.err.code && tw_store_put(builder->writer.store, part, &roots, err);

    tw_buffer_free(&roots);
    return ok;
}

void tw_arrows_builder_free(struct tw_arrows_builder *builder)
{
    for (size_t i = 0; i < TW_ARROW_CLASSES; i++)
        tw_series_free(&builder->writer, &builder->classes[i]);
    tw_series_writer_free(&builder->writer);
}

bool tw_arrows_open(struct tw_arrows *arrows, struct tw_store *store, const char *part,
                    struct tw_error *err)
{
    struct tw_buffer roots = { 0 };
    bool ok = tw_store_get(store, part, &roots, err);
    struct tw_decoder in = tw_buffer_decoder(&roots);

    arrows->store = store;
    for (size_t i = 0; i < TW_ARROW_CLASSES; i++)
        arrows->roots[i] = tw_decode_below(&in, UINT32_MAX);
    tw_buffer_free(&roots);
    return ok && tw_store_check_decoded(store, &in, err);
}

/* Appends a class's arrows in `range` from `min_tier` up, until `found` holds more than `most`. */
static bool collect(const struct tw_arrows *arrows, unsigned class, struct tw_range range,
                    unsigned min_tier, size_t most, tw_arrow_list *found, struct tw_error *err)
{
    int64_t last_end_ns = tw_add_saturating(range.end_ns, longest_in_class(class));
    struct tw_series_cursor cursor = { 0 };
    const struct tw_record *record;
    enum tw_step step = TW_STEP_END;
    bool ok = true;

    tw_series_seek(&cursor, arrows->store, arrows->roots[class],
                   (struct tw_series_filter){ range.start_ns, min_tier });
    while (ok && found->count <= most &&
           (step = tw_series_next(&cursor, &record, err)) == TW_STEP_ITEM &&
           record->end_ns <= last_end_ns) {
        struct tw_arrow arrow = { tw_advance(record->end_ns, 0 - record->payload.value),
                                  record->end_ns, record->payload.first, record->payload.second };

        if (arrow.start_ns <= range.end_ns)
            ok = tw_array_push(found, arrow) || tw_fail_memory(err);
    }
    tw_series_cursor_free(&cursor);
    return ok && step != TW_STEP_FAILED;
}

static int by_end(const void *left, const void *right)
{
    const struct tw_arrow *a = left;
    const struct tw_arrow *b = right;

    if (a->end_ns != b->end_ns)
        return TW_COMPARE(a->end_ns, b->end_ns);
    if (a->start_ns != b->start_ns)
        return TW_COMPARE(a->start_ns, b->start_ns);
    return a->source != b->source ? TW_COMPARE(a->source, b->source)
                                  : TW_COMPARE(a->target, b->target);
}

/* Keeps the first arrow that ends in each of `samples` cells of the range, and up to as many of
 * those that end after it. */
static void thin(tw_arrow_list *found, struct tw_range range, uint32_t samples)
{
    int64_t cell_ns = (range.end_ns - range.start_ns) / samples + 1;
    int64_t last_cell = -1;
    size_t kept = 0;
    size_t at = 0;

    for (; at < found->count && found->items[at].end_ns <= range.end_ns; at++) {
        int64_t cell = (found->items[at].end_ns - range.start_ns) / cell_ns;

        if (cell != last_cell)
            found->items[kept++] = found->items[at];
        last_cell = cell;
    }
    for (size_t stride = (found->count - at) / samples + 1; at < found->count; at += stride)
        found->items[kept++] = found->items[at];
    found->count = kept;
}

bool tw_arrows_query(const struct tw_arrows *arrows, struct tw_range range, uint32_t samples,
                     tw_arrow_list *found, struct tw_error *err)
{
    found->count = 0;
    for (unsigned class = 0; class < TW_ARROW_CLASSES; class ++) {
        if (!collect(arrows, class, range, 0, samples, found, err))
            return false;
    }
    bool too_many = found->count > samples;
    struct tw_arrow any = too_many ? found->items[0] : (struct tw_arrow){ 0 };

    if (too_many)
        found->count = 0;
    for (unsigned class = 0; too_many && class < TW_ARROW_CLASSES; class ++) {
        if (!collect(arrows, class, range, tw_tier_for_samples(range, samples), SIZE_MAX, found,
                     err))
            return false;
    }
    /* A burst can lie wholly between two lines of the grid, and must still show. */
    if (too_many && !found->count)
        found->items[found->count++] = any;
    tw_array_sort(found, by_end);
    if (found->count > 2 * (size_t)samples)
        thin(found, range, samples);
    return true;
}
