/* The vocabulary: what an event means, whichever format it came from.
 *
 * Every kind keeps its meaning in up to three names and four numbers, so events can be copied,
 * sorted and stored without knowing the kinds. Names belong to the event's batch.
 * The values of all these enums are stored in indexes: add at the end, and never renumber. The
 * layout of struct tw_event is stored too. */
#pragma once

#include <stdint.h>

#include "base/event/kinds.h"
#include "base/names.h"
#include "base/range.h"
#include "base/text/units.h"

#define TW_NO_ID INT64_MIN /* For `tid` and `pid`. */
enum { TW_NO_CPU = -1, TW_MAX_CPUS = 8192 };

enum tw_event_flags {
    /* Not a record of the source: a notice, metadata, or a further meaning of the record before.
     * Analyses see it, but it has no rank and is not counted. */
    TW_EVENT_DERIVED = 1 << 0,
    TW_EVENT_UNTIMED = 1 << 1, /* Has no time, and is given a neighbour's. Must be DERIVED. */
    TW_EVENT_IN_HARDIRQ = 1 << 2,
    TW_EVENT_IN_SOFTIRQ = 1 << 3,
    TW_EVENT_LOCAL_TID = 1 << 4, /* `tid` identifies a thread only together with `pid`. */
    TW_EVENT_TEXT_TID = 1 << 5,  /* `tid` holds a tw_name. Must be LOCAL_TID. */
    TW_EVENT_TEXT_PID = 1 << 6,  /* `pid` holds a tw_name. Must be LOCAL_TID. */
    TW_EVENT_IN_TASK = 1 << 7,   /* The record says that it ran in no interrupt. */
};

/* Why a thread left its CPU. */
enum tw_leave {
    TW_LEAVE_UNKNOWN,
    TW_LEAVE_PREEMPTED,
    TW_LEAVE_BLOCKED,
    TW_LEAVE_DEAD,
    TW_LEAVE_DEAD_OR_PARKED, /* State 64 of a kernel whose version is not known. */
    TW_LEAVE_DEAD_OR_IDLE,   /* State 128 of one. */
};

enum tw_wakeup { TW_WAKEUP_WAKING, TW_WAKEUP_WOKEN, TW_WAKEUP_NEW };
enum tw_fork_kind { TW_FORK_UNKNOWN, TW_FORK_THREAD, TW_FORK_PROCESS };
enum tw_syscall_kind { TW_SYSCALL_ANY, TW_SYSCALL_COMPAT /* The record says: of a 32-bit task. */ };
enum tw_lost_kind { TW_LOST_ANY, TW_LOST_OTHER /* No kernel tracepoint was among them. */ };
enum tw_irq_kind { TW_IRQ_DEVICE, TW_IRQ_IPI };
enum tw_info_kind { TW_INFO_PLAIN, TW_INFO_OVERRIDES /* Plain names do not replace its name. */ };
enum tw_instant_scope { TW_INSTANT_THREAD, TW_INSTANT_PROCESS, TW_INSTANT_GLOBAL };

/* A DERIVED flow event belongs to the call, span or instant of the record before it. Any other
 * belongs to the innermost call around it, except for the last kind. */
enum tw_flow_step {
    TW_FLOW_START,
    TW_FLOW_STEP,
    TW_FLOW_END,
    TW_FLOW_END_AT_NEXT, /* It belongs to the next call that begins on its thread. */
};

enum tw_mapping_kind {
    TW_MAPPING_FIXED,
    TW_MAPPING_RELOCATED, /* Position-independent. */
    TW_MAPPING_UNLOADED,  /* The object at `base` is gone. */
    /* From here on, the event only describes the object that frames name as "0xOFFSET@OBJECT". */
    TW_MAPPING_FILE,   /* The offsets are in the file. */
    TW_MAPPING_KERNEL, /* They count from `base`, which is the symbol _text or _stext. */
    TW_MAPPING_MODULE, /* Other code in the kernel. They count from `base`. */
    TW_MAPPING_JIT,    /* They are addresses, and `path` is the process's perf-PID.map. */
};

enum { TW_MAX_MAPPINGS = 1 << 17 }; /* Of one trace. */

/* What a dump of the kernel's task list says that a thread is doing. */
enum tw_dumped {
    TW_DUMPED_NOTHING, /* Not a dump: only names and ids. */
    TW_DUMPED_UNKNOWN,
    TW_DUMPED_WAIT_FORK,
    TW_DUMPED_WAIT_CPU,
    TW_DUMPED_WAIT,
    TW_DUMPED_RUNNING,
    TW_DUMPED_DEAD,
};

