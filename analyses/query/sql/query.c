#include "analyses/query/sql/query.h"

#include <sys/socket.h>

#include "analyses/query/sql/supply.h"
#include "analyses/workspace/alignment.h"
#include "base/os/child.h"
#include "base/os/files.h"

/* Beside SQLite's: the names and attributes of the traces, lookups, and a row on its way out. */
#define OTHER_MEMORY_BYTES TW_MIB(768)

enum { FEWEST_SILENCE_MS = 10000 }; /* A slow disk may hold up even a short query. */

struct run {
    struct tw_experiment *experiment;
    const struct tw_sql_sink *sink;
    struct tw_child *child;
    int sockets[2]; /* For files: our end, and the child's. */
    struct tw_buffer received, sent;
    TW_ARRAY(struct tw_cell) cells; /* One for each column. */
    bool truncated;
};

static bool start_child(struct run *run, const struct tw_sql_request *request, struct tw_error *err)
{
    unsigned timeout_ms = (unsigned)request->timeout_ms;

    if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, run->sockets) != 0)
        return tw_fail_errno(err, TW_ERR_IO, "cannot start the query");
    const struct tw_child_options options = {
        .program = "tracewell-sql",
        .subject = "the query",
        .limits = { .memory_bytes = TW_MIB(request->memory_mib) + OTHER_MEMORY_BYTES,
                    .message_bytes = TW_NAMES_MAX_BYTES,
                    .cpu_ms = timeout_ms,
                    .silence_ms = TW_MAX(timeout_ms, FEWEST_SILENCE_MS) },
        .cancel = &run->experiment->cancel,
        .files = { run->sockets[1] },
        .file_count = 1,
    };

    run->child = tw_child_start(&options, err);
    return run->child;
}

static bool flush(struct run *run, struct tw_error *err)
{
    bool ok = tw_buffer_check(&run->sent, err) &&
              tw_child_send(run->child, tw_buffer_str(&run->sent), err);

    tw_buffer_clear(&run->sent);
    return ok;
}

static bool send_request(struct run *run, const struct tw_sql_request *request,
                         struct tw_error *err)
{
    const struct tw_trace *traces = run->experiment->traces;
    struct tw_buffer *out = &run->sent;

    tw_buffer_add_byte(out, (uint8_t)request->form);
    tw_buffer_add_sized(out, tw_str_of(request->query));
    tw_buffer_add_sized(out, tw_str_of(request->note ? request->note : ""));
    tw_buffer_add_sized(out, run->experiment->trace_count
                                 ? tw_str_of(tw_index_options(traces[0].index)->data_folder)
                                 : TW_STR(""));
    tw_buffer_add_varint(out, (uint64_t)request->max_rows);
    tw_buffer_add_varint(out, (uint64_t)request->max_bytes);
    tw_buffer_add_varint(out, (uint64_t)request->memory_mib);
    tw_buffer_add_varint(out, (uint64_t)request->scratch_mib);
    for (size_t i = 0; i < run->experiment->trace_count; i++) {
        const struct tw_event_index *events = tw_index_events(traces[i].index);
        struct tw_clock_map clock = tw_trace_clock(&traces[i]);
        struct tw_clock_report report = tw_trace_clock_report(&traces[i]);

        tw_buffer_add_sized(out, tw_str_of(traces[i].name));
        tw_clock_encode(out, &clock);
        tw_buffer_add_signed(out, tw_trace_time_offset_ns(&traces[i]));
        tw_buffer_add_sized(out, tw_str_of(report.source ? report.source : ""));
        tw_buffer_add_signed(out, report.offset_ns);
        tw_buffer_add_signed(out, report.error_ns);
        tw_buffer_add_signed(out, report.worst_error_ns);
        tw_buffer_add_signed(out, events->span.start_ns);
        tw_buffer_add_signed(out, events->span.end_ns);
        tw_buffer_add_varint(out, events->count);
    }
    return flush(run, err);
}

