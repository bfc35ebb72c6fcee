/* The transitions for switches, wakeups, births, deaths and system calls. */
#include <inttypes.h>

#include "analyses/kernel/machine.h"

static struct tw_machine_thread *thread_at(struct tw_machine *machine, tw_thread_number number)
{
    return &machine->threads.items[number];
}

/* The detail of a thread that waits in a CPU's run queue. */
static struct tw_detail queued_on(int64_t cpu)
{
    return (struct tw_detail){ cpu >= 0 && cpu < TW_MAX_CPUS ? (uint32_t)cpu + 1 : 0, TW_NO_NAME };
}

/* Puts a thread on a CPU. If the one there has not been seen to leave, events were lost. */
static void put_on_cpu(struct tw_machine *machine, struct tw_machine_cpu *cpu,
                       tw_thread_number number)
{
    const struct tw_thread *thread = tw_thread_at(machine->build.processes, number);
    struct tw_machine_thread *ousted = thread_at(machine, cpu->current);

    if (ousted->cpu == cpu->number && cpu->current != number) {
        ousted->cpu = TW_NO_CPU;
        tw_machine_set_thread(machine, cpu->current, TW_STATUS_UNKNOWN, TW_NO_DETAIL);
    }
    cpu->current = number;
    cpu->is_idle = !number || thread->idle_cpu != TW_NO_CPU;
    if (number)
        thread_at(machine, number)->cpu = cpu->number;
    tw_state_set(machine->state, cpu->thread_attr, machine->now_ns,
                 cpu->is_idle ? TW_NULL : TW_INTEGER(thread->tid.number),
                 cpu->is_idle ? TW_NO_DETAIL : (struct tw_detail){ number, 0 });
    tw_machine_refresh(machine, cpu);
}

void tw_on_running(struct tw_machine *machine, struct tw_machine_cpu *cpu, tw_thread_number self)
{
    int16_t elsewhere = thread_at(machine, self)->cpu;

    if (cpu->current == self && elsewhere == cpu->number)
        return;
    /* A switch outranks the name on a line. */
    if (elsewhere == TW_NO_CPU || !machine->cpus.items[elsewhere].has_switched)
        put_on_cpu(machine, cpu, self);
}

static enum tw_status status_after_leaving(const struct tw_machine *machine,
                                           const struct tw_machine_thread *thread,
                                           enum tw_leave leave)
{
    switch (leave) {
    case TW_LEAVE_PREEMPTED:
        return TW_STATUS_WAIT_CPU;
    case TW_LEAVE_BLOCKED:
        return TW_STATUS_BLOCKED;
    case TW_LEAVE_DEAD:
        return TW_STATUS_NONE;
    case TW_LEAVE_DEAD_OR_PARKED: /* Without exits to go by, dead is right on more kernels. */
        return thread->exiting || !machine->has_exits ? TW_STATUS_NONE : TW_STATUS_BLOCKED;
    case TW_LEAVE_DEAD_OR_IDLE:
        return thread->exiting ? TW_STATUS_NONE : TW_STATUS_BLOCKED;
    default:
        return TW_STATUS_WAIT;
    }
}

/* The switch is believed even if `prev` was not known to run here: tracers lose events. But two
 * CPUs can report a migration in either order, and the later CPU then keeps the thread. */
static void take_off_cpu(struct tw_machine *machine, const struct tw_machine_cpu *cpu,
                         const struct tw_event *event, tw_thread_number prev)
{
    struct tw_machine_thread *thread = thread_at(machine, prev);
    enum tw_status status = status_after_leaving(machine, thread, event->variant);
    struct tw_detail detail = { (uint32_t)cpu->number + 1,
                                tw_name_map_get(&machine->names, event->sched_switch.prev_state) };
    bool is_elsewhere = thread->cpu != TW_NO_CPU && thread->cpu != cpu->number;

    if (is_elsewhere &&
        (cpu->current == prev || machine->cpus.items[thread->cpu].switched_ns == machine->now_ns))
        return;
    thread->cpu = TW_NO_CPU;
    if (status == TW_STATUS_BLOCKED) {
        thread->slept_ns = machine->now_ns;
        thread->has_slept = true;
    }
    /* The letters of a thread's end stay with its null state, for the tooltip. */
    tw_machine_set_thread(machine, prev, status, detail);
}

void tw_on_switch(struct tw_machine *machine, struct tw_machine_cpu *cpu,
                  const struct tw_event *event, const struct tw_roles *roles)
{
    bool run_lasted = !cpu->has_switched || cpu->switched_ns < machine->now_ns;

    if (run_lasted && roles->subject && event->sched_switch.prev_tid != 0) {
        cpu->last_runner = tw_machine_thread_attr(machine, roles->subject);
        cpu->last_run_end_ns = machine->now_ns;
    }
    if (run_lasted && !tw_array_push(&machine->awaiting_arrows, cpu->number))
        tw_state_fail_memory(machine->state);
    cpu->has_switched = true;
    cpu->switched_ns = machine->now_ns;
    if (cpu->running_count)
        tw_end_interrupts(machine, cpu);
    take_off_cpu(machine, cpu, event, roles->subject);
    put_on_cpu(machine, cpu, roles->other);
}