enum tw_call_bits {
    TW_CALL_BY_ADDRESS = 1 << 0, /* `address` stands for the name. */
    TW_CALL_ON_GPU = 1 << 1,     /* It ran on `gpu`, not on the event's CPU. */
    TW_CALL_LABEL = 1 << 2,      /* It names or sums up other calls, and is no work of its own. */
    TW_CALL_PAIRED = 1 << 3,     /* Of a begin: its end was written next, `duration_ns` later. */
};

enum tw_async_bits {
    TW_ASYNC_NESTS = 1 << 0,  /* A second begin on an open id is a child, not a repeat. */
    TW_ASYNC_GLOBAL = 1 << 1, /* The id is shared by all processes. */
    TW_ASYNC_PAIRED = 1 << 3, /* As TW_CALL_PAIRED. */
};

enum tw_counter_bits { TW_COUNTER_INTEGER = 0, TW_COUNTER_REAL = 1 << 0 };

/* Counters, async spans and a process's instants sit on tracks. A track is known by its process,
 * its name and its id, so a source may have two that are called the same; analyses tell them apart.
 * The id is 0 unless this bit is in the variant: see tw_event_set_track_id(). A sample's track is
 * its thread's, for its measure and unit. */
enum { TW_HAS_TRACK_ID = 1 << 7 };

enum tw_span_role {
    TW_SPAN_UNSPECIFIED, /* These are OTLP's numbers. */
    TW_SPAN_INTERNAL,
    TW_SPAN_SERVER,
    TW_SPAN_CLIENT,
    TW_SPAN_PRODUCER,
    TW_SPAN_CONSUMER,
    TW_SPAN_ROLE_MASK = 7
};

/* Such as "server". It is empty for a role that is not specified. */
static inline struct tw_str tw_span_role_name(enum tw_span_role role)
{
    static const char *const names[] = {
        "", "internal", "server", "client", "producer", "consumer"
    };

    return tw_str_of(names[role <= TW_SPAN_CONSUMER ? role : 0]);
}

enum tw_span_bits {
    TW_SPAN_FOLLOWS = 1 << 3, /* Its parent did not wait for it. */
    TW_SPAN_SHARED = 1 << 4,  /* A server's span that has the id of its client's. */
    TW_SPAN_FAILED = 1 << 5,
    TW_SPAN_NO_END = 1 << 6,
};

/* A measure's name may end in ':' and some of these, in this order, if only they were counted:
 * user, kernel, hypervisor, guest and host. */
#define TW_PRIVILEGE_LEVELS "ukhGH"

enum { TW_EVENT_NAME_SLOTS = 3, TW_EVENT_NUMBER_SLOTS = 4 };

/* Marks a kind's first number, which puts it at `slot.number[0]`. */
#define TW_NUMBERS _Alignas(16)

/* In the slots, 0 stands for a pid, a parent or a count that is not known.
 * `owner_pid` is a pid written in the event's text, as atrace markers have. */
