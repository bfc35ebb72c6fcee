/* The transitions for interrupts and softirqs. */
#include <inttypes.h>

#include "analyses/kernel/machine.h"

static const char *const softirq_names[] = { "HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                             "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };

static const uint8_t softirq_causes[] = {
    TW_CAUSE_INTERRUPT, TW_CAUSE_TIMER,        TW_CAUSE_NETWORK,
    TW_CAUSE_NETWORK,   TW_CAUSE_BLOCK_DEVICE, TW_CAUSE_BLOCK_DEVICE,
    TW_CAUSE_INTERRUPT, TW_CAUSE_SCHEDULER,    TW_CAUSE_TIMER,
};

/* The vector on a CPU, or with NULL over all of them. 0 on failure. `sharer` is none, or the name
 * of a further device on one IRQ line. */
static uint32_t find_or_add(struct tw_machine *machine, const struct tw_machine_cpu *cpu,
                            enum tw_irq_family family, int64_t vector, tw_name sharer)
{
    uint64_t scope =
        (cpu ? (uint64_t)cpu->number + 1 : 0) * TW_FAMILY_COUNT + family + ((uint64_t)sharer << 32);
    uint32_t number = tw_map_get(&machine->vector_numbers, (uint64_t)vector, scope);

    if (number)
        return number;
    struct tw_machine_vector added = {
        .changed_ns = TW_TIME_MIN,
        .irq = family == TW_FAMILY_DEVICE ? vector : -1,
        .is_soft = family == TW_FAMILY_SOFT,
        .overall = cpu ? find_or_add(machine, NULL, family, vector, sharer) : 0
    };

    added.attr =
        tw_state_path(machine->state, cpu ? cpu->attr : TW_ROOT_ATTR, "%s/%" PRId64 "%s%.0" PRIu32,
                      tw_irq_families[family].folder, vector, sharer ? "_" : "", sharer);
    number = (uint32_t)TW_MAX(machine->vectors.count, 1);
    if (!added.attr || !tw_array_extend(&machine->vectors, (size_t)number + 1) ||
        !tw_map_put(&machine->vector_numbers, (uint64_t)vector, scope, number)) {
        tw_state_fail_memory(machine->state);
        return 0;
    }
    tw_state_describe(machine->state, added.attr, "number", TW_INTEGER(vector));
    machine->vectors.items[number] = added;
    return number;
}

static void name_vector(struct tw_machine *machine, struct tw_machine_vector *overall,
                        const struct tw_event *event)
{
    uint64_t vector = (uint64_t)event->irq.vector;
    tw_name name = tw_name_map_get(&machine->names, event->irq.handler);

    if (overall->is_soft && vector < TW_ARRAY_LEN(softirq_names))
        name = tw_names_intern(tw_state_builder_names(machine->state),
                               tw_str_of(softirq_names[vector]));
    overall->name = name;
    if (overall->is_soft)
        overall->cause =
            vector < TW_ARRAY_LEN(softirq_causes) ? softirq_causes[vector] : TW_CAUSE_INTERRUPT;
    else if (strstr(tw_names_text(tw_state_builder_names(machine->state), name).data, "timer"))
        overall->cause = TW_CAUSE_TIMER; /* "local_timer", "arch_timer". */
    else
        overall->cause = event->variant == TW_IRQ_IPI ? TW_CAUSE_IPI : TW_CAUSE_INTERRUPT;
    if (overall->cause == TW_CAUSE_TIMER && !overall->is_soft)
        machine->evidence.contexts |= TW_SHOWS_TIMERS;
    if (overall->is_soft || event->variant == TW_IRQ_DEVICE)
        machine->evidence.contexts |= TW_SHOWS_HANDLERS;
    if (name)
        tw_state_describe(machine->state, overall->attr, "name", TW_STRING(name));
}

static void show(struct tw_machine *machine, struct tw_machine_vector *vector)
{
    enum tw_status running = vector->is_soft ? TW_STATUS_SOFTIRQ : TW_STATUS_INTERRUPT;
    enum tw_status status = vector->running  ? running
                            : vector->raised ? TW_STATUS_SOFTIRQ_RAISED
                                             : TW_STATUS_NONE;

    if (status == vector->status)
        return;
    /* A loss is dated back, and another CPU may have handled the vector since. */
    vector->changed_ns = TW_MAX(vector->changed_ns, machine->now_ns);
    vector->status = status;
    tw_state_set(machine->state, vector->attr, vector->changed_ns,
                 status ? TW_STRING(status) : TW_NULL, TW_NO_DETAIL);
}

static void set_vector(struct tw_machine *machine, uint32_t number, bool running, bool raised)
{
    struct tw_machine_vector *vector = &machine->vectors.items[number];
    struct tw_machine_vector *overall = &machine->vectors.items[vector->overall];

    overall->running += running - vector->running;
    overall->raised += raised - vector->raised;
    vector->running = running;
    vector->raised = raised;
    show(machine, vector);
    show(machine, overall);
}

/* Ends the handlers from the innermost out, until `depth` are left. */
static void unwind(struct tw_machine *machine, struct tw_machine_cpu *cpu, size_t depth)
{
    while (cpu->running_count > depth) {
        uint32_t number = cpu->running[--cpu->running_count];

        set_vector(machine, number, false, machine->vectors.items[number].raised);
    }
    if (cpu->timer_depth > cpu->running_count + 1)
        cpu->timer_depth = 0;
}

