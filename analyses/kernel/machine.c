#include "analyses/kernel/machine.h"

#include <inttypes.h>

void *tw_machine_begin(const struct tw_build *build, struct tw_error *err)
{
    struct tw_machine *machine = tw_alloc(1, sizeof *machine, err);

    if (!machine)
        return NULL;
    machine->build = *build;
    machine->now_ns = machine->gap_end_ns = machine->exposed_end_ns = TW_TIME_MIN;
    machine->gap_due_ns = INT64_MAX;
    machine->arrows.writer =
        (struct tw_series_writer){ .store = build->store, .budget = build->budget };
    machine->state = tw_state_builder_create(build->store, build->budget, err);
    if (!machine->state || !tw_latencies_begin(&machine->latencies, build->store, err)) {
        tw_machine_discard(machine);
        return NULL;
    }
    for (size_t status = 1; status < TW_STATUS_COUNT; status++)
        tw_names_intern(tw_state_builder_names(machine->state),
                        tw_str_of(tw_status_styles[status].key));
    return machine;
}

bool tw_machine_help(void *builder)
{
    return tw_state_help(((struct tw_machine *)builder)->state);
}

void tw_machine_discard(void *builder)
{
    struct tw_machine *machine = builder;

    tw_state_builder_destroy(machine->state);
    tw_arrows_builder_free(&machine->arrows);
    tw_latencies_builder_free(&machine->latencies);
    tw_name_map_free(&machine->names);
    tw_map_free(&machine->vector_numbers);
    tw_map_free(&machine->syscall_names);
    tw_evidence_free(&machine->evidence);
    free(machine->changed_threads.items);
    free(machine->seen_cpus.items);
    free(machine->threads.items);
    free(machine->cpus.items);
    free(machine->vectors.items);
    free(machine->awaiting_arrows.items);
    free(machine);
}

TW_RARE struct tw_machine_cpu *tw_machine_add_cpu(struct tw_machine *machine, int64_t number)
{
    if (number < 0 || number >= TW_MAX_CPUS)
        return NULL;
    if (!tw_array_extend(&machine->cpus, (size_t)number + 1)) {
        tw_state_fail_memory(machine->state);
        return NULL;
    }
    struct tw_machine_cpu *cpu = &machine->cpus.items[number];

    if (!cpu->attr) {
        cpu->number = (int16_t)number;
        cpu->record.seen_ns = cpu->changed_ns = TW_TIME_MIN;
        cpu->is_idle = true;
        cpu->attr = tw_state_path(machine->state, TW_ROOT_ATTR, "CPUs/%" PRId64, number);
        cpu->thread_attr = tw_state_path(machine->state, cpu->attr, "Current_thread");
        cpu->status_attr = tw_state_path(machine->state, cpu->attr, "Status");
        tw_state_describe(machine->state, cpu->attr, "number", TW_INTEGER(number));
    }
    return cpu;
}

TW_RARE static tw_attr add_thread_attr(struct tw_machine *machine, tw_thread_number number)
{
    const struct tw_thread *thread = tw_thread_at(machine->build.processes, number);
    struct tw_names *names = tw_state_builder_names(machine->state);
    tw_name name = thread->idle_cpu == TW_NO_CPU
                       ? tw_names_printf(names, "%" PRId64, thread->tid.number)
                       : tw_names_printf(names, "0_%d", thread->idle_cpu);
    tw_attr attr =
        tw_state_add(machine->state, tw_state_path(machine->state, TW_ROOT_ATTR, "Threads"), name);

    tw_state_describe(machine->state, attr, "thread", TW_INTEGER(number));
    return attr;
}

tw_attr tw_machine_thread_attr(struct tw_machine *machine, tw_thread_number number)
{
    struct tw_machine_thread *thread = &machine->threads.items[number];

    if (TW_UNLIKELY(!thread->attr))
        thread->attr = add_thread_attr(machine, number);
    return thread->attr;
}

static bool same_detail(struct tw_detail a, struct tw_detail b)
{
    return a.first == b.first && a.second == b.second;
}

TW_RARE static void list_thread(struct tw_machine *machine, tw_thread_number number)
{
    machine->threads.items[number].has_state = machine->threads.items[number].is_listed = true;
    if (!tw_array_push(&machine->changed_threads, number))
        tw_state_fail_memory(machine->state);
}

void tw_machine_set_thread(struct tw_machine *machine, tw_thread_number number,
                           enum tw_status status, struct tw_detail detail)
{
    struct tw_machine_thread *thread = &machine->threads.items[number];

    if (!number || (thread->status == status && same_detail(thread->detail, detail)))
        return;
    if (TW_UNLIKELY(!thread->is_listed))
        list_thread(machine, number);
    thread->status = status;
    thread->detail = detail;
    thread->changed_ns = machine->now_ns;
    tw_state_set(machine->state, tw_machine_thread_attr(machine, number), machine->now_ns,
                 status ? TW_STRING(status) : TW_NULL, detail);
}

