/* The CPU Usage output. The root's series is the total, and other entry ids are thread numbers. */
#include <inttypes.h>
#include <stdio.h>

#include "analyses/common/views/chart.h"
#include "analyses/common/views/rows.h"
#include "analyses/cpu_usage/analysis.h"
#include "base/text/units.h"
#include "storage/summaries/checkpoints.h"
#include "storage/summaries/prefix_sums.h"

struct query {
    const struct tw_view *view;
    const struct tw_usage_result *usage;
    bool skips_cpu[TW_MAX_CPUS];
    bool skips_any;
    struct tw_prefix_sums_cursor cursor;
    int64_t *run_ns; /* By thread number, for the tree. */
};

/* No list, or an empty one, asks for all CPUs. */
static bool choose_cpus(struct query *query, struct tw_error *err)
{
    tw_integers wanted = { 0 };
    bool ok = tw_param_integers(query->view->params, "requested_cpus", &wanted, err);

    memset(query->skips_cpu, wanted.count > 0, sizeof query->skips_cpu);
    for (size_t i = 0; i < wanted.count; i++) {
        if (wanted.items[i] >= 0 && wanted.items[i] < TW_MAX_CPUS)
            query->skips_cpu[wanted.items[i]] = false;
    }
    for (size_t i = 0; i < query->usage->cpus.count; i++)
        query->skips_any |= query->skips_cpu[query->usage->cpus.items[i].number];
    free(wanted.items);
    return ok;
}

/* Reads on to the next run that starts before `range` ends, and cuts it to the range. */
static enum tw_step next_run(struct query *query, struct tw_range range, struct tw_range *run,
                             uint32_t *tag, struct tw_error *err)
{
    struct tw_prefix_sums_item item;
    enum tw_step step = tw_prefix_sums_next(&query->cursor, &item, err);

    if (step != TW_STEP_ITEM)
        return step;
    run->start_ns = TW_MAX(item.end_ns - item.amount, range.start_ns);
    run->end_ns = TW_MIN(item.end_ns, range.end_ns);
    *tag = item.tag;
    return run->start_ns < range.end_ns ? TW_STEP_ITEM : TW_STEP_END;
}

static bool seek_runs(struct query *query, int64_t ts_ns, struct tw_error *err)
{
    uint64_t sum;

    return tw_go_on(query->view->cancel, err) &&
           tw_prefix_sums_seek(&query->cursor, ts_ns, &sum, err);
}

/* The tree. */

static bool add_runs(void *context, int64_t from_ns, int64_t to_ns, struct tw_error *err)
{
    struct query *query = context;
    struct tw_range run;
    uint32_t thread;
    enum tw_step step;

    if (!seek_runs(query, from_ns, err))
        return false;
    while ((step = next_run(query, (struct tw_range){ from_ns, to_ns }, &run, &thread, err)) ==
           TW_STEP_ITEM) {
        if (thread < query->usage->threads.count)
            query->run_ns[thread] =
                tw_advance(query->run_ns[thread], (uint64_t)(run.end_ns - run.start_ns));
    }
    return step == TW_STEP_END;
}

static bool sum_threads(struct query *query, struct tw_range range, struct tw_error *err)
{
    const struct tw_usage_result *usage = query->usage;

    for (size_t i = 0; i < usage->cpus.count; i++) {
        const struct tw_cpu_runs *cpu = &usage->cpus.items[i];
        struct tw_checkpoints_query totals = { usage->file.store,    cpu->totals, query->run_ns,
                                               usage->threads.count, add_runs,    query };

        if (!query->skips_cpu[cpu->number] &&
            !(tw_prefix_sums_open(&query->cursor, usage->file, cpu->runs, err) &&
              tw_checkpoints_sum(&totals, range.start_ns, range.end_ns, err)))
            return false;
    }
    return true;
}

static void send_entry(struct tw_entry entry, int64_t run_ns, struct tw_range range,
                       struct tw_sink *sink)
{
    struct tw_label time = tw_label_duration((double)run_ns);
    struct tw_label share;

    snprintf(share.text, sizeof share.text, "%.3f %%",
             run_ns ? 100 * (double)run_ns / (double)(range.end_ns - range.start_ns) : 0);
    entry.has_data = true;
    entry.labels[2] = tw_str_of(share.text);
    entry.labels[3] = tw_str_of(time.text);
    entry.metadata[1] = (struct tw_metadata){ "time_ns", .number = run_ns };
    sink->entry(sink, &entry);
}

static void send_threads(const struct query *query, struct tw_range range, struct tw_sink *sink)
{
    const struct tw_usage_result *usage = query->usage;
    struct tw_entry root = tw_root_entry(query->view);
    int64_t total_ns = 0;

    for (size_t i = 0; i < usage->threads.count; i++)
        total_ns = tw_add_saturating(total_ns, query->run_ns[i]);
    root.labels[1] = TW_STR("Total");
    send_entry(root, total_ns, range, sink);
    for (size_t i = 0; i < usage->ranking.count; i++) {
        tw_thread_number number = usage->ranking.items[i];
        const struct tw_thread *thread = tw_thread_at(usage->processes, number);

        if (!query->run_ns[number])
            continue;
        struct tw_label tid = tw_label_integer(thread->tid.number);
        struct tw_str name = tw_names_text(&usage->processes->names, thread->name);

        send_entry((struct tw_entry){ .id = (int32_t)number,
                                      .parent = TW_ROOT_ENTRY,
                                      .labels = { name.size ? name : tw_str_of(tid.text),
                                                  tw_str_of(tid.text) },
                                      .metadata = { { "TID", .number = thread->tid.number } } },
                   query->run_ns[number], range, sink);
    }
}

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_usage_result *usage = view->result;
    struct tw_range range = { TW_MAX(view->range.start_ns, usage->span.start_ns),
                              TW_MIN(view->range.end_ns, usage->span.end_ns) };
    struct query query = { view, usage,
                           .run_ns = tw_alloc(usage->threads.count, sizeof(int64_t), err) };
    bool ok = query.run_ns && choose_cpus(&query, err) && sum_threads(&query, range, err);

    if (ok)
        send_threads(&query, range, sink);
    tw_prefix_sums_cursor_free(&query.cursor);
    free(query.run_ns);
    return ok;
}

