#include "readers/linux/tracepoints.h"

#include "base/fields.h"
#include "readers/linux/markers.h"

enum { CLONE_THREAD_FLAG = 0x10000, LONGEST_SYSCALL_NAME = 64 };

struct reading {
    const struct tw_tracepoint *tracepoint;
    struct tw_batch *batch;
    struct tw_event *event;
    struct tw_kernel kernel;
};

struct tw_tracepoint {
    const char *name; /* A leading or trailing '*' stands for any text. */
    enum tw_event_kind kind;
    uint8_t variant;
    bool (*read)(struct reading *in);
};

static bool integer(const struct reading *in, const char *name, int64_t *value)
{
    struct tw_field field;

    if (!tw_fields_find(in->batch, in->event, name, &field))
        return false;
    if (field.type == TW_FIELD_TEXT)
        return tw_str_take_int(&field.text, value);
    *value = field.integer;
    return field.type != TW_FIELD_REAL && field.type != TW_FIELD_JSON;
}

/* LTTng says "tid" where the kernel's own tracers say "pid". */
static bool either(const struct reading *in, const char *name, const char *other, int64_t *value)
{
    return integer(in, name, value) || integer(in, other, value);
}

static tw_name text(const struct reading *in, const char *name)
{
    struct tw_field field;

    if (!tw_fields_find(in->batch, in->event, name, &field))
        return TW_NO_NAME;
    if (field.type == TW_FIELD_TEXT)
        return tw_batch_intern(in->batch, field.text);
    /* In text formats, a thread named "42" reads as a number. */
    struct tw_buffer printed = { 0 };

    tw_field_format(&field, &printed);
    tw_name result = tw_batch_intern(in->batch, tw_buffer_str(&printed));

    tw_buffer_free(&printed);
    return result;
}

static bool read_switch(struct reading *in)
{
    struct tw_event *event = in->event;
    struct tw_field state;

    if (!tw_fields_find(in->batch, event, "prev_state", &state))
        return false;
    if (state.type == TW_FIELD_TEXT)
        tw_switch_set_letters(in->batch, event, state.text);
    else
        tw_switch_set_bits(in->batch, event, state.bits, in->kernel);
    event->sched_switch.prev_comm = text(in, "prev_comm");
    event->sched_switch.next_comm = text(in, "next_comm");
    integer(in, "prev_prio", &event->sched_switch.prev_prio);
    return integer(in, "next_prio", &event->sched_switch.next_prio) &&
           either(in, "prev_pid", "prev_tid", &event->sched_switch.prev_tid) &&
           either(in, "next_pid", "next_tid", &event->sched_switch.next_tid);
}

static bool read_task(struct reading *in)
{
    in->event->task.comm = text(in, "comm");
    integer(in, "prio", &in->event->task.prio);
    either(in, "target_cpu", "dest_cpu", &in->event->task.target_cpu);
    return either(in, "tid", "pid", &in->event->task.tid);
}

static bool read_rename(struct reading *in)
{
    in->event->task.comm = text(in, "newcomm");
    /* Some kernels leave out the pid, when a task can only rename itself. */
    if (!integer(in, "pid", &in->event->task.tid))
        in->event->task.tid = in->event->tid;
    return in->event->task.comm && in->event->task.tid != TW_NO_ID;
}

static bool read_fork(struct reading *in)
{
    struct tw_event *event = in->event;

    event->fork.child_comm = text(in, "child_comm");
    if (integer(in, "child_tid", &event->fork.child_tid)) {
        integer(in, "child_pid", &event->fork.child_pid);
        return integer(in, "parent_tid", &event->fork.parent_tid);
    }
    return integer(in, "child_pid", &event->fork.child_tid) &&
           either(in, "parent_pid", "pid", &event->fork.parent_tid);
}

static bool read_new_task(struct reading *in)
{
    struct tw_event *event = in->event;
    int64_t flags;

    if (integer(in, "clone_flags", &flags))
        event->variant = flags & CLONE_THREAD_FLAG ? TW_FORK_THREAD : TW_FORK_PROCESS;
    event->fork.child_comm = text(in, "comm");
    event->fork.parent_tid = event->tid == TW_NO_ID ? 0 : event->tid;
    return integer(in, "pid", &event->fork.child_tid);
}

static bool read_blocked_reason(struct reading *in)
{
    in->event->blocked.caller = text(in, "caller");
    either(in, "iowait", "io_wait", &in->event->blocked.io_wait);
    return integer(in, "pid", &in->event->blocked.tid);
}