static enum tw_status status_of_handlers(const struct tw_machine *machine,
                                         const struct tw_machine_cpu *cpu)
{
    enum tw_status status = TW_STATUS_NONE;

    for (size_t i = 0; i < cpu->running_count && status != TW_STATUS_INTERRUPT; i++)
        status = machine->vectors.items[cpu->running[i]].is_soft ? TW_STATUS_SOFTIRQ
                                                                 : TW_STATUS_INTERRUPT;
    return status;
}

void tw_machine_refresh(struct tw_machine *machine, struct tw_machine_cpu *cpu)
{
    const struct tw_machine_thread *thread = &machine->threads.items[cpu->record.current];
    enum tw_status own = thread->syscall ? TW_STATUS_SYSCALL : TW_STATUS_USER;
    enum tw_status status = status_of_handlers(machine, cpu);
    struct tw_detail detail = TW_NO_DETAIL;

    if (thread->cpu == cpu->number)
        tw_machine_set_thread(
            machine, cpu->record.current, status ? TW_STATUS_INTERRUPT : own,
            (struct tw_detail){ (uint32_t)cpu->number + 1, status ? TW_NO_NAME : thread->syscall });
    if (!status && thread->cpu == cpu->number) {
        status = cpu->is_idle ? TW_STATUS_IDLE : own;
        detail = cpu->is_idle ? TW_NO_DETAIL
                              : (struct tw_detail){ cpu->record.current, thread->syscall };
    }
    if (status == cpu->status && same_detail(detail, cpu->detail))
        return;
    cpu->changed_ns = machine->now_ns;
    cpu->status = status;
    cpu->detail = detail;
    tw_state_set(machine->state, cpu->status_attr, machine->now_ns,
                 status ? TW_STRING(status) : TW_NULL, detail);
}

static void on_frequency(struct tw_machine *machine, const struct tw_event *event)
{
    struct tw_machine_cpu *cpu = tw_machine_cpu(machine, event->frequency.cpu);

    if (!cpu)
        return;
    if (!cpu->frequency_attr)
        cpu->frequency_attr = tw_state_path(machine->state, cpu->attr, "Frequency");
    cpu->highest_khz = TW_MAX(cpu->highest_khz, event->frequency.khz);
    tw_state_set(machine->state, cpu->frequency_attr, machine->now_ns,
                 TW_INTEGER(event->frequency.khz), TW_NO_DETAIL);
}

static bool is_kernel_event(const struct tw_event *event)
{
    return tw_event_is(event, TW_KERNEL_KINDS) ||
           (event->kind == TW_EVENT_THREAD_INFO && event->variant != TW_DUMPED_NOTHING);
}

TW_RARE static void list_cpu(struct tw_machine *machine, struct tw_machine_cpu *cpu)
{
    cpu->is_listed = true;
    if (!tw_array_push(&machine->seen_cpus, cpu->number))
        tw_state_fail_memory(machine->state);
}

/* Any record shows that its CPU was being traced, and most show who ran there. */
static inline void witness(struct tw_machine *machine, struct tw_machine_cpu *cpu,
                           const struct tw_event *event, const struct tw_actors *actors)
{
    tw_thread_number stranger = tw_cpu_record_stranger(&cpu->record, event, actors);

    if (TW_UNLIKELY(stranger)) {
        if (!tw_cpu_record_believes(&cpu->record, event, stranger))
            return;
        tw_on_stranger(machine, cpu, event, stranger);
    }
    if (TW_UNLIKELY(!cpu->is_listed))
        list_cpu(machine, cpu);
    cpu->record.seen_ns = event->ts_ns;
}

static inline void follow(struct tw_machine *machine, const struct tw_event *event,
                          const struct tw_actors *actors)
{
    if (TW_UNLIKELY(event->flags & (TW_EVENT_UNTIMED | TW_EVENT_LOCAL_TID))) {
        if (tw_is_kernel_loss(event))
            tw_on_loss(machine, event);
        return;
    }
    if (event->ts_ns != machine->now_ns && machine->awaiting_arrows.count)
        tw_on_time_passed(machine);
    machine->now_ns = event->ts_ns;
    if (TW_UNLIKELY(event->ts_ns >= machine->gap_due_ns))
        tw_on_gap_end(machine, event->ts_ns);
    struct tw_machine_cpu *cpu = tw_machine_cpu(machine, event->cpu);

    if (cpu && !(event->flags & TW_EVENT_DERIVED))
        witness(machine, cpu, event, actors);
    switch (event->kind) {
    case TW_EVENT_SWITCH:
        if (cpu && TW_UNLIKELY(event->flags & TW_EVENT_DERIVED))
            witness(machine, cpu, event, actors);
        if (cpu)
            tw_on_switch(machine, cpu, event, actors);
        break;
    case TW_EVENT_SYSCALL_ENTRY:
    case TW_EVENT_SYSCALL_EXIT:
        tw_on_syscall(machine, event, actors->self || !cpu ? actors->self : cpu->record.current);
        break;
    case TW_EVENT_IRQ_ENTRY:
    case TW_EVENT_IRQ_EXIT:
    case TW_EVENT_SOFTIRQ_RAISE:
    case TW_EVENT_SOFTIRQ_ENTRY:
    case TW_EVENT_SOFTIRQ_EXIT:
        if (cpu)
            tw_on_interrupt_event(machine, cpu, event);
        break;
    case TW_EVENT_TIMER_ENTRY:
    case TW_EVENT_TIMER_EXIT:
        if (cpu)
            tw_on_timer_event(machine, cpu, event);
        break;
    case TW_EVENT_CPU_FREQUENCY:
        on_frequency(machine, event);
        break;
    case TW_EVENT_LOST:
        if (tw_is_kernel_loss(event))
            tw_on_loss(machine, event);
        break;
    default:
        tw_on_task_event(machine, cpu, event, actors);
    }
}

