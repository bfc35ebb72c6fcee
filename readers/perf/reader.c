#include "readers/perf/reader.h"

#include "readers/ftrace/text.h"
#include "readers/input/lines.h"
#include "readers/perf/lines.h"
#include "readers/perf/text.h"

struct reader {
    struct tw_lines *lines;
    bool is_untimed;
};

static bool starts_record(struct tw_str line)
{
    struct tw_perf_record record;

    return !tw_str_starts(line, TW_STR("#")) && tw_perf_record_parse(line, &record);
}

static bool starts_untimed_record(struct tw_str line)
{
    struct tw_perf_record record;

    return !tw_str_starts(line, TW_STR("#")) && tw_perf_untimed_record_parse(line, &record);
}

/* With no time, a record says so little that it must come first, and be followed by a frame. */
static bool is_untimed(struct tw_str head)
{
    struct tw_perf_frame frame;
    struct tw_str line;

    do
        line = tw_take_line(&head);
    while (head.size && (!line.size || line.data[0] == '#'));
    return head.size && !starts_record(line) && !tw_ftrace_is_event_line(line) &&
           starts_untimed_record(line) && tw_perf_frame_parse(tw_take_line(&head), &frame) &&
           (frame.symbol.size || frame.file.size);
}

/* The first line that is an event of either decides between perf and ftrace. A time and a number
 * before it could be any log, so the line must also name its event or be followed by a frame. */
static bool probe_script(const struct tw_probe *probe)
{
    if (probe->head.size && is_untimed(probe->head))
        return true;
    for (struct tw_str text = probe->head; text.size;) {
        struct tw_str line = tw_take_line(&text);
        struct tw_perf_record record;
        struct tw_perf_frame frame;

        if (memchr(line.data, '\0', line.size) || tw_ftrace_is_event_line(line))
            return false;
        if (tw_str_starts(line, TW_STR("#")) || !tw_perf_record_parse(line, &record))
            continue;
        struct tw_str rest = text;

        if (record.subsystem.size || record.period || record.is_side_band ||
            tw_perf_frame_parse(record.text.size ? record.text : tw_take_line(&rest), &frame))
            return true;
    }
    return false;
}

static void close_script(void *state)
{
    struct reader *reader = state;

    tw_lines_close(reader->lines);
    free(reader);
}

static void *open_script(const struct tw_source *source, struct tw_error *err)
{
    struct reader *reader = tw_alloc(1, sizeof *reader, err);
    struct tw_str head;

    if (!reader)
        return NULL;
    struct tw_input *input = tw_input_open(source, err);

    if (input && tw_input_peek(input, TW_PROBE_BYTES, &head, err)) {
        reader->is_untimed = head.size && is_untimed(head);
        reader->lines =
            tw_lines_open(source, reader->is_untimed ? starts_untimed_record : starts_record, err);
    }
    tw_input_close(input);
    if (reader->lines)
        return reader;
    close_script(reader);
    return NULL;
}

static enum tw_step read_script(void *state, struct tw_chunk *chunk, struct tw_batch *batch,
                                struct tw_error *err)
{
    return tw_lines_read(((struct reader *)state)->lines, chunk, batch, err);
}

static bool parse_script(const void *state, const struct tw_chunk *chunk, struct tw_batch *batch,
                         struct tw_error *err)
{
    const struct reader *reader = state;

    tw_perf_text_parse(chunk, reader->is_untimed, batch);
    return tw_batch_check(batch, err);
}

const struct tw_reader_class tw_perf_reader = {
    .id = "perf-script",
    .name = "perf script text",
    .calls = &tw_trace_event_calls,
    .probe = probe_script,
    .open = open_script,
    .close = close_script,
    .read = read_script,
    .parse = parse_script,
};
