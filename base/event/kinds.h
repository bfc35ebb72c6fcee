/* The kinds of event: the meanings that several formats and analyses share.
 *
 * One more tracepoint needs no kind: subscribe to it by name (base/event/subscription.h). A new
 * kind is one row here, and its member in struct tw_event. Scripts and every set follow from the
 * row. Kinds are stored in indexes, so add at the end; their order means nothing else. */
#pragma once

#include <stdint.h>

enum tw_kind_group {
    TW_GROUP_NONE,
    TW_GROUP_KERNEL, /* Shows that the trace is of a kernel. */
    TW_GROUP_CALL,   /* Sits on its thread's stack. */
    TW_GROUP_TRACK,  /* Sits on a track of the process `owner_pid`, or else of its own. */
};

/* Each row has the kind, its name in scripts, and its group. Above it are its member of the union
 * in struct tw_event, and its `variant`. */
// clang-format off
#define TW_EACH_KIND(ROW, with) \
    /* Only its fields are known. */ \
    ROW(TW_EVENT_OTHER, "other", TW_GROUP_NONE, with) \
    /* sched_switch; enum tw_leave */ \
    ROW(TW_EVENT_SWITCH, "switch", TW_GROUP_KERNEL, with) \
    /* task; enum tw_wakeup */ \
    ROW(TW_EVENT_WAKEUP, "wakeup", TW_GROUP_KERNEL, with) \
    /* task */ \
    ROW(TW_EVENT_MIGRATE, "migrate", TW_GROUP_KERNEL, with) \
    /* fork; enum tw_fork_kind */ \
    ROW(TW_EVENT_FORK, "fork", TW_GROUP_KERNEL, with) \
    /* task: it begins to exit, and may still run */ \
    ROW(TW_EVENT_EXIT, "exit", TW_GROUP_KERNEL, with) \
    /* task: it is gone, and its tid may be used again */ \
    ROW(TW_EVENT_FREE, "free", TW_GROUP_KERNEL, with) \
    /* task */ \
    ROW(TW_EVENT_RENAME, "rename", TW_GROUP_KERNEL, with) \
    /* blocked: why the task's latest sleep began */ \
    ROW(TW_EVENT_BLOCKED_REASON, "blocked_reason", TW_GROUP_KERNEL, with) \
    /* syscall; enum tw_syscall_kind */ \
    ROW(TW_EVENT_SYSCALL_ENTRY, "syscall_entry", TW_GROUP_KERNEL, with) \
    /* syscall; enum tw_syscall_kind */ \
    ROW(TW_EVENT_SYSCALL_EXIT, "syscall_exit", TW_GROUP_KERNEL, with) \
    /* irq; enum tw_irq_kind */ \
    ROW(TW_EVENT_IRQ_ENTRY, "irq_entry", TW_GROUP_KERNEL, with) \
    /* irq; enum tw_irq_kind */ \
    ROW(TW_EVENT_IRQ_EXIT, "irq_exit", TW_GROUP_KERNEL, with) \
    /* irq */ \
    ROW(TW_EVENT_SOFTIRQ_RAISE, "softirq_raise", TW_GROUP_KERNEL, with) \
    /* irq */ \
    ROW(TW_EVENT_SOFTIRQ_ENTRY, "softirq_entry", TW_GROUP_KERNEL, with) \
    /* irq */ \
    ROW(TW_EVENT_SOFTIRQ_EXIT, "softirq_exit", TW_GROUP_KERNEL, with) \
    /* An hrtimer handler begins. */ \
    ROW(TW_EVENT_TIMER_ENTRY, "timer_entry", TW_GROUP_KERNEL, with) \
    ROW(TW_EVENT_TIMER_EXIT, "timer_exit", TW_GROUP_KERNEL, with) \
    /* frequency */ \
    ROW(TW_EVENT_CPU_FREQUENCY, "cpu_frequency", TW_GROUP_KERNEL, with) \
    /* info, about the event's own `tid` and `pid`; enum tw_dumped */ \
    ROW(TW_EVENT_THREAD_INFO, "thread_info", TW_GROUP_NONE, with) \
    /* info, about the event's own `pid`; enum tw_info_kind */ \
    ROW(TW_EVENT_PROCESS_INFO, "process_info", TW_GROUP_NONE, with) \
    /* call; enum tw_call_bits */ \
    ROW(TW_EVENT_CALL_BEGIN, "call_begin", TW_GROUP_CALL, with) \
    /* call: the innermost begin of that name or address, if it has one */ \
    ROW(TW_EVENT_CALL_END, "call_end", TW_GROUP_CALL, with) \
    /* call; enum tw_call_bits */ \
    ROW(TW_EVENT_CALL_COMPLETE, "call_complete", TW_GROUP_CALL, with) \
    /* async; enum tw_async_bits */ \
    ROW(TW_EVENT_ASYNC_BEGIN, "async_begin", TW_GROUP_TRACK, with) \
    /* async; enum tw_async_bits */ \
    ROW(TW_EVENT_ASYNC_END, "async_end", TW_GROUP_TRACK, with) \
    /* instant; enum tw_instant_scope */ \
    ROW(TW_EVENT_INSTANT, "instant", TW_GROUP_TRACK, with) \
    /* counter; enum tw_counter_bits */ \
    ROW(TW_EVENT_COUNTER, "counter", TW_GROUP_TRACK, with) \
    /* flow; enum tw_flow_step */ \
    ROW(TW_EVENT_FLOW, "flow", TW_GROUP_NONE, with) \
    /* sample; enum tw_unit */ \
    ROW(TW_EVENT_SAMPLE, "sample", TW_GROUP_NONE, with) \
    /* mapping, in the event's process; enum tw_mapping_kind */ \
    ROW(TW_EVENT_MAPPING, "mapping", TW_GROUP_NONE, with) \
    /* lost: the tracer dropped events, on `cpu` if that is known; enum tw_lost_kind */ \
    ROW(TW_EVENT_LOST, "lost", TW_GROUP_NONE, with) \
    /* span: one of a distributed trace; enum tw_span_role and enum tw_span_bits */ \
    ROW(TW_EVENT_SPAN, "span", TW_GROUP_NONE, with)
// clang-format on

#define TW_KIND_ENUMERATOR(kind, name, group, unused) kind,
enum tw_event_kind { TW_EACH_KIND(TW_KIND_ENUMERATOR, 0) TW_EVENT_KIND_COUNT };

/* A set of kinds, such as TW_KIND(TW_EVENT_SAMPLE) | TW_CALL_KINDS. */
typedef uint64_t tw_kinds;
#define TW_KIND(kind) ((tw_kinds)1 << (kind))

_Static_assert(TW_EVENT_KIND_COUNT <= 64, "a set has one bit for each kind");

#define TW_KIND_IF_IN(kind, name, group, wanted) | (tw_kinds)(1U << (group) >> (wanted)&1) << (kind)
#define TW_KERNEL_KINDS (0 TW_EACH_KIND(TW_KIND_IF_IN, TW_GROUP_KERNEL))
#define TW_CALL_KINDS (0 TW_EACH_KIND(TW_KIND_IF_IN, TW_GROUP_CALL))
#define TW_TRACK_KINDS (0 TW_EACH_KIND(TW_KIND_IF_IN, TW_GROUP_TRACK))
