#include "server/http/metrics.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "analyses/workspace/upkeep.h"
#include "analyses/workspace/uploads/uploads.h"
#include "api/request/cpu_limit.h"

/* All that the server gives. Any other would count as the last. */
static const unsigned statuses[] = { 200, 204, 400, 401, 403, 404, 405,
                                     406, 409, 413, 429, 499, 501, 500 };
static const int64_t bounds_us[] = {
    1000, 5000, 25000, 100000, 500000, 2500000, 10000000, 60000000
};

struct route_counts {
    atomic_uint_least64_t by_status[TW_ARRAY_LEN(statuses)];
    atomic_uint_least64_t by_duration[TW_ARRAY_LEN(bounds_us) + 1];
    atomic_uint_least64_t total_us;
};

struct tw_metrics {
    struct tw_metrics_sources sources;
    time_t started;
    atomic_uint_least64_t received_bytes, sent_bytes;
    struct route_counts routes[]; /* The last is for all other requests. */
};

struct tw_metrics *tw_metrics_create(struct tw_metrics_sources sources, struct tw_error *err)
{
    struct tw_metrics *metrics =
        tw_alloc(1, sizeof *metrics + (tw_route_count() + 1) * sizeof(struct route_counts), err);

    if (metrics) {
        metrics->sources = sources;
        metrics->started = time(NULL);
    }
    return metrics;
}

void tw_metrics_count(struct tw_metrics *metrics, const struct tw_route *route,
                      const struct tw_access *access)
{
    struct route_counts *counts =
        &metrics->routes[route ? (size_t)(route - tw_routes()) : tw_route_count()];
    size_t status = 0;
    size_t bucket = 0;

    while (status + 1 < TW_ARRAY_LEN(statuses) && statuses[status] != access->status)
        status++;
    while (bucket < TW_ARRAY_LEN(bounds_us) && access->duration_us > bounds_us[bucket])
        bucket++;
    counts->by_status[status]++;
    counts->by_duration[bucket]++;
    counts->total_us += (uint64_t)access->duration_us;
    metrics->received_bytes += access->received_bytes;
    metrics->sent_bytes += access->sent_bytes;
}