struct tw_event {
    union {
        struct {
            tw_name name[TW_EVENT_NAME_SLOTS];
            TW_NUMBERS int64_t number[TW_EVENT_NUMBER_SLOTS];
        } slot;
        struct {
            tw_name prev_comm, next_comm, prev_state; /* The state in letters: "D|K". */
            TW_NUMBERS int64_t prev_tid;
            int64_t next_tid, prev_prio, next_prio;
        } sched_switch;
        struct {
            tw_name comm;
            TW_NUMBERS int64_t tid;
            int64_t prio, target_cpu;
        } task;
        struct {
            tw_name child_comm;
            TW_NUMBERS int64_t child_tid;
            int64_t parent_tid, child_pid;
        } fork;
        struct {
            tw_name caller;
            TW_NUMBERS int64_t tid;
            int64_t io_wait;
        } blocked;
        struct {
            tw_name name; /* "read", with no prefix; none if only the number is known. */
            TW_NUMBERS int64_t number;
            int64_t result;
        } syscall;
        struct {
            tw_name handler;
            TW_NUMBERS int64_t vector; /* -1 for an IPI that has none. */
        } irq;
        struct {
            tw_name unused;
            TW_NUMBERS int64_t cpu;
            int64_t khz;
        } frequency;
        struct {
            tw_name name;
            TW_NUMBERS int64_t parent_tid;
            int64_t sort_index;
            int64_t inner_tid, pid_ns; /* A thread's id in its own pid namespace, and its inode. */
        } info;
        struct {
            tw_name name;
            TW_NUMBERS int64_t owner_pid;
            int64_t duration_ns; /* Of a complete call: 0 or more, ending by TW_TIME_MAX. */
            int64_t address, gpu;
        } call;
        struct {
            tw_name name;
            tw_name scope; /* With `id` and the process, it pairs a begin with its end. */
            tw_name track; /* Its name; if none, that of the outermost span. */
            TW_NUMBERS int64_t owner_pid;
            int64_t id;
            int64_t unused, duration_ns;
        } async;
        struct {
            tw_name name, unused;
            tw_name track; /* Its name; if none, the instant is among the others of its scope. */
            TW_NUMBERS int64_t owner_pid;
        } instant;
        struct {
            tw_name name, unused; /* The name is also its track's. */
            tw_name unit;         /* As tw_unit_name() gives, or in the source's words; or none. */
            TW_NUMBERS int64_t owner_pid;
            union {
                int64_t integer;
                double real; /* Finite. */
            };
        } counter;
        struct {
            tw_name unused;
            TW_NUMBERS int64_t owner_pid;
            int64_t taken;
            uint64_t id;
        } track; /* What all of TW_TRACK_KINDS share. */
        struct {
            tw_name name;
            tw_name scope; /* With `id`, it joins the steps of a flow. */
            TW_NUMBERS int64_t id;
            int64_t call_duration_ns; /* Of the complete call that a derived one belongs to. */
        } flow;
        struct {
            tw_name stack;             /* Frames, outermost first, with '\n' between them. */
            tw_name measure;           /* What was counted: "cpu-clock", "cycles", "samples". */
            TW_NUMBERS int64_t weight; /* The sample's period, in the variant's unit. */
            /* The measure's place among those that the file declares, from 1; 0 if it does not
             * tell; -1 for the file's own choice of a default. */
            int64_t declared;
            /* How long its stack is drawn in the flame chart, or 0. Of a thread's measures, only
             * one should have it. */
            int64_t shown_ns;
        } sample;
        struct {
            tw_name path, build_id;
            TW_NUMBERS int64_t base;
            int64_t size;
            int64_t object, inode; /* See TW_MAPPING_FILE. Objects are numbered from 1. */
        } mapping;
        struct {
            tw_name unused;
            TW_NUMBERS int64_t count;
            int64_t duration_ns; /* From `ts_ns`, if the source tells. */
        } lost;
        struct { /* Its first two added fields are the texts "span_id" and "parent_id". */
            tw_name trace_id, service;
            tw_name resource; /* What describes its process, as a JSON object. */
            TW_NUMBERS int64_t unused;
            int64_t duration_ns; /* As that of a call. */
        } span;
    };
    int64_t ts_ns;
    int64_t tid, pid; /* Of the thread that was running. In a kernel trace, tid 0 is idle. */
    tw_name comm;     /* That thread's name, where the record carries it. It may be stale. */
    tw_name name;     /* The source's own name for the event. */
    tw_name layout;   /* Which slots are also original fields: see base/event/fields.h. */
    uint32_t fields_at;
    uint32_t fields_size : 24; /* The other original fields, in the batch's `fields`. */
    uint32_t flags : 8;
    int16_t cpu; /* TW_NO_CPU, or below TW_MAX_CPUS. */
    uint8_t kind, variant;
};

static inline bool tw_event_is(const struct tw_event *event, tw_kinds kinds)
{
    return kinds >> event->kind & 1;
}

/* For an event of TW_TRACK_KINDS, once its variant is set. */
static inline void tw_event_set_track_id(struct tw_event *event, uint64_t id)
{
    event->variant |= id ? TW_HAS_TRACK_ID : 0;
    event->track.id = id;
}

static inline uint64_t tw_event_track_id(const struct tw_event *event)
{
    return event->variant & TW_HAS_TRACK_ID ? event->track.id : 0;
}

static inline bool tw_event_has_duration(const struct tw_event *event)
{
    return (event->kind == TW_EVENT_CALL_COMPLETE) | (event->kind == TW_EVENT_SPAN);
}

/* It masks, since a branch on the kind would be mispredicted. */
static inline int64_t tw_event_end_ns(const struct tw_event *event)
{
    return event->ts_ns + (event->call.duration_ns & -(int64_t)tw_event_has_duration(event));
}

/* For a loop through a batch that has left the cache, or is in that of another processor. */
static inline void tw_events_read_ahead(const struct tw_event *event)
{
    tw_prefetch_beyond(event, 24 * sizeof *event);
    tw_prefetch_beyond(event, 25 * sizeof *event - 1);
}

/* As an assignment, but in the widest vectors that the caller is compiled for. */
static inline void tw_event_copy(struct tw_event *to, const struct tw_event *from)
{
    typedef char third __attribute__((vector_size(sizeof *to / 3), aligned(1), may_alias));

    for (size_t i = 0; i < 3; i++)
        ((third *)to)[i] = ((const third *)from)[i];
}
