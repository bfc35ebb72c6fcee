/* The four views of any segments: statistics, table, scatter chart and density.
 *
 * An analysis builds a segment index (storage/segments/segment_index.h), describes its segments in
 * a struct tw_segment_class, and declares each output with one of the macros below. Segments whose
 * keys have the same name count as one kind. */
#pragma once

#include "analyses/engine/output.h"
#include "storage/segments/segment_index.h"

/* One request's view of the segments. */
struct tw_segment_source {
    const struct tw_segment_class *class;
    const struct tw_view *view;
    const struct tw_segment_index *index;
    const void *opened; /* What the class's `open` returned. */
};

enum tw_segment_trait {
    TW_SEGMENT_PLAIN,
    TW_SEGMENT_UNFINISHED, /* Its length is unknown: it is counted and listed, but not charted. */
    TW_SEGMENT_RECURSIVE,  /* It lies within another of its kind, whose time includes its own. */
};

/* Where a segment is: on a thread, or in a request. What it lacks is zero. */
struct tw_segment_place {
    uint32_t thread; /* Its number in the process model. */
    char trace_id[144], span_id[144];
};

struct tw_segment_class {
    const struct tw_segment_index *(*segment_index)(
        const void *result); /* Of the output's analysis. */

    /* Optional, for what naming needs during one request, such as symbols. */
    const void *(*open)(const struct tw_view *view, struct tw_error *err);
    void (*close)(const void *opened);

    /* Appends the name of any key below the lists' `key_limit`. */
    void (*name)(const struct tw_segment_source *source, uint32_t key, struct tw_buffer *text);

    /* Optional. Keys of unfinished segments must have names of their own. */
    enum tw_segment_trait (*trait)(const struct tw_segment_source *source, uint32_t key);

    /* Appends a cell of the table. `column` counts from the first after TW_SEGMENT_COLUMNS. */
    void (*cell)(const struct tw_segment_source *source, const struct tw_segment *segment,
                 size_t column, struct tw_buffer *text);

    /* Optional. With it, the segments are among the slow calls; as a last resort, only in an
     * experiment that has no others. */
    bool (*locate)(const struct tw_segment_source *source, const struct tw_segment *segment,
                   struct tw_segment_place *place, struct tw_error *err);
    bool is_last_resort;
};

/* A `locate` for segments whose `owner` is their thread. */
bool tw_segment_locate_owner(const struct tw_segment_source *source,
                             const struct tw_segment *segment, struct tw_segment_place *place,
                             struct tw_error *err);

/* The first columns of every table. */
#define TW_SEGMENT_COLUMNS                                                                         \
    { "Start Time", TW_DATA_TIMESTAMP, NULL }, { "End Time", TW_DATA_TIMESTAMP, NULL },            \
    {                                                                                              \
        "Duration", TW_DATA_DURATION, "In nanoseconds"                                             \
    }

/* Each gives the members of a struct tw_output_class that all such outputs share. The declaration
 * adds `analysis`, `applies`, `context` (the struct tw_segment_class) and a table's `columns`.
 * Arguments are literals: ":ID" and "NAME - " of the analysis, or "" with `named_after_calls`. */

#define TW_SEGMENT_STATISTICS_MEMBERS                                                              \
    .type = TW_OUTPUT_DATA_TREE, .columns = tw_segment_statistics_columns,                         \
    .tree = tw_segment_statistics

#define TW_SEGMENT_STATISTICS(id_suffix, name_prefix)                                              \
    .id = TW_TRACE_COMPASS                                                                         \
        "analysis.timing.core.segmentstore.SegmentStoreStatisticsDataProvider" id_suffix,          \
    .name = name_prefix "Latency Statistics",                                                      \
    .description = "The shortest, longest and mean duration of each kind",                         \
    TW_SEGMENT_STATISTICS_MEMBERS

#define TW_SEGMENT_TABLE(id_suffix, name_prefix)                                                   \
    .id = TW_TRACE_COMPASS                                                                         \
        "analysis.timing.core.segmentstore.SegmentStoreTableDataProvider" id_suffix,               \
    .name = name_prefix "Latency Table", .description = "Every one of them, by start time",        \
    .type = TW_OUTPUT_TABLE, .table = &tw_segment_table

#define TW_SEGMENT_SCATTER(id_suffix, name_prefix)                                                 \
    .id = TW_TRACE_COMPASS                                                                         \
        "internal.analysis.timing.core.segmentstore.scatter.dataprovider" id_suffix,               \
    .name = name_prefix "Latency vs Time", .description = "Durations against start time",          \
    .type = TW_OUTPUT_TIME_XY, .tree = tw_segment_chart_tree, .series = tw_segment_scatter,        \
    .y_axis = { "Duration", "ns", TW_DATA_DURATION }

#define TW_SEGMENT_DENSITY_MEMBERS                                                                 \
    .type = TW_OUTPUT_GENERIC_XY, .tree = tw_segment_chart_tree, .series = tw_segment_density,     \
    .x_axis = { "Duration", "ns", TW_DATA_DURATION }, .y_axis = { "Count", "", TW_DATA_NUMBER }

#define TW_SEGMENT_DENSITY(id_suffix, name_prefix)                                                 \
    .id = TW_TRACE_COMPASS                                                                         \
        "internal.analysis.timing.core.segmentstore.SegmentStoreDensityDataProvider" id_suffix,    \
    .name = name_prefix "Latency Density", .description = "How many there are of each duration",   \
    TW_SEGMENT_DENSITY_MEMBERS

/* All four, as items of a list of outputs. The last arguments are the members that they share. */
#define TW_SEGMENT_OUTPUTS(id_suffix, name_prefix, table_columns, ...)                             \
    &(const struct tw_output_class){ TW_SEGMENT_STATISTICS(id_suffix, name_prefix), __VA_ARGS__ }, \
        &(const struct tw_output_class){ TW_SEGMENT_TABLE(id_suffix, name_prefix),                 \
                                         .columns = (table_columns), __VA_ARGS__ },                \
        &(const struct tw_output_class){ TW_SEGMENT_SCATTER(id_suffix, name_prefix),               \
                                         __VA_ARGS__ },                                            \
        &(const struct tw_output_class)                                                            \
    {                                                                                              \
        TW_SEGMENT_DENSITY(id_suffix, name_prefix), __VA_ARGS__                                    \
    }

/* For the macros above. */

extern const struct tw_column tw_segment_statistics_columns[];
extern const struct tw_table_class tw_segment_table;

bool tw_segment_statistics(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err);
bool tw_segment_chart_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err);
bool tw_segment_scatter(const struct tw_view *view, const uint32_t *entries, size_t count,
                        const struct tw_sampling *sampling, struct tw_sink *sink,
                        struct tw_error *err);
bool tw_segment_density(const struct tw_view *view, const uint32_t *entries, size_t count,
                        const struct tw_sampling *sampling, struct tw_sink *sink,
                        struct tw_error *err);
