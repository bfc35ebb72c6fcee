#include "analyses/common/views/rows.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "analyses/engine/engine.h"

/* Past this many unwanted intervals, a seek is cheaper than reading on. */
enum { SKIPS_BEFORE_SEEKING = 1024 };

static bool send_state(struct tw_row_source source, const struct tw_interval *interval,
                       struct tw_buffer *label, struct tw_sink *sink, struct tw_error *err)
{
    struct tw_look look = { 0 };

    tw_buffer_clear(label);
    if (interval->value.type != TW_VALUE_NULL)
        source.paint(source.context, interval, &look, label);
    sink->state(sink, interval->start_ns, interval->end_ns, &look);
    return tw_buffer_check(label, err);
}

static bool send_sampled(struct tw_row_source source, struct tw_window window,
                         struct tw_buffer *label, struct tw_sink *sink, struct tw_error *err)
{
    tw_interval_list row = { 0 };
    bool ok = tw_state_row(source.state, source.attr, window.range, window.samples, &row, err);

    for (size_t i = 0; ok && i < row.count; i++)
        ok = send_state(source, &row.items[i], label, sink, err);
    free(row.items);
    return ok;
}

static bool send_all(struct tw_row_source source, struct tw_range range, struct tw_buffer *label,
                     struct tw_sink *sink, struct tw_error *err)
{
    struct tw_intervals cursor = { 0 };
    struct tw_interval interval;
    enum tw_step step = TW_STEP_END;
    size_t skipped = 0;
    bool ok = true;

    tw_intervals_seek(&cursor, source.state, source.attr, range.start_ns + !source.has_instants);
    while (ok && sink->skip_until_ns <= range.end_ns &&
           (step = tw_intervals_next(&cursor, &interval, err)) == TW_STEP_ITEM &&
           interval.start_ns <= range.end_ns) {
        const bool counts = interval.end_ns > interval.start_ns
                                ? interval.end_ns > range.start_ns
                                : source.has_instants && interval.value.type != TW_VALUE_NULL;

        if (interval.start_ns >= sink->skip_until_ns && counts) {
            ok = send_state(source, &interval, label, sink, err);
            skipped = 0;
        } else if (++skipped == SKIPS_BEFORE_SEEKING && interval.end_ns < sink->skip_until_ns) {
            tw_intervals_seek(&cursor, source.state, source.attr, sink->skip_until_ns + 1);
        }
    }
    tw_intervals_free(&cursor);
    return ok && step != TW_STEP_FAILED;
}

bool tw_send_row(const struct tw_view *view, uint32_t entry, struct tw_row_source source,
                 struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    struct tw_buffer label = { 0 };

    if (!tw_go_on(view->cancel, err))
        return false;
    sink->row(sink, entry);
    bool ok = window.is_exhaustive ? send_all(source, window.range, &label, sink, err)
                                   : send_sampled(source, window, &label, sink, err);

    tw_buffer_free(&label);
    return ok;
}

bool tw_send_arrows(const struct tw_arrows *arrows, const char *style, struct tw_window window,
                    struct tw_sink *sink, struct tw_error *err)
{
    tw_arrow_list found = { 0 };
    bool ok = tw_arrows_query(arrows, window.range, window.samples, &found, err);

    for (size_t i = 0; ok && i < found.count; i++) {
        const struct tw_arrow *arrow = &found.items[i];

        sink->arrow(sink, arrow->source, arrow->target,
                    (struct tw_range){ arrow->start_ns, arrow->end_ns }, style);
    }
    free(found.items);
    return ok;
}

struct tw_entry tw_root_entry(const struct tw_view *view)
{
    return (struct tw_entry){ .id = TW_ROOT_ENTRY,
                              .parent = TW_NO_ENTRY,
                              .span = view->span,
                              .labels = { tw_str_of(view->trace_name) },
                              .metadata = { { "hostId", tw_str_of(tw_view_host(view)), 0 } } };
}

struct tw_range_label tw_view_range_label(const struct tw_view *view, struct tw_range own)
{
    struct tw_range_label label;

    snprintf(label.text, sizeof label.text, "[%" PRId64 ",%" PRId64 "]",
             tw_view_shown_time(view, own.start_ns), tw_view_shown_time(view, own.end_ns));
    return label;
}

/* Hues 137 degrees apart, light enough for black labels and dark enough for a white page. */
uint32_t tw_palette_color(uint64_t number)
{
    static const double brightest = 0.88;
    static const double chroma = 0.42;
    double sector = (double)(number % 360 * 137 % 360) / 60;
    uint32_t color = 0;

    for (int offset = 5; offset > 0; offset -= 2) { /* Red, green and blue, from HSV. */
        double k = fmod(offset + sector, 6);

        color =
            color << 8 | (uint32_t)(255 * (brightest - chroma * fmax(0, fmin(fmin(k, 4 - k), 1))));
    }
    return color;
}

const char *tw_view_host(const struct tw_view *view)
{
    const char *host = tw_notes_get(&tw_index_events(view->index)->notes, TW_PROPERTY_HOST);

    return host ? host : view->trace_name;
}