static bool read_numbered_syscall(struct reading *in)
{
    integer(in, "ret", &in->event->syscall.result);
    return integer(in, "id", &in->event->syscall.number);
}

/* The call's name is what the table's '*' stood for. */
static bool read_named_syscall(struct reading *in)
{
    struct tw_str name = tw_batch_text(in->batch, in->event->name);
    size_t prefix = strcspn(in->tracepoint->name, "*");
    char copy[LONGEST_SYSCALL_NAME];
    size_t length = TW_MIN(name.size - TW_MIN(prefix, name.size), sizeof copy);

    memcpy(copy, tw_str_end(name) - length, length);
    in->event->syscall.name = tw_batch_intern(in->batch, (struct tw_str){ copy, length });
    if (in->event->kind == TW_EVENT_SYSCALL_EXIT && !integer(in, "ret", &in->event->syscall.result))
        in->event->syscall.result = -1;
    return true;
}

static bool read_irq(struct reading *in)
{
    in->event->irq.handler = text(in, "name");
    return either(in, "irq", "vec", &in->event->irq.vector);
}

/* x86 gives a vector and names the interrupt in the event; Arm gives only a reason. */
static bool read_ipi(struct reading *in)
{
    struct tw_str name = tw_batch_text(in->batch, in->event->name);
    size_t suffix = strlen(in->event->kind == TW_EVENT_IRQ_ENTRY ? "_entry" : "_exit");
    char copy[LONGEST_SYSCALL_NAME];

    tw_str_take(&name, TW_STR("x86_irq_vectors_"));
    size_t length = TW_MIN(name.size - TW_MIN(suffix, name.size), sizeof copy);

    memcpy(copy, name.data, length);
    in->event->irq.handler = tw_batch_intern(in->batch, (struct tw_str){ copy, length });
    if (!integer(in, "vector", &in->event->irq.vector))
        in->event->irq.vector = -1;
    return true;
}

static bool read_frequency(struct reading *in)
{
    return integer(in, "cpu_id", &in->event->frequency.cpu) &&
           integer(in, "state", &in->event->frequency.khz);
}

static bool read_marker(struct reading *in)
{
    struct tw_field field;

    return !tw_fields_find(in->batch, in->event, "buf", &field) || field.type != TW_FIELD_TEXT ||
           tw_marker_interpret(in->batch, in->event, field.text);
}