/* The series. They hold nanoseconds until they are sent. */

static bool add_whole_prefix_sums(struct query *query, tw_block_id root, struct tw_chart *chart,
                                  struct tw_error *err)
{
    return tw_go_on(query->view->cancel, err) &&
           tw_prefix_sums_open(&query->cursor, query->usage->file, root, err) &&
           tw_prefix_sums_between(&query->cursor, chart->edges, chart->count, chart->y, err);
}

/* Adds, one by one, a thread's runs on the chosen CPUs. */
static bool add_chosen_runs(struct query *query, tw_block_id root, struct tw_chart *chart,
                            struct tw_error *err)
{
    const int64_t *edges = chart->edges;
    struct tw_range range = { edges[0], edges[chart->count] };
    struct tw_range run;
    uint32_t tag;
    enum tw_step step;
    size_t point = 0;

    if (!tw_prefix_sums_open(&query->cursor, query->usage->file, root, err) ||
        !seek_runs(query, range.start_ns, err))
        return false;
    while ((step = next_run(query, range, &run, &tag, err)) == TW_STEP_ITEM) {
        if (query->skips_cpu[tag % TW_MAX_CPUS])
            continue;
        while (run.start_ns < run.end_ns) {
            while (edges[point + 1] <= run.start_ns)
                point++;
            int64_t until_ns = TW_MIN(run.end_ns, edges[point + 1]);

            chart->y[point] += (double)(until_ns - run.start_ns);
            run.start_ns = until_ns;
        }
    }
    return step == TW_STEP_END;
}

/* Thread 0 stands for all. */
static bool add_thread(struct query *query, tw_thread_number thread, struct tw_chart *chart,
                       struct tw_error *err)
{
    const struct tw_usage_result *usage = query->usage;
    bool ok = true;

    if (thread)
        return (query->skips_any ? add_chosen_runs : add_whole_prefix_sums)(
            query, usage->threads.items[thread], chart, err);
    for (size_t i = 0; ok && i < usage->cpus.count; i++) {
        const struct tw_cpu_runs *cpu = &usage->cpus.items[i];

        if (!query->skips_cpu[cpu->number])
            ok = add_whole_prefix_sums(query, cpu->busy, chart, err);
    }
    return ok;
}

static void name_series(const struct query *query, tw_thread_number thread, struct tw_buffer *name)
{
    const struct tw_usage_result *usage = query->usage;

    if (!thread) {
        tw_buffer_printf(name, "total:%s", query->view->trace_name);
        return;
    }
    tw_buffer_printf(name, "%s:%" PRId64, query->view->trace_name,
                     tw_thread_at(usage->processes, thread)->tid.number);
    if (usage->lifetimes.items[thread] > 1)
        tw_buffer_printf(name, " (%" PRIu32 ")", usage->lifetimes.items[thread]);
}

static bool send_thread(struct query *query, tw_thread_number thread, struct tw_chart *chart,
                        struct tw_sink *sink, struct tw_error *err)
{
    if (!add_thread(query, thread, chart, err))
        return false;
    for (size_t i = 0; i < chart->count; i++) {
        int64_t start_ns = TW_MAX(chart->edges[i], query->usage->span.start_ns);

        if (chart->y[i] > 0)
            chart->y[i] = 100 * chart->y[i] / (double)(chart->edges[i + 1] - start_ns);
    }
    name_series(query, thread, &chart->name);
    return tw_chart_send(chart, thread, sink, err);
}

static bool send_series(const struct tw_view *view, const uint32_t *entries, size_t count,
                        const struct tw_sampling *sampling, struct tw_sink *sink,
                        struct tw_error *err)
{
    const struct tw_usage_result *usage = view->result;
    struct query query = { view, usage };
    struct tw_chart chart;
    bool ok = tw_chart_begin(&chart, sampling, err) && choose_cpus(&query, err) &&
              send_thread(&query, 0, &chart, sink, err);

    for (size_t i = 0; ok && i < count; i++) {
        if (entries[i] < usage->threads.count && usage->threads.items[entries[i]])
            ok = send_thread(&query, entries[i], &chart, sink, err);
    }
    tw_prefix_sums_cursor_free(&query.cursor);
    tw_chart_free(&chart);
    return ok;
}

static bool applies(const void *result)
{
    return ((const struct tw_usage_result *)result)->cpus.count > 0;
}

const struct tw_output_class tw_cpu_usage_output = {
    .id = TW_TRACE_COMPASS "analysis.os.linux.core.cpuusage.CpuUsageDataProvider",
    .name = "CPU Usage",
    .description = "How much of a CPU each thread used",
    .type = TW_OUTPUT_TIME_XY,
    .analysis = &tw_cpu_usage_analysis,
    .columns = (const struct tw_column[]){ { "Process", TW_DATA_STRING, "The thread's name" },
                                           { "TID", TW_DATA_STRING },
                                           { "%", TW_DATA_STRING, "Of one CPU" },
                                           { "Time", TW_DATA_DURATION },
                                           { 0 } },
    .applies = applies,
    .tree = send_tree,
    .series = send_series,
    .y_axis = { "CPU usage", "%", TW_DATA_NUMBER },
};
