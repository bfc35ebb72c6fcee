/* The pieces of an output's answer, and the sink that takes them. */
#pragma once

#include "base/range.h"
#include "base/str.h"

enum { TW_ROOT_ENTRY = 0, TW_NO_ENTRY = -1 };

enum tw_data_type {
    TW_DATA_STRING,
    TW_DATA_NUMBER,
    TW_DATA_BINARY_NUMBER, /* Scaled by 1024, as bytes are. */
    TW_DATA_TIMESTAMP,
    TW_DATA_DURATION,
    TW_DATA_TIME_RANGE, /* In a tree, "[START,END]", which viewers turn into a selection. */
};

struct tw_metadata {
    const char *key;
    struct tw_str text; /* If `text.data` is NULL, the value is `number`. */
    int64_t number;
};

enum { TW_MAX_LABELS = 12, TW_MAX_METADATA = 6 };

struct tw_entry {
    int32_t id, parent;
    struct tw_range span; /* Only time graphs need it. */
    bool has_data;
    bool is_default;                              /* A chart shows its series from the start. */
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
    double opacity;     /* Above 0, up to 1; 0 stands for 1. */
};

struct tw_axis {
    const char *label, *unit; /* NULL stands for "". */
    enum tw_data_type type;
};

enum tw_series_kind { TW_SERIES_LINE, TW_SERIES_SCATTER, TW_SERIES_BAR };

/* The points of one entry of a chart. */
struct tw_xy_series {
    uint32_t entry;
    struct tw_str name; /* Viewers pick colours by it, so keep it distinct, also between traces. */
    enum tw_series_kind kind;
    size_t count;
    const double *y;
    /* At most one of these. With none, the points are at the request's instants, one for each. */
    const int64_t *x; /* Times, in a TW_OUTPUT_TIME_XY. */
    const struct tw_range *x_ranges;
    const struct tw_str *x_categories;
    const struct tw_axis *y_axis; /* NULL for the output's own. */
};

/* Takes an output's answer piece by piece, and copies what it is given. */
struct tw_sink {
    void (*entry)(struct tw_sink *sink, const struct tw_entry *entry);
    void (*row)(struct tw_sink *sink, uint32_t entry); /* Its states follow, in order. */
    void (*state)(struct tw_sink *sink, int64_t start_ns, int64_t end_ns,
                  const struct tw_look *look);
    void (*arrow)(struct tw_sink *sink, uint32_t source, uint32_t target, struct tw_range times,
                  const char *style);
    /* With TW_NO_ENTRY, the mark spans the chart's height. */
    void (*mark)(struct tw_sink *sink, int32_t entry, struct tw_range times,
                 const struct tw_look *look);
    void (*detail)(struct tw_sink *sink, struct tw_str key,
                   struct tw_str value); /* Of a tooltip. */
    void (*style)(struct tw_sink *sink, const struct tw_style *style);
    void (*series)(struct tw_sink *sink, const struct tw_xy_series *series);
    /* Of an exhaustive window: states that start before it need not be sent. It never falls. */
    int64_t skip_until_ns;
};

static inline void tw_sink_detail(struct tw_sink *sink, const char *key, const char *value)
{
    sink->detail(sink, tw_str_of(key), tw_str_of(value));
}