/* Traces of user space name CPUs too, but say nothing about who else ran there. So nothing counts
 * before the first kernel event. */
static size_t first_that_counts(struct tw_machine *machine, const struct tw_feed *feed)
{
    const struct tw_batch *batch = feed->batch;
    size_t first = 0;

    if (machine->is_kernel_trace)
        return 0;
    if (!(feed->kinds & (TW_KERNEL_KINDS | TW_KIND(TW_EVENT_THREAD_INFO))))
        return batch->events.count;
    while (first < batch->events.count && !is_kernel_event(&batch->events.items[first]))
        first++;
    machine->is_kernel_trace = first < batch->events.count;
    return first;
}

bool tw_machine_consume(void *builder, const struct tw_feed *feed, struct tw_error *err)
{
    struct tw_machine *machine = builder;
    const struct tw_batch *batch = feed->batch;

    while (machine->threads.count < machine->build.processes->threads.count) {
        const struct tw_thread *known =
            tw_thread_at(machine->build.processes, (tw_thread_number)machine->threads.count);
        struct tw_machine_thread thread = { .tid = known->tid.number,
                                            .exec_ns = TW_TIME_MIN,
                                            .cpu = TW_NO_CPU,
                                            .is_idle = !machine->threads.count ||
                                                       known->idle_cpu != TW_NO_CPU };

        if (!tw_array_push(&machine->threads, thread))
            return tw_fail_memory(err);
    }
    if (!tw_name_map_bind(&machine->names, &batch->names, tw_state_builder_names(machine->state)))
        return tw_fail_memory(err);
    machine->feed = feed;
    for (size_t at = first_that_counts(machine, feed); at < batch->events.count; at++)
        follow(machine, &batch->events.items[at], &feed->actors[at]);
    return tw_state_check(machine->state, err) && tw_latencies_check(&machine->latencies, err);
}

static bool save_letters(const struct tw_machine *machine, struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };

    for (size_t i = 0; i < TW_MAX_LETTERS; i++)
        tw_buffer_add_varint(&bytes, machine->letters[i]);
    bool ok = tw_store_put(machine->build.store, TW_KERNEL_LETTERS, &bytes, err);

    tw_buffer_free(&bytes);
    return ok;
}

bool tw_machine_finish(void *builder, struct tw_range span, struct tw_error *err)
{
    struct tw_machine *machine = builder;

    if (machine->now_ns < span.end_ns)
        tw_on_time_passed(machine);
    if (machine->gap_due_ns < INT64_MAX)
        tw_on_gap_end(machine, span.end_ns);
    tw_abi_finish(machine);
    for (tw_thread_number number = 1; machine->is_kernel_trace && number < machine->threads.count;
         number++) {
        const struct tw_thread *thread = tw_thread_at(machine->build.processes, number);

        if (thread->tid.number == TW_NO_ID)
            continue;
        tw_machine_thread_attr(machine, number);
        /* A thread whose tid was used again, though its own end was lost. */
        machine->now_ns = thread->life.end_ns;
        if (machine->threads.items[number].status && thread->life.end_ns < span.end_ns &&
            thread->life.end_ns >= machine->threads.items[number].changed_ns)
            tw_machine_set_thread(machine, number, TW_STATUS_NONE, TW_NO_DETAIL);
    }
    for (size_t i = 0; i < machine->cpus.count; i++) {
        const struct tw_machine_cpu *cpu = &machine->cpus.items[i];

        if (cpu->frequency_attr)
            tw_state_describe(machine->state, cpu->frequency_attr, "highest",
                              TW_INTEGER(cpu->highest_khz));
    }
    return tw_arrows_finish(&machine->arrows, TW_CPU_ARROWS, err) && save_letters(machine, err) &&
           tw_latencies_finish(&machine->latencies,
                               machine->must_revise_latencies ? &machine->evidence : NULL,
                               machine->build.cancel, err) &&
           tw_evidence_save(&machine->evidence, machine->build.store, err) &&
           tw_state_close(machine->state, span, err);
}