/* The first match wins. */
static const struct tw_tracepoint tracepoints[] = {
    { "sched_switch", TW_EVENT_SWITCH, 0, read_switch },
    { "sched_waking", TW_EVENT_WAKEUP, TW_WAKEUP_WAKING, read_task },
    { "sched_ttwu", TW_EVENT_WAKEUP, TW_WAKEUP_WAKING, read_task },
    { "sched_wakeup", TW_EVENT_WAKEUP, TW_WAKEUP_WOKEN, read_task },
    { "sched_wakeup_new", TW_EVENT_WAKEUP, TW_WAKEUP_NEW, read_task },
    { "sched_migrate_task", TW_EVENT_MIGRATE, 0, read_task },
    { "sched_process_fork", TW_EVENT_FORK, TW_FORK_UNKNOWN, read_fork },
    { "task_newtask", TW_EVENT_FORK, TW_FORK_UNKNOWN, read_new_task },
    { "sched_process_exit", TW_EVENT_EXIT, 0, read_task },
    { "sched_process_free", TW_EVENT_FREE, 0, read_task },
    { "task_rename", TW_EVENT_RENAME, 0, read_rename },
    { "sched_blocked_reason", TW_EVENT_BLOCKED_REASON, 0, read_blocked_reason },
    { "sys_enter", TW_EVENT_SYSCALL_ENTRY, 0, read_numbered_syscall },
    { "sys_exit", TW_EVENT_SYSCALL_EXIT, 0, read_numbered_syscall },
    { "sys_enter_*", TW_EVENT_SYSCALL_ENTRY, 0, read_named_syscall },
    { "sys_exit_*", TW_EVENT_SYSCALL_EXIT, 0, read_named_syscall },
    { "irq_handler_entry", TW_EVENT_IRQ_ENTRY, TW_IRQ_DEVICE, read_irq },
    { "irq_handler_exit", TW_EVENT_IRQ_EXIT, TW_IRQ_DEVICE, read_irq },
    { "*softirq_raise", TW_EVENT_SOFTIRQ_RAISE, 0, read_irq },
    { "*softirq_entry", TW_EVENT_SOFTIRQ_ENTRY, 0, read_irq },
    { "*softirq_exit", TW_EVENT_SOFTIRQ_EXIT, 0, read_irq },
    { "*ipi_entry", TW_EVENT_IRQ_ENTRY, TW_IRQ_IPI, read_ipi },
    { "*ipi_exit", TW_EVENT_IRQ_EXIT, TW_IRQ_IPI, read_ipi },
    { "*local_timer_entry", TW_EVENT_IRQ_ENTRY, TW_IRQ_IPI, read_ipi },
    { "*local_timer_exit", TW_EVENT_IRQ_EXIT, TW_IRQ_IPI, read_ipi },
    { "*reschedule_entry", TW_EVENT_IRQ_ENTRY, TW_IRQ_IPI, read_ipi },
    { "*reschedule_exit", TW_EVENT_IRQ_EXIT, TW_IRQ_IPI, read_ipi },
    { "*call_function_entry", TW_EVENT_IRQ_ENTRY, TW_IRQ_IPI, read_ipi },
    { "*call_function_exit", TW_EVENT_IRQ_EXIT, TW_IRQ_IPI, read_ipi },
    { "*call_function_single_entry", TW_EVENT_IRQ_ENTRY, TW_IRQ_IPI, read_ipi },
    { "*call_function_single_exit", TW_EVENT_IRQ_EXIT, TW_IRQ_IPI, read_ipi },
    { "*irq_work_entry", TW_EVENT_IRQ_ENTRY, TW_IRQ_IPI, read_ipi },
    { "*irq_work_exit", TW_EVENT_IRQ_EXIT, TW_IRQ_IPI, read_ipi },
    { "*hrtimer_expire_entry", TW_EVENT_TIMER_ENTRY, 0, NULL },
    { "*hrtimer_expire_exit", TW_EVENT_TIMER_EXIT, 0, NULL },
    { "cpu_frequency", TW_EVENT_CPU_FREQUENCY, 0, read_frequency },
    { "power_cpu_frequency", TW_EVENT_CPU_FREQUENCY, 0, read_frequency },
    { "print", TW_EVENT_OTHER, 0, read_marker },
    { "tracing_mark_write", TW_EVENT_OTHER, 0, read_marker },
};

static bool matches(struct tw_str pattern, struct tw_str name)
{
    if (tw_str_take_char(&pattern, '*'))
        return tw_str_ends(name, pattern);
    if (tw_str_ends(pattern, TW_STR("*")))
        return tw_str_starts(name, (struct tw_str){ pattern.data, pattern.size - 1 });
    return tw_str_equal(pattern, name);
}

const struct tw_tracepoint *tw_tracepoint_find(struct tw_str name)
{
    for (size_t i = 0; i < TW_ARRAY_LEN(tracepoints); i++) {
        if (matches(tw_str_of(tracepoints[i].name), name))
            return &tracepoints[i];
    }
    return NULL;
}

bool tw_tracepoint_interpret(const struct tw_tracepoint *tracepoint, struct tw_batch *batch,
                             struct tw_kernel kernel)
{
    if (batch->fields.failed || !batch->events.count)
        return true;
    struct reading in = { tracepoint, batch, tw_array_last(&batch->events), kernel };

    in.event->kind = tracepoint->kind;
    in.event->variant = tracepoint->variant;
    if (!tracepoint->read || tracepoint->read(&in))
        return true;
    in.event->kind = TW_EVENT_OTHER;
    in.event->variant = 0;
    memset(&in.event->slot, 0, sizeof in.event->slot);
    return false;
}

void tw_warn_malformed_event(struct tw_batch *batch, struct tw_place place)
{
    tw_notes_warn(
        &batch->notes, "malformed_event", 1, place,
        "events of known types whose fields make no sense; they are kept, but not analysed");
}

struct tw_event *tw_add_lost_events(struct tw_batch *batch, int64_t cpu, int64_t count,
                                    struct tw_place place)
{
    struct tw_event *event = tw_batch_add_untimed(batch, TW_EVENT_LOST);

    event->cpu = (int16_t)(cpu >= 0 && cpu < TW_MAX_CPUS ? cpu : TW_NO_CPU);
    event->lost.count = TW_MAX(count, 0);
    if (count > 0)
        tw_notes_warn(&batch->notes, "lost_events", (uint64_t)count, place,
                      "events that the tracer lost");
    else
        tw_notes_warn(&batch->notes, "lost_events_uncounted", 1, place,
                      "places where the tracer lost events without counting them");
    return event;
}
