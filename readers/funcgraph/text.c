#include "readers/funcgraph/text.h"

#include "base/event/fields.h"
#include "readers/common/input/lines.h"
#include "readers/ftrace/body.h"
#include "readers/ftrace/graph.h"
#include "readers/ftrace/text.h"
#include "readers/funcgraph/columns.h"

/* What lasts for one piece of text. */
struct parser {
    struct tw_graph_text *graph;
    struct tw_ftrace_bodies bodies;
    struct tw_graph_middles middles;
    struct tw_str comm; /* Where the last name stood, which is `comm_name`. */
    tw_name comm_name;
};

static void set_task(struct tw_graph_cpu *cpu, struct tw_graph_task task)
{
    cpu->known = true;
    cpu->tid = task.tid;
    cpu->comm_size = (uint8_t)TW_MIN(task.comm.size, sizeof cpu->comm);
    memcpy(cpu->comm, task.comm.data, cpu->comm_size);
}

/* Passes the lines that lack this byte, and takes the next. It is empty if there is none. */
static struct tw_str take_line_with(struct tw_str *text, char byte)
{
    const char *found = memchr(text->data, byte, text->size);
    const char *before = found ? memrchr(text->data, '\n', (size_t)(found - text->data)) : NULL;

    if (before || !found)
        *text = tw_str_between(found ? before + 1 : tw_str_end(*text), tw_str_end(*text));
    return tw_take_line(text);
}

void tw_graph_text_foresee(struct tw_graph_text *graph, struct tw_str text)
{
    while (text.size) {
        struct tw_graph_switch change;

        if (tw_graph_switch_parse(take_line_with(&text, '>'), &change) &&
            !graph->cpus[change.cpu].known)
            set_task(&graph->cpus[change.cpu], change.prev);
    }
}

static void name_after_cpu(struct tw_batch *batch, struct tw_event *event)
{
    event->flags |= TW_EVENT_LOCAL_TID | TW_EVENT_TEXT_TID | TW_EVENT_TEXT_PID;
    event->pid = tw_batch_constant(batch, "unknown");
    event->tid =
        event->cpu == TW_NO_CPU ? event->pid : tw_names_printf(&batch->names, "CPU %d", event->cpu);
    tw_notes_warn(&batch->notes, TW_WARN_UNKNOWN_THREAD, 1, TW_LINE(batch->lines));
}

static void give_thread(struct parser *parser, struct tw_event *event, struct tw_graph_task task)
{
    const struct tw_graph_text *graph = parser->graph;
    struct tw_batch *batch = parser->bodies.batch;

    if (task.tid == TW_NO_ID && event->cpu != TW_NO_CPU && graph->cpus[event->cpu].known) {
        const struct tw_graph_cpu *cpu = &graph->cpus[event->cpu];

        task = (struct tw_graph_task){ { cpu->comm, cpu->comm_size }, cpu->tid };
    }
    event->tid = task.tid;
    if (task.comm.data != parser->comm.data || task.comm.size != parser->comm.size) {
        parser->comm = task.comm;
        parser->comm_name = tw_batch_intern(batch, task.comm);
    }
    event->comm = parser->comm_name;
    if (task.tid == TW_NO_ID)
        name_after_cpu(batch, event);
}

/* Tracepoints are printed as "name: fields", and system calls in their own way. */
static bool names_an_event(struct tw_str text)
{
    size_t length = 0;

    while (length < text.size && (tw_is_digit(text.data[length]) || text.data[length] == '_' ||
                                  (text.data[length] >= 'a' && text.data[length] <= 'z')))
        length++;
    return tw_str_starts(text, TW_STR("sys_")) ||
           (length && tw_str_starts(tw_str_skip(text, length), TW_STR(": ")));
}

/* Takes the mark that ends a comment; false if it goes on in the next line. */
static bool drop_comment_end(struct tw_str *text)
{
    bool ends = tw_str_ends(*text, TW_STR("*/"));

    text->size -= ends ? strlen("*/") : 0;
    *text = tw_str_trim(*text);
    return ends;
}

static void read_comment(struct tw_ftrace_bodies *bodies, struct tw_event *event,
                         struct tw_str text)
{
    struct tw_batch *batch = bodies->batch;
    enum tw_body_result result;

    if (names_an_event(text)) {
        result = tw_ftrace_event_parse(bodies, event, text);
    } else {
        event->name = tw_batch_constant(batch, "print");
        result = tw_ftrace_body_parse(bodies, event, text);
    }
    if (result == TW_BODY_MALFORMED)
        tw_notes_warn(&batch->notes, TW_WARN_MALFORMED_EVENT, 1, TW_LINE(batch->lines));
}

/* `text` is the line's, trimmed. */
static bool add_event(struct parser *parser, const struct tw_graph_line *line, struct tw_str text)
{
    struct tw_graph_text *graph = parser->graph;
    struct tw_ftrace_bodies *bodies = &parser->bodies;
    struct tw_batch *batch = bodies->batch;
    size_t count = batch->events.count;
    struct tw_event *event = tw_batch_add(batch, line->has_time ? line->ts_ns : 0, TW_NO_NAME);
    bool is_comment = tw_str_take(&text, TW_STR("/*"));

    event->cpu = line->cpu;
    event->flags = line->flags;
    if (!is_comment && !tw_graph_call(batch, event, line->text, line->duration_ns)) {
        batch->events.count = count;
        return false;
    }
    give_thread(parser, event, line->task);
    graph->in_comment = is_comment && !drop_comment_end(&text);
    if (is_comment)
        read_comment(bodies, event, text);
    else
        event->name = tw_batch_constant(
            batch, event->kind == TW_EVENT_CALL_END ? "funcgraph_exit" : "funcgraph_entry");
    if (!graph->has_times)
        tw_notes_warn_with(&batch->notes, TW_WARN_INVENTED_TIMES, 1, TW_LINE(batch->lines),
                           "lines are placed by their durations, which are exact; record with the "
                           "option funcgraph-abstime");
    return true;
}

static void read_line(struct parser *parser, struct tw_str text)
{
    struct tw_graph_text *graph = parser->graph;
    struct tw_ftrace_bodies *bodies = &parser->bodies;
    struct tw_graph_line line;

    tw_graph_split_usual(&parser->middles, text, &line);
    struct tw_str trimmed = tw_str_trim(line.text);
    struct tw_graph_switch change;

    if (graph->in_comment && !line.has_columns) {
        graph->in_comment = !drop_comment_end(&trimmed);
        tw_fields_add_text(bodies->batch, TW_STR("continued"), trimmed);
        return;
    }
    if (!trimmed.size || tw_str_starts(trimmed, TW_STR("-----")) ||
        (line.has_time == graph->has_times && add_event(parser, &line, trimmed)))
        return;
    if (!tw_graph_switch_parse(text, &change)) {
        tw_ftrace_read_notice(bodies->batch, text);
        return;
    }
    set_task(&graph->cpus[change.cpu], change.next);
    parser->comm.data = NULL; /* Another name may now stand there. */
}

void tw_graph_text_parse(struct tw_graph_text *graph, struct tw_str text, struct tw_batch *batch)
{
    struct parser parser = { graph, { .batch = batch } };

    graph->in_comment = false;
    for (struct tw_str rest = text; rest.size;) {
        batch->lines++;
        read_line(&parser, tw_take_line(&rest));
    }
    tw_warn_if_cut(batch, text);
    tw_ftrace_bodies_free(&parser.bodies);
}
