/* For tables with a row for each amount of some meters. A row's `owner` is the amount's tag. */
#pragma once

#include "analyses/common/meters/meters.h"
#include "analyses/common/tables/columns.h"

extern const struct tw_sql_reader tw_sql_meter_reader;

/* Adds a track for each meter that has amounts. */
TW_NODISCARD bool tw_sql_add_meters(const struct tw_meters *meters, tw_sql_tracks *tracks,
                                    struct tw_error *err);

static inline const struct tw_meter *tw_sql_meter(const struct tw_sql_row *row)
{
    return &((const struct tw_meters *)row->track->source)->list.items[row->track->number];
}

struct tw_cell tw_sql_get_meter_group(struct tw_sql_row *row);
struct tw_cell tw_sql_get_meter_name(struct tw_sql_row *row);
struct tw_cell tw_sql_get_amount(struct tw_sql_row *row);
