#include "readers/ftrace/reader.h"

#include "readers/common/input/lines.h"
#include "readers/ftrace/text.h"

/* One event line is enough, unless binary data comes first. A header alone is an empty trace. */
static bool probe_text(const struct tw_probe *probe)
{
    struct tw_str text = probe->head;
    bool has_header = false;
    bool only_header = true;

    while (text.size) {
        struct tw_str line = tw_take_line(&text);

        if (memchr(line.data, '\0', line.size))
            return has_header && only_header;
        if (tw_ftrace_is_event_line(line))
            return true;
        has_header |= tw_str_starts(line, TW_STR("# tracer:"));
        only_header &= !has_header || !line.size || line.data[0] == '#';
    }
    return has_header && only_header;
}

static void *open_text(const struct tw_source *source, struct tw_error *err)
{
    return tw_lines_open(source, tw_ftrace_is_event_line, err);
}

static void close_text(void *reader)
{
    tw_lines_close(reader);
}

static enum tw_step read_text(void *reader, struct tw_chunk *chunk, struct tw_batch *batch,
                              struct tw_error *err)
{
    return tw_lines_read(reader, chunk, batch, err);
}

static bool parse_text(const void *reader, const struct tw_chunk *chunk, struct tw_batch *batch,
                       struct tw_error *err)
{
    (void)reader;
    tw_ftrace_text_parse(tw_buffer_str(&chunk->bytes), batch);
    return tw_batch_check(batch, err);
}

const struct tw_reader_class tw_ftrace_reader = {
    .id = "ftrace-text",
    .name = "ftrace text",
    .calls = &tw_trace_event_calls,
    .probe = probe_text,
    .open = open_text,
    .close = close_text,
    .read = read_text,
    .parse = parse_text,
};
