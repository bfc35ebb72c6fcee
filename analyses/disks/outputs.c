#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "analyses/common/meters/rates.h"
#include "analyses/common/segments/outputs.h"
#include "analyses/disks/analysis.h"

static const struct tw_segment_log *log_of(const void *disks)
{
    return &((const struct tw_disks *)disks)->logs[TW_REQUESTS_COMPLETED];
}

/* Throughput. A meter counts a request when it completes. As in Trace Compass, the chart spreads it
 * over its time in flight, unless the window has so many that this would not show. */

enum { MOST_SPREAD_REQUESTS = 50000, PARTS_OF_A_BYTE = 1 << 16 };

struct spreading {
    const struct tw_segment_log *log;
    size_t meter;
    struct tw_chart *chart;
};

static size_t first_edge_after(const struct tw_chart *chart, int64_t ts_ns)
{
    size_t low = 0;

    for (size_t high = chart->count + 1; low < high;) {
        const size_t middle = (low + high) / 2;

        if (chart->edges[middle] > ts_ns)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* At each edge within it, what was done by then moves from the point after to the one before. */
static void spread(struct tw_chart *chart, const struct tw_segment *request)
{
    for (size_t edge = first_edge_after(chart, request->start_ns);
         edge <= chart->count && chart->edges[edge] < request->end_ns; edge++) {
        /* Whole parts keep the sums exact. Whole bytes would make a zoomed-in rate jagged. */
        const double done = floor(PARTS_OF_A_BYTE * (double)tw_request_bytes(request) *
                                  (double)(chart->edges[edge] - request->start_ns) /
                                  (double)(request->end_ns - request->start_ns)) /
                            PARTS_OF_A_BYTE;

        if (edge)
            chart->y[edge - 1] += done;
        if (edge < chart->count)
            chart->y[edge] -= done;
    }
}

static bool take_requests(struct tw_segment_scan *scan, const struct tw_segment *requests,
                          size_t count, struct tw_error *err)
{
    const struct spreading *spreading = scan->context;

    for (const struct tw_segment *request = requests; request < requests + count; request++) {
        const int64_t *numbers = tw_segment_key_of(spreading->log, request)->numbers;

        if ((uint64_t)numbers[TW_REQUEST_DISK] == spreading->meter / TW_METERS_OF_DISK &&
            (uint64_t)numbers[TW_REQUEST_OPERATION] == spreading->meter % TW_METERS_OF_DISK &&
            !numbers[TW_REQUEST_ERROR])
            spread(spreading->chart, request);
    }
    return tw_go_on(scan->cancel, err);
}

static bool amend(const struct tw_view *view, size_t meter, struct tw_chart *chart,
                  struct tw_error *err)
{
    struct spreading spreading = { log_of(view->result), meter, chart };
    const struct tw_segment_index *index = &spreading.log->index;
    struct tw_segment_scan scan = { { chart->edges[0], chart->edges[chart->count] },
                                    INT64_MIN,
                                    view->cancel,
                                    take_requests,
                                    &spreading };

    return !spreading.log->list.count ||
           tw_segment_index_estimate(index, scan.range) > MOST_SPREAD_REQUESTS ||
           tw_segment_list_set_scan(&index->lists, &scan, err);
}

static const struct tw_output_class throughput_output = {
    .id = TW_TRACE_COMPASS "analysis.os.linux.core.inputoutput.DisksIODataProvider",
    .name = "Disk I/O View",
    .description = "The bytes a second that each disk read and wrote",
    .analysis = &tw_disks_analysis,
    .context = &(const struct tw_rate_chart){ amend },
    TW_RATE_CHART_MEMBERS,
};

/* Latency. */

enum { DISK_COLUMN, TYPE_COLUMN, SECTOR_COLUMN, BYTES_COLUMN, TID_COLUMN, ERROR_COLUMN };

static const struct tw_column columns[] = {
    TW_SEGMENT_COLUMNS,
    { "Disk", TW_DATA_STRING, NULL },
    { "Type", TW_DATA_STRING, NULL },
    { "Sector", TW_DATA_NUMBER, NULL },
    { "Bytes", TW_DATA_NUMBER, NULL },
    { "TID", TW_DATA_NUMBER, "Of the thread that asked for it" },
    { "Error", TW_DATA_NUMBER, NULL },
    { NULL },
};

static bool has_requests(const void *disks)
{
    return log_of(disks)->list.count;
}

static const struct tw_segment_index *index_of(const void *disks)
{
    return &log_of(disks)->index;
}

static void write_type(const struct tw_segment_key *key, struct tw_buffer *text)
{
    for (const char *c = tw_disk_operation_name(key->numbers[TW_REQUEST_OPERATION]); *c; c++)
        tw_buffer_add_byte(text, (uint8_t)toupper(*c));
}

/* "sda : WRITE", as in Trace Compass. */
static void write_name(const struct tw_segment_source *source, uint32_t number,
                       struct tw_buffer *text)
{
    const struct tw_disks *disks = source->view->result;
    const struct tw_segment_key *key = &log_of(disks)->keys.items[number];

    tw_buffer_printf(text, "%s : ", tw_disk_name(disks, key->numbers[TW_REQUEST_DISK]).data);
    write_type(key, text);
}

static void write_cell(const struct tw_segment_source *source, const struct tw_segment *request,
                       size_t column, struct tw_buffer *text)
{
    const struct tw_disks *disks = source->view->result;
    const struct tw_segment_key *key = tw_segment_key_of(log_of(disks), request);
    const tw_thread_number thread = tw_stored_thread(disks->processes, request->owner);

    if (column == DISK_COLUMN)
        tw_buffer_add_str(text, tw_disk_name(disks, key->numbers[TW_REQUEST_DISK]));
    else if (column == TYPE_COLUMN)
        write_type(key, text);
    else if (column == SECTOR_COLUMN && tw_request_has_sector(request))
        tw_buffer_printf(text, "%" PRIu64, tw_request_sector(request));
    else if (column == BYTES_COLUMN)
        tw_buffer_printf(text, "%" PRId64, tw_request_bytes(request));
    else if (column == TID_COLUMN && thread)
        tw_buffer_printf(text, "%" PRId64, tw_thread_at(disks->processes, thread)->tid.number);
    else if (column == ERROR_COLUMN)
        tw_buffer_printf(text, "%" PRId64, key->numbers[TW_REQUEST_ERROR]);
}

static const struct tw_segment_class requests = { .segment_index = index_of,
                                                  .name = write_name,
                                                  .cell = write_cell };

const struct tw_output_class *const tw_disk_outputs[] = {
    &throughput_output,
    TW_SEGMENT_OUTPUTS(":" TW_TRACE_COMPASS "analysis.os.linux.inputoutput", "Disk Requests - ",
                       columns, .analysis = &tw_disks_analysis, .applies = has_requests,
                       .context = &requests),
    NULL,
};
