/* The transitions for switches, wakeups, births and deaths. */
#include "analyses/kernel/machine.h"

enum { LONGEST_WAKEUP_NS = 1000 * 1000 }; /* From its migration to its sched_wakeup. */

static const struct tw_waker no_waker = { .cause = TW_CAUSE_NONE };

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
    detail.second |= tw_waker_pack(thread->waker);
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

void tw_put_on_cpu(struct tw_machine *machine, struct tw_machine_cpu *cpu, tw_thread_number number)
{
    struct tw_machine_thread *runner = thread_at(machine, number);

    cpu->record.current = number;
    cpu->is_idle = runner->is_idle;
    cpu->changed_ns = machine->now_ns;
    if (number) {
        note_waker(machine, runner);
        runner->cpu = cpu->number;
        runner->waker = no_waker;
        runner->mover = 0;
        runner->is_woken = runner->is_preempted = false;
        runner->has_left_cpu = true;
    }
    tw_state_set(machine->state, cpu->thread_attr, machine->now_ns,
                 cpu->is_idle ? TW_NULL : TW_INTEGER(runner->tid),
                 cpu->is_idle ? TW_NO_DETAIL : (struct tw_detail){ number, 0 });
    tw_machine_refresh(machine, cpu);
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
    case TW_LEAVE_DEAD_OR_PARKED: /* If exits are not traced, guess dead: most kernels mean that. */
        return thread->exiting || !machine->has_exits ? TW_STATUS_NONE : TW_STATUS_BLOCKED;
    case TW_LEAVE_DEAD_OR_IDLE:
        return thread->exiting ? TW_STATUS_NONE : TW_STATUS_BLOCKED;
    default:
        return TW_STATUS_WAIT;
    }
}

/* A thread that is no longer here was freed, or has been reported on its next CPU already. */
static void take_off_cpu(struct tw_machine *machine, const struct tw_machine_cpu *cpu,
                         const struct tw_event *event, tw_thread_number prev)
{
    struct tw_machine_thread *thread = thread_at(machine, prev);
    enum tw_status status = status_after_leaving(machine, thread, event->variant);
    struct tw_detail detail = { (uint32_t)cpu->number + 1,
                                place_letters(machine, event->sched_switch.prev_state) };

    if (thread->cpu != cpu->number)
        return;
    if (status == TW_STATUS_WAIT_CPU)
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

/* Reuses the thread's last name if it is unchanged, which spares a cache miss in the name table. */
static tw_name name_for_wakeup(struct tw_machine *machine, struct tw_machine_thread *thread,
                               tw_name in_batch)
{
    tw_name in_model = machine->feed->model_names[in_batch];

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
        .doubts = thread->waker.doubts,
        .has_moved = thread->detail.first != (uint32_t)event->cpu + 1,
        .kind = { name_for_wakeup(machine, thread, event->sched_switch.next_comm),
                  event->sched_switch.next_prio },
    };

    machine->exposed_end_ns = wakeup.has_moved ? machine->now_ns : machine->exposed_end_ns;
    tw_latencies_add_wakeup(&machine->latencies, &wakeup, &thread->wakeup_hint);
}

TW_HOT void tw_on_switch(struct tw_machine *machine, struct tw_machine_cpu *cpu,
                         const struct tw_event *event, const struct tw_actors *actors)
{
    struct tw_machine_thread *next = thread_at(machine, actors->other);
    bool run_lasted = !cpu->record.has_switched || cpu->record.switched_ns < machine->now_ns;

    if (run_lasted && actors->subject && event->sched_switch.prev_tid != 0) {
        cpu->last_runner = tw_machine_thread_attr(machine, actors->subject);
        cpu->last_run_end_ns = machine->now_ns;
    }
    if (run_lasted && !tw_array_push(&machine->awaiting_arrows, cpu->number))
        tw_state_fail_memory(machine->state);
    tw_cpu_record_switch(&cpu->record, event, actors);
    cpu->may_be_in_handler = false;
    machine->has_idle_switches |= event->sched_switch.prev_tid == 0;
    if (cpu->running_count || cpu->timer_depth)
        tw_end_interrupts(machine, cpu);
    take_off_cpu(machine, cpu, event, cpu->record.current);
    if (TW_UNLIKELY(next->cpu != TW_NO_CPU))
        tw_on_moved_unseen(machine, event, actors->other);
    if (next->is_woken)
        end_wakeup(machine, event, actors->other);
    next->came_by_switch = true;
    tw_put_on_cpu(machine, cpu, actors->other);
}

