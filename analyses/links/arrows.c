#include "analyses/callstack/flame_chart.h"
#include "analyses/links/cursor.h"
#include "analyses/links/views.h"
#include "analyses/workspace/experiment.h"

struct drawing {
    const struct tw_recorded_stacks *recorded;
    struct tw_link_scope scope;
    uint32_t trace;
    struct tw_window window;
    struct tw_call_finder finder;
    struct tw_sink *sink;
};

static void draw(struct drawing *drawing, struct tw_link_end from, struct tw_link_end to)
{
    tw_link_end_complete(&from, drawing->recorded, &drawing->finder);
    tw_link_end_complete(&to, drawing->recorded, &drawing->finder);
    if (from.row && to.row)
        drawing->sink->arrow(drawing->sink, from.row, to.row,
                             (struct tw_range){ from.ts_ns, to.ts_ns }, TW_FLAME_ARROW_STYLE);
}

static struct tw_link_end end_of(uint32_t row_or_track, int64_t ts_ns)
{
    return row_or_track & TW_ARROW_ON_TRACK
               ? (struct tw_link_end){ .thread = row_or_track & ~TW_ARROW_ON_TRACK, .ts_ns = ts_ns }
               : (struct tw_link_end){ .row = row_or_track, .ts_ns = ts_ns };
}

static bool draw_stored(struct drawing *drawing, const struct tw_analysis_class *analysis,
                        struct tw_error *err)
{
    const struct tw_stored_links *links;
    tw_arrow_list found = { 0 };
    bool ok = tw_links_stored_by(analysis, &drawing->scope, drawing->trace, &links, err) &&
              (!links || tw_arrows_query(&links->store.arrows, drawing->window.range,
                                         drawing->window.samples, &found, err));

    for (size_t i = 0; ok && i < found.count; i++) {
        const struct tw_arrow *arrow = &found.items[i];

        draw(drawing, end_of(arrow->source, arrow->start_ns), end_of(arrow->target, arrow->end_ns));
    }
    free(found.items);
    return ok;
}

bool tw_send_link_arrows(const struct tw_view *view, struct tw_window window, struct tw_sink *sink,
                         struct tw_error *err)
{
    if (view->config)
        return true; /* The stacks of a script have other rows. */
    struct drawing drawing = { view->result,
                               tw_link_scope_of(view->experiment),
                               (uint32_t)(view->trace - view->experiment->traces),
                               window,
                               tw_call_finder_of(view->result, 0),
                               sink };
    bool ok = true;

    for (size_t i = 0; ok && i < tw_analysis_count; i++)
        ok = draw_stored(&drawing, tw_analyses[i], err);
    ok = ok && tw_call_finder_check(&drawing.finder, err);
    tw_call_finder_free(&drawing.finder);
    return ok;
}
