/* Thread Status and Thread Wakeups, which differ in their arrows: a row for each thread, under its
 * parent. Entry ids are attributes. */
#include "analyses/common/views/rows.h"
#include "analyses/kernel/syscalls.h"
#include "base/text/units.h"

static const struct tw_style arrow_style = { "CPU transition", "Arrows", 0x646464, 0.1, NULL };
static const struct tw_style wakeup_style = { "Wakeup", "Arrows", 0xc86400, 0.1, NULL };
static const struct tw_style inferred_style = { "Inferred wakeup", "Arrows", 0xa0a0a0, 0.1, NULL };

struct row {
    const struct tw_kernel_result *kernel;
    struct tw_syscall_namer syscalls;
    tw_thread_number thread;
};

struct listed {
    int64_t tid;
    tw_thread_number number;
};

/* The tree, as links between thread numbers; 0 is the root. */
struct links {
    tw_thread_number parent, first_child, next_sibling;
};

static bool applies(const void *result)
{
    return ((const struct tw_kernel_result *)result)->thread_attrs.count > 0;
}

static void send_status_styles(struct tw_sink *sink)
{
    for (size_t status = TW_STATUS_UNKNOWN; status <= TW_STATUS_WAIT; status++)
        sink->style(sink, &tw_status_styles[status]);
}

static void send_styles(struct tw_sink *sink)
{
    send_status_styles(sink);
    sink->style(sink, &arrow_style);
}

/* Idle threads go by their CPU, before all others. */
static int64_t sort_key(const struct tw_thread *thread)
{
    return thread->idle_cpu == TW_NO_CPU ? thread->tid.number : thread->idle_cpu - TW_MAX_CPUS;
}

static int by_falling_tid(const void *left, const void *right)
{
    const struct listed *a = left;
    const struct listed *b = right;

    return a->tid != b->tid ? TW_COMPARE(b->tid, a->tid) : TW_COMPARE(b->number, a->number);
}

static bool link_threads(const struct tw_kernel_result *kernel, struct links *links,
                         struct tw_error *err)
{
    TW_ARRAY(struct listed) order = { 0 };

    if (!tw_array_reserve(&order, kernel->thread_attrs.count))
        return tw_fail_memory(err);
    for (tw_thread_number number = 1; number < kernel->thread_attrs.count; number++) {
        if (kernel->thread_attrs.items[number])
            order.items[order.count++] =
                (struct listed){ sort_key(tw_thread_at(kernel->processes, number)), number };
    }
    tw_array_sort(&order, by_falling_tid);
    for (size_t i = 0; i < order.count; i++) {
        tw_thread_number number = order.items[i].number;
        tw_thread_number parent = tw_thread_at(kernel->processes, number)->parent;

        links[number].parent = kernel->thread_attrs.items[parent] ? parent : 0;
        links[number].next_sibling = links[links[number].parent].first_child;
        links[links[number].parent].first_child = number;
    }
    free(order.items);
    return true;
}

static void send_thread(const struct tw_kernel_result *kernel, tw_thread_number number,
                        tw_thread_number parent, struct tw_sink *sink)
{
    const struct tw_processes *model = kernel->processes;
    const struct tw_thread *thread = tw_thread_at(model, number);
    struct tw_str name = tw_names_text(&model->names, thread->name);
    int64_t pid = tw_process_of(model, number)->pid.number;
    int64_t parent_tid = parent ? tw_thread_at(model, parent)->tid.number : 0;

    pid = pid == TW_NO_ID ? thread->tid.number : pid;
    struct tw_label ids[] = { tw_label_integer(thread->tid.number), tw_label_integer(pid),
                              parent ? tw_label_integer(parent_tid) : (struct tw_label){ "" } };
    struct tw_entry entry = {
        .id = (int32_t)kernel->thread_attrs.items[number],
        .parent = parent ? (int32_t)kernel->thread_attrs.items[parent] : TW_ROOT_ENTRY,
        .span = thread->life,
        .has_data = true,
        .labels = { name, tw_str_of(ids[0].text), tw_str_of(ids[1].text), tw_str_of(ids[2].text) },
        .metadata = { { "Exec_Name", name, 0 },
                      { "TID", .number = thread->tid.number },
                      { "PID", .number = pid },
                      { parent ? "PTID" : NULL, .number = parent_tid } },
    };

    sink->entry(sink, &entry);
}

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_kernel_result *kernel = view->result;
    struct links *links = tw_alloc(kernel->thread_attrs.count, sizeof *links, err);
    struct tw_entry root = tw_root_entry(view);
    bool ok = links && link_threads(kernel, links, err);

    sink->entry(sink, &root);
    for (tw_thread_number at = ok ? links[0].first_child : 0; at;) {
        send_thread(kernel, at, links[at].parent, sink);
        if (links[at].first_child) {
            at = links[at].first_child;
            continue;
        }
        while (at && !links[at].next_sibling)
            at = links[at].parent;
        at = links[at].next_sibling;
    }
    free(links);
    return ok;
}

