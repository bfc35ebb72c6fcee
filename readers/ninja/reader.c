/* Each build is a process and each row a thread, so that a step is a call. The builds lie one after
 * another on the time axis. */
#include "readers/ninja/reader.h"

#include "base/event/fields.h"
#include "base/text/json.h"
#include "readers/common/input/lines.h"
#include "readers/ninja/builds.h"

#define HEADER "# ninja log v"
#define MAX_OUTPUT_BYTES TW_MIB(128)

enum { FIRST_VERSION = 5, LAST_VERSION = 7, MAX_LINES = 1000000, MS_NS = 1000000 };

struct log {
    const struct tw_source *source;
    struct tw_lines *text; /* NULL once it has all been read. */
    int64_t version;
    tw_ninja_lines lines;
    struct tw_names outputs;
    size_t next;
    uint32_t named_rows;
    int64_t build_ns, end_ns; /* Where the build in hand begins, and where those so far end. */
};

static int64_t version_of(struct tw_str line)
{
    int64_t version = 0;

    return tw_str_take(&line, TW_STR(HEADER)) && tw_str_take_digits(&line, &version) ? version : 0;
}

static bool probe(const struct tw_probe *probe)
{
    return version_of(probe->head);
}

static bool check(const struct tw_probe *probe, struct tw_error *err)
{
    int64_t version = version_of(probe->head);

    return (version >= FIRST_VERSION && version <= LAST_VERSION) ||
           tw_fail(
               err, TW_ERR_UNSUPPORTED,
               "Trace type not supported: '%s' is a Ninja log of version %lld; %d to %d are read",
               probe->path, (long long)version, FIRST_VERSION, LAST_VERSION);
}

static void close_log(void *reader)
{
    struct log *log = reader;

    tw_lines_close(log->text);
    tw_names_free(&log->outputs);
    free(log->lines.items);
    free(log);
}

static void *open_log(const struct tw_source *source, struct tw_error *err)
{
    struct log *log = tw_alloc(1, sizeof *log, err);

    if (!log)
        return NULL;
    log->source = source;
    log->text = tw_lines_open(source, NULL, err);
    if (log->text)
        return log;
    close_log(log);
    return NULL;
}

static bool take_time(struct tw_str *line, int64_t *ts_ns)
{
    int64_t ms;

    if (!tw_str_take_digits(line, &ms) || ms > INT32_MAX)
        return false;
    *ts_ns = ms * MS_NS;
    return tw_str_take_char(line, '\t');
}

/* From version 6 the output's time is the step's start, and before that about its end. It is used
 * only in Unix nanoseconds, since seconds are too coarse and Windows has an epoch of its own. */
static int64_t start_of_build(const struct log *log, const struct tw_ninja_line *line,
                              int64_t stamp)
{
    const int64_t year_2001_ns = INT64_C(1000000000000000000);

    if (stamp < year_2001_ns || !tw_time_is_valid(stamp))
        return 0;
    return stamp - (log->version > FIRST_VERSION ? line->start_ns : line->end_ns);
}

static bool parse_line(struct log *log, struct tw_str text, struct tw_ninja_line *line)
{
    int64_t stamp;

    if (!take_time(&text, &line->start_ns) || !take_time(&text, &line->end_ns) ||
        !tw_str_take_int(&text, &stamp) || !tw_str_take_char(&text, '\t'))
        return false;
    struct tw_str output = tw_str_take_until(&text, '\t');

    if (line->end_ns < line->start_ns || !output.size || !tw_str_take_hex(&text, &line->command) ||
        tw_str_trim(text).size)
        return false;
    line->output = tw_names_intern(&log->outputs, output);
    line->began_ns = start_of_build(log, line, stamp);
    return true;
}

static bool add_lines(struct log *log, struct tw_str text, struct tw_batch *batch,
                      struct tw_error *err)
{
    for (struct tw_str rest = text; rest.size;) {
        struct tw_str line = tw_take_line(&rest);
        struct tw_ninja_line parsed = { .number = (uint32_t)log->lines.count };

        batch->lines++;
        if (version_of(line))
            log->version = version_of(line);
        else if (parse_line(log, line, &parsed))
            batch->fields.failed |= !tw_array_push(&log->lines, parsed);
        else if (tw_str_trim(line).size)
            tw_notes_warn(&batch->notes, TW_WARN_UNPARSED_LINE, 1, TW_LINE(batch->lines));
    }
    tw_warn_if_cut(batch, text);
    if (log->lines.count > MAX_LINES || log->outputs.bytes.size > MAX_OUTPUT_BYTES)
        return tw_fail(err, TW_ERR_LIMIT,
                       "cannot read '%s': a Ninja log may have %d lines, and %zu MiB of paths",
                       log->source->path, MAX_LINES, MAX_OUTPUT_BYTES >> 20);
    return tw_names_check(&log->outputs, err);
}

