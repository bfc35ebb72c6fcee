/* The Histogram output, and the marks of lost events that every time graph shows. */
#include <inttypes.h>

#include "analyses/common/views/chart.h"
#include "analyses/common/views/rows.h"
#include "analyses/events/analysis.h"
#include "storage/summaries/prefix_sums.h"

enum { TOTAL_ENTRY = 1, LOST_ENTRY, ENTRY_LIMIT };

static const char *const labels[ENTRY_LIMIT] = { [TOTAL_ENTRY] = "Total", [LOST_ENTRY] = "Lost" };
static const struct tw_style lost_style = { "Lost Events", NULL, 0xff0032, 1, NULL, 0.2 };

static bool has_series(const struct tw_events_result *events, uint32_t entry)
{
    return entry == TOTAL_ENTRY || (entry == LOST_ENTRY && events->lost);
}

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    struct tw_entry root = tw_root_entry(view);

    (void)err;
    sink->entry(sink, &root);
    for (int32_t id = TOTAL_ENTRY; id < ENTRY_LIMIT; id++) {
        if (has_series(view->result, (uint32_t)id))
            sink->entry(sink, &(struct tw_entry){ .id = id,
                                                  .parent = TW_ROOT_ENTRY,
                                                  .has_data = true,
                                                  .is_default = true,
                                                  .labels = { tw_str_of(labels[id]) } });
    }
    return true;
}

static bool send_series(const struct tw_view *view, const uint32_t *entries, size_t count,
                        const struct tw_sampling *sampling, struct tw_sink *sink,
                        struct tw_error *err)
{
    const struct tw_events_result *events = view->result;
    /* Its blocks lie in a row, so they are cheap to read, and so many that they would push out of
     * the cache those that are not. */
    const struct tw_cached_store uncached = { events->file.store, 0 };
    struct tw_prefix_sums_cursor prefix_sums = { 0 };
    struct tw_chart chart;
    bool ok = tw_chart_begin(&chart, sampling, err);

    for (size_t i = 0; ok && i < count; i++) {
        if (!has_series(events, entries[i]))
            continue;
        tw_buffer_printf(&chart.name, "%s/%s", view->trace_name, labels[entries[i]]);
        ok = tw_prefix_sums_open(&prefix_sums, uncached,
                                 entries[i] == TOTAL_ENTRY ? events->times : events->lost, err) &&
             tw_prefix_sums_between(&prefix_sums, chart.edges, chart.count, chart.y, err) &&
             tw_chart_send(&chart, entries[i], sink, err);
    }
    tw_prefix_sums_cursor_free(&prefix_sums);
    tw_chart_free(&chart);
    return ok;
}

static void describe_loss(struct tw_loss loss, struct tw_buffer *label)
{
    if (loss.count)
        tw_buffer_printf(label, "%" PRId64 " event%s lost", loss.count, loss.count > 1 ? "s" : "");
    else
        tw_buffer_printf(label, "Events lost");
    if (loss.cpu != TW_NO_CPU)
        tw_buffer_printf(label, " on CPU %d", loss.cpu);
}

static bool send_losses(const struct tw_view *view, const uint32_t *entries, size_t count,
                        struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_events_result *events = view->result;
    tw_arrow_list found = { 0 };
    struct tw_buffer label = { 0 };
    bool ok = tw_arrows_query(&events->losses, window.range, window.samples, &found, err);

    (void)entries;
    (void)count;
    for (size_t i = 0; ok && i < found.count; i++) {
        struct tw_loss loss = tw_loss_unpack(found.items[i]);

        tw_buffer_clear(&label);
        describe_loss(loss, &label);
        ok = tw_buffer_check(&label, err);
        sink->mark(sink, TW_NO_ENTRY, loss.times,
                   &(struct tw_look){ .label = tw_buffer_str(&label) });
    }
    tw_buffer_free(&label);
    free(found.items);
    return ok;
}

const struct tw_output_class tw_histogram_output = {
    .id = TW_TRACE_COMPASS "internal.tmf.core.histogram.HistogramDataProvider",
    .name = "Histogram",
    .description = "The number of events over time, and of those that the tracer lost",
    .type = TW_OUTPUT_TIME_XY,
    .analysis = &tw_events_analysis,
    .tree = send_tree,
    .series = send_series,
    .y_axis = { "Events", NULL, TW_DATA_NUMBER },
    .annotations =
        (const struct tw_mark_class[]){ { "Lost Events", send_losses, &lost_style }, { 0 } },
};
