/* The transitions for system calls: which exit ends which entry. */
#include <inttypes.h>

#include "analyses/kernel/machine.h"
#include "analyses/kernel/syscalls.h"

enum { MOST_TWIN_DISTANCE_NS = 1000 * 1000, MAX_ERRNO = 4095 };

static tw_name numbered_name(struct tw_machine *machine, int64_t number)
{
    tw_name name = tw_map_get(&machine->syscall_names, (uint64_t)number, 0);

    if (name)
        return name;
    name = tw_names_printf(tw_state_builder_names(machine->state), TW_NUMBERED_SYSCALL "%" PRId64,
                           number);
    if (name && !tw_map_put(&machine->syscall_names, (uint64_t)number, 0, name))
        tw_state_fail_memory(machine->state);
    return name;
}

static struct tw_str text_of(struct tw_machine *machine, tw_name name)
{
    return tw_names_text(tw_state_builder_names(machine->state), name);
}

/* Shows the thread's call as it is now, from the last change of its CPU on. */
static void restate(struct tw_machine *machine, const struct tw_machine_thread *thread)
{
    int64_t now_ns = machine->now_ns;

    if (thread->cpu == TW_NO_CPU)
        return;
    struct tw_machine_cpu *cpu = &machine->cpus.items[thread->cpu];

    machine->now_ns = TW_MAX(cpu->changed_ns, thread->changed_ns);
    tw_machine_refresh(machine, cpu);
    machine->now_ns = now_ns;
}

/* With both raw and named events enabled, each call is entered twice. */
static bool is_twin(const struct tw_machine *machine, const struct tw_machine_thread *thread,
                    bool is_named)
{
    return thread->has_entered && !(is_named ? thread->has_name : thread->has_number) &&
           !thread->has_left_cpu && machine->now_ns - thread->entered_ns < MOST_TWIN_DISTANCE_NS;
}

static void on_entry(struct tw_machine *machine, const struct tw_event *event,
                     tw_thread_number self)
{
    struct tw_machine_thread *thread = &machine->threads.items[self];
    bool is_named = event->syscall.name;
    bool has_twin = is_twin(machine, thread, is_named);

    thread->has_name = is_named || has_twin;
    thread->has_number = !is_named || has_twin;
    if (is_named) {
        thread->syscall = tw_name_map_get(&machine->names, event->syscall.name);
    } else {
        thread->syscall_number = (int32_t)event->syscall.number;
        thread->syscall =
            has_twin ? thread->syscall : numbered_name(machine, event->syscall.number);
    }
    thread->has_entered = true;
    thread->has_left_cpu = thread->cpu == TW_NO_CPU;
    thread->entered_ns = machine->now_ns;
    if (TW_UNLIKELY(thread->width != TW_WIDTH_64))
        tw_abi_on_arguments(machine, event, self);
    if (has_twin && !machine->evidence.tables)
        machine->evidence.tables =
            tw_syscall_tables_with(thread->syscall_number, text_of(machine, thread->syscall));
    if (has_twin)
        restate(machine, thread);
}

/* An exec that succeeds returns under the number, or name, that the new program has for execve. */
static bool is_exit_of_call(struct tw_machine *machine, const struct tw_machine_thread *thread,
                            const struct tw_event *event)
{
    if (event->syscall.name) {
        tw_name name = tw_name_map_get(&machine->names, event->syscall.name);

        return name == thread->syscall || !thread->has_name ||
               (!event->syscall.result && tw_str_equal(text_of(machine, name), TW_STR("execve")) &&
                tw_str_equal(text_of(machine, thread->syscall), TW_STR("execveat")));
    }
    /* sigreturn and arm64's exec leave -1, and so does old LTTng's one exit for all calls. */
    return event->syscall.number == thread->syscall_number || !thread->has_number ||
           event->syscall.number == -1 ||
           (!event->syscall.result && tw_syscall_may_exec(thread->syscall_number) &&
            tw_syscall_may_exec(event->syscall.number));
}

/* A 32-bit kernel's errors are printed without their sign. Only native tasks have named events. */
static int64_t result_of(struct tw_machine *machine, const struct tw_machine_thread *thread,
                         int64_t result)
{
    if ((uint64_t)UINT32_MAX - (uint64_t)result >= MAX_ERRNO || thread->width == TW_WIDTH_64 ||
        (thread->has_name && machine->has_wide_threads))
        return result;
    bool may_be_offset = thread->width == TW_WIDTH_UNKNOWN &&
                         tw_str_equal(text_of(machine, thread->syscall), TW_STR("lseek"));

    return may_be_offset ? result : result - ((int64_t)UINT32_MAX + 1);
}

static void end_call(struct tw_machine *machine, const struct tw_event *event,
                     tw_thread_number self)
{
    struct tw_machine_thread *thread = &machine->threads.items[self];
    const struct tw_syscall_record call = { { thread->entered_ns, machine->now_ns },
                                            thread->syscall,
                                            self,
                                            result_of(machine, thread, event->syscall.result),
                                            thread->has_left_cpu };

    if (thread->has_number && !call.result && tw_syscall_may_exec(thread->syscall_number))
        tw_abi_on_exec_return(machine, event, self);
    /* While it was off this CPU, it may have returned and entered again on the one that lost. */
    if (call.has_left_cpu && call.times.start_ns < machine->gap_end_ns)
        return;
    machine->exposed_end_ns = call.has_left_cpu ? machine->now_ns : machine->exposed_end_ns;
    tw_latencies_add_syscall(&machine->latencies, &call);
}

static void on_exit_event(struct tw_machine *machine, const struct tw_event *event,
                          tw_thread_number self)
{
    struct tw_machine_thread *thread = &machine->threads.items[self];
    bool is_of_another = thread->has_entered && !is_exit_of_call(machine, thread, event);

    if (thread->has_entered && !is_of_another)
        end_call(machine, event, self);
    thread->has_entered = false;
    thread->syscall = TW_NO_NAME;
    if (TW_UNLIKELY(is_of_another))
        restate(machine, thread);
}

void tw_on_syscall(struct tw_machine *machine, const struct tw_event *event, tw_thread_number self)
{
    const struct tw_machine_thread *thread = &machine->threads.items[self];

    if (!self)
        return;
    if (event->kind == TW_EVENT_SYSCALL_ENTRY)
        on_entry(machine, event, self);
    else
        on_exit_event(machine, event, self);
    if (thread->cpu != TW_NO_CPU)
        tw_machine_refresh(machine, &machine->cpus.items[thread->cpu]);
}
