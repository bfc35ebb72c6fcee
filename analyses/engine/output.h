/* The output model: how an analysis describes its views and queries without knowing HTTP.
 *
 * An output answers for one trace at a time, with entry ids of its own from 0, the trace's root.
 * The caller joins the traces of an experiment and keeps their ids apart. Ids must depend only on
 * the trace, so that they survive restarts.
 *
 * An output works in its trace's own time. The caller takes every time that goes in or out through
 * the trace's clock map, except those inside text and `params`. */
#pragma once

#include "analyses/engine/sink.h"
#include "base/clock_map.h"
#include "base/text/json.h"
#include "base/text/params.h"

struct tw_analysis_class;
struct tw_config;
struct tw_config_type;
struct tw_event_cursor;
struct tw_experiment;
struct tw_index;
struct tw_output_class;
struct tw_trace;
struct tw_workspace;

#define TW_TRACE_COMPASS "org.eclipse.tracecompass."

/* One trace, as one request sees it. */
struct tw_view {
    const struct tw_output_class *output; /* The one that is asked. */
    const char *trace_name;
    struct tw_index *index;
    const void *result;   /* Of the output's analysis. */
    struct tw_range span; /* Of the experiment. */
    uint32_t id_limit;    /* Entry ids must stay below it. */
    const json_t *params; /* For what only this output understands. */
    const atomic_bool *cancel;

    struct tw_range range; /* That the request names, or else `span`. */
    bool is_filtered;      /* The user selected `range`, and a data tree should add its figures. */

    struct tw_experiment *experiment; /* Has the other traces, and every configuration. */
    const struct tw_trace *trace;
    struct tw_clock_map clock; /* From the trace's time to the experiment's. */

    /* Of a derived output: see config.h. */
    const struct tw_config *config;
    const void *built;
    struct tw_experiment *baseline;
};

/* A time of the trace as the user sees it, for a label, a cell or a tooltip. */
static inline int64_t tw_view_shown_time(const struct tw_view *view, int64_t ts_ns)
{
    return tw_clock_to_axis(&view->clock, ts_ns);
}

/* A range that the user gave, in `params` or a configuration, in the trace's own time. */
static inline struct tw_range tw_view_own_range(const struct tw_view *view, struct tw_range shown)
{
    return tw_clock_range_to_own(&view->clock, shown);
}

/* A stretch of time on a screen. */
struct tw_window {
    struct tw_range range;
    uint32_t samples; /* About one for each pixel; 1 or more. */
    /* A search wants every state, and `samples` is a million. tw_send_row() sees to it. */
    bool is_exhaustive;
};

/* Where a chart is sampled. */
struct tw_sampling {
    struct tw_window window; /* For a generic chart, `samples` is the number of bars wanted. */
    /* They never fall, and run from the range's start to its end. Point i of a line covers the
     * time from instant i - 1 to instant i. */
    const int64_t *instants;
    size_t count; /* From 1 to 131,072. */
};

/* The element under the pointer. */
struct tw_element {
    enum { TW_ELEMENT_STATE, TW_ELEMENT_MARK, TW_ELEMENT_ARROW } type;
    uint32_t entry;
    int64_t ts_ns;
    /* On the trace's events. The caller keeps it, so that a run of tooltips decodes a block once.
     */
    struct tw_event_cursor *events;
};

/* Of a tree or a table. */
struct tw_column {
    const char *name;
    enum tw_data_type type;
    const char *description; /* Or NULL. */
};

/* A category of annotations. */
struct tw_mark_class {
    const char *category;
    bool (*send)(const struct tw_view *view, const uint32_t *entries, size_t count,
                 struct tw_window window, struct tw_sink *sink, struct tw_error *err);
    /* If set, the category is on every time graph, drawn in this style. `send` then gets the view
     * of the output that declares it, and no entries, and its marks have TW_NO_ENTRY. */
    const struct tw_style *everywhere;
};

/* Annotations that other traces of the experiment put on a trace's rows. Each trace that it admits
 * is a category, named after that trace. */
struct tw_foreign_marks_class {
    bool (*admits)(const struct tw_trace *trace);
    bool (*send)(const struct tw_view *view, const struct tw_trace *other, const uint32_t *entries,
                 size_t count, struct tw_window window, struct tw_sink *sink, struct tw_error *err);
    struct tw_style style; /* Of all its marks. */
};

/* One trace's lines of a table, in time order and ranked from 0. The caller merges the traces,
 * searches, and adds the columns "Trace" (if there are several) and "Timestamp ns". */
struct tw_table_class {
    uint64_t (*size)(const struct tw_view *view);
    bool (*has_column)(const struct tw_view *view, size_t column); /* NULL if it has them all. */