TW_RARE void tw_end_interrupts(struct tw_machine *machine, struct tw_machine_cpu *cpu)
{
    unwind(machine, cpu, 0);
    cpu->timer_depth = 0;
}

TW_RARE void tw_end_raised_softirqs(struct tw_machine *machine, struct tw_machine_cpu *cpu)
{
    for (; cpu->raised_softirqs; cpu->raised_softirqs &= cpu->raised_softirqs - 1) {
        uint32_t number = find_or_add(machine, cpu, TW_FAMILY_SOFT,
                                      __builtin_ctz(cpu->raised_softirqs), TW_NO_NAME);

        if (number)
            set_vector(machine, number, false, false);
    }
}

void tw_on_timer_event(struct tw_machine *machine, struct tw_machine_cpu *cpu,
                       const struct tw_event *event)
{
    machine->evidence.contexts |= TW_SHOWS_TIMERS;
    cpu->timer_depth = event->kind == TW_EVENT_TIMER_ENTRY ? cpu->running_count + 1 : 0;
}

struct tw_waker tw_context_of(struct tw_machine *machine, const struct tw_machine_cpu *cpu,
                              const struct tw_event *event, tw_thread_number self)
{
    const struct tw_machine_vector *vectors = machine->vectors.items;
    bool is_flagged = event->flags & (TW_EVENT_IN_HARDIRQ | TW_EVENT_IN_SOFTIRQ);

    machine->evidence.contexts |= is_flagged ? TW_SHOWS_FLAGS : 0;
    if (cpu && cpu->timer_depth == cpu->running_count + 1)
        return (struct tw_waker){ .cause = TW_CAUSE_TIMER };
    if (cpu && cpu->running_count) {
        const struct tw_machine_vector *innermost =
            &vectors[vectors[cpu->running[cpu->running_count - 1]].overall];

        /* The flags tell of an interrupt inside a softirq, even if its entry is not traced. */
        if (!innermost->is_soft || !(event->flags & TW_EVENT_IN_HARDIRQ))
            return (struct tw_waker){ .cause = innermost->cause, .who = innermost->attr };
    }
    if (is_flagged)
        return (struct tw_waker){ .cause = TW_CAUSE_INTERRUPT };
    self = self || !cpu ? self : cpu->record.current;
    if (machine->threads.items[self].is_idle)
        return (struct tw_waker){ .cause = TW_CAUSE_NONE };
    enum tw_doubt doubt = cpu && cpu->may_be_in_handler ? TW_DOUBT_ALWAYS : TW_DOUBT_CONTEXT;

    return (struct tw_waker){ TW_CAUSE_THREAD, event->flags & TW_EVENT_IN_TASK ? 0 : doubt, self };
}

/* Devices can share an IRQ line, and only the entry names the handler. */
static uint32_t find_device(struct tw_machine *machine, const struct tw_machine_cpu *cpu,
                            const struct tw_event *event)
{
    for (size_t i = cpu->running_count; event->kind == TW_EVENT_IRQ_EXIT && i-- > 0;) {
        if (machine->vectors.items[cpu->running[i]].irq == event->irq.vector)
            return cpu->running[i];
    }
    uint32_t number = find_or_add(machine, cpu, TW_FAMILY_DEVICE, event->irq.vector, TW_NO_NAME);

    if (!number)
        return 0;
    tw_name first = machine->vectors.items[machine->vectors.items[number].overall].name;
    tw_name name = tw_name_map_get(&machine->names, event->irq.handler);

    return first && name && name != first
               ? find_or_add(machine, cpu, TW_FAMILY_DEVICE, event->irq.vector, name)
               : number;
}

void tw_on_interrupt_event(struct tw_machine *machine, struct tw_machine_cpu *cpu,
                           const struct tw_event *event)
{
    bool is_soft = event->kind != TW_EVENT_IRQ_ENTRY && event->kind != TW_EVENT_IRQ_EXIT;
    uint32_t number = !is_soft && event->variant == TW_IRQ_DEVICE
                          ? find_device(machine, cpu, event)
                          : find_or_add(machine, cpu, is_soft ? TW_FAMILY_SOFT : TW_FAMILY_VECTOR,
                                        event->irq.vector, TW_NO_NAME);
    size_t depth = 0;

    if (!number)
        return;
    struct tw_machine_vector *vector = &machine->vectors.items[number];

    if (!machine->vectors.items[vector->overall].name)
        name_vector(machine, &machine->vectors.items[vector->overall], event);
    if (event->kind == TW_EVENT_SOFTIRQ_RAISE) {
        cpu->raised_softirqs |= (uint64_t)event->irq.vector < 16 ? 1U << event->irq.vector : 0;
        set_vector(machine, number, vector->running, true);
        return;
    }
    /* An exit ends the handlers inside its own too, whose exits were lost; one with no entry ends
     * nothing. A handler cannot interrupt itself, so a second entry does the same first. */
    while (depth < cpu->running_count && cpu->running[depth] != number)
        depth++;
    unwind(machine, cpu, depth);
    if (event->kind == TW_EVENT_IRQ_ENTRY || event->kind == TW_EVENT_SOFTIRQ_ENTRY) {
        /* Nothing is running when a softirq begins. */
        unwind(machine, cpu, is_soft ? 0 : TW_MAX_NESTED_VECTORS - 1);
        cpu->running[cpu->running_count++] = number;
        set_vector(machine, number, true, false);
    }
    tw_machine_refresh(machine, cpu);
}
