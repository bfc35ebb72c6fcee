/* The transitions for events that are missing: what they could have changed becomes unknown.
 *
 * A tracer tells of a loss only when it is over, so these changes are dated back to the last thing
 * that was seen. A wait that has already ended by then cannot be changed: the gaps are kept in the
 * evidence, which is applied when it is read. */
#include "analyses/kernel/machine.h"

/* An off-CPU thread's state is unknown from `from_ns`, or from its last change. */
static void forget_state(struct tw_machine *machine, tw_thread_number number, int64_t from_ns)
{
    struct tw_machine_thread *thread = &machine->threads.items[number];
    int64_t now_ns = machine->now_ns;

    thread->is_woken = thread->is_preempted = thread->has_slept = false;
    thread->waker = (struct tw_waker){ 0 };
    thread->mover = 0;
    if (!thread->status)
        return;
    machine->now_ns = TW_MAX(from_ns, thread->changed_ns);
    tw_machine_set_thread(machine, number, TW_STATUS_UNKNOWN, TW_NO_DETAIL);
    machine->now_ns = now_ns;
}

static void forget_call(struct tw_machine_thread *thread)
{
    thread->syscall = TW_NO_NAME;
    thread->has_entered = false;
}

/* A recording of one program has only the switches that take it off a CPU, and one of system calls
 * may have none. There, a switch that is missing does not mean that anything was lost. */
static void miss_switch(struct tw_machine *machine, tw_thread_number number, int64_t from_ns)
{
    struct tw_machine_thread *thread = &machine->threads.items[number];

    if (thread->came_by_switch || machine->has_idle_switches)
        forget_call(thread);
    forget_state(machine, number, from_ns);
}

static void show_nobody(struct tw_machine *machine, struct tw_machine_cpu *cpu)
{
    tw_state_set(machine->state, cpu->thread_attr, machine->now_ns, TW_NULL, TW_NO_DETAIL);
    cpu->changed_ns = machine->now_ns;
    cpu->is_idle = true;
    cpu->last_runner = 0;
}

/* Ends all that a CPU was doing at its last event. */
static void vacate(struct tw_machine *machine, struct tw_machine_cpu *cpu)
{
    tw_thread_number number = cpu->record.current;
    int64_t now_ns = machine->now_ns;

    machine->now_ns = TW_MAX(cpu->record.seen_ns, cpu->changed_ns);
    if (number && machine->threads.items[number].cpu == cpu->number) {
        machine->threads.items[number].cpu = TW_NO_CPU;
        miss_switch(machine, number, machine->now_ns);
    }
    cpu->record.current = 0;
    tw_end_interrupts(machine, cpu);
    show_nobody(machine, cpu);
    tw_machine_refresh(machine, cpu);
    machine->now_ns = now_ns;
}

/* Any thread that is on no CPU may have been woken, or have run, on the one that lost events. */
static void forget_waiting_threads(struct tw_machine *machine)
{
    int64_t from_ns = tw_array_last(&machine->evidence.gaps)->start_ns;

    for (size_t i = 0; i < machine->changed_threads.count; i++) {
        tw_thread_number number = machine->changed_threads.items[i];
        struct tw_machine_thread *thread = &machine->threads.items[number];

        if (thread->cpu == TW_NO_CPU && !thread->is_idle) {
            forget_call(thread);
            forget_state(machine, number, from_ns);
        }
        thread->is_listed = false;
    }
    machine->changed_threads.count = 0;
}

static bool add_gap(struct tw_machine *machine, struct tw_range gap)
{
    if (!tw_evidence_add_gap(&machine->evidence, gap)) {
        tw_state_fail_memory(machine->state);
        return false;
    }
    machine->gap_end_ns = tw_array_last(&machine->evidence.gaps)->end_ns;
    machine->must_revise_latencies |= machine->exposed_end_ns > gap.start_ns;
    forget_waiting_threads(machine);
    return true;
}