    /* A cursor, for one request. The view outlives it. */
    void *(*open)(const struct tw_view *view, struct tw_error *err);
    void (*close)(void *cursor);

    /* How many lines are earlier than `ts_ns`. A seek follows before the next read. Merging calls
     * it some 40 times, with times that close in on one. */
    bool (*rank_at)(void *cursor, int64_t ts_ns, uint64_t *rank, struct tw_error *err);
    /* Moves before the line of this rank, which is below the size. */
    bool (*seek)(void *cursor, uint64_t rank, struct tw_error *err);
    /* A search calls it for every line, so leave all formatting to `cell`. */
    enum tw_step (*next)(void *cursor, int64_t *ts_ns, struct tw_error *err);
    /* Appends a cell of the line last read. `column` is a place in the output's `columns`. */
    bool (*cell)(void *cursor, size_t column, struct tw_buffer *text, struct tw_error *err);
};

enum tw_output_type {
    TW_OUTPUT_TIME_GRAPH,
    TW_OUTPUT_GANTT_CHART, /* A time graph whose axis runs from 0, and is never shifted. */
    TW_OUTPUT_TIME_XY,
    TW_OUTPUT_GENERIC_XY,
    TW_OUTPUT_DATA_TREE,
    TW_OUTPUT_TABLE,
    TW_OUTPUT_NONE, /* Shows nothing: it is there to be configured, or to hold others. */
};

struct tw_output_class {
    const char *id, *name, *description;
    /* If set, the id is followed by ':' and the id of the trace's call stacks, and the name is
     * preceded by their name and " - ", as in Trace Compass. */
    bool named_after_calls;
    const char *only_for_calls; /* If set, it is only for traces whose call stacks have this id. */
    enum tw_output_type type;
    const struct tw_analysis_class *analysis; /* If NULL, the result is the `struct tw_index`. */
    const struct tw_column *columns;          /* Ends with a NULL name, or is NULL. */
    int auto_expand_level;                    /* 0 expands all. */

    const void *context; /* For functions that several outputs share. */

    /* What users can derive from it. Ends with NULL, or is NULL. Only for TW_OUTPUT_NONE, since
     * Theia hides any output that has some. */
    const struct tw_config_type *const *config_types;
    /* One more, or NULL. It is not offered, because a route of its own makes those. */
    const struct tw_config_type *unlisted_type;

    /* Whether a trace has anything to show; NULL if all do. For a derived analysis it is given the
     * result of the first source, so that listing the outputs builds nothing. */
    bool (*applies)(const void *result);

    /* For all but tables and TW_OUTPUT_NONE. The root first, and parents before their children. */
    bool (*tree)(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err);

    /* For time graphs. Ids that have no states are passed over. All but `rows` are optional.
     * A filter may call `tooltip` from within the sink, so `rows` must hold no lock then. */
    bool (*rows)(const struct tw_view *view, const uint32_t *entries, size_t count,
                 struct tw_window window, struct tw_sink *sink, struct tw_error *err);
    void (*styles)(struct tw_sink *sink);
    const struct tw_mark_class *annotations; /* Ends with a NULL category. */
    bool (*arrows)(const struct tw_view *view, struct tw_window window, struct tw_sink *sink,
                   struct tw_error *err);
    bool (*tooltip)(const struct tw_view *view, struct tw_element element, struct tw_sink *sink,
                    struct tw_error *err);

    /* For charts. `entries` rise, and may be none. Unknown ids are passed over. */
    bool (*series)(const struct tw_view *view, const uint32_t *entries, size_t count,
                   const struct tw_sampling *sampling, struct tw_sink *sink, struct tw_error *err);
    struct tw_axis x_axis; /* Only for a generic chart. */
    struct tw_axis y_axis;

    const struct tw_table_class *table;
};

/* A question about a whole experiment. Its times are the experiment's: see tw_trace_clock(). */
struct tw_question {
    struct tw_experiment *experiment;
    struct tw_experiment *baseline; /* The one named by the parameter "baseline", or NULL. */
    const json_t *params;
    const char *capture; /* What stood for the {part} in the query's path, if it has one. */
    struct tw_workspace *workspace; /* For a query that `writes`. */
};

struct tw_query_class {
    const char *path; /* Of its route, under the experiment's, as openapi.yaml writes it. */
    /* Writes the model, as one JSON value with no key. */
    bool (*answer)(const struct tw_question *question, struct tw_json *json, struct tw_error *err);
    /* If set, the model goes in the protocol's envelope, and this is it when there is no answer. */
    const char *empty_model;
    const char *method; /* NULL is POST. */
    bool writes;        /* It changes what users have stored, and so needs the role of a writer. */
    bool is_brief;      /* It need not queue behind long queries. */
};
