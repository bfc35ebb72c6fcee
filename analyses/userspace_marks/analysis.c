#include "analyses/userspace_marks/analysis.h"

#include "analyses/kernel/analysis.h"
#include "analyses/workspace/experiment.h"
#include "base/map.h"

/* Events are not indexed by thread, so a wider window gets an even spread of this many blocks. */
enum { MAX_BLOCKS = 128 };

struct row {
    uint32_t entry;
    uint32_t same_tid; /* The place of another lifetime plus one, or 0. */
    struct tw_range life;
    int64_t free_ns; /* Where the sample after its last mark begins. */
};

struct marker {
    TW_ARRAY(struct row) rows;
    struct tw_map first_rows;    /* By tid: a place in `rows` plus one. */
    struct tw_range range;       /* In the other trace's time. */
    struct tw_clock_pair clocks; /* From the other trace's time to the kernel's. */
    int64_t step_ns;
    struct tw_event_cursor events;
    struct tw_sink *sink;
};

static bool lacks_kernel_events(const struct tw_trace *trace)
{
    struct tw_error failed;
    const struct tw_kernel_result *kernel =
        tw_index_result(trace->index, &tw_kernel_analysis, &failed);

    return kernel && !kernel->thread_attrs.count;
}

static bool add_row(struct marker *marker, const struct tw_kernel_result *kernel, uint32_t entry)
{
    if (entry >= tw_state_attr_count(kernel->state))
        return true;
    struct tw_value number = tw_state_fact(kernel->state, entry, "thread");

    if (!number.type || (uint64_t)number.integer >= kernel->processes->threads.count)
        return true;
    const struct tw_thread *thread =
        tw_thread_at(kernel->processes, (tw_thread_number)number.integer);
    uint64_t tid = (uint64_t)thread->tid.number;
    struct row row = { entry, tw_map_get(&marker->first_rows, tid, 0), thread->life, INT64_MIN };

    return thread->tid.number <= 0 ||
           (tw_array_push(&marker->rows, row) &&
            tw_map_put(&marker->first_rows, tid, 0, (uint32_t)marker->rows.count));
}

static struct row *row_at(const struct marker *marker, int64_t tid, int64_t ts_ns)
{
    for (uint32_t at = tw_map_get(&marker->first_rows, (uint64_t)tid, 0); at;) {
        struct row *row = &marker->rows.items[at - 1];

        if (row->life.start_ns <= ts_ns && ts_ns <= row->life.end_ns)
            return row;
        at = row->same_tid;
    }
    return NULL;
}

static void mark(struct marker *marker, const struct tw_event *event)
{
    if (event->flags & (TW_EVENT_DERIVED | TW_EVENT_TEXT_TID) ||
        event->ts_ns < marker->range.start_ns || event->ts_ns > marker->range.end_ns)
        return;
    int64_t ts_ns = tw_clock_convert(&marker->clocks, event->ts_ns);
    struct row *row = row_at(marker, event->tid, ts_ns);

    if (!row || event->ts_ns < row->free_ns)
        return;
    row->free_ns = tw_add_saturating(
        event->ts_ns - (event->ts_ns - marker->range.start_ns) % marker->step_ns, marker->step_ns);
    marker->sink->mark(
        marker->sink, (int32_t)row->entry, (struct tw_range){ ts_ns, ts_ns },
        &(struct tw_look){ .label = tw_batch_text(&marker->events.batch, event->name) });
}

static bool mark_block(struct marker *marker, const struct tw_event_block *block,
                       struct tw_error *err)
{
    const struct tw_event *event;

    if (!tw_events_seek_rank(&marker->events, block->first_rank, err))
        return false;
    while (marker->events.rank < block->first_rank + block->ranked) {
        enum tw_step step = tw_events_next(&marker->events, &event, err);

        if (step != TW_STEP_ITEM)
            return step == TW_STEP_END;
        mark(marker, event);
    }
    return true;
}

static bool mark_range(struct marker *marker, const atomic_bool *cancel, struct tw_error *err)
{
    const struct tw_event_block *blocks = marker->events.index->blocks.items;
    size_t first = 0;
    size_t end = marker->events.index->blocks.count;

    while (first < end && blocks[first].times.end_ns < marker->range.start_ns)
        first++;
    while (first < end && blocks[end - 1].times.start_ns > marker->range.end_ns)
        end--;
    for (size_t i = 0, read = TW_MIN(end - first, MAX_BLOCKS); i < read; i++) {
        if (!tw_go_on(cancel, err) ||
            !mark_block(marker, &blocks[first + i * (end - first) / read], err))
            return false;
    }
    return true;
}

/* A trace that does not name its host may be from any. */
static bool could_share_host(const struct tw_index *one, const struct tw_index *other)
{
    const char *host = tw_notes_get(&tw_index_events(one)->notes, TW_PROPERTY_HOST);
    const char *other_host = tw_notes_get(&tw_index_events(other)->notes, TW_PROPERTY_HOST);

    return !host || !other_host || strcmp(host, other_host) == 0;
}

static bool send_marks(const struct tw_view *view, const struct tw_trace *other,
                       const uint32_t *entries, size_t count, struct tw_window window,
                       struct tw_sink *sink, struct tw_error *err)
{
    if (!could_share_host(view->index, other->index))
        return true;
    const struct tw_clock_pair clocks = { tw_trace_clock(other), tw_trace_clock(view->trace) };
    struct tw_range range = tw_clock_convert_range_back(&clocks, window.range);
    struct marker marker = { .range = range,
                             .clocks = clocks,
                             .step_ns = TW_MAX((range.end_ns - range.start_ns) / window.samples, 1),
                             .events = tw_index_cursor(other->index),
                             .sink = sink };
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++)
        ok = add_row(&marker, view->result, entries[i]) || tw_fail_memory(err);
    ok = ok && (!marker.rows.count || mark_range(&marker, view->cancel, err));
    tw_event_cursor_free(&marker.events);
    tw_map_free(&marker.first_rows);
    free(marker.rows.items);
    return ok;
}

static const struct tw_foreign_marks_class marks_class = {
    .admits = lacks_kernel_events,
    .send = send_marks,
    .style = { "event", NULL, 0x7d3d31, 0.3, "inverted-triangle" },
};

const struct tw_analysis_class tw_userspace_marks_analysis = {
    .id = "userspace_marks",
    .attachments =
        (const struct tw_attachment[]){ { &tw_thread_status_output, .foreign_marks = &marks_class },
                                        { &tw_wakeups_output, .foreign_marks = &marks_class },
                                        { NULL } },
};
