#include "readers/common/linux/tracepoints.h"

#include "readers/common/linux/markers.h"
#include "readers/common/linux/reading.h"

enum { CLONE_THREAD_FLAG = 0x10000, LONGEST_SYSCALL_NAME = 64 };

const char *const tw_key_names[KEY_COUNT] = {
    [KEY_BUF] = "buf",
    [KEY_CALLER] = "caller",
    [KEY_CHILD_COMM] = "child_comm",
    [KEY_CHILD_PID] = "child_pid",
    [KEY_CHILD_TID] = "child_tid",
    [KEY_CLONE_FLAGS] = "clone_flags",
    [KEY_COMM] = "comm",
    [KEY_CPU_ID] = "cpu_id",
    [KEY_DEST_CPU] = "dest_cpu",
    [KEY_ID] = "id",
    [KEY_IO_WAIT] = "io_wait",
    [KEY_IOWAIT] = "iowait",
    [KEY_IRQ] = "irq",
    [KEY_NAME] = "name",
    [KEY_NEWCOMM] = "newcomm",
    [KEY_NEXT_COMM] = "next_comm",
    [KEY_NEXT_PID] = "next_pid",
    [KEY_NEXT_PRIO] = "next_prio",
    [KEY_NEXT_TID] = "next_tid",
    [KEY_PARENT_PID] = "parent_pid",
    [KEY_PARENT_TID] = "parent_tid",
    [KEY_PID] = "pid",
    [KEY_PPID] = "ppid",
    [KEY_PREV_COMM] = "prev_comm",
    [KEY_PREV_PID] = "prev_pid",
    [KEY_PREV_PRIO] = "prev_prio",
    [KEY_PREV_STATE] = "prev_state",
    [KEY_PREV_TID] = "prev_tid",
    [KEY_PRIO] = "prio",
    [KEY_RET] = "ret",
    [KEY_STATE] = "state",
    [KEY_STATUS] = "status",
    [KEY_TARGET_CPU] = "target_cpu",
    [KEY_TID] = "tid",
    [KEY_VEC] = "vec",
    [KEY_VECTOR] = "vector",
};

static bool read_switch(struct reading *in)
{
    struct tw_event *event = in->event;
    struct tw_field state;

    if (!find(in, KEY_PREV_STATE, &state))
        return false;
    if (state.type == TW_FIELD_TEXT) {
        tw_switch_set_letters(in->batch, event, state.text);
        note_slot(in, KEY_PREV_STATE, &event->sched_switch.prev_state);
    } else {
        tw_switch_set_bits(in->batch, event, state.bits, in->kernel);
    }
    text(in, KEY_PREV_COMM, &event->sched_switch.prev_comm);
    text(in, KEY_NEXT_COMM, &event->sched_switch.next_comm);
    integer(in, KEY_PREV_PRIO, &event->sched_switch.prev_prio);
    return integer(in, KEY_NEXT_PRIO, &event->sched_switch.next_prio) &&
           either(in, KEY_PREV_PID, KEY_PREV_TID, &event->sched_switch.prev_tid) &&
           either(in, KEY_NEXT_PID, KEY_NEXT_TID, &event->sched_switch.next_tid);
}

static bool read_task(struct reading *in)
{
    text(in, KEY_COMM, &in->event->task.comm);
    integer(in, KEY_PRIO, &in->event->task.prio);
    either(in, KEY_TARGET_CPU, KEY_DEST_CPU, &in->event->task.target_cpu);
    return either(in, KEY_TID, KEY_PID, &in->event->task.tid);
}

static bool read_rename(struct reading *in)
{
    text(in, KEY_NEWCOMM, &in->event->task.comm);
    /* Some kernels leave out the pid, when a task can only rename itself. */
    if (!integer(in, KEY_PID, &in->event->task.tid))
        in->event->task.tid = in->event->tid;
    return in->event->task.comm && in->event->task.tid != TW_NO_ID;
}

static bool read_fork(struct reading *in)
{
    struct tw_event *event = in->event;

    text(in, KEY_CHILD_COMM, &event->fork.child_comm);
    if (integer(in, KEY_CHILD_TID, &event->fork.child_tid)) {
        integer(in, KEY_CHILD_PID, &event->fork.child_pid);
        return integer(in, KEY_PARENT_TID, &event->fork.parent_tid);
    }
    return integer(in, KEY_CHILD_PID, &event->fork.child_tid) &&
           either(in, KEY_PARENT_PID, KEY_PID, &event->fork.parent_tid);
}

