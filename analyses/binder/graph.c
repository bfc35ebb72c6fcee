/* The time graph of binder calls: under each process its threads, each with a row for its outermost
 * calls and replies, and further rows for those that nest. Entry ids are attributes; those of
 * processes follow them. */
#include <inttypes.h>

#include "analyses/binder/analysis.h"
#include "analyses/common/views/rows.h"
#include "base/text/units.h"

enum look { CALL, SERVING, FAILED, UNFINISHED, ARROW, LOOKS };

static const struct tw_style styles[LOOKS] = {
    [CALL] = { "Binder call", "Binder", 0xe0b050, 1, NULL },
    [SERVING] = { "Binder reply", "Binder", 0x60b878, 1, NULL },
    [FAILED] = { "Failed binder call", "Binder", 0xd85050, 1, NULL },
    [UNFINISHED] = { "Binder call with no end", "Binder", 0xb0b0b0, 0.5, NULL },
    [ARROW] = { "Binder message", "Arrows", 0x646464, 0.1, NULL },
};

static void send_styles(struct tw_sink *sink)
{
    for (enum look look = 0; look < LOOKS; look++)
        sink->style(sink, &styles[look]);
}

struct listed {
    int64_t pid, tid;
    tw_process_number process;
    tw_thread_number thread;
};

typedef TW_ARRAY(struct listed) thread_list;

static int by_ids(const void *left, const void *right)
{
    const struct listed *a = left;
    const struct listed *b = right;

    if (a->process != b->process)
        return a->pid != b->pid ? TW_COMPARE(a->pid, b->pid) : TW_COMPARE(a->process, b->process);
    return a->tid != b->tid ? TW_COMPARE(a->tid, b->tid) : TW_COMPARE(a->thread, b->thread);
}

static bool list_threads(const struct tw_binder_result *binder, thread_list *list)
{
    const struct tw_processes *model = binder->kernel->processes;

    for (tw_thread_number number = 1; number < binder->thread_attrs.count; number++) {
        const struct tw_thread *thread = tw_thread_at(model, number);
        const struct listed listed = { tw_process_of(model, number)->pid.number, thread->tid.number,
                                       thread->process, number };

        if (binder->thread_attrs.items[number] && !tw_array_push(list, listed))
            return false;
    }
    tw_array_sort(list, by_ids);
    return true;
}

static struct tw_str label_of(const struct tw_processes *model, tw_name name, struct tw_id id,
                              struct tw_buffer *label)
{
    label->size = 0;
    tw_processes_label(model, name, id, label);
    return tw_buffer_str(label);
}

static void send_thread(const struct tw_binder_result *binder, const struct listed *listed,
                        bool is_first_of_process, struct tw_buffer *label, struct tw_sink *sink)
{
    const struct tw_processes *model = binder->kernel->processes;
    const struct tw_process *process = tw_process_of(model, listed->thread);
    const struct tw_thread *thread = tw_thread_at(model, listed->thread);
    const tw_attr attr = binder->thread_attrs.items[listed->thread];
    struct tw_entry entry = { .id = (int32_t)(tw_state_attr_count(binder->state) + listed->process),
                              .parent = TW_ROOT_ENTRY,
                              .span = tw_state_span(binder->state),
                              .labels = { label_of(model, process->name, process->pid, label) },
                              .metadata = { { "PID", .number = listed->pid } } };

    if (is_first_of_process)
        sink->entry(sink, &entry);
    entry.parent = entry.id;
    entry.id = (int32_t)attr;
    entry.has_data = true;
    entry.labels[0] = label_of(model, thread->name, thread->tid, label);
    entry.metadata[1] = (struct tw_metadata){ "TID", .number = listed->tid };
    sink->entry(sink, &entry);
    entry.parent = entry.id;
    entry.labels[0] = TW_STR("Nested");
    for (tw_attr row = tw_state_first_child(binder->state, attr); row;
         row = tw_state_next_sibling(binder->state, row)) {
        entry.id = (int32_t)row;
        sink->entry(sink, &entry);
    }
}

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_binder_result *binder = view->result;
    const struct tw_entry root = tw_root_entry(view);
    struct tw_buffer label = { 0 };
    thread_list list = { 0 };

    if (tw_state_attr_count(binder->state) + binder->kernel->processes->processes.count >
        view->id_limit)
        return tw_fail(err, TW_ERR_LIMIT, "'%s' has too many threads to list them",
                       view->trace_name);
    bool ok = list_threads(binder, &list) || tw_fail_memory(err);

    sink->entry(sink, &root);
    for (size_t i = 0; ok && i < list.count; i++)
        send_thread(binder, &list.items[i],
                    !i || list.items[i - 1].process != list.items[i].process, &label, sink);
    ok = ok && tw_buffer_check(&label, err);
    tw_buffer_free(&label);
    free(list.items);
    return ok;
}

static void paint(const void *binder, const struct tw_interval *frame, struct tw_look *look,
                  struct tw_buffer *label)
{
    const uint32_t bits = frame->detail.second;
    const enum look shown = bits & TW_FRAME_UNFINISHED ? UNFINISHED
                            : bits & TW_BINDER_FAILED  ? FAILED
                            : bits & TW_BINDER_SERVES  ? SERVING
                                                       : CALL;