static bool is_thread(const struct tw_kernel_result *kernel, uint32_t entry)
{
    return entry < tw_state_attr_count(kernel->state) &&
           tw_state_fact(kernel->state, entry, "thread").type;
}

static struct row row_of(const struct tw_view *view, uint32_t entry)
{
    const struct tw_kernel_result *kernel = view->result;

    return (struct row){ kernel, tw_syscall_namer_of(kernel, view->index),
                         (tw_thread_number)tw_state_fact(kernel->state, entry, "thread").integer };
}

static struct tw_str syscall_in(const struct row *row, const struct tw_interval *interval)
{
    return tw_syscall_label(
        &row->syscalls,
        tw_syscall_at(row->kernel, row->thread, interval->start_ns, interval->detail.second));
}

static void paint(const void *row, const struct tw_interval *interval, struct tw_look *look,
                  struct tw_buffer *label)
{
    struct tw_interval revised = *interval;

    (void)label;
    tw_kernel_revise(((const struct row *)row)->kernel, &revised);
    look->style = tw_status_styles[tw_status_of(&revised)].key;
    if (tw_status_of(interval) == TW_STATUS_SYSCALL)
        look->label = syscall_in(row, interval);
}

static bool send_rows(const struct tw_view *view, const uint32_t *entries, size_t count,
                      struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_kernel_result *kernel = view->result;

    for (size_t i = 0; i < count; i++) {
        if (!is_thread(kernel, entries[i]))
            continue;
        const struct row row = row_of(view, entries[i]);
        struct tw_row_source source = { kernel->state, entries[i], paint, &row };

        if (!tw_send_row(view, entries[i], source, window, sink, err))
            return false;
    }
    return true;
}

static bool send_arrows(const struct tw_view *view, struct tw_window window, struct tw_sink *sink,
                        struct tw_error *err)
{
    return tw_send_arrows(&((const struct tw_kernel_result *)view->result)->arrows, arrow_style.key,
                          window, sink, err);
}

static bool send_blocked_reason(const struct tw_state *state, tw_attr thread, int64_t slept_ns,
                                struct tw_sink *sink, struct tw_error *err)
{
    tw_attr reasons = tw_state_find(state, thread, "Blocked_reason");
    struct tw_interval reason;

    if (!reasons)
        return true;
    if (!tw_state_at(state, reasons, slept_ns, &reason, err))
        return false;
    if (reason.value.type == TW_VALUE_STRING && reason.start_ns == slept_ns) {
        sink->detail(sink, TW_STR("Blocked in"),
                     tw_names_text(tw_state_names(state), reason.value.string));
        tw_sink_detail(sink, "I/O wait", reason.detail.first ? "yes" : "no");
    }
    return true;
}

static void send_waker(const struct tw_kernel_result *kernel, struct tw_waker waker,
                       struct tw_sink *sink)
{
    struct tw_str device = tw_kernel_device(kernel, waker);
    struct tw_buffer text = { 0 };

    if (waker.cause == TW_CAUSE_THREAD && waker.who < kernel->thread_attrs.count) {
        const struct tw_thread *thread = tw_thread_at(kernel->processes, waker.who);

        tw_processes_label(kernel->processes, thread->name, thread->tid, &text);
    } else if (tw_cause_is_interrupt(waker.cause)) {
        tw_buffer_printf(&text, device.size ? "%s (%s)" : "%s", tw_cause_name(waker.cause),
                         device.data);
    }
    if (text.size)
        sink->detail(sink, TW_STR("Woken by"), tw_buffer_str(&text));
    tw_buffer_free(&text);
}

