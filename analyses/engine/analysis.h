/* The descriptor of an analysis: how it builds its file of an index, and all that it offers. It is
 * listed once, in analyses/registry.c. The engine, the routes, SQL, scripts and the State System
 * Explorer read that list, and know no analysis by name. */
#pragma once

#include "analyses/engine/output.h"
#include "base/budget.h"
#include "base/event/batch.h"
#include "storage/store/store.h"

struct tw_aligner;
struct tw_call_index;
struct tw_cause_source;
struct tw_event_index;
struct tw_finder;
struct tw_link_source;
struct tw_processes;
struct tw_sql_table;
struct tw_state;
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
    /* Of a derived analysis: the trace's event store, and what that says about it. */
    struct tw_store *events;
    const struct tw_event_index *event_index;
    const char *scratch_folder; /* Of a streaming analysis, for tw_open_scratch(). */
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

/* What an analysis adds to an output of another, which need not know of it. All but `to` are
 * optional. The functions get that output's view, and so use its entry ids. */
struct tw_attachment {
    const struct tw_output_class *to;
    const struct tw_foreign_marks_class *foreign_marks;
    bool (*arrows)(const struct tw_view *view, struct tw_window window, struct tw_sink *sink,
                   struct tw_error *err);
};

enum { TW_MAX_SOURCES = 4 };

struct tw_analysis_class {
    const char *id;   /* Names its file. */
    unsigned version; /* Raise it when the file would differ: it is then built again. */

    /* The analyses whose results `derive` and `open` are given, in this order. If it has a file,
     * they must stream, and it is built again whenever one of them is. */
    const struct tw_analysis_class *sources[TW_MAX_SOURCES];

    /* A streaming analysis sees every event once, one call at a time. */
    void *(*begin)(const struct tw_build *build, struct tw_error *err);
    bool (*consume)(void *builder, const struct tw_feed *feed, struct tw_error *err);
    bool (*finish)(void *builder, struct tw_range span, struct tw_error *err);
    void (*discard)(void *builder); /* Frees it, finished or not. */
    /* Optional. Idle threads call it beside `consume`, to do a little of the work that has been put
     * off. False if there is none. */
    bool (*help)(void *builder);

    /* A derived one is built instead from the results of its sources. It can fail, or be deferred,
     * without holding up the rest of the index. */
    bool (*derive)(const struct tw_build *build, const void *const *sources, struct tw_error *err);

    /* The result: what queries use, from many threads at once. It may borrow the store and the
     * sources' results. An analysis that neither streams nor derives has no file and needs neither
     * function: its result is that of its first source, or without one the `struct tw_index`. */
    void *(*open)(struct tw_store *store, const void *const *sources, struct tw_error *err);
    void (*close)(void *result);

    /* Optional, for one that streams. The state system in its file, which scripts can then query,
     * and which the table `intervals` and the State System Explorer show. */
    const struct tw_state *(*state)(const void *result);

    /* Lists that end with NULL, or NULL. Configuration types hang on outputs. */
    const struct tw_output_class *const *outputs;
    const struct tw_query_class *const *queries; /* Each is a route. */
    const struct tw_sql_table *const *tables;    /* See analyses/common/tables/table.h. */
    const struct tw_attachment *attachments;     /* Ends with one that has no `to`. */

    const struct tw_config_type *shared_type; /* Optional. A type for the whole server. */

    /* What it adds to answers that span all analyses. Each is optional. */
    const struct tw_link_source *links;   /* Causes and their effects. */
    const struct tw_cause_source *causes; /* Steps of the critical path. */
    const struct tw_aligner *aligner;     /* Evidence of how two traces' clocks differ. */
    const struct tw_finder *findings;
    /* Calls that are on no thread's stack, or NULL. The call graph and comparisons add them. */
    const struct tw_call_index *(*calls)(const void *result);
};

static inline bool tw_analysis_has_file(const struct tw_analysis_class *analysis)
{
    return analysis->begin || analysis->derive;
}

enum { TW_MAX_ANALYSES = 48 };

/* Every analysis, each after its sources. */
extern const struct tw_analysis_class *const tw_analyses[];
extern const size_t tw_analysis_count;

/* Its place in that list. */
size_t tw_analysis_number(const struct tw_analysis_class *analysis);

/* The one with this id, or NULL. */
const struct tw_analysis_class *tw_analysis_named(struct tw_str id);

/* The analysis with the state system at this place, from 0, among those that have one; or NULL. */
const struct tw_analysis_class *tw_analysis_with_state(size_t place);
