#include "analyses/common/tables/columns.h"
#include "analyses/common/views/rows.h"
#include "analyses/common/views/state_chart.h"
#include "analyses/resident_memory/analysis.h"

static bool applies(const void *result)
{
    return ((const struct tw_resident *)result)->peaks->attrs.count;
}

static struct tw_state_chart chart_of(const struct tw_view *view)
{
    return (struct tw_state_chart){ ((const struct tw_resident *)view->result)->peaks };
}

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_state_chart chart = chart_of(view);
    const struct tw_entry root = tw_root_entry(view);

    sink->entry(sink, &root);
    return tw_state_chart_tree(&chart, view, sink, err);
}

static bool send_series(const struct tw_view *view, const uint32_t *entries, size_t count,
                        const struct tw_sampling *sampling, struct tw_sink *sink,
                        struct tw_error *err)
{
    const struct tw_state_chart chart = chart_of(view);

    return tw_state_chart_series(&chart, view, entries, count, sampling, sink, err);
}

const struct tw_output_class tw_resident_memory_output = {
    .id = "tracewell.resident_memory",
    .name = "Resident Memory",
    .description = "Each process's anonymous, file, shared and swapped pages",
    .type = TW_OUTPUT_TIME_XY,
    .analysis = &tw_resident_memory_analysis,
    .applies = applies,
    .tree = send_tree,
    .series = send_series,
    .y_axis = { "Memory", "B", TW_DATA_BINARY_NUMBER },
};

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    const struct tw_resident *result = tw_sql_result(trace, &tw_resident_memory_analysis, err);
    const struct tw_processes *model = result ? tw_sql_processes(trace, err) : NULL;
    bool ok = model;

    for (size_t i = 0; ok && i < result->peaks->attrs.count; i++) {
        struct tw_sql_track track = { .state = result->state,
                                      .attr = result->peaks->attrs.items[i].attr };
        const struct tw_value thread =
            tw_state_fact(track.state, tw_state_parent(track.state, track.attr), "thread");

        track.process = tw_thread_at(model, tw_stored_thread(model, thread.integer))->process;
        ok = tw_sql_add_track(tracks, track, err);
    }
    return ok;
}

static struct tw_cell get_kind(struct tw_sql_row *row)
{
    return tw_cell_text(tw_state_name(row->track->state, row->track->attr));
}

static const struct tw_sql_column columns[] = {
    TW_SQL_PID,
    { "kind", TW_SQL_TEXT, TW_SQL_GROUP, get_kind, "`anon`, `file`, `shmem` or `swap`." },
    { "bytes", TW_SQL_INTEGER, TW_SQL_PLAIN, tw_sql_get_value, "Its size.", .unit = "bytes" },
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    TW_SQL_UPID,
    { NULL },
};

const struct tw_sql_table tw_sql_resident_memory_table = {
    "resident_memory", "One row for each size that `rss_stat` gives a kind of a process's pages.",
    columns, list, &tw_sql_interval_reader
};
