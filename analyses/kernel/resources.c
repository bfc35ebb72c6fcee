/* The Resources Status output: each CPU's thread, status and frequency, and each interrupt.
 *
 * Entry ids are attributes. A vector on one CPU is listed twice, and its entry under the vector has
 * the number of attributes added to its id. A CPU's own attribute serves as the blank row after it.
 */
#include <inttypes.h>

#include "analyses/common/views/rows.h"
#include "analyses/kernel/syscalls.h"
#include "base/text/units.h"

static const struct tw_style thread_style = { "thread", "Threads", 0x7fa8d8, 1, NULL };
static const struct tw_style frequency_style = { "frequency", "Frequency", 0x3d7fc2, 1, NULL };

enum row_kind { NO_ROW, THREAD_ROW, STATUS_ROW, FREQUENCY_ROW, VECTOR_ROW };

struct row {
    const struct tw_kernel_result *kernel;
    tw_attr attr;
    enum row_kind kind;
    int64_t highest_khz;
    struct tw_syscall_namer syscalls;
};

struct numbered {
    int64_t number;
    tw_attr attr;
};

typedef TW_ARRAY(struct numbered) numbered_list;

struct lister {
    const struct tw_state *state;
    struct tw_sink *sink;
    numbered_list cpus;
    struct tw_buffer label;
    bool failed;
};

static bool applies(const void *result)
{
    return tw_state_find(((const struct tw_kernel_result *)result)->state, TW_ROOT_ATTR, "CPUs");
}

static void send_styles(struct tw_sink *sink)
{
    static const enum tw_status shown[] = { TW_STATUS_IDLE,    TW_STATUS_USER,
                                            TW_STATUS_SYSCALL, TW_STATUS_INTERRUPT,
                                            TW_STATUS_SOFTIRQ, TW_STATUS_SOFTIRQ_RAISED };

    for (size_t i = 0; i < TW_ARRAY_LEN(shown); i++)
        sink->style(sink, &tw_status_styles[shown[i]]);
    sink->style(sink, &thread_style);
    sink->style(sink, &frequency_style);
}

static int by_number(const void *left, const void *right)
{
    return TW_COMPARE(((const struct numbered *)left)->number,
                      ((const struct numbered *)right)->number);
}

/* The children of `parent`/`folder`, in the order of their numbers. */
static numbered_list list_numbered(struct lister *lister, tw_attr parent, const char *folder)
{
    const struct tw_state *state = lister->state;
    tw_attr holder = tw_state_find(state, parent, folder);
    numbered_list list = { 0 };

    for (tw_attr attr = holder ? tw_state_first_child(state, holder) : 0; attr;
         attr = tw_state_next_sibling(state, attr))
        lister->failed |= !tw_array_push(
            &list, (struct numbered){ tw_state_fact(state, attr, "number").integer, attr });
    tw_array_sort(&list, by_number);
    return list;
}

/* Sends an entry under the label that has been written. `cpu` may be TW_NO_CPU. */
static void send_entry(struct lister *lister, size_t id, tw_attr parent, int64_t cpu)
{
    struct tw_entry entry = { .id = (int32_t)id,
                              .parent = (int32_t)parent,
                              .span = tw_state_span(lister->state),
                              .has_data = lister->label.size > 0,
                              .labels = { tw_buffer_str(&lister->label) },
                              .metadata = { { cpu == TW_NO_CPU ? NULL : "CPU", .number = cpu } } };

    lister->sink->entry(lister->sink, &entry);
    lister->failed |= lister->label.failed;
    tw_buffer_clear(&lister->label);
}

static void write_vector_label(struct lister *lister, enum tw_irq_family family,
                               struct numbered vector)
{
    const struct tw_state *state = lister->state;
    tw_attr overall =
        tw_state_find(state, tw_state_find(state, TW_ROOT_ATTR, tw_irq_families[family].folder),
                      tw_state_name(state, vector.attr).data);
    struct tw_value name = tw_state_fact(state, overall, "name");

    if (vector.number < 0 && family == TW_FAMILY_VECTOR) {
        tw_buffer_printf(&lister->label, "IPI");
        return;
    }
    tw_buffer_printf(&lister->label, "%s %" PRId64 "%s", tw_irq_families[family].label,
                     vector.number, name.type ? " " : "");
    tw_state_format(state, name, &lister->label);
}

