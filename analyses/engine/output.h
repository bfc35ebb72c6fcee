/* The output model: how an analysis describes its views and queries without knowing HTTP.
 *
 * An output answers for one trace at a time, with entry ids of its own from 0, the trace's root.
 * The caller joins the traces of an experiment and keeps their ids apart. Ids must depend only on
 * the trace, so that they survive restarts. */
#pragma once

#include "base/json.h"
#include "base/params.h"

struct tw_analysis_class;
struct tw_experiment;
struct tw_index;

#define TW_TRACE_COMPASS "org.eclipse.tracecompass."

enum { TW_ROOT_ENTRY = 0, TW_NO_ENTRY = -1 };

/* One trace, as one request sees it. */
struct tw_view {
    const char *trace_name;
    struct tw_index *index;
    const void *result;   /* Of the output's analysis. */
    struct tw_range span; /* Of the experiment. */
    uint32_t id_limit;    /* Entry ids must stay below it. */
    const json_t *params; /* For what only this output understands. */
    const atomic_bool *cancel;
};

/* A stretch of time on a screen. */
struct tw_window {
    struct tw_range range;
    uint32_t samples; /* About one for each pixel; 1 or more. */
};

struct tw_metadata {
    const char *key;
    struct tw_str text; /* If `text.data` is NULL, the value is `number`. */
    int64_t number;
};

enum { TW_MAX_LABELS = 12, TW_MAX_METADATA = 6 };

struct tw_entry {
    int32_t id, parent;
    struct tw_range span;
    bool has_data;
    struct tw_str labels[TW_MAX_LABELS];          /* Up to the first whose `data` is NULL. */
    struct tw_metadata metadata[TW_MAX_METADATA]; /* Up to the first whose `key` is NULL. */
};

/* How a state or a mark is drawn. */
struct tw_look {
    const char *style;   /* A key of the output's styles. Without one, nothing is drawn. */
    struct tw_str label; /* None if `data` is NULL. */
    bool has_color;      /* These override the style. */
    uint32_t color;      /* 0xRRGGBB. */
    double height;       /* Above 0, up to 1; 0 leaves the style's. */
};

struct tw_style {
    const char *key;
    const char *group; /* Its heading in a legend, or NULL. */
    uint32_t color;
    double height;
    const char *symbol; /* For marks, or NULL. */
};

/* The element under the pointer. */
struct tw_element {
    enum { TW_ELEMENT_STATE, TW_ELEMENT_MARK, TW_ELEMENT_ARROW } type;
    uint32_t entry;
    int64_t ts_ns;
};

/* Takes an output's answer piece by piece, and copies what it is given. */
struct tw_sink {
    void (*entry)(struct tw_sink *sink, const struct tw_entry *entry);
    void (*row)(struct tw_sink *sink, uint32_t entry); /* Its states follow, in order. */
    void (*state)(struct tw_sink *sink, int64_t start_ns, int64_t end_ns,
                  const struct tw_look *look);
    void (*arrow)(struct tw_sink *sink, uint32_t source, uint32_t target, struct tw_range times,
                  const char *style);
    void (*mark)(struct tw_sink *sink, int32_t entry, struct tw_range times,
                 const struct tw_look *look);
    void (*detail)(struct tw_sink *sink, struct tw_str key,
                   struct tw_str value); /* Of a tooltip. */
    void (*style)(struct tw_sink *sink, const struct tw_style *style);
};

static inline void tw_sink_detail(struct tw_sink *sink, const char *key, const char *value)
{
    sink->detail(sink, tw_str_of(key), tw_str_of(value));
}

enum tw_output_type { TW_OUTPUT_TIME_GRAPH, TW_OUTPUT_GANTT_CHART };

struct tw_output_class {
    const char *id, *name, *description;
    /* If set, the id is followed by ':' and the id of the trace's call stacks, and the name is
     * preceded by their name and " - ", as in Trace Compass. */
    bool named_after_calls;
    enum tw_output_type type;
    const struct tw_analysis_class *analysis;
    const char *const *headers; /* Ends with NULL, or is NULL. */
    int auto_expand_level;      /* 0 expands all. */
    const char *mark_category;  /* Of `marks`. */

    /* Whether a trace has anything to show. For a derived analysis it is given the result of the
     * source, so that listing the outputs builds nothing. */
    bool (*applies)(const void *result);

    void (*styles)(struct tw_sink *sink);

    /* The root first, and parents before their children. */
    bool (*tree)(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err);

    /* Ids that have no states are passed over. The rest below are optional. */
    bool (*rows)(const struct tw_view *view, const uint32_t *entries, size_t count,
                 struct tw_window window, struct tw_sink *sink, struct tw_error *err);
    bool (*marks)(const struct tw_view *view, const uint32_t *entries, size_t count,
                  struct tw_window window, struct tw_sink *sink, struct tw_error *err);
    bool (*arrows)(const struct tw_view *view, struct tw_window window, struct tw_sink *sink,
                   struct tw_error *err);
    bool (*tooltip)(const struct tw_view *view, struct tw_element element, struct tw_sink *sink,
                    struct tw_error *err);
};

/* A question about a whole experiment. */
struct tw_question {
    struct tw_experiment *experiment;
    struct tw_experiment *baseline; /* The one named by the parameter "baseline", or NULL. */
    const json_t *params;
};

struct tw_query_class {
    const char *name; /* The last part of its route. */
    /* Writes the model, as one JSON value with no key. */
    bool (*answer)(const struct tw_question *question, struct tw_json *json, struct tw_error *err);
};
