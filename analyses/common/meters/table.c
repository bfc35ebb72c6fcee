#include "analyses/common/meters/table.h"

struct cursor {
    struct tw_prefix_sums_cursor sums;
    struct tw_prefix_sums_item item;
};

bool tw_sql_add_meters(const struct tw_meters *meters, tw_sql_tracks *tracks, struct tw_error *err)
{
    for (size_t i = 0; i < meters->list.count; i++) {
        const struct tw_sql_track track = { .source = meters, .number = (int32_t)i };

        if (meters->list.items[i].root && !tw_sql_add_track(tracks, track, err))
            return false;
    }
    return true;
}

static bool seek(struct tw_sql_row *row, const struct tw_sql_window *window)
{
    const struct tw_meters *meters = row->track->source;
    struct cursor *cursor = row->cursor;
    uint64_t sum;

    return tw_prefix_sums_open(&cursor->sums, meters->source, tw_sql_meter(row)->root, &row->err) &&
           tw_prefix_sums_seek(&cursor->sums, tw_time_clamp(tw_sql_window_from(window)) - 1, &sum,
                               &row->err);
}

static enum tw_step next(struct tw_sql_row *row)
{
    struct cursor *cursor = row->cursor;
    enum tw_step step = tw_prefix_sums_next(&cursor->sums, &cursor->item, &row->err);

    row->start_ns = row->end_ns = cursor->item.end_ns;
    row->owner = cursor->item.tag;
    return step;
}

const struct tw_sql_reader tw_sql_meter_reader = {
    .seek = seek, .next = next, .seek_rows = 50, .cursor_bytes = sizeof(struct cursor)
};

struct tw_cell tw_sql_get_meter_group(struct tw_sql_row *row)
{
    const struct tw_meters *meters = row->track->source;

    return tw_sql_name(&meters->names, tw_sql_meter(row)->group);
}

struct tw_cell tw_sql_get_meter_name(struct tw_sql_row *row)
{
    const struct tw_meters *meters = row->track->source;

    return tw_sql_name(&meters->names, tw_sql_meter(row)->name);
}

struct tw_cell tw_sql_get_amount(struct tw_sql_row *row)
{
    return tw_cell_integer(((const struct cursor *)row->cursor)->item.amount);
}
