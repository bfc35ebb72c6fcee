/* The transitions for switches, wakeups, births, deaths and system calls. */
#include <inttypes.h>

#include "analyses/kernel/machine.h"
#include "analyses/kernel/syscalls.h"

static const struct tw_waker no_waker = { TW_CAUSE_NONE, 0 };

static struct tw_machine_thread *thread_at(struct tw_machine *machine, tw_thread_number number)
{
    return &machine->threads.items[number];
}

/* The detail of a thread that waits in a CPU's run queue. */
static struct tw_detail queued_on(int64_t cpu)
{
    return (struct tw_detail){ cpu >= 0 && cpu < TW_MAX_CPUS ? (uint32_t)cpu + 1 : 0, TW_NO_NAME };
}

/* Adds the waker to the sleep that is about to end: of two changes at its start, the later stays.
 */
static void note_waker(struct tw_machine *machine, const struct tw_machine_thread *thread)
{
    struct tw_detail detail = thread->detail;

    if (!thread->waker.cause ||
        (thread->status != TW_STATUS_BLOCKED && thread->status != TW_STATUS_WAIT))
        return;
    detail.second |= (thread->waker.who << TW_CAUSE_BITS | thread->waker.cause) << TW_LETTERS_BITS;
    tw_state_set(machine->state, thread->attr, thread->changed_ns, TW_STRING(thread->status),
                 detail);
}

/* The place of a switch's letters in the table. No kernel has enough of them to fill it. */
static uint32_t place_letters(struct tw_machine *machine, tw_name in_batch)
{
    tw_name letters = tw_name_map_get(&machine->names, in_batch);
    uint8_t *guess = &machine->letters_guesses[letters % TW_MAX_LETTERS];

    if (machine->letters[*guess] == letters)
        return *guess;
    for (uint8_t place = 1; letters && place < TW_MAX_LETTERS; place++) {
        if (!machine->letters[place])
            machine->letters[place] = letters;
        if (machine->letters[place] == letters)
            return *guess = place;
    }
    return 0;
}

/* Puts a thread on a CPU. If the one there has not been seen to leave, events were lost. */
static void put_on_cpu(struct tw_machine *machine, struct tw_machine_cpu *cpu,
                       tw_thread_number number)
{
    struct tw_machine_thread *runner = thread_at(machine, number);
    struct tw_machine_thread *ousted = thread_at(machine, cpu->current);

    if (ousted->cpu == cpu->number && cpu->current != number) {
        ousted->cpu = TW_NO_CPU;
        tw_machine_set_thread(machine, cpu->current, TW_STATUS_UNKNOWN, TW_NO_DETAIL);
    }
    cpu->current = number;
    cpu->is_idle = runner->is_idle;
    if (number) {
        note_waker(machine, runner);
        runner->cpu = cpu->number;
        runner->waker = no_waker;
        runner->is_woken = runner->is_preempted = false;
    }
    tw_state_set(machine->state, cpu->thread_attr, machine->now_ns,
                 cpu->is_idle ? TW_NULL : TW_INTEGER(runner->tid),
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
                                place_letters(machine, event->sched_switch.prev_state) };
    bool is_elsewhere = thread->cpu != TW_NO_CPU && thread->cpu != cpu->number;

    if (is_elsewhere &&
        (cpu->current == prev || machine->cpus.items[thread->cpu].switched_ns == machine->now_ns))
        return;
    if (thread->cpu == TW_NO_CPU || status == TW_STATUS_WAIT_CPU)
        thread->waker = no_waker;
    thread->cpu = TW_NO_CPU;
    thread->is_woken = false;
    thread->is_preempted = status == TW_STATUS_WAIT_CPU;
    if (status == TW_STATUS_BLOCKED) {
        thread->slept_ns = machine->now_ns;
        thread->has_slept = true;
    }
    /* The letters of a thread's end stay with its null state, for the tooltip. */
    tw_machine_set_thread(machine, prev, status, detail);
}

/* A thread seldom changes its name, and a search among many thousands waits for memory. */
static tw_name name_for_wakeup(struct tw_machine *machine, struct tw_machine_thread *thread,
                               tw_name in_batch)
{
    tw_name in_model = machine->model_names[in_batch];

    if (in_model == thread->model_name && in_model != TW_UNMAPPED_NAME)
        return thread->wakeup_hint.name;
    thread->model_name = in_model;
    return tw_name_map_get(&machine->names, in_batch);
}

static void end_wakeup(struct tw_machine *machine, const struct tw_event *event,
                       tw_thread_number next)
{
    struct tw_machine_thread *thread = thread_at(machine, next);
    struct tw_wakeup_record wakeup = {
        .times = { thread->woken_ns, machine->now_ns },
        .woken = next,
        .waker = thread->waker.cause == TW_CAUSE_THREAD ? thread->waker.who : 0,
        .kind = { name_for_wakeup(machine, thread, event->sched_switch.next_comm),
                  event->sched_switch.next_prio },
    };

    tw_latencies_add_wakeup(&machine->latencies, &wakeup, &thread->wakeup_hint);
}

