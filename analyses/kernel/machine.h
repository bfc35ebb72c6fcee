/* The kernel analysis while it is built: a model of the traced machine, which events move along.
 * machine.c keeps the model and its attributes; scheduler.c, interrupts.c, syscall_events.c and
 * losses.c have the transitions. Failures are kept in the state builder. */
#pragma once

#include "analyses/kernel/analysis.h"
#include "analyses/kernel/cpu_record.h"
#include "analyses/kernel/syscalls.h"
#include "base/map.h"
#include "storage/state/state_builder.h"

enum { TW_MAX_NESTED_VECTORS = 8 };

#define TW_KERNEL_LETTERS "letters" /* The part with `letters`. */

/* Whether a thread runs a 32-bit or a 64-bit program. Higher values rest on stronger evidence. */
enum tw_width { TW_WIDTH_UNKNOWN, TW_WIDTH_SEEMS_32, TW_WIDTH_32, TW_WIDTH_64 };

struct tw_machine_thread {
    int64_t tid;
    int64_t changed_ns;
    int64_t slept_ns;   /* When its latest sleep began. */
    int64_t entered_ns; /* If `has_entered`. */
    int64_t woken_ns;   /* If `is_woken`; or else when `mover` moved it. */
    int64_t exec_ns;    /* When its program began, or TW_TIME_MIN. */
    struct tw_detail detail;
    /* Of the wakeup that it waits on; or, on a CPU or asleep, of one that is under way. */
    struct tw_waker waker;
    struct tw_wakeup_hint wakeup_hint;
    tw_name model_name; /* The process model's for the name in that hint. */
    tw_attr attr;
    tw_thread_number mover; /* The thread that last migrated it in its sleep. */
    tw_name syscall;        /* The open one. */
    int32_t syscall_number; /* If `has_number`. */
    int16_t cpu;            /* The one it is on, or TW_NO_CPU. */
    uint8_t status;
    uint8_t width, probes; /* enum tw_width, and how many calls were counted to find it. */
    bool is_idle; /* This and `tid` are copied from the process model, to spare reading that. */
    bool has_state, exiting, has_slept;
    bool has_entered;          /* False for the call that a child returns from. */
    bool has_name, has_number; /* Whether the open call had a named event, and a raw one. */
    bool has_left_cpu;         /* Since it entered that call. */
    bool is_woken;             /* It has not run since its wakeup. */
    bool saw_waking;           /* That wakeup was a sched_waking. */
    bool is_preempted;
    bool came_by_switch; /* Its latest run began with a switch that the trace has. */
    bool is_listed;      /* In `changed_threads`. */
};

struct tw_machine_cpu {
    tw_attr attr, thread_attr, status_attr, frequency_attr;
    int64_t highest_khz;
    struct tw_cpu_record record;
    int64_t changed_ns; /* When its thread or its status was last set. */
    int16_t number;
    bool is_idle;             /* Also true while its thread is unknown. */
    bool is_listed;           /* In `seen_cpus`. */
    bool may_be_in_handler;   /* From a loss until the next switch. */
    uint16_t raised_softirqs; /* A bit for each of the first vectors that may be raised. */
    uint8_t status;
    struct tw_detail detail;
    uint32_t running[TW_MAX_NESTED_VECTORS]; /* The vectors being handled, outermost first. */
    size_t running_count;
    size_t timer_depth; /* In an hrtimer handler: `running_count` at its start, plus one. */
    /* For arrows. A run of no length can show on no row, so it is passed over. */
    int64_t last_run_end_ns;
    tw_attr last_runner;
};

/* An interrupt or softirq on one CPU, or over all of them. */
struct tw_machine_vector {
    int64_t changed_ns;
    int64_t irq;  /* Of a device; otherwise -1. */
    tw_name name; /* Of the one over all CPUs. */
    tw_attr attr;
    uint32_t overall;         /* The same vector over all CPUs. */
    uint32_t running, raised; /* On how many CPUs. */
    uint8_t status;
    uint8_t cause; /* Of the wakeups in its handler. */
    bool is_soft;
};

