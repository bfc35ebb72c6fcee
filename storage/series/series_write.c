/* The open leaf of a series. */
#include "base/assert.h"
#include "storage/series/series_backlog.h"
#include "storage/series/series_blocks.h"
#include "storage/series/series_format.h"

enum { FIRST_SLOTS = 4 };

static size_t bytes_of(size_t slots)
{
    return slots * sizeof(union tw_series_slot);
}

void tw_series_writer_free(struct tw_series_writer *writer)
{
    tw_backlog_destroy(writer->backlog);
    tw_buffer_free(&writer->block);
    tw_buffer_free(&writer->copies);
}

static void flush(struct tw_series_writer *writer, struct tw_series *series, bool may_wait)
{
    if (!series->count || writer->err.code ||
        !tw_series_make_level(writer, &series->above, series->start_ns))
        return;
    if (may_wait)
        tw_backlog_add(writer, series);
    else
        tw_series_write_leaf(writer, series);
    series->start_ns = series->end_ns;
    series->count = 0;
}

static bool grow(struct tw_series_writer *writer, struct tw_series *series)
{
    size_t capacity = TW_MAX(2 * (size_t)series->capacity, FIRST_SLOTS);
    union tw_series_slot *slots = realloc(series->slots, bytes_of(capacity));

    if (!slots)
        return tw_fail_memory(&writer->err);
    tw_budget_resize(writer->budget, bytes_of(series->capacity), bytes_of(capacity));
    series->slots = slots;
    series->capacity = (uint16_t)capacity;
    return true;
}

/* Makes sure that two slots are free, which is what a wide record takes. */
static bool make_room(struct tw_series_writer *writer, struct tw_series *series)
{
    if (writer->err.code || series->count + 2 <= series->capacity)
        return !writer->err.code;
    if (series->capacity < TW_BLOCK_RECORDS) {
        if (!tw_budget_cramps(writer->budget, bytes_of(series->capacity)))
            return grow(writer, series);
        writer->cramped_bytes += bytes_of(series->capacity);
    }
    flush(writer, series, writer->backlog);
    return !writer->err.code;
}

void tw_series_add(struct tw_series_writer *writer, struct tw_series *series, int64_t end_ns,
                   const struct tw_payload *payload)
{
    TW_ASSERT(end_ns >= series->end_ns && payload->tag < TW_RECORD_TAGS);
    if (tw_series_try_add(series, end_ns, payload) || !make_room(writer, series) ||
        tw_series_try_add(series, end_ns, payload))
        return;
    TW_ASSERT(series->count + 2 <= series->capacity);
    series->slots[series->count++] =
        (union tw_series_slot){ { TW_WIDE_SLOT_MARK | payload->tag << TW_SLOT_LENGTH_BITS, 0,
                                  payload->first, payload->second } };
    series->slots[series->count++] =
        (union tw_series_slot){ .wide = { (uint64_t)(end_ns - series->end_ns), payload->value } };
    series->end_ns = end_ns;
}

static void free_slots(struct tw_series_writer *writer, struct tw_series *series)
{
    tw_budget_resize(writer->budget, bytes_of(series->capacity), 0);
    free(series->slots);
    series->slots = NULL;
    series->count = series->capacity = 0;
}

void tw_series_spill(struct tw_series_writer *writer, struct tw_series *series)
{
    tw_backlog_settle(writer, true);
    if (bytes_of(series->capacity) > TW_UNCHARGED_BYTES) {
        flush(writer, series, false);
        free_slots(writer, series);
    }
    tw_series_spill_levels(writer, series->above);
}

tw_block_id tw_series_finish(struct tw_series_writer *writer, struct tw_series *series)
{
    tw_backlog_settle(writer, true);
    if (!series->above)
        return series->count ? tw_series_write_leaf(writer, series) : TW_NO_BLOCK;
    flush(writer, series, false);
    return tw_series_finish_levels(writer, series->above);
}

void tw_series_free(struct tw_series_writer *writer, struct tw_series *series)
{
    tw_backlog_settle(writer, false);
    free_slots(writer, series);
    tw_series_free_levels(writer, series->above);
    series->above = NULL;
}
