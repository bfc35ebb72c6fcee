/* The contract of an analysis: how it builds its file of an index, and what it offers from it. */
#pragma once

#include "analyses/engine/output.h"
#include "base/budget.h"
#include "base/event/batch.h"
#include "storage/store/store.h"

struct tw_processes;
struct tw_actors;

/* What an analysis builds with. All of it outlives the builder. */
struct tw_build {
    struct tw_store *store; /* The engine commits it. */
    struct tw_budget *budget;
    struct tw_notes *notes; /* Saved with the file, and shown among the trace's properties. */
    const atomic_bool *cancel;
    /* Of a streaming analysis. It is ahead of the event in hand, and final only in `finish`. */
    const struct tw_processes *processes;
    unsigned threads; /* How many a derived analysis may use; 0 stands for one. */
};

/* The next events in time order. The time of an UNTIMED one may lie before the trace's start. */
struct tw_feed {
    const struct tw_batch *batch;
    const struct tw_actors *actors; /* One for each event. */
    tw_kinds kinds;                 /* Those among the events. */
    /* By the batch's names: the process model's for the same text, or TW_UNMAPPED_NAME. It tells
     * cheaply whether a thread is still called what it was in an earlier batch. */
    const tw_name *model_names;
};

enum { TW_SIFTED_EVENTS = 256 };

/* Lists the places of the events of these `kinds`, among up to TW_SIFTED_EVENTS from `first` on,
 * and returns how many they are. A branch on each event's kind could not be predicted. */
static inline size_t tw_feed_sift(const struct tw_feed *feed, size_t first, tw_kinds kinds,
                                  uint32_t *places)
{
    const struct tw_event *events = feed->batch->events.items;
    size_t end = TW_MIN(first + TW_SIFTED_EVENTS, feed->batch->events.count);
    size_t count = 0;

    if (!(feed->kinds & kinds))
        return 0;
#pragma GCC unroll 4
    for (size_t i = first; i < end; i++) {
        places[count] = (uint32_t)i;
        count += kinds >> events[i].kind & 1;
    }
    return count;
}

struct tw_analysis_class {
    const char *id;   /* Names its file. */
    unsigned version; /* Raise it when the file would differ: it is then built again. */

    /* The analysis whose result `derive` and `open` are given, or NULL. */
    const struct tw_analysis_class *source;

    /* A streaming analysis sees every event once, one call at a time. */
    void *(*begin)(const struct tw_build *build, struct tw_error *err);
    bool (*consume)(void *builder, const struct tw_feed *feed, struct tw_error *err);
    bool (*finish)(void *builder, struct tw_range span, struct tw_error *err);
    void (*discard)(void *builder); /* Frees it, finished or not. */
    /* Optional. Idle threads call it beside `consume`, to do a little of the work that has been put
     * off. False if there is none. */
    bool (*help)(void *builder);

    /* A derived one is built instead from the result of its source, which must stream. It can fail,
     * or be deferred, without holding up the rest of the index. */
    bool (*derive)(const struct tw_build *build, const void *source, struct tw_error *err);
    /* Its file has a state system. Of a streaming analysis, that is found out by looking. */
    bool derives_state;

    /* The result: what queries use, from many threads at once. It may borrow both arguments.
     * An analysis that neither streams nor derives has no file and needs neither function: its
     * result is that of its source, or without one the trace's `struct tw_index`. */
    void *(*open)(struct tw_store *store, const void *source, struct tw_error *err);
    void (*close)(void *result);

    /* Lists that end with NULL, or NULL. */
    const struct tw_output_class *const *outputs;
    const struct tw_query_class *const *queries;
};

enum { TW_MAX_ANALYSES = 24 };

/* Every analysis, each after its source. */
extern const struct tw_analysis_class *const tw_analyses[];
extern const size_t tw_analysis_count;

/* Its place in that list. */
size_t tw_analysis_number(const struct tw_analysis_class *analysis);