/* Adds the arrows of the previous instant. Only now is it known which runs have a length to point
 * at. */
void tw_on_time_passed(struct tw_machine *machine)
{
    for (size_t i = 0; i < machine->awaiting_arrows.count; i++) {
        const struct tw_machine_cpu *cpu = &machine->cpus.items[machine->awaiting_arrows.items[i]];

        if (cpu->last_runner && !cpu->is_idle)
            tw_arrows_add(
                &machine->arrows,
                (struct tw_arrow){ cpu->last_run_end_ns, machine->now_ns, cpu->last_runner,
                                   tw_machine_thread_attr(machine, cpu->record.current) });
    }
    machine->awaiting_arrows.count = 0;
}

/* Notes who is behind a thread's first state, which has no interval before it to hold that. */
static void note_starter(struct tw_machine *machine, tw_thread_number number, struct tw_waker waker)
{
    if (waker.cause != TW_CAUSE_THREAD || waker.who == number ||
        thread_at(machine, number)->has_state)
        return;
    tw_attr attr = tw_machine_thread_attr(machine, number);

    tw_state_describe(machine->state, attr, "started_by", TW_INTEGER(waker.who));
    if (waker.doubts)
        tw_state_describe(machine->state, attr, "start_doubts", TW_INTEGER(waker.doubts));
}

/* A migration wakes nobody: the balancer also moves threads that sleep. */
static void on_migration(struct tw_machine *machine, const struct tw_event *event,
                         tw_thread_number number, struct tw_waker context)
{
    struct tw_machine_thread *thread = thread_at(machine, number);
    struct tw_detail detail = queued_on(event->task.target_cpu);

    if (thread->status != TW_STATUS_WAIT_CPU) {
        thread->mover = context.cause == TW_CAUSE_THREAD ? context.who : 0;
        thread->woken_ns = machine->now_ns;
    } else if (detail.first != thread->detail.first) {
        tw_machine_set_thread(machine, number, TW_STATUS_WAIT_CPU, detail);
    }
}

/* The waker of a wakeup that had no sched_waking. sched_wakeup_new runs in the parent. sched_wakeup
 * may run on the woken thread's CPU, in an IPI or in whatever ran there; then the thread that has
 * just migrated it is the better guess. */
static struct tw_waker waker_without_waking(const struct tw_machine *machine,
                                            const struct tw_machine_thread *thread,
                                            const struct tw_event *event, struct tw_waker context)
{
    if (event->variant == TW_WAKEUP_NEW) {
        context.doubts = 0;
        return context;
    }
    if (tw_cause_is_interrupt(context.cause) && context.cause != TW_CAUSE_IPI &&
        context.cause != TW_CAUSE_INTERRUPT)
        return context;
    if (thread->mover && machine->now_ns - thread->woken_ns < LONGEST_WAKEUP_NS)
        context = (struct tw_waker){ .cause = TW_CAUSE_THREAD, .who = thread->mover };
    if (context.cause && (context.cause != TW_CAUSE_INTERRUPT || !context.who))
        context.doubts = TW_DOUBT_ALWAYS;
    return context;
}

/* A wakeup shows that a thread of unknown state has slept since the loss, though not why. */
TW_RARE static void sleep_since_gap(struct tw_machine *machine, tw_thread_number number)
{
    struct tw_machine_thread *thread = thread_at(machine, number);
    int64_t now_ns = machine->now_ns;

    if (thread->changed_ns > machine->gap_end_ns || machine->gap_end_ns >= now_ns)
        return;
    machine->now_ns = machine->gap_end_ns;
    tw_machine_set_thread(machine, number, TW_STATUS_WAIT, TW_NO_DETAIL);
    machine->now_ns = now_ns;
    thread->waker.doubts |= thread->waker.cause ? TW_DOUBT_ALWAYS : 0;
}

/* Of sched_waking and sched_wakeup, the first makes the thread wait. Neither touches a thread that
 * is on a CPU. But sched_waking can come just before the thread's switch, and only it is sure to
 * run in the waker's context, so that is kept for the sleep to come. */