static void describe(struct tw_buffer *out, const char *name, const char *type, const char *help)
{
    tw_buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

/* Its name says whether it is a counter. */
static void write_one(struct tw_buffer *out, const char *name, const char *help, double value)
{
    describe(out, name, tw_str_ends(tw_str_of(name), TW_STR("_total")) ? "counter" : "gauge", help);
    tw_buffer_printf(out, "%s %.15g\n", name, value);
}

/* Leaves the braces open. */
static void begin_series(struct tw_buffer *out, const char *name, size_t route)
{
    tw_buffer_printf(out, "%s{method=\"%s\",route=\"%s\"", name,
                     route < tw_route_count() ? tw_routes()[route].method : "other",
                     route < tw_route_count() ? tw_routes()[route].pattern : "other");
}

static void write_statuses(struct tw_metrics *metrics, struct tw_buffer *out)
{
    describe(out, "tracewell_requests_total", "counter", "Requests that have ended.");
    for (size_t route = 0; route <= tw_route_count(); route++) {
        for (size_t i = 0; i < TW_ARRAY_LEN(statuses); i++) {
            uint64_t count = metrics->routes[route].by_status[i];

            if (!count)
                continue;
            begin_series(out, "tracewell_requests_total", route);
            tw_buffer_printf(out, ",status=\"%u\"} %" PRIu64 "\n", statuses[i], count);
        }
    }
}

#define DURATION "tracewell_request_duration_seconds"

static void write_durations(struct route_counts *counts, size_t route, struct tw_buffer *out)
{
    size_t size_before = out->size;
    uint64_t count = 0;

    for (size_t i = 0; i <= TW_ARRAY_LEN(bounds_us); i++) {
        count += counts->by_duration[i];
        begin_series(out, DURATION "_bucket", route);
        if (i < TW_ARRAY_LEN(bounds_us))
            tw_buffer_printf(out, ",le=\"%g\"} %" PRIu64 "\n", (double)bounds_us[i] / 1e6, count);
        else
            tw_buffer_printf(out, ",le=\"+Inf\"} %" PRIu64 "\n", count);
    }
    begin_series(out, DURATION "_sum", route);
    tw_buffer_printf(out, "} %.6f\n", (double)counts->total_us / 1e6);
    begin_series(out, DURATION "_count", route);
    tw_buffer_printf(out, "} %" PRIu64 "\n", count);
    if (!count)
        out->size = size_before;
}

static void write_load(struct tw_metrics *metrics, struct tw_buffer *out)
{
    const struct tw_metrics_sources *sources = &metrics->sources;
    struct tw_connection_counts connections = tw_connections_count(sources->connections);
    struct tw_scheduler_load load = tw_scheduler_load_of(sources->scheduler);
    struct tw_workspace_gauges workspace = tw_workspace_gauges(sources->api->workspace);
    const struct {
        const char *name, *help;
        uint64_t value;
    } rows[] = {
        { "tracewell_received_bytes_total", "Bytes of request bodies.", metrics->received_bytes },
        { "tracewell_sent_bytes_total", "Bytes of response bodies.", metrics->sent_bytes },
        { "tracewell_connections", "Open connections.", connections.open },
        { "tracewell_evicted_connections_total", "Idle connections closed to make room.",
          connections.evictions },
        { "tracewell_requests_running", "Requests on a worker.", load.running },
        { "tracewell_requests_queued", "Requests waiting for a worker.", load.queued },
        { "tracewell_requests_parked", "Requests waiting for an index.", load.parked },
        { "tracewell_query_timeouts_total", "Queries that passed their deadline.", load.timeouts },
        { "tracewell_traces", "Traces in the catalog.", workspace.traces },
        { "tracewell_experiments", "Experiments in the catalog.", workspace.experiments },
        { "tracewell_open_experiments", "Experiments that are open.", workspace.open_experiments },
        { "tracewell_closed_experiments_total", "Experiments closed for being idle.",
          workspace.closed_experiments },
        { "tracewell_indexing_traces", "Traces being indexed, or queued for it.",
          workspace.indexing },
        { "tracewell_index_bytes", "Bytes of all indexes.", workspace.index_bytes },
        { "tracewell_evicted_indexes_total", "Indexes removed to make room.",
          workspace.evicted_indexes },
        { "tracewell_index_repairs_total", "Damaged indexes built again.", workspace.repairs },
        { "tracewell_uploads_in_progress", "Uploads on their way.",
          tw_uploads_in_progress(sources->api->uploads) },
        { "tracewell_upload_bytes", "Bytes of the upload quota in use.",
          tw_uploads_used_bytes(sources->api->uploads) },
        { "tracewell_access_log_dropped_total", "Lines that the access log could not take.",
          sources->log ? tw_access_log_dropped(sources->log) : 0 },
    };

    for (size_t i = 0; i < TW_ARRAY_LEN(rows); i++)
        write_one(out, rows[i].name, rows[i].help, (double)rows[i].value);
}

static void write_memory(struct tw_buffer *out)
{
    FILE *file = fopen("/proc/self/statm", "re");
    char line[128];
    int64_t pages;

    if (!file)
        return;
    struct tw_str rest = tw_str_of(fgets(line, sizeof line, file) ? line : "");

    tw_str_take_until(&rest, ' ');
    if (tw_str_take_digits(&rest, &pages))
        write_one(out, "process_resident_memory_bytes", "Resident memory.",
                  (double)(pages * sysconf(_SC_PAGESIZE)));
    fclose(file);
}

static void write_descriptors(struct tw_buffer *out)
{
    DIR *listing = opendir("/proc/self/fd");
    int count = -1; /* Not the listing's own. */

    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        count += entry->d_name[0] != '.';
    closedir(listing);
    write_one(out, "process_open_fds", "Open file descriptors.", count);
}

bool tw_metrics_write(struct tw_metrics *metrics, struct tw_buffer *out, struct tw_error *err)
{
    describe(out, "tracewell_build_info", "gauge", "The version, as a label.");
    tw_buffer_printf(out, "tracewell_build_info{version=\"" TW_VERSION "\"} 1\n");
    write_statuses(metrics, out);
    describe(out, DURATION, "histogram", "From a request's headers to its end.");
    for (size_t route = 0; route <= tw_route_count(); route++)
        write_durations(&metrics->routes[route], route, out);
    write_load(metrics, out);
    write_memory(out);
    write_descriptors(out);
    write_one(out, "process_cpu_seconds_total", "Processor time, without child programs.",
              (double)tw_clock_ms(CLOCK_PROCESS_CPUTIME_ID) / 1000);
    write_one(out, "process_start_time_seconds", "When the server started, since 1970.",
              (double)metrics->started);
    return tw_buffer_check(out, err);
}