static enum tw_step read_text(struct log *log, struct tw_chunk *chunk, struct tw_batch *batch,
                              struct tw_error *err)
{
    size_t compacted;

    if (tw_lines_read(log->text, chunk, batch, err) != TW_STEP_ITEM ||
        !add_lines(log, tw_buffer_str(&chunk->bytes), batch, err))
        return TW_STEP_FAILED;
    if (!tw_lines_ended(log->text))
        return TW_STEP_ITEM;
    tw_lines_close(log->text);
    log->text = NULL;
    if (!tw_ninja_arrange(&log->lines, &compacted, err))
        return TW_STEP_FAILED;
    tw_notes_warn(&batch->notes, TW_WARN_COMPACTED_LOG, compacted, TW_BYTE(0));
    return TW_STEP_ITEM;
}

static void place(struct tw_event *event, const struct tw_ninja_line *line)
{
    event->flags |= TW_EVENT_LOCAL_TID;
    event->pid = line->build + 1;
    event->tid = line->row + 1;
}

static void add_name(struct tw_batch *batch, enum tw_event_kind kind,
                     const struct tw_ninja_line *line)
{
    struct tw_event *event = tw_batch_add_untimed(batch, kind);

    place(event, line);
    event->info.name = tw_batch_constant(batch, kind == TW_EVENT_PROCESS_INFO ? "build" : "row");
}

static void add_step(struct log *log, struct tw_batch *batch)
{
    const struct tw_ninja_line *step = &log->lines.items[log->next];
    struct tw_json outputs = { 0 };

    if (!log->next || step->build != step[-1].build) {
        log->build_ns = log->end_ns;
        log->named_rows = 0;
        add_name(batch, TW_EVENT_PROCESS_INFO, step);
    }
    if (step->row == log->named_rows) {
        log->named_rows++;
        add_name(batch, TW_EVENT_THREAD_INFO, step);
    }
    struct tw_event *event =
        tw_batch_add(batch, log->build_ns + step->start_ns,
                     tw_batch_intern(batch, tw_names_text(&log->outputs, step->output)));

    place(event, step);
    event->kind = TW_EVENT_CALL_COMPLETE;
    event->call.name = event->name;
    event->call.duration_ns = step->end_ns - step->start_ns;
    log->end_ns = TW_MAX(log->end_ns, tw_event_end_ns(event));
    tw_json_begin_array(&outputs, NULL);
    while (log->next < log->lines.count && tw_ninja_same_step(step, &log->lines.items[log->next]))
        tw_json_str(&outputs, NULL,
                    tw_names_text(&log->outputs, log->lines.items[log->next++].output));
    tw_json_end_array(&outputs);
    tw_fields_add(batch, &(struct tw_field){ TW_STR("outputs"), TW_FIELD_JSON,
                                             .text = tw_buffer_str(&outputs.out) });
    tw_fields_add(
        batch, &(struct tw_field){ TW_STR("command_hash"), TW_FIELD_HEX, .bits = step->command });
    batch->fields.failed |= outputs.out.failed;
    tw_buffer_free(&outputs.out);
}

static enum tw_step read_log(void *reader, struct tw_chunk *chunk, struct tw_batch *batch,
                             struct tw_error *err)
{
    struct log *log = reader;

    if (log->text)
        return read_text(log, chunk, batch, err);
    while (log->next < log->lines.count && !tw_batch_is_full(batch))
        add_step(log, batch);
    return batch->events.count ? TW_STEP_ITEM : TW_STEP_END;
}

const struct tw_reader_class tw_ninja_reader = {
    .id = "ninja-log",
    .name = "a Ninja log",
    .calls = &tw_trace_event_calls,
    .probe = probe,
    .check = check,
    .open = open_log,
    .close = close_log,
    .read = read_log,
};