static void send_cpu_row(struct lister *lister, struct numbered cpu, tw_attr attr, const char *what)
{
    if (!attr)
        return;
    tw_buffer_printf(&lister->label, "CPU %" PRId64 " %s", cpu.number, what);
    send_entry(lister, attr, TW_ROOT_ENTRY, cpu.number);
}

static void send_cpu(struct lister *lister, struct numbered cpu)
{
    tw_attr status = tw_state_find(lister->state, cpu.attr, "Status");

    send_cpu_row(lister, cpu, tw_state_find(lister->state, cpu.attr, "Current_thread"), "Threads");
    send_cpu_row(lister, cpu, status, "States");
    for (enum tw_irq_family f = 0; f < TW_FAMILY_COUNT; f++) {
        numbered_list vectors = list_numbered(lister, cpu.attr, tw_irq_families[f].folder);

        for (size_t i = 0; i < vectors.count; i++) {
            write_vector_label(lister, f, vectors.items[i]);
            send_entry(lister, vectors.items[i].attr, status, cpu.number);
        }
        free(vectors.items);
    }
    send_cpu_row(lister, cpu, tw_state_find(lister->state, cpu.attr, "Frequency"), "Frequency");
    send_entry(lister, cpu.attr, TW_ROOT_ENTRY, TW_NO_CPU);
}

static void send_vector(struct lister *lister, enum tw_irq_family family, struct numbered vector)
{
    const struct tw_state *state = lister->state;

    write_vector_label(lister, family, vector);
    send_entry(lister, vector.attr, TW_ROOT_ENTRY, TW_NO_CPU);
    for (size_t i = 0; i < lister->cpus.count; i++) {
        struct numbered cpu = lister->cpus.items[i];
        tw_attr holder = tw_state_find(state, cpu.attr, tw_irq_families[family].folder);
        tw_attr attr =
            holder ? tw_state_find(state, holder, tw_state_name(state, vector.attr).data) : 0;

        if (!attr)
            continue;
        tw_buffer_printf(&lister->label, "CPU %" PRId64 " States", cpu.number);
        send_entry(lister, tw_state_attr_count(state) + attr, vector.attr, cpu.number);
    }
}

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    struct lister lister = { .state = ((const struct tw_kernel_result *)view->result)->state,
                             .sink = sink };
    struct tw_entry root = tw_root_entry(view);

    sink->entry(sink, &root);
    lister.cpus = list_numbered(&lister, TW_ROOT_ATTR, "CPUs");
    for (size_t i = 0; i < lister.cpus.count; i++)
        send_cpu(&lister, lister.cpus.items[i]);
    for (enum tw_irq_family f = 0; f < TW_FAMILY_COUNT; f++) {
        numbered_list vectors = list_numbered(&lister, TW_ROOT_ATTR, tw_irq_families[f].folder);

        for (size_t i = 0; i < vectors.count; i++)
            send_vector(&lister, f, vectors.items[i]);
        free(vectors.items);
    }
    free(lister.cpus.items);
    tw_buffer_free(&lister.label);
    return !lister.failed || tw_fail_memory(err);
}

static bool is_vector(const struct tw_state *state, tw_attr attr)
{
    struct tw_str folder = tw_state_name(state, tw_state_parent(state, attr));

    for (size_t family = 0; family < TW_FAMILY_COUNT; family++) {
        if (tw_str_equal(folder, tw_str_of(tw_irq_families[family].folder)))
            return true;
    }
    return false;
}

static struct row find_row(const struct tw_view *view, uint32_t entry)
{
    const struct tw_kernel_result *kernel = view->result;
    const struct tw_state *state = kernel->state;
    size_t attr_count = tw_state_attr_count(state);
    struct row row = { kernel, (tw_attr)(entry % attr_count), NO_ROW, 0,
                       tw_syscall_namer_of(kernel, view->index) };
    struct tw_str name = tw_state_name(state, row.attr);

    if (entry >= 2 * attr_count)
        return row;
    if (is_vector(state, row.attr))
        row.kind = VECTOR_ROW;
    else if (entry < attr_count && tw_str_equal(name, TW_STR("Current_thread")))
        row.kind = THREAD_ROW;
    else if (entry < attr_count && tw_str_equal(name, TW_STR("Status")))
        row.kind = STATUS_ROW;
    else if (entry < attr_count && tw_str_equal(name, TW_STR("Frequency")))
        row.kind = FREQUENCY_ROW;
    row.highest_khz = tw_state_fact(state, row.attr, "highest").integer;
    return row;
}