static bool send_tooltip(const struct tw_view *view, struct tw_element element,
                         struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_kernel_result *kernel = view->result;
    struct tw_interval interval;

    if (element.type != TW_ELEMENT_STATE || !is_thread(kernel, element.entry))
        return true;
    if (!tw_state_at(kernel->state, element.entry, element.ts_ns, &interval, err))
        return false;
    tw_kernel_revise(kernel, &interval);
    const struct row row = row_of(view, element.entry);
    enum tw_status status = tw_status_of(&interval);
    struct tw_str letters = tw_kernel_letters(kernel, &interval);

    if (status)
        tw_sink_detail(sink, "Status", tw_status_styles[status].key);
    if (interval.detail.first)
        tw_sink_detail(sink, "CPU", tw_label_integer(interval.detail.first - 1).text);
    if (status == TW_STATUS_SYSCALL)
        sink->detail(sink, TW_STR("System call"), syscall_in(&row, &interval));
    if (letters.size)
        sink->detail(sink, TW_STR("Scheduler state"), letters);
    send_waker(kernel, tw_waker_of(&interval), sink);
    if (tw_kernel_is_inferred(kernel, &interval))
        tw_sink_detail(sink, "Inferred", "yes");
    return status != TW_STATUS_BLOCKED ||
           send_blocked_reason(kernel->state, element.entry, interval.start_ns, sink, err);
}

static bool has_wakeups(const void *result)
{
    return ((const struct tw_kernel_result *)result)
        ->latencies.lists[TW_SEGMENT_LIST_THREAD_WAKEUPS]
        .count;
}

static void send_wakeup_styles(struct tw_sink *sink)
{
    send_status_styles(sink);
    sink->style(sink, &wakeup_style);
    sink->style(sink, &inferred_style);
}

static bool send_wakeups(const struct tw_view *view, struct tw_window window, struct tw_sink *sink,
                         struct tw_error *err)
{
    const struct tw_kernel_result *kernel = view->result;
    const tw_attr *attrs = kernel->thread_attrs.items;
    tw_arrow_list found = { 0 };
    bool ok = tw_latencies_arrows(&kernel->latencies, window.range, window.samples, view->cancel,
                                  &found, err);

    for (size_t i = 0; ok && i < found.count; i++) {
        const struct tw_arrow *arrow = &found.items[i];

        sink->arrow(sink, attrs[tw_wakeup_waker(arrow->source)], attrs[arrow->target],
                    (struct tw_range){ arrow->start_ns, arrow->end_ns },
                    (tw_wakeup_is_inferred(arrow->source) ? inferred_style : wakeup_style).key);
    }
    free(found.items);
    return ok;
}

static const struct tw_column columns[] = {
    { "Exec_Name", TW_DATA_STRING, "The thread's last name" },
    { "TID", TW_DATA_NUMBER, NULL },
    { "PID", TW_DATA_NUMBER, NULL },
    { "PTID", TW_DATA_NUMBER, "The thread that made it" },
    { NULL },
};

const struct tw_output_class tw_thread_status_output = {
    .id = TW_TRACE_COMPASS "internal.analysis.os.linux.core.threadstatus.ThreadStatusDataProvider",
    .name = "Thread Status",
    .description = "What each thread was doing: running, in a system call, interrupted, or waiting",
    .type = TW_OUTPUT_TIME_GRAPH,
    .analysis = &tw_kernel_analysis,
    .columns = columns,
    .applies = applies,
    .styles = send_styles,
    .tree = send_tree,
    .rows = send_rows,
    .arrows = send_arrows,
    .tooltip = send_tooltip,
};

const struct tw_output_class tw_wakeups_output = {
    .id = "tracewell.kernel.wakeups",
    .name = "Thread Wakeups",
    .description = "Thread Status, with an arrow from each waker to the run that it brought about",
    .type = TW_OUTPUT_TIME_GRAPH,
    .analysis = &tw_kernel_analysis,
    .columns = columns,
    .applies = has_wakeups,
    .styles = send_wakeup_styles,
    .tree = send_tree,
    .rows = send_rows,
    .arrows = send_wakeups,
    .tooltip = send_tooltip,
};