TW_HOT static void on_wakeup(struct tw_machine *machine, const struct tw_event *event,
                             tw_thread_number number, struct tw_waker context)
{
    struct tw_machine_thread *thread = thread_at(machine, number);
    bool is_waking = event->variant == TW_WAKEUP_WAKING;

    if (!number)
        return;
    if (thread->cpu != TW_NO_CPU) {
        thread->waker = is_waking ? context : no_waker;
        return;
    }
    if (thread->is_woken) {
        /* Only a thread that sleeps gets a sched_waking. */
        if (!is_waking || !thread->saw_waking || thread->woken_ns == machine->now_ns)
            return;
        tw_on_run_unseen(machine, number);
    }
    if (thread->is_preempted)
        return;
    if (is_waking || !thread->waker.cause)
        thread->waker = is_waking ? context : waker_without_waking(machine, thread, event, context);
    if (thread->status != TW_STATUS_WAIT_CPU) {
        if (TW_UNLIKELY(thread->status == TW_STATUS_UNKNOWN))
            sleep_since_gap(machine, number);
        note_starter(machine, number, thread->waker);
        note_waker(machine, thread);
        tw_machine_set_thread(machine, number, TW_STATUS_WAIT_CPU,
                              queued_on(event->task.target_cpu));
    }
    thread->is_woken = true;
    thread->saw_waking = is_waking;
    thread->woken_ns = machine->now_ns;
}

/* The child returns from its parent's system call, in its parent's program. */
static void on_fork(struct tw_machine *machine, tw_thread_number child, tw_thread_number parent,
                    bool has_cpu)
{
    const struct tw_machine_thread *forker = thread_at(machine, parent);

    if (!child || thread_at(machine, child)->status != TW_STATUS_NONE)
        return;
    tw_abi_on_milestone(machine, parent, TW_MILESTONE_FORK);
    if (parent)
        note_starter(machine, child, (struct tw_waker){ .cause = TW_CAUSE_THREAD, .who = parent });
    thread_at(machine, child)->syscall = forker->syscall;
    thread_at(machine, child)->width = forker->width;
    /* A tracer that names no CPU, such as strace, will never show the child running. */
    if (has_cpu)
        tw_machine_set_thread(machine, child, TW_STATUS_WAIT_CPU, TW_NO_DETAIL);
}

/* sched_process_exec has no kind of its own, so names are compared in calls that may be an exec. */
static void on_other(struct tw_machine *machine, const struct tw_event *event,
                     tw_thread_number self)
{
    const struct tw_machine_thread *thread = thread_at(machine, self);

    if (thread->has_entered && tw_syscall_may_exec(thread->syscall_number) &&
        tw_str_ends(tw_batch_text(machine->feed->batch, event->name), TW_STR("sched_process_exec")))
        tw_abi_on_milestone(machine, self, TW_MILESTONE_EXEC);
}

static void on_free(struct tw_machine *machine, tw_thread_number number)
{
    thread_at(machine, number)->cpu = TW_NO_CPU;
    thread_at(machine, number)->is_woken = thread_at(machine, number)->is_preempted = false;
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
                      const struct tw_event *event, const struct tw_actors *actors)
{
    switch (event->kind) {
    case TW_EVENT_WAKEUP:
        on_wakeup(machine, event, actors->subject,
                  tw_context_of(machine, cpu, event, actors->self));
        break;
    case TW_EVENT_MIGRATE:
        on_migration(machine, event, actors->subject,
                     tw_context_of(machine, cpu, event, actors->self));
        break;
    case TW_EVENT_OTHER:
        on_other(machine, event, actors->self);
        break;
    case TW_EVENT_FORK:
        on_fork(machine, actors->subject, actors->other, cpu != NULL);
        break;
    case TW_EVENT_EXIT:
        thread_at(machine, actors->subject)->exiting = true;
        machine->has_exits = true;
        tw_abi_on_milestone(machine, actors->subject, TW_MILESTONE_EXIT);
        break;
    case TW_EVENT_FREE:
        on_free(machine, actors->subject);
        break;
    case TW_EVENT_BLOCKED_REASON:
        on_blocked_reason(machine, event, actors->subject);
        break;
    case TW_EVENT_THREAD_INFO:
        on_dump(machine, actors->self, event->variant);
        break;
    default:
        break;
    }
}