struct tw_machine {
    struct tw_build build;
    struct tw_state_builder *state;
    struct tw_arrows_builder arrows;
    struct tw_latencies_builder latencies;
    struct tw_name_map names;
    struct tw_evidence evidence;
    const struct tw_feed *feed;                 /* The one in hand. */
    TW_ARRAY(struct tw_machine_thread) threads; /* By thread number. */
    TW_ARRAY(struct tw_machine_cpu) cpus;       /* By CPU number; unused ones have no `attr`. */
    TW_ARRAY(struct tw_machine_vector) vectors; /* From 1. */
    TW_ARRAY(int16_t) awaiting_arrows;          /* CPUs that switched at `now_ns`. */
    struct tw_map vector_numbers, syscall_names;
    tw_name letters[TW_MAX_LETTERS];         /* From 1, up to the first that is none. */
    uint8_t letters_guesses[TW_MAX_LETTERS]; /* Places in it, by the low bits of a name. */
    /* What a loss has to go through: those that changed, or had events, since the last one. */
    TW_ARRAY(tw_thread_number) changed_threads;
    TW_ARRAY(int16_t) seen_cpus;
    int64_t now_ns;
    int64_t gap_end_ns;         /* Of the latest gap, or TW_TIME_MIN. */
    int64_t gap_due_ns;         /* The first event from then on needs tw_on_gap_end(). */
    int64_t exposed_end_ns;     /* Of the last latency that another CPU's loss could spoil. */
    bool is_gap_open;           /* It lasts until the next event. */
    bool must_revise_latencies; /* Some had been stored when a gap within them came to light. */
    bool is_kernel_trace, has_exits, has_wide_threads;
    bool has_idle_switches; /* So the switches of all threads are traced. */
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

/* Whoever was there must have been taken off, and the thread must be on no other CPU. */
void tw_put_on_cpu(struct tw_machine *machine, struct tw_machine_cpu *cpu, tw_thread_number number);

void tw_on_switch(struct tw_machine *machine, struct tw_machine_cpu *cpu,
                  const struct tw_event *event, const struct tw_actors *actors);
void tw_on_task_event(struct tw_machine *machine, const struct tw_machine_cpu *cpu,
                      const struct tw_event *event, const struct tw_actors *actors);
void tw_on_syscall(struct tw_machine *machine, const struct tw_event *event, tw_thread_number self);
void tw_on_time_passed(struct tw_machine *machine);

void tw_on_interrupt_event(struct tw_machine *machine, struct tw_machine_cpu *cpu,
                           const struct tw_event *event);

void tw_on_timer_event(struct tw_machine *machine, struct tw_machine_cpu *cpu,
                       const struct tw_event *event);

/* In whose context an event happened: the innermost handler's, or else the running thread's. */
struct tw_waker tw_context_of(struct tw_machine *machine, const struct tw_machine_cpu *cpu,
                              const struct tw_event *event, tw_thread_number self);

/* Ends the handlers that a CPU is in, whose exits must have been lost. */
void tw_end_interrupts(struct tw_machine *machine, struct tw_machine_cpu *cpu);
void tw_end_raised_softirqs(struct tw_machine *machine, struct tw_machine_cpu *cpu);

/* losses.c */

void tw_on_loss(struct tw_machine *machine, const struct tw_event *event);
void tw_on_gap_end(struct tw_machine *machine, int64_t ts_ns);

/* `event` shows a thread on its CPU that no switch put there. */
void tw_on_stranger(struct tw_machine *machine, struct tw_machine_cpu *cpu,
                    const struct tw_event *event, tw_thread_number number);

/* `event` shows a thread on its CPU while it still seems to run on another. This takes it off the
 * other. */
void tw_on_moved_unseen(struct tw_machine *machine, const struct tw_event *event,
                        tw_thread_number number);

/* A thread that seemed to wait must have run since its last change. */
void tw_on_run_unseen(struct tw_machine *machine, tw_thread_number number);

/* abi.c */

void tw_abi_on_arguments(struct tw_machine *machine, const struct tw_event *event,
                         tw_thread_number number);
void tw_abi_on_milestone(struct tw_machine *machine, tw_thread_number number,
                         enum tw_milestone milestone);

/* For the successful exit of a call that tw_syscall_may_exec(). */
void tw_abi_on_exec_return(struct tw_machine *machine, const struct tw_event *event,
                           tw_thread_number number);
void tw_abi_finish(struct tw_machine *machine);