static const struct tw_thread *thread_in(const struct row *row, const struct tw_interval *interval)
{
    const struct tw_processes *model = row->kernel->processes;

    return tw_thread_at(model,
                        interval->detail.first < model->threads.count ? interval->detail.first : 0);
}

static struct tw_str syscall_in(const struct row *row, const struct tw_interval *interval)
{
    return tw_syscall_label(&row->syscalls,
                            tw_syscall_at(row->kernel, interval->detail.first, interval->start_ns,
                                          interval->detail.second));
}

static void paint(const void *context, const struct tw_interval *interval, struct tw_look *look,
                  struct tw_buffer *label)
{
    const struct row *row = context;
    const struct tw_thread *thread = thread_in(row, interval);
    struct tw_str name = tw_names_text(&row->kernel->processes->names, thread->name);
    enum tw_status status = tw_status_of(interval);

    if (row->kind == THREAD_ROW) {
        tw_buffer_add_str(label, name);
        tw_buffer_printf(label, " (%" PRId64 ")", interval->value.integer);
        *look = (struct tw_look){ thread_style.key, tw_buffer_str(label), true,
                                  tw_palette_color((uint64_t)interval->value.integer), 0 };
    } else if (row->kind == FREQUENCY_ROW) {
        tw_buffer_add_str(label, tw_str_of(tw_label_frequency(interval->value.integer).text));
        *look = (struct tw_look){ frequency_style.key, tw_buffer_str(label),
                                  .height = TW_MAX(0.05, (double)interval->value.integer /
                                                             (double)TW_MAX(row->highest_khz, 1)) };
    } else {
        look->style = tw_status_styles[status].key;
        if (status == TW_STATUS_USER)
            look->label = name;
        else if (status == TW_STATUS_SYSCALL)
            look->label = syscall_in(row, interval);
    }
}

static bool send_rows(const struct tw_view *view, const uint32_t *entries, size_t count,
                      struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_kernel_result *kernel = view->result;

    for (size_t i = 0; i < count; i++) {
        struct row row = find_row(view, entries[i]);

        if (row.kind && !tw_send_row(view, entries[i],
                                     (struct tw_row_source){ kernel->state, row.attr, paint, &row },
                                     window, sink, err))
            return false;
    }
    return true;
}

static bool send_tooltip(const struct tw_view *view, struct tw_element element,
                         struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_kernel_result *kernel = view->result;
    struct row row = find_row(view, element.entry);
    struct tw_interval interval;

    if (element.type != TW_ELEMENT_STATE || !row.kind)
        return true;
    if (!tw_state_at(kernel->state, row.attr, element.ts_ns, &interval, err))
        return false;
    const struct tw_thread *thread = thread_in(&row, &interval);

    if (tw_status_of(&interval))
        tw_sink_detail(sink, "Status", tw_status_styles[tw_status_of(&interval)].key);
    if (row.kind == FREQUENCY_ROW && interval.value.type)
        tw_sink_detail(sink, "Frequency", tw_label_frequency(interval.value.integer).text);
    if (interval.detail.first) {
        tw_sink_detail(sink, "TID", tw_label_integer(thread->tid.number).text);
        sink->detail(sink, TW_STR("Process"),
                     tw_names_text(&kernel->processes->names, thread->name));
    }
    if (interval.detail.second)
        sink->detail(sink, TW_STR("System call"), syscall_in(&row, &interval));
    return true;
}

const struct tw_output_class tw_resources_output = {
    .id =
        TW_TRACE_COMPASS "internal.analysis.os.linux.core.threadstatus.ResourcesStatusDataProvider",
    .name = "Resources Status",
    .description =
        "What each CPU was running, at which frequency, and the interrupts that it handled",
    .type = TW_OUTPUT_TIME_GRAPH,
    .analysis = &tw_kernel_analysis,
    .auto_expand_level = 1,
    .applies = applies,
    .styles = send_styles,
    .tree = send_tree,
    .rows = send_rows,
    .tooltip = send_tooltip,
};
