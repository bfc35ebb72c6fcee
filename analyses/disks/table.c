#include "analyses/common/tables/segment_logs.h"
#include "analyses/disks/analysis.h"

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    const struct tw_disks *disks = tw_sql_result(trace, &tw_disks_analysis, err);

    return disks && tw_sql_add_log(trace, &disks->logs[TW_REQUESTS_COMPLETED], 0, tracks, err) &&
           tw_sql_add_log(trace, &disks->logs[TW_REQUESTS_UNENDED], TW_SQL_UNENDED_TRACK, tracks,
                          err);
}

static const struct tw_disks *disks_of(struct tw_sql_row *row)
{
    return tw_sql_result(row->track->trace, &tw_disks_analysis, &row->err);
}

static struct tw_cell get_device(struct tw_sql_row *row)
{
    const int64_t disk = tw_sql_segment_key(row)->numbers[TW_REQUEST_DISK];

    tw_buffer_add_str(&row->text.out,
                      tw_str_of(tw_device_label(tw_disk_device(disks_of(row), disk)).text));
    return tw_sql_written(row);
}

static struct tw_cell get_disk(struct tw_sql_row *row)
{
    return tw_cell_text(
        tw_disk_name(disks_of(row), tw_sql_segment_key(row)->numbers[TW_REQUEST_DISK]));
}

static struct tw_cell get_operation(struct tw_sql_row *row)
{
    return tw_cell_text(
        tw_str_of(tw_disk_operation_name(tw_sql_segment_key(row)->numbers[TW_REQUEST_OPERATION])));
}

static struct tw_cell get_bytes(struct tw_sql_row *row)
{
    return tw_cell_integer(tw_request_bytes(tw_sql_segment(row)));
}

static struct tw_cell get_sector(struct tw_sql_row *row)
{
    const struct tw_segment *request = tw_sql_segment(row);

    return tw_request_has_sector(request) ? tw_cell_integer((int64_t)tw_request_sector(request))
                                          : TW_NULL_CELL;
}

static struct tw_cell get_error(struct tw_sql_row *row)
{
    return row->track->number == TW_SQL_UNENDED_TRACK
               ? TW_NULL_CELL
               : tw_cell_integer(tw_sql_segment_key(row)->numbers[TW_REQUEST_ERROR]);
}

static const struct tw_sql_column columns[] = {
    { "device", TW_SQL_TEXT, TW_SQL_LABEL, get_device, "Its major and minor number: `8,0`." },
    { "operation", TW_SQL_TEXT, TW_SQL_LABEL, get_operation,
      "`read`, `write`, `flush`, `discard` or `other`." },
    { "bytes", TW_SQL_INTEGER, TW_SQL_PLAIN, get_bytes, "Its size.", .unit = "bytes" },
    TW_SQL_TS,
    { "dur", TW_SQL_INTEGER, TW_SQL_PLAIN, tw_sql_get_dur_if_any,
      "From its issue to its completion; null if the trace does not have that.", .unit = "ns" },
    { "end_ts", TW_SQL_INTEGER, TW_SQL_PLAIN, tw_sql_get_end_if_any, "When it completed, or null.",
      .unit = "ns" },
    { "sector", TW_SQL_INTEGER, TW_SQL_PLAIN, get_sector, "Where it starts, in 512 bytes." },
    { "error", TW_SQL_INTEGER, TW_SQL_PLAIN, get_error, "0, or why it failed: -5 for `EIO`." },
    { "disk", TW_SQL_TEXT, TW_SQL_LABEL, get_disk,
      "Such as `sda` in an LTTng trace; otherwise the same as `device`." },
    TW_SQL_OWNER_COLUMNS,
    { NULL },
};

const struct tw_sql_table tw_sql_block_requests_table = {
    "block_requests",
    "One row for each request that was issued to a disk. Its thread is the one that queued it.",
    columns,
    list,
    &tw_sql_segment_reader,
    .has_many_tracks = true
};