TW_HOT void tw_on_switch(struct tw_machine *machine, struct tw_machine_cpu *cpu,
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
    if (cpu->running_count || cpu->timer_depth)
        tw_end_interrupts(machine, cpu);
    take_off_cpu(machine, cpu, event, roles->subject);
    if (thread_at(machine, roles->other)->is_woken)
        end_wakeup(machine, event, roles->other);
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

/* Notes who is behind a thread's first state, which has no interval before it to hold that. */
static void note_starter(struct tw_machine *machine, tw_thread_number number, struct tw_waker waker)
{
    if (waker.cause == TW_CAUSE_THREAD && waker.who != number &&
        !thread_at(machine, number)->has_state)
        tw_state_describe(machine->state, tw_machine_thread_attr(machine, number), "started_by",
                          TW_INTEGER(waker.who));
}

/* Of sched_waking, a migration and sched_wakeup, the first makes the thread wait. None of them
 * touches a thread that is on a CPU. But sched_waking can come just before the thread's switch, and
 * only it is sure to run in the waker's context, so that is kept for the sleep to come. */
TW_HOT static void on_wakeup(struct tw_machine *machine, const struct tw_event *event,
                             tw_thread_number number, struct tw_waker context)
{
    struct tw_machine_thread *thread = thread_at(machine, number);
    struct tw_detail detail = queued_on(event->task.target_cpu);
    bool is_migration = event->kind == TW_EVENT_MIGRATE;
    bool is_waking = !is_migration && event->variant == TW_WAKEUP_WAKING;

    if (!number)
        return;
    if (thread->cpu != TW_NO_CPU) {
        if (!is_migration)
            thread->waker = is_waking ? context : no_waker;
        return;
    }
    if (thread->status != TW_STATUS_WAIT_CPU) {
        if (is_waking || !thread->waker.cause)
            thread->waker = context;
        if (!is_migration)
            note_starter(machine, number, thread->waker);
        note_waker(machine, thread);
        tw_machine_set_thread(machine, number, TW_STATUS_WAIT_CPU, detail);
    } else if (is_migration && detail.first != thread->detail.first) {
        tw_machine_set_thread(machine, number, TW_STATUS_WAIT_CPU, detail);
    }
    if (!is_migration && !thread->is_woken && !thread->is_preempted) {
        thread->is_woken = true;
        thread->woken_ns = machine->now_ns;
        thread->waker = thread->waker.cause ? thread->waker : context;
    }
}

/* The child returns from its parent's system call. */
static void on_fork(struct tw_machine *machine, tw_thread_number child, tw_thread_number parent)
{
    const struct tw_machine_thread *forker = thread_at(machine, parent);

    if (!child || thread_at(machine, child)->status != TW_STATUS_NONE)
        return;
    if (forker->syscall && !machine->table_of_forks && forker->syscall_number >= 0)
        machine->table_of_forks = tw_syscall_table_of_fork(forker->syscall_number);
    if (parent)
        note_starter(machine, child, (struct tw_waker){ TW_CAUSE_THREAD, parent });
    thread_at(machine, child)->syscall = forker->syscall;
    thread_at(machine, child)->syscall_number = forker->syscall_number;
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

    if (dumped < TW_ARRAY_LEN(statuses) && statuses[dumped] &&
        !thread_at(machine, number)->has_state)
        tw_machine_set_thread(machine, number, statuses[dumped], TW_NO_DETAIL);
}

void tw_on_task_event(struct tw_machine *machine, const struct tw_machine_cpu *cpu,
                      const struct tw_event *event, const struct tw_roles *roles)
{
    switch (event->kind) {
    case TW_EVENT_WAKEUP:
    case TW_EVENT_MIGRATE:
        on_wakeup(machine, event, roles->subject, tw_context_of(machine, cpu, event, roles->self));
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
    name = tw_names_printf(tw_state_builder_names(machine->state), TW_NUMBERED_SYSCALL "%" PRId64,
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
    if (event->kind == TW_EVENT_SYSCALL_EXIT && thread->has_entered)
        tw_latencies_add_syscall(&machine->latencies,
                                 (struct tw_range){ thread->entered_ns, machine->now_ns },
                                 thread->syscall, self, event->syscall.result);
    thread->has_entered = event->kind == TW_EVENT_SYSCALL_ENTRY;
    thread->entered_ns = machine->now_ns;
    thread->syscall = thread->has_entered ? syscall_name(machine, event) : TW_NO_NAME;
    thread->syscall_number =
        (int16_t)(event->syscall.name || (uint64_t)event->syscall.number > INT16_MAX
                      ? -1
                      : event->syscall.number);
    if (thread->cpu != TW_NO_CPU)
        tw_machine_refresh(machine, &machine->cpus.items[thread->cpu]);
}
