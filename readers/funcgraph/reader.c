/* A call's time and thread depend on the lines before it, so the text is parsed in order. */
#include "readers/funcgraph/reader.h"

#include "readers/common/input/lines.h"
#include "readers/ftrace/graph.h"
#include "readers/ftrace/prefix.h"
#include "readers/ftrace/text.h"
#include "readers/funcgraph/columns.h"
#include "readers/funcgraph/stacks.h"
#include "readers/funcgraph/text.h"

struct dialect {
    bool is_graph;
    bool is_report; /* As trace-cmd prints it, with ftrace's usual columns. */
    bool has_times, has_tasks;
};

struct reader {
    struct tw_lines *lines;
    struct dialect dialect;
    struct tw_graph_stacks stacks;
    struct tw_graph_text text;
};

static bool is_call(struct tw_str text)
{
    text = tw_str_trim(text);
    return tw_str_starts(text, TW_STR("}")) || tw_str_find(text, TW_STR(") {")) ||
           tw_str_find(text, TW_STR(");"));
}

/* The first call in the text decides. With no header it must have two columns, or source code would
 * be taken for a trace. */
static struct dialect find_dialect(struct tw_str head)
{
    bool has_header = false;
    bool has_events = false;

    while (head.size) {
        struct tw_str text = tw_take_line(&head);
        struct tw_ftrace_prefix prefix;

        if (memchr(text.data, '\0', text.size))
            break;
        if (tw_str_starts(text, TW_STR("#"))) {
            has_header |= tw_str_starts(text, TW_STR("# tracer: function_graph"));
            continue;
        }
        struct tw_graph_line line = tw_graph_split(text);
        int columns = line.has_time + (line.cpu != TW_NO_CPU) + (line.task.tid != TW_NO_ID) +
                      (line.duration_ns != TW_GRAPH_NO_DURATION);

        if (!has_events && (has_header || columns >= 2) && is_call(line.text))
            return (struct dialect){ true, false, line.has_time, line.task.tid != TW_NO_ID };
        if (line.has_columns || !tw_ftrace_prefix_parse(text, &prefix))
            continue;
        if (tw_str_starts(prefix.rest, TW_STR("funcgraph_e")))
            return (struct dialect){ true, true, true, true };
        has_events = true;
    }
    return (struct dialect){ .is_graph = false };
}

static bool probe_graph(const struct tw_probe *probe)
{
    return find_dialect(probe->head).is_graph;
}

static bool read_dialect(struct reader *reader, const struct tw_source *source,
                         struct tw_error *err)
{
    struct tw_input *input = tw_input_open(source, err);
    struct tw_str head;
    bool ok = input && tw_input_peek(input, TW_PROBE_BYTES, &head, err);

    if (ok)
        reader->dialect = find_dialect(head);
    reader->text.has_times = reader->dialect.has_times;
    reader->stacks.invents_times = !reader->dialect.has_times;
    tw_input_close(input);
    return ok;
}

static bool has_columns(struct tw_str line)
{
    return tw_graph_split(line).has_columns;
}

static bool foresee_tasks(struct reader *reader, const struct tw_source *source,
                          struct tw_error *err)
{
    const struct tw_source unreported = { source->path, source->scratch_folder, source->cancel };
    struct tw_lines *lines = tw_lines_open(&unreported, has_columns, err);
    struct tw_chunk chunk = { 0 };
    struct tw_batch ignored = { 0 };
    enum tw_step step = lines ? TW_STEP_ITEM : TW_STEP_FAILED;

    while (step == TW_STEP_ITEM) {
        tw_graph_text_foresee(&reader->text, tw_buffer_str(&chunk.bytes));
        tw_buffer_clear(&chunk.bytes);
        step = tw_go_on(source->cancel, err) ? tw_lines_read(lines, &chunk, &ignored, err)
                                             : TW_STEP_FAILED;
    }
    tw_batch_free(&ignored);
    tw_buffer_free(&chunk.bytes);
    tw_lines_close(lines);
    return step == TW_STEP_END;
}

static void close_graph(void *state)
{
    struct reader *reader = state;

    tw_lines_close(reader->lines);
    tw_graph_stacks_free(&reader->stacks);
    free(reader);
}

static void *open_graph(const struct tw_source *source, struct tw_error *err)
{
    struct reader *reader = tw_alloc(1, sizeof *reader, err);

    if (!reader)
        return NULL;
    if (read_dialect(reader, source, err) &&
        (reader->dialect.has_tasks || foresee_tasks(reader, source, err)))
        reader->lines = tw_lines_open(
            source, reader->dialect.is_report ? tw_ftrace_is_event_line : has_columns, err);
    if (reader->lines)
        return reader;
    close_graph(reader);
    return NULL;
}

static enum tw_step read_graph(void *state, struct tw_chunk *chunk, struct tw_batch *batch,
                               struct tw_error *err)
{
    struct reader *reader = state;
    enum tw_step step = tw_lines_read(reader->lines, chunk, batch, err);

    if (step != TW_STEP_ITEM)
        return step;
    if (reader->dialect.is_report)
        tw_ftrace_text_parse(tw_buffer_str(&chunk->bytes), batch);
    else
        tw_graph_text_parse(&reader->text, tw_buffer_str(&chunk->bytes), batch);
    return tw_graph_stacks_fit(&reader->stacks, batch, err) && tw_batch_check(batch, err)
               ? TW_STEP_ITEM
               : TW_STEP_FAILED;
}

const struct tw_reader_class tw_funcgraph_reader = {
    .id = "function-graph",
    .name = "function_graph text",
    .calls = &tw_trace_event_calls,
    .probe = probe_graph,
    .open = open_graph,
    .close = close_graph,
    .read = read_graph,
};