/* The runs that began at the instant now past have some length, so arrows can point at them. */
void tw_on_time_passed(struct tw_machine *machine)
{
    for (size_t i = 0; i < machine->awaiting_arrows.count; i++) {
        const struct tw_machine_cpu *cpu = &machine->cpus.items[machine->awaiting_arrows.items[i]];

        if (cpu->last_runner && !cpu->is_idle)
            tw_arrows_add(&machine->arrows,
                          (struct tw_arrow){ cpu->last_run_end_ns, machine->now_ns,
                                             cpu->last_runner,
                                             tw_machine_thread_attr(machine, cpu->current) });
    }
    machine->awaiting_arrows.count = 0;
}

/* Of sched_waking and sched_wakeup, the first makes the thread wait and the second changes nothing.
 * Neither they nor a migration touch a thread that is on a CPU. */
static void on_wakeup(struct tw_machine *machine, const struct tw_event *event,
                      tw_thread_number number)
{
    const struct tw_machine_thread *thread = thread_at(machine, number);
    struct tw_detail detail = queued_on(event->task.target_cpu);

    if (thread->cpu != TW_NO_CPU)
        return;
    if (thread->status != TW_STATUS_WAIT_CPU ||
        (event->kind == TW_EVENT_MIGRATE && detail.first != thread->detail.first))
        tw_machine_set_thread(machine, number, TW_STATUS_WAIT_CPU, detail);
}

/* The child returns from its parent's system call. */
static void on_fork(struct tw_machine *machine, tw_thread_number child, tw_thread_number parent)
{
    if (!child || thread_at(machine, child)->status != TW_STATUS_NONE)
        return;
    thread_at(machine, child)->syscall = thread_at(machine, parent)->syscall;
    tw_machine_set_thread(machine, child, TW_STATUS_WAIT_CPU, TW_NO_DETAIL);
}

static void on_free(struct tw_machine *machine, tw_thread_number number)
{
    thread_at(machine, number)->cpu = TW_NO_CPU;
    if (thread_at(machine, number)->status != TW_STATUS_NONE)
        tw_machine_set_thread(machine, number, TW_STATUS_NONE, TW_NO_DETAIL);
}

/* The reason comes with the wakeup, and is dated back to the start of the sleep. */
static void on_blocked_reason(struct tw_machine *machine, const struct tw_event *event,
                              tw_thread_number number)
{
    const struct tw_machine_thread *thread = thread_at(machine, number);

    if (number && thread->has_slept)
        tw_state_set(machine->state, tw_state_path(machine->state, thread->attr, "Blocked_reason"),
                     thread->slept_ns,
                     TW_STRING(tw_name_map_get(&machine->names, event->blocked.caller)),
                     (struct tw_detail){ event->blocked.io_wait != 0, 0 });
}

/* A dump fills in only what events have not told. */
static void on_dump(struct tw_machine *machine, tw_thread_number number, unsigned dumped)
{
    static const enum tw_status statuses[] = {
        [TW_DUMPED_UNKNOWN] = TW_STATUS_UNKNOWN,   [TW_DUMPED_WAIT_FORK] = TW_STATUS_WAIT,
        [TW_DUMPED_WAIT_CPU] = TW_STATUS_WAIT_CPU, [TW_DUMPED_WAIT] = TW_STATUS_WAIT,
        [TW_DUMPED_RUNNING] = TW_STATUS_USER,
    };

    if (dumped < TW_ARRAY_LEN(statuses) && statuses[dumped] && !thread_at(machine, number)->attr)
        tw_machine_set_thread(machine, number, statuses[dumped], TW_NO_DETAIL);
}

void tw_on_task_event(struct tw_machine *machine, const struct tw_event *event,
                      const struct tw_roles *roles)
{
    switch (event->kind) {
    case TW_EVENT_WAKEUP:
    case TW_EVENT_MIGRATE:
        on_wakeup(machine, event, roles->subject);
        break;
    case TW_EVENT_FORK:
        on_fork(machine, roles->subject, roles->other);
        break;
    case TW_EVENT_EXIT:
        thread_at(machine, roles->subject)->exiting = true;
        machine->has_exits = true;
        break;
    case TW_EVENT_FREE:
        on_free(machine, roles->subject);
        break;
    case TW_EVENT_BLOCKED_REASON:
        on_blocked_reason(machine, event, roles->subject);
        break;
    case TW_EVENT_THREAD_INFO:
        on_dump(machine, roles->self, event->variant);
        break;
    default:
        break;
    }
}

static tw_name syscall_name(struct tw_machine *machine, const struct tw_event *event)
{
    if (event->syscall.name)
        return tw_name_map_get(&machine->names, event->syscall.name);
    tw_name name = tw_map_get(&machine->syscall_names, (uint64_t)event->syscall.number, 0);

    if (name)
        return name;
    name = tw_names_printf(tw_state_builder_names(machine->state), "syscall %" PRId64,
                           event->syscall.number);
    if (name && !tw_map_put(&machine->syscall_names, (uint64_t)event->syscall.number, 0, name))
        tw_state_fail_memory(machine->state);
    return name;
}

void tw_on_syscall(struct tw_machine *machine, const struct tw_event *event, tw_thread_number self)
{
    struct tw_machine_thread *thread = thread_at(machine, self);

    if (!self)
        return;
    thread->syscall =
        event->kind == TW_EVENT_SYSCALL_ENTRY ? syscall_name(machine, event) : TW_NO_NAME;
    if (thread->cpu != TW_NO_CPU)
        tw_machine_refresh(machine, &machine->cpus.items[thread->cpu]);
}
