/* Which thread each event belongs to. That depends on the events before it, so this sees all of a
 * session's events in order of time, but only the few fields that are clues to their threads. */
#pragma once

#include "base/event/fields.h"
#include "readers/ctf/containers.h"

enum tw_ctf_clue {
    /* These are the event's identity, and are not shown among its fields. */
    TW_CLUE_TID,
    TW_CLUE_PID,
    TW_CLUE_COMM,
    TW_CLUE_CPU,
    TW_CTF_IDENTITY_CLUES,
    /* More of the same thread. */
    TW_CLUE_OWN_VTID = TW_CTF_IDENTITY_CLUES,
    TW_CLUE_OWN_PID_NS,
    TW_CLUE_OWN_CPU, /* LTTng gives it where all CPUs write to one buffer. */
    TW_CLUE_PREV_TID,
    /* Of the thread that is switched to, forked or dumped. */
    TW_CLUE_OTHER_TID,
    TW_CLUE_OTHER_PID,
    TW_CLUE_OTHER_COMM,
    TW_CLUE_OTHER_VTID,
    TW_CLUE_OTHER_PID_NS,
    TW_CTF_CLUES
};

/* The clues that an event class has. */
struct tw_ctf_clues {
    enum tw_ctf_news {
        TW_NEWS_NONE,
        TW_NEWS_SWITCH,
        TW_NEWS_FORK,
        TW_NEWS_NEW_TASK,
        TW_NEWS_DUMP,
        TW_NEWS_NAMESPACE
    } news;
    bool is_kernel;
    unsigned keys;
};

void tw_ctf_clues_begin(struct tw_ctf_clues *clues, struct tw_str event_name, bool is_kernel);

/* Takes a field's name and type, and gives its key; TW_CTF_CLUES if it is no clue. */
enum tw_ctf_clue tw_ctf_clues_add(struct tw_ctf_clues *clues, const struct tw_field *field,
                                  bool is_payload);

static inline bool tw_ctf_has_clue(const struct tw_ctf_clues *clues, enum tw_ctf_clue key)
{
    return clues->keys >> key & 1;
}

/* Where an event belongs. */
struct tw_ctf_placement {
    struct tw_ctf_ids *ids; /* The caller's, since a copy of what was just written is slow. */
    int16_t cpu;            /* At first, the packet's. */
    /* What it has shown of threads' namespaces, for the analyses to know. */
    struct tw_ctf_inner_ids learned[2];
    size_t learned_count;
};

/* Set the two flags of `containers` in a zeroed one. */
struct tw_ctf_threads {
    struct tw_ctf_containers containers;
    /* LTTng's kernel events do not name their thread, unless asked to. The last switch does. */
    struct tw_ctf_cpu cpus[TW_MAX_CPUS];
};

/* Whether the clue's value is ever looked at. */
bool tw_ctf_threads_need(const struct tw_ctf_threads *threads, enum tw_ctf_clue key);

/* `values` are the clues, by key. An event from another host keeps the ids that it has. False if
 * memory ran out. */
TW_NODISCARD bool tw_ctf_threads_place(struct tw_ctf_threads *threads,
                                       const struct tw_ctf_clues *clues,
                                       const struct tw_field *values, int64_t ts_ns,
                                       bool is_other_host, struct tw_ctf_placement *placement);
