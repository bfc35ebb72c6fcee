/* The process model: the threads and processes of a trace, which all other analyses refer to by
 * number. A thread is one lifetime of a tid. Numbers start at 1; 0 is none. */
#pragma once

#include "analyses/engine/analysis.h"
#include "base/assert.h"
#include "base/event/event.h"

typedef uint32_t tw_thread_number;
typedef uint32_t tw_process_number;

enum { TW_MAX_THREADS = 1 << 21 };

/* A tid or pid, which some formats give as text. */
struct tw_id {
    int64_t number; /* TW_NO_ID if it is text, or not known. */
    tw_name text;
};

struct tw_thread {
    struct tw_id tid;
    /* From its first mention until it is freed, its tid is used again, or the trace ends. */
    struct tw_range life;
    int64_t sort_index;
    uint32_t inner_tid, pid_ns; /* Its tid inside a pid namespace, and that one's inode; or 0. */
    tw_name name;               /* The last one. */
    tw_process_number process;
    tw_thread_number parent; /* Parents form no cycle. */
    int16_t idle_cpu;        /* The CPU whose idle thread it is, or TW_NO_CPU. */
    int16_t first_cpu; /* Of one with an `inner_tid`: that of its first event, or TW_NO_CPU. */
};

struct tw_process {
    struct tw_id pid;
    int64_t sort_index;
    tw_name name;
    bool assumed;    /* The trace never gave the pid: it is the tid of its first thread. */
    bool keeps_name; /* While events are read: see TW_INFO_OVERRIDES. */
};

/* While events are still being read, names, lives, parents and processes can change. */
struct tw_processes {
    TW_ARRAY(struct tw_thread) threads;
    TW_ARRAY(struct tw_process) processes;
    struct tw_names names;
};

/* An event's actors: the threads, or the process, that it involves. Each is 0 if there is none. */
struct tw_actors {
    tw_thread_number self; /* The thread that was running, if the event tells. */
    union {
        tw_thread_number subject; /* A task event's target; a fork's child; a switch's prev. */
        tw_process_number owner;  /* Of a counter, an async span, an instant or a mapping. */
    };
    /* A switch's next; a fork's parent. For any other event without a `self`, the thread that the
     * last switch put on its CPU. */
    tw_thread_number other;
    uint32_t ordinal; /* How many events of the same instant came before. */
};

/* The thread that was running, also where events do not name it, as in LTTng's; or 0. */
static inline tw_thread_number tw_running_thread(const struct tw_event *event,
                                                 const struct tw_actors *actors)
{
    if (actors->self)
        return actors->self;
    return event->kind == TW_EVENT_SWITCH ? actors->subject : actors->other;
}

/* Whether the tracer lost kernel events here: on the event's CPU, or without one on any. */
static inline bool tw_is_kernel_loss(const struct tw_event *event)
{
    return event->kind == TW_EVENT_LOST && event->variant == TW_LOST_ANY;
}

/* A thread's number that was read from an index; 0 if there is no such thread. */
static inline tw_thread_number tw_stored_thread(const struct tw_processes *model, int64_t number)
{
    return (uint64_t)number < model->threads.count ? (tw_thread_number)number : 0;
}

static inline const struct tw_thread *tw_thread_at(const struct tw_processes *model,
                                                   tw_thread_number number)
{
    TW_ASSERT(number < model->threads.count);
    return &model->threads.items[number];
}

static inline const struct tw_process *tw_process_of(const struct tw_processes *model,
                                                     tw_thread_number number)
{
    return &model->processes.items[tw_thread_at(model, number)->process];
}

/* In a trace of user space alone: whether its tid may be a container's, and not the host's. */
static inline bool tw_thread_has_inner_ids(const struct tw_processes *model,
                                           tw_thread_number number)
{
    return tw_thread_at(model, number)->inner_tid;
}

void tw_processes_free(struct tw_processes *model);

/* Appends "name (id)", or whichever of the two is known, or "UNKNOWN". */
void tw_processes_label(const struct tw_processes *model, tw_name name, struct tw_id id,
                        struct tw_buffer *out);

void tw_processes_encode(const struct tw_processes *model, struct tw_buffer *out);

/* False if memory ran out. Damage shows in the decoder. */
TW_NODISCARD bool tw_processes_decode(struct tw_processes *model, struct tw_decoder *in);

/* Stores the model, which is its result. Analyses that refer to threads have it as a source. */
extern const struct tw_analysis_class tw_processes_analysis;