/* Returns the time of the CPU's last event. */
static int64_t lose_cpu(struct tw_machine *machine, struct tw_machine_cpu *cpu)
{
    if (cpu->record.seen_ns > TW_TIME_MIN) {
        int64_t now_ns = machine->now_ns;

        vacate(machine, cpu);
        machine->now_ns = cpu->changed_ns;
        tw_end_raised_softirqs(machine, cpu);
        machine->now_ns = now_ns;
    }
    cpu->may_be_in_handler = true;
    return cpu->record.seen_ns;
}

TW_RARE void tw_on_loss(struct tw_machine *machine, const struct tw_event *event)
{
    struct tw_machine_cpu *cpu = tw_machine_cpu(machine, event->cpu);
    struct tw_range gap = { machine->now_ns, machine->now_ns };

    if (cpu) {
        gap.start_ns = lose_cpu(machine, cpu);
    } else {
        for (size_t i = 0; i < machine->seen_cpus.count; i++) {
            struct tw_machine_cpu *each = &machine->cpus.items[machine->seen_cpus.items[i]];

            gap.start_ns = TW_MIN(gap.start_ns, lose_cpu(machine, each));
            each->is_listed = false;
        }
        machine->seen_cpus.count = 0;
    }
    if (event->flags & TW_EVENT_UNTIMED)
        machine->is_gap_open = true;
    else
        gap = (struct tw_range){ event->ts_ns,
                                 tw_time_clamp(tw_add_saturating(
                                     event->ts_ns, TW_MAX(event->lost.duration_ns, 0))) };
    if (machine->evidence.cpu_gaps.count < TW_MAX_GAPS &&
        !tw_array_push(&machine->evidence.cpu_gaps,
                       (struct tw_owned_span){ (uint32_t)(event->cpu + 1), gap }))
        tw_state_fail_memory(machine->state);
    if (add_gap(machine, gap))
        machine->gap_due_ns = machine->is_gap_open ? INT64_MIN : machine->gap_end_ns;
}

TW_RARE void tw_on_gap_end(struct tw_machine *machine, int64_t ts_ns)
{
    struct tw_range gap = *tw_array_last(&machine->evidence.gaps);

    gap.end_ns = machine->is_gap_open ? ts_ns : gap.end_ns;
    machine->is_gap_open = false;
    add_gap(machine, gap);
    machine->gap_due_ns = machine->gap_end_ns > ts_ns ? machine->gap_end_ns : INT64_MAX;
}

TW_RARE void tw_on_moved_unseen(struct tw_machine *machine, const struct tw_event *event,
                                tw_thread_number number)
{
    struct tw_machine_thread *thread = &machine->threads.items[number];
    struct tw_machine_cpu *old = &machine->cpus.items[thread->cpu];

    if (!tw_switch_follows(machine->feed, event, old->number, number)) {
        vacate(machine, old);
        return;
    }
    /* It stays `current` there, so that its switch comes as no surprise. */
    thread->cpu = TW_NO_CPU;
    show_nobody(machine, old);
    tw_machine_refresh(machine, old);
}

TW_RARE void tw_on_stranger(struct tw_machine *machine, struct tw_machine_cpu *cpu,
                            const struct tw_event *event, tw_thread_number number)
{
    struct tw_machine_thread *thread = &machine->threads.items[number];
    int64_t since_ns = cpu->record.current ? cpu->record.seen_ns : TW_TIME_MIN;
    /* The first record of a CPU shows a thread that the others saw leave: this one begins late. */
    bool begins_late = cpu->record.seen_ns == TW_TIME_MIN && thread->cpu == TW_NO_CPU &&
                       thread->status == TW_STATUS_BLOCKED && machine->has_idle_switches;

    if (cpu->record.current)
        vacate(machine, cpu);
    if (thread->cpu != TW_NO_CPU)
        tw_on_moved_unseen(machine, event, number);
    else if (begins_late)
        add_gap(machine, (struct tw_range){ TW_TIME_MIN, machine->now_ns });
    else
        miss_switch(machine, number, since_ns);
    thread->came_by_switch = false;
    tw_put_on_cpu(machine, cpu, number);
}

TW_RARE void tw_on_run_unseen(struct tw_machine *machine, tw_thread_number number)
{
    miss_switch(machine, number, TW_TIME_MIN);
}