static bool read_new_task(struct reading *in)
{
    struct tw_event *event = in->event;
    int64_t flags;

    if (integer(in, KEY_CLONE_FLAGS, &flags))
        event->variant = flags & CLONE_THREAD_FLAG ? TW_FORK_THREAD : TW_FORK_PROCESS;
    text(in, KEY_COMM, &event->fork.child_comm);
    event->fork.parent_tid = event->tid == TW_NO_ID ? 0 : event->tid;
    return integer(in, KEY_PID, &event->fork.child_tid);
}

static bool read_blocked_reason(struct reading *in)
{
    text(in, KEY_CALLER, &in->event->blocked.caller);
    either(in, KEY_IOWAIT, KEY_IO_WAIT, &in->event->blocked.io_wait);
    return integer(in, KEY_PID, &in->event->blocked.tid);
}

static bool read_numbered_syscall(struct reading *in)
{
    integer(in, KEY_RET, &in->event->syscall.result);
    return integer(in, KEY_ID, &in->event->syscall.number);
}

/* Without the subsystem, which `perf data convert` puts first. */
static struct tw_str bare_name(const struct reading *in)
{
    const struct tw_str name = tw_batch_text(in->batch, in->event->name);
    const char *colon = memchr(name.data, ':', name.size);

    return colon ? tw_str_between(colon + 1, tw_str_end(name)) : name;
}

/* The call's name is what the table's '*' stood for. */
static bool read_named_syscall(struct reading *in)
{
    struct tw_str name = bare_name(in);
    size_t prefix = strcspn(in->tracepoint->name, "*");
    char copy[LONGEST_SYSCALL_NAME];
    size_t length = TW_MIN(name.size - TW_MIN(prefix, name.size), sizeof copy);

    memcpy(copy, tw_str_end(name) - length, length);
    in->event->syscall.name = tw_batch_intern(in->batch, (struct tw_str){ copy, length });
    if (in->event->kind == TW_EVENT_SYSCALL_EXIT &&
        !integer(in, KEY_RET, &in->event->syscall.result))
        in->event->syscall.result = -1;
    return true;
}

/* Up to LTTng 2.5, all calls share one exit event. */
static bool read_any_syscall_exit(struct reading *in)
{
    in->event->syscall.number = -1;
    return integer(in, KEY_RET, &in->event->syscall.result);
}

/* The dump is of another thread than the running one, so its meaning is an event of its own. */
static bool read_dumped_thread(struct reading *in)
{
    static const uint8_t states[] = {
        TW_DUMPED_UNKNOWN, TW_DUMPED_WAIT_FORK, TW_DUMPED_WAIT_CPU, TW_DUMPED_UNKNOWN,
        TW_DUMPED_UNKNOWN, TW_DUMPED_WAIT,      TW_DUMPED_RUNNING,  TW_DUMPED_DEAD,
    };
    int64_t tid;
    int64_t pid = TW_NO_ID;
    int64_t parent_pid = 0;
    int64_t status = 0;
    tw_name name;

    if (!integer(in, KEY_TID, &tid))
        return false;
    integer(in, KEY_PID, &pid);
    integer(in, KEY_PPID, &parent_pid);
    integer(in, KEY_STATUS, &status);
    text(in, KEY_NAME, &name);
    struct tw_event *dump = tw_batch_add_derived(in->batch, TW_EVENT_THREAD_INFO);

    dump->variant = states[(uint64_t)status < TW_ARRAY_LEN(states) ? status : 0];
    dump->tid = tid;
    dump->pid = pid;
    dump->comm = TW_NO_NAME;
    dump->info.name = name;
    dump->info.parent_tid = pid > 0 && pid != tid ? pid : parent_pid;
    return true;
}

static bool read_irq(struct reading *in)
{
    text(in, KEY_NAME, &in->event->irq.handler);
    return either(in, KEY_IRQ, KEY_VEC, &in->event->irq.vector);
}

/* x86 gives a vector and names the interrupt in the event; Arm gives only a reason. */
static bool read_ipi(struct reading *in)
{
    struct tw_str name = bare_name(in);
    size_t suffix = strlen(in->event->kind == TW_EVENT_IRQ_ENTRY ? "_entry" : "_exit");
    char copy[LONGEST_SYSCALL_NAME];

    tw_str_take(&name, TW_STR("x86_irq_vectors_"));
    size_t length = TW_MIN(name.size - TW_MIN(suffix, name.size), sizeof copy);

    memcpy(copy, name.data, length);
    in->event->irq.handler = tw_batch_intern(in->batch, (struct tw_str){ copy, length });
    if (!integer(in, KEY_VECTOR, &in->event->irq.vector))
        in->event->irq.vector = -1;
    return true;
}

static bool read_frequency(struct reading *in)
{
    return integer(in, KEY_CPU_ID, &in->event->frequency.cpu) &&
           integer(in, KEY_STATE, &in->event->frequency.khz);
}

