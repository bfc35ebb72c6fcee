/* The kernel analysis while it is built: a model of the traced machine, which events move along.
 * machine.c keeps the model and its attributes, scheduler.c and interrupts.c have the transitions.
 * Failures are kept in the state builder. */
#pragma once

#include "analyses/kernel/analysis.h"
#include "base/map.h"
#include "storage/state_builder.h"

enum { TW_MAX_NESTED_VECTORS = 8 };

#define TW_KERNEL_TABLES "tables" /* The part with `table_of_forks`, and then `letters`. */

struct tw_machine_thread {
    int64_t tid;
    int64_t changed_ns;
    int64_t slept_ns;             /* When its latest sleep began. */
    int64_t entered_ns, woken_ns; /* If `has_entered`, and if `is_woken`. */
    struct tw_detail detail;
    /* Of the wakeup that it waits on; or, on a CPU or asleep, of one that is under way. */
    struct tw_waker waker;
    struct tw_wakeup_hint wakeup_hint;
    tw_name model_name; /* The process model's for the name in that hint. */
    tw_attr attr;
    tw_name syscall;        /* The open one. */
    int16_t syscall_number; /* If the open one has no name, and this fits; otherwise -1. */
    int16_t cpu;            /* The one it is on, or TW_NO_CPU. */
    uint8_t status;
    bool is_idle; /* This and `tid` are copied from the process model, to spare reading that. */
    bool has_state, exiting, has_slept;
    bool has_entered; /* False for the call that a child returns from. */
    bool is_woken;    /* It has not run since its wakeup. */
    bool is_preempted;
};

struct tw_machine_cpu {
    tw_attr attr, thread_attr, status_attr, frequency_attr;
    int64_t highest_khz;
    tw_thread_number current;
    int16_t number;
    bool is_idle;
    bool has_switched; /* Until then, `current` is whichever thread the last event named. */
    uint8_t status;
    struct tw_detail detail;
    uint32_t running[TW_MAX_NESTED_VECTORS]; /* The vectors being handled, outermost first. */
    size_t running_count;
    size_t timer_depth; /* In an hrtimer handler: `running_count` at its start, plus one. */
    /* For arrows. A run of no length can show on no row, so it is passed over. */
    int64_t switched_ns, last_run_end_ns;
    tw_attr last_runner;
};

/* An interrupt or softirq on one CPU, or over all of them. */
struct tw_machine_vector {
    tw_attr attr;
    uint32_t overall;         /* The same vector over all CPUs. */
    uint32_t running, raised; /* On how many CPUs. */
    uint8_t status;
    uint8_t cause; /* Of the wakeups in its handler. */
    bool is_soft, is_named;
};

struct tw_machine {
    struct tw_build build;
    struct tw_state_builder *state;
    struct tw_arrows_builder arrows;
    struct tw_latencies_builder latencies;
    struct tw_name_map names;
    const tw_name *model_names;                 /* The feed's. */
    TW_ARRAY(struct tw_machine_thread) threads; /* By thread number. */
    TW_ARRAY(struct tw_machine_cpu) cpus;       /* By CPU number; unused ones have no `attr`. */
    TW_ARRAY(struct tw_machine_vector) vectors; /* From 1. */
    TW_ARRAY(int16_t) awaiting_arrows;          /* CPUs that switched at `now_ns`. */
    struct tw_map vector_numbers, syscall_names;
    tw_name letters[TW_MAX_LETTERS];         /* From 1, up to the first that is none. */
    uint8_t letters_guesses[TW_MAX_LETTERS]; /* Places in it, by the low bits of a name. */
    enum tw_syscall_table table_of_forks;
    int64_t now_ns;
    bool is_kernel_trace, has_exits;
};

void *tw_machine_begin(const struct tw_build *build, struct tw_error *err);
bool tw_machine_consume(void *builder, const struct tw_feed *feed, struct tw_error *err);
bool tw_machine_finish(void *builder, struct tw_range span, struct tw_error *err);
void tw_machine_discard(void *builder);
bool tw_machine_help(void *builder);

/* For tw_machine_cpu(). */
struct tw_machine_cpu *tw_machine_add_cpu(struct tw_machine *machine, int64_t number);

/* The CPU, made if it is new; NULL for a number out of range. Valid until the next is made. */
static inline struct tw_machine_cpu *tw_machine_cpu(struct tw_machine *machine, int64_t number)
{
    if (TW_UNLIKELY((uint64_t)number >= machine->cpus.count || !machine->cpus.items[number].attr))
        return tw_machine_add_cpu(machine, number);
    return &machine->cpus.items[number];
}

tw_attr tw_machine_thread_attr(struct tw_machine *machine, tw_thread_number number);

/* Thread 0, which is none, ignores these. */
void tw_machine_set_thread(struct tw_machine *machine, tw_thread_number number,
                           enum tw_status status, struct tw_detail detail);

/* Works out the status of a CPU and of the thread on it, after anything about them has changed. */
void tw_machine_refresh(struct tw_machine *machine, struct tw_machine_cpu *cpu);

/* The transitions. `cpu` is the event's, and may be NULL only where it is const. */

void tw_on_running(struct tw_machine *machine, struct tw_machine_cpu *cpu, tw_thread_number self);
void tw_on_switch(struct tw_machine *machine, struct tw_machine_cpu *cpu,
                  const struct tw_event *event, const struct tw_roles *roles);
void tw_on_task_event(struct tw_machine *machine, const struct tw_machine_cpu *cpu,
                      const struct tw_event *event, const struct tw_roles *roles);
void tw_on_syscall(struct tw_machine *machine, const struct tw_event *event, tw_thread_number self);
void tw_on_time_passed(struct tw_machine *machine);

void tw_on_interrupt_event(struct tw_machine *machine, struct tw_machine_cpu *cpu,
                           const struct tw_event *event);

void tw_on_timer_event(struct tw_machine_cpu *cpu, const struct tw_event *event);

/* In whose context an event happened: the innermost handler's, or else the running thread's. */
struct tw_waker tw_context_of(const struct tw_machine *machine, const struct tw_machine_cpu *cpu,
                              const struct tw_event *event, tw_thread_number self);

/* Ends the handlers that a CPU is in, whose exits must have been lost. */
void tw_end_interrupts(struct tw_machine *machine, struct tw_machine_cpu *cpu);
