#include "readers/perf/reader.h"

#include <stdio.h>

#include "readers/common/input/lines.h"
#include "readers/ftrace/text.h"
#include "readers/perf/frames.h"
#include "readers/perf/text.h"
#include "readers/perf/words.h"

struct reader {
    struct tw_lines *lines;
    struct tw_perf_columns columns;
    char counter[256]; /* The only one that was recorded, if the header tells. */
};

static bool starts_timed_record(struct tw_str line)
{
    struct tw_perf_record record;

    return tw_perf_record_parse(line, (struct tw_perf_columns){ true, true }, &record) ||
           tw_perf_record_parse(line, (struct tw_perf_columns){ true, false }, &record);
}

/* An empty line ends a stack. */
static bool starts_untimed_record(struct tw_str line)
{
    struct tw_perf_record record;

    return !line.size ||
           tw_perf_record_parse(line, (struct tw_perf_columns){ false, true }, &record) ||
           (tw_perf_record_parse(line, (struct tw_perf_columns){ false, false }, &record) &&
            record.text.size);
}

/* Whether this is perf's text without times. Much other text looks like such a record, so it must
 * be the first line, and show an address or a frame. */
static bool is_untimed(struct tw_str head)
{
    struct tw_perf_record record;
    struct tw_perf_frame frame;
    struct tw_str line;

    do
        line = tw_take_line(&head);
    while (head.size && (!line.size || line.data[0] == '#'));
    struct tw_str next = tw_take_line(&head);

    if (starts_timed_record(line) || tw_ftrace_is_event_line(line))
        return false;
    if (tw_str_starts(line, TW_STR("\t")))
        return tw_perf_begins_with_address(line);
    bool has_tid = tw_perf_record_parse(line, (struct tw_perf_columns){ false, true }, &record);

    if (!has_tid && !tw_perf_record_parse(line, (struct tw_perf_columns){ false, false }, &record))
        return false;
    return tw_perf_begins_with_address(record.text) || tw_perf_begins_with_address(next) ||
           (has_tid && (record.name.size || tw_str_starts(next, TW_STR("\t"))) &&
            tw_perf_frame_parse(next, &frame) && !frame.is_bare);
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
        bool has_tid = tw_perf_record_parse(line, (struct tw_perf_columns){ true, true }, &record);

        /* ":-1  -1 [002]" would pass for ftrace's "name-1 [002]". */
        if (memchr(line.data, '\0', line.size) ||
            (tw_ftrace_is_event_line(line) && !(has_tid && record.has_exited)))
            return false;
        if (!has_tid &&
            !tw_perf_record_parse(line, (struct tw_perf_columns){ true, false }, &record))
            continue;
        struct tw_str rest = text;
        struct tw_str place = tw_str_trim(record.text).size ? record.text : tw_take_line(&rest);

        if (tw_perf_begins_with_address(place))
            return true;
        if (has_tid && (record.subsystem.size || record.period || record.is_side_band ||
                        (record.is_tracepoint && record.cpu != TW_NO_CPU) ||
                        tw_perf_frame_parse(place, &frame)))
            return true;
    }
    return false;
}

/* A name may end with a number, so one line cannot show that tids are printed. Most must. */
static struct tw_perf_columns find_columns(struct tw_str head)
{
    bool has_time = !head.size || !is_untimed(head);
    size_t with_tid = 0;
    size_t without = 0;

    while (head.size) {
        struct tw_str line = tw_take_line(&head);
        struct tw_perf_record record;

        if (tw_perf_record_parse(line, (struct tw_perf_columns){ has_time, true }, &record))
            with_tid++;
        else if (tw_perf_record_parse(line, (struct tw_perf_columns){ has_time, false }, &record))
            without++;
    }
    return (struct tw_perf_columns){ has_time, with_tid > without };
}

/* `--header` prints "# event : name = cycles:P, , id = { 7 }, type = 0, ..." for each event that
 * was recorded. "dummy" takes no samples, and type 2 is a tracepoint. Empty unless one counter is
 * all. */
static struct tw_str sole_counter(struct tw_str head)
{
    struct tw_str counter = TW_STR("");

    while (tw_str_starts(head, TW_STR("#"))) {
        struct tw_str line = tw_take_line(&head);

        if (!tw_str_take(&line, TW_STR("# event : name = ")) ||
            tw_str_starts(line, TW_STR("dummy")))
            continue;
        const char *end = tw_str_find(line, TW_STR(", "));

        if (counter.size || !end || tw_str_find(line, TW_STR(" type = 2,")) ||
            tw_str_find(line, TW_STR(" type = 2 ")))
            return TW_STR("");
        counter = tw_str_between(line.data, end);
    }
    return counter;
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
        struct tw_str counter = sole_counter(head);

        snprintf(reader->counter, sizeof reader->counter, "%.*s", TW_STR_ARG(counter));
        reader->columns = find_columns(head);
        reader->lines = tw_lines_open(
            source, reader->columns.has_time ? starts_timed_record : starts_untimed_record, err);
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

    tw_perf_text_parse(chunk, reader->columns, tw_str_of(reader->counter), batch);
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