static bool read_marker(struct reading *in)
{
    struct tw_field field;

    return !find(in, KEY_BUF, &field) || field.type != TW_FIELD_TEXT ||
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

/* These come before the others: to LTTng up to 2.5, "sys_exit" is the entry to exit(). */
static const struct tw_tracepoint lttng_tracepoints[] = {
    { "syscall_entry_unknown", TW_EVENT_SYSCALL_ENTRY, 0, read_numbered_syscall },
    { "syscall_exit_unknown", TW_EVENT_SYSCALL_EXIT, 0, read_numbered_syscall },
    { "syscall_entry_*", TW_EVENT_SYSCALL_ENTRY, 0, read_named_syscall },
    { "syscall_exit_*", TW_EVENT_SYSCALL_EXIT, 0, read_named_syscall },
    { "compat_syscall_entry_unknown", TW_EVENT_SYSCALL_ENTRY, TW_SYSCALL_COMPAT,
      read_numbered_syscall },
    { "compat_syscall_exit_unknown", TW_EVENT_SYSCALL_EXIT, 0, read_numbered_syscall },
    { "compat_syscall_entry_*", TW_EVENT_SYSCALL_ENTRY, TW_SYSCALL_COMPAT, read_named_syscall },
    { "compat_syscall_exit_*", TW_EVENT_SYSCALL_EXIT, 0, read_named_syscall },
    { "sys_unknown", TW_EVENT_SYSCALL_ENTRY, 0, read_numbered_syscall },
    { "sys_*", TW_EVENT_SYSCALL_ENTRY, 0, read_named_syscall },
    { "compat_sys_unknown", TW_EVENT_SYSCALL_ENTRY, TW_SYSCALL_COMPAT, read_numbered_syscall },
    { "compat_sys_*", TW_EVENT_SYSCALL_ENTRY, TW_SYSCALL_COMPAT, read_named_syscall },
    { "exit_syscall", TW_EVENT_SYSCALL_EXIT, 0, read_any_syscall_exit },
    { "lttng_statedump_process_state", TW_EVENT_OTHER, 0, read_dumped_thread },
};

static bool matches(struct tw_str pattern, struct tw_str name)
{
    if (tw_str_take_char(&pattern, '*'))
        return tw_str_ends(name, pattern);
    if (tw_str_ends(pattern, TW_STR("*")))
        return tw_str_starts(name, (struct tw_str){ pattern.data, pattern.size - 1 });
    return tw_str_equal(pattern, name);
}

static const struct tw_tracepoint *find_in(const struct tw_tracepoint *table, size_t count,
                                           struct tw_str name)
{
    for (size_t i = 0; i < count; i++) {
        if (matches(tw_str_of(table[i].name), name))
            return &table[i];
    }
    return NULL;
}

const struct tw_tracepoint *tw_tracepoint_find(struct tw_str name)
{
    return find_in(tracepoints, TW_ARRAY_LEN(tracepoints), name);
}

const struct tw_tracepoint *tw_tracepoint_find_lttng(struct tw_str name)
{
    const struct tw_tracepoint *own =
        find_in(lttng_tracepoints, TW_ARRAY_LEN(lttng_tracepoints), name);

    return own ? own : tw_tracepoint_find(name);
}

bool tw_reading_run(struct reading *in)
{
    in->event->kind = in->tracepoint->kind;
    in->event->variant = in->tracepoint->variant;
    if (!in->tracepoint->read || in->tracepoint->read(in))
        return true;
    in->event->kind = TW_EVENT_OTHER;
    in->event->variant = 0;
    memset(&in->event->slot, 0, sizeof in->event->slot);
    return false;
}

bool tw_tracepoint_interpret(const struct tw_tracepoint *tracepoint, struct tw_batch *batch,
                             struct tw_kernel kernel)
{
    return batch->fields.failed || !batch->events.count ||
           tw_reading_run(
               &(struct reading){ tracepoint, batch, tw_array_last(&batch->events), kernel });
}

struct tw_event *tw_add_lost_events(struct tw_batch *batch, int64_t cpu, int64_t count,
                                    struct tw_place place)
{
    struct tw_event *event = tw_batch_add_untimed(batch, TW_EVENT_LOST);

    event->cpu = (int16_t)(cpu >= 0 && cpu < TW_MAX_CPUS ? cpu : TW_NO_CPU);
    event->lost.count = TW_MAX(count, 0);
    if (count > 0)
        tw_notes_warn(&batch->notes, TW_WARN_LOST_EVENTS, (uint64_t)count, place);
    else
        tw_notes_warn(&batch->notes, TW_WARN_LOST_EVENTS_UNCOUNTED, 1, place);
    return event;
}