static bool check_decoded(const struct tw_decoder *in, struct tw_error *err)
{
    return !in->failed || tw_fail(err, TW_ERR_IO, "the query sent a malformed message");
}

static bool take_columns(struct run *run, struct tw_decoder *in, struct tw_error *err)
{
    while (tw_decoder_left(in)) {
        if (!tw_array_push(&run->cells, tw_sql_decode_cell(in)))
            return tw_fail_memory(err);
    }
    return check_decoded(in, err) &&
           run->sink->columns(run->sink->context, run->cells.items, run->cells.count, err);
}

static bool take_rows(struct run *run, struct tw_decoder *in, struct tw_error *err)
{
    while (run->cells.count && tw_decoder_left(in)) {
        for (size_t i = 0; i < run->cells.count; i++)
            run->cells.items[i] = tw_sql_decode_cell(in);
        if (!check_decoded(in, err) ||
            !run->sink->row(run->sink->context, run->cells.items, run->cells.count, err))
            return false;
    }
    return true;
}

static bool take_message(struct run *run, struct tw_error *err)
{
    struct tw_decoder in = tw_buffer_decoder(&run->received);
    enum tw_sql_message type = tw_decode_byte(&in);
    const struct tw_str rest = tw_str_skip(tw_buffer_str(&run->received), !in.failed);

    switch (type) {
    case TW_SQL_TYPES:
        return !run->sink->types || run->sink->types(run->sink->context, rest, err);
    case TW_SQL_BYTES:
        return !run->sink->bytes || run->sink->bytes(run->sink->context, rest, err);
    case TW_SQL_COLUMNS:
        return take_columns(run, &in, err);
    case TW_SQL_ROWS:
        return take_rows(run, &in, err);
    case TW_SQL_TRUNCATED:
        run->truncated = true;
        return true;
    default:
        return tw_sql_supply(run->experiment, type, &in, run->sockets[0], &run->sent, err) &&
               flush(run, err);
    }
}

bool tw_sql_run(struct tw_experiment *experiment, const struct tw_sql_request *request,
                const struct tw_sql_sink *sink, bool *truncated, struct tw_error *err)
{
    struct run run = { experiment, sink, .sockets = { -1, -1 } };
    enum tw_step step = TW_STEP_FAILED;
    bool ok = start_child(&run, request, err) && send_request(&run, request, err);

    while (ok && (step = tw_child_receive(run.child, &run.received, err)) == TW_STEP_ITEM)
        ok = take_message(&run, err);
    for (size_t i = 0; i < experiment->trace_count; i++) {
        if (step != TW_STEP_END && err->code == TW_ERR_CORRUPT)
            tw_index_doubt(experiment->traces[i].index);
    }
    *truncated = run.truncated;
    tw_child_destroy(run.child);
    tw_close(run.sockets[0]);
    tw_close(run.sockets[1]);
    tw_buffer_free(&run.received);
    tw_buffer_free(&run.sent);
    free(run.cells.items);
    return step == TW_STEP_END;
}

static bool stop_at_columns(void *is_sound, const struct tw_cell *names, size_t count,
                            struct tw_error *err)
{
    (void)names, (void)count;
    *(bool *)is_sound = true;
    return tw_fail(err, TW_ERR_CANCELLED, "the query was only checked");
}

bool tw_sql_check(const char *query, struct tw_error *err)
{
    const struct tw_sql_request request = { query, .timeout_ms = FEWEST_SILENCE_MS,
                                            .memory_mib = TW_SQL_MEMORY_MIB };
    struct tw_experiment no_traces = { 0 };
    bool is_sound = false;
    const struct tw_sql_sink sink = { stop_at_columns, .context = &is_sound };
    bool truncated;

    return tw_sql_run(&no_traces, &request, &sink, &truncated, err) || is_sound;
}