    tw_binder_add_method_name(binder, (uint64_t)frame->value.integer, label);
    *look = (struct tw_look){ styles[shown].key, tw_buffer_str(label) };
}

static bool is_row(const struct tw_binder_result *binder, uint32_t entry)
{
    return entry && entry < tw_state_attr_count(binder->state);
}

static bool send_rows(const struct tw_view *view, const uint32_t *entries, size_t count,
                      struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_binder_result *binder = view->result;

    for (size_t i = 0; i < count; i++) {
        const struct tw_row_source source = { binder->state, entries[i], paint, binder };

        if (is_row(binder, entries[i]) && !tw_send_row(view, entries[i], source, window, sink, err))
            return false;
    }
    return true;
}

static bool send_arrows(const struct tw_view *view, struct tw_window window, struct tw_sink *sink,
                        struct tw_error *err)
{
    const struct tw_binder_result *binder = view->result;
    tw_arrow_list found = { 0 };
    bool ok =
        tw_arrows_query(&binder->links.store.arrows, window.range, window.samples, &found, err);

    for (size_t i = 0; ok && i < found.count; i++) {
        const struct tw_arrow *arrow = &found.items[i];

        sink->arrow(sink, tw_binder_thread_attr(binder, arrow->source & ~TW_ARROW_ON_TRACK),
                    tw_binder_thread_attr(binder, arrow->target & ~TW_ARROW_ON_TRACK),
                    (struct tw_range){ arrow->start_ns, arrow->end_ns }, styles[ARROW].key);
    }
    free(found.items);
    return ok;
}

static void send_thread_name(const struct tw_processes *model, const char *key,
                             tw_thread_number number, struct tw_buffer *text, struct tw_sink *sink)
{
    if (number && number < model->threads.count)
        sink->detail(sink, tw_str_of(key),
                     label_of(model, tw_thread_at(model, number)->name,
                              tw_thread_at(model, number)->tid, text));
}

static void send_duration(const char *key, int64_t duration_ns, struct tw_sink *sink)
{
    tw_sink_detail(sink, key, tw_label_duration((double)duration_ns).text);
}

static bool describe_call(const struct tw_binder_result *binder, const struct tw_interval *frame,
                          struct tw_buffer *text, struct tw_sink *sink, struct tw_error *err)
{
    struct tw_binder_cursor cursor = { 0 };
    const struct tw_binder_call *call =
        tw_binder_call_at(binder, &cursor, frame->detail.first, err);

    if (!call)
        return false;
    tw_sink_detail(sink, "Transaction", tw_label_integer(call->transaction).text);
    send_thread_name(binder->kernel->processes, "Server", call->server, text, sink);
    if (call->server)
        send_duration("Queued", call->received_ns - call->sent_ns, sink);
    if (frame->detail.second)
        return true;
    send_duration("Served", call->replied_ns - call->received_ns, sink);
    send_duration("Return", call->returned_ns - call->replied_ns, sink);
    if (tw_binder_is_inferred(binder, call))
        tw_sink_detail(sink, "Inferred", "events were lost meanwhile");
    return true;
}

static bool send_tooltip(const struct tw_view *view, struct tw_element element,
                         struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_binder_result *binder = view->result;
    struct tw_interval frame = { 0 };
    struct tw_buffer text = { 0 };
    bool ok = true;

    if (element.type == TW_ELEMENT_STATE && is_row(binder, element.entry) &&
        !tw_state_at(binder->state, element.entry, element.ts_ns, &frame, err))
        return false;
    if (!frame.value.type)
        return true;
    tw_binder_add_method_name(binder, (uint64_t)frame.value.integer, &text);
    sink->detail(sink, TW_STR("Method"), tw_buffer_str(&text));
    if (frame.detail.second & TW_BINDER_SERVES)
        send_thread_name(binder->kernel->processes, "Client", frame.detail.first, &text, sink);
    else
        ok = describe_call(binder, &frame, &text, sink, err);
    if (frame.detail.second & TW_FRAME_UNFINISHED)
        tw_sink_detail(sink, "Unfinished", "the trace has no end for this call");
    if (frame.detail.second & TW_BINDER_FAILED)
        tw_sink_detail(sink, "Failed",
                       "the server was dead or frozen, or the kernel refused the call");
    ok = ok && tw_buffer_check(&text, err);
    tw_buffer_free(&text);
    return ok;
}

const struct tw_output_class tw_binder_graph_output = {
    .id = "tracewell.binder",
    .name = "Binder",
    .description = "Each thread's binder calls and replies, with an arrow for each message",
    .type = TW_OUTPUT_TIME_GRAPH,
    .analysis = &tw_binder_analysis,
    .applies = tw_binder_applies,
    .tree = send_tree,
    .rows = send_rows,
    .styles = send_styles,
    .arrows = send_arrows,
    .tooltip = send_tooltip,
};
