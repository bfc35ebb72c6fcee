/* Finds out how each program numbers its system calls, since raw events do not say: from the width
 * of their arguments, and from the calls in which threads fork, exec and exit. */
#include "analyses/kernel/machine.h"
#include "analyses/kernel/syscalls.h"
#include "base/event/fields.h"

enum {
    LOWEST_32_BIT_ADDRESS = 0x08048000, /* Where i386 programs are loaded; most lie higher. */
    SMALL_NEGATIVES = 4096,
    FIRST_PROBES = 32, /* After these calls of a program, only one in PROBE_PERIOD is looked at. */
    PROBE_PERIOD = 64,
    I386_EXECVE = 11, /* Also 32-bit Arm's. */
    X86_64_EXECVE = 59,
    GENERIC_EXECVE = 221,
};

static enum tw_width width_of_value(uint64_t value)
{
    if (value > UINT32_MAX)
        return TW_WIDTH_64;
    return value >= LOWEST_32_BIT_ADDRESS && value <= UINT32_MAX - SMALL_NEGATIVES
               ? TW_WIDTH_SEEMS_32
               : TW_WIDTH_UNKNOWN;
}

static enum tw_width width_of_text(struct tw_str text)
{
    uint64_t values[TW_SYSCALL_ARGUMENTS];
    enum tw_width width = TW_WIDTH_UNKNOWN;

    for (size_t i = tw_syscall_arguments(text, values, TW_SYSCALL_ARGUMENTS); i-- > 0;)
        width = TW_MAX(width, width_of_value(values[i]));
    return width;
}

static enum tw_width width_of_arguments(const struct tw_batch *batch, const struct tw_event *event)
{
    struct tw_fields fields = tw_fields_of(batch, event);
    enum tw_width width = TW_WIDTH_UNKNOWN;

    for (struct tw_field field; tw_fields_next(&fields, &field);) {
        enum tw_width own = TW_WIDTH_UNKNOWN;

        /* A raw event's other fields are its number and the tracer's context. */
        if (!event->syscall.name && !tw_str_equal(field.name, TW_STR("args")))
            continue;
        if (field.type == TW_FIELD_TEXT || field.type == TW_FIELD_JSON)
            own = width_of_text(field.text);
        else if (field.type == TW_FIELD_INTEGER)
            own = width_of_value((uint64_t)TW_MAX(field.integer, 0));
        else if (field.type != TW_FIELD_REAL)
            own = width_of_value(field.bits);
        width = TW_MAX(width, own);
    }
    return width;
}

void tw_abi_on_arguments(struct tw_machine *machine, const struct tw_event *event,
                         tw_thread_number number)
{
    struct tw_machine_thread *thread = &machine->threads.items[number];

    if (event->variant == TW_SYSCALL_COMPAT) {
        thread->width = TW_WIDTH_32;
    } else if (++thread->probes <= FIRST_PROBES || thread->probes == FIRST_PROBES + PROBE_PERIOD) {
        enum tw_width shown = width_of_arguments(machine->feed->batch, event);

        thread->probes = TW_MIN(thread->probes, FIRST_PROBES);
        thread->width = TW_MAX(thread->width, shown);
        machine->has_wide_threads |= shown == TW_WIDTH_64;
    }
}

void tw_abi_on_milestone(struct tw_machine *machine, tw_thread_number number,
                         enum tw_milestone milestone)
{
    struct tw_machine_thread *thread = &machine->threads.items[number];

    if (!thread->has_entered || !thread->has_number)
        return;
    enum tw_syscall_table table = tw_syscall_table_of(milestone, thread->syscall_number);

    if (table) {
        machine->evidence.tables |= 1U << table;
        thread->width = TW_WIDTH_64;
    } else if (tw_syscall_is_32_bit(milestone, thread->syscall_number)) {
        thread->width = TW_WIDTH_32;
    }
}

static bool is_narrow(enum tw_width width)
{
    return width == TW_WIDTH_SEEMS_32 || width == TW_WIDTH_32;
}

static void end_program(struct tw_machine *machine, tw_thread_number number, int64_t end_ns)
{
    const struct tw_machine_thread *thread = &machine->threads.items[number];
    const struct tw_owned_span span = { number, { thread->exec_ns, end_ns } };

    if (is_narrow(thread->width) && end_ns > thread->exec_ns &&
        !tw_array_push(&machine->evidence.compat_spans, span))
        tw_state_fail_memory(machine->state);
}

/* Each of these numbers is another call in the other tables, so it counts only where it fits. */
void tw_abi_on_exec_return(struct tw_machine *machine, const struct tw_event *event,
                           tw_thread_number number)
{
    struct tw_machine_thread *thread = &machine->threads.items[number];
    bool is_renumbered = !event->syscall.name && event->syscall.number != thread->syscall_number;
    bool is_execve =
        is_narrow(thread->width)
            ? thread->syscall_number == I386_EXECVE
            : thread->syscall_number == (machine->evidence.tables == 1U << TW_SYSCALLS_GENERIC
                                             ? GENERIC_EXECVE
                                             : X86_64_EXECVE);

    if (!is_renumbered && !is_execve)
        return;
    if (is_renumbered && thread->syscall_number == I386_EXECVE)
        thread->width = TW_WIDTH_32;
    end_program(machine, number, machine->now_ns);
    thread->exec_ns = machine->now_ns;
    thread->probes = 0;
    thread->width =
        is_renumbered && event->syscall.number == I386_EXECVE ? TW_WIDTH_32 : TW_WIDTH_UNKNOWN;
}

/* The threads of a process run one program, so one that showed nothing goes by the others. */
void tw_abi_finish(struct tw_machine *machine)
{
    const struct tw_processes *model = machine->build.processes;
    uint8_t *widths = calloc(model->processes.count + 1, 1); /* By process number. */

    if (!widths) {
        tw_state_fail_memory(machine->state);
        return;
    }
    for (tw_thread_number number = 1; number < machine->threads.count; number++) {
        uint8_t *width = &widths[tw_thread_at(model, number)->process];

        *width = TW_MAX(*width, machine->threads.items[number].width);
    }
    for (tw_thread_number number = 1; number < machine->threads.count; number++) {
        tw_process_number process = tw_thread_at(model, number)->process;

        if (process && machine->threads.items[number].width == TW_WIDTH_UNKNOWN)
            machine->threads.items[number].width = widths[process];
        end_program(machine, number, INT64_MAX);
    }
    free(widths);
}
