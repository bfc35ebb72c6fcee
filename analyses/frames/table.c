#include "analyses/common/tables/columns.h"
#include "analyses/frames/analysis.h"

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    const struct tw_frames *frames = tw_sql_result(trace, &tw_frames_analysis, err);
    bool ok = frames && tw_sql_processes(trace, err);

    for (size_t i = 0; ok && i < frames->actual.count; i++) {
        const struct tw_frame_lane *lane = &frames->actual.items[i];
        const struct tw_sql_track track = {
            .state = frames->state,
            .attr = lane->attr,
            .process = tw_thread_at(frames->processes, lane->thread)->process,
            .number = lane->is_display,
        };

        ok = tw_sql_add_track(tracks, track, err);
    }
    return ok;
}

static struct tw_cell get_kind(struct tw_sql_row *row)
{
    return tw_cell_text(row->track->number ? TW_STR("display") : TW_STR("surface"));
}

static struct tw_cell get_layer(struct tw_sql_row *row)
{
    const struct tw_sql_track *track = row->track;

    return track->number ? TW_NULL_CELL
                         : tw_cell_text(tw_state_name(track->state,
                                                      tw_state_parent(track->state, track->attr)));
}

static struct tw_cell get_janky(struct tw_sql_row *row)
{
    return tw_cell_integer(tw_frame_is_janky(&row->interval));
}

static struct tw_cell get_jank(struct tw_sql_row *row)
{
    tw_frame_add_jank(&row->interval, &row->text.out);
    return tw_sql_written(row);
}

static struct tw_cell get_jank_type(struct tw_sql_row *row)
{
    return tw_cell_integer(tw_frame_jank(&row->interval));
}

static struct tw_cell get_present(struct tw_sql_row *row)
{
    return tw_cell_text(tw_str_of(tw_frame_present_name(&row->interval)));
}

static struct tw_cell get_overrun(struct tw_sql_row *row)
{
    return tw_cell_integer(tw_frame_overrun_ns(&row->interval));
}

static struct tw_cell get_unfinished(struct tw_sql_row *row)
{
    return tw_cell_integer(row->interval.detail.second & TW_FRAME_UNFINISHED);
}

static const struct tw_sql_column columns[] = {
    { "kind", TW_SQL_TEXT, TW_SQL_GROUP, get_kind,
      "`surface` for an app's frame, `display` for the compositor's." },
    TW_SQL_PID,
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    { "janky", TW_SQL_INTEGER, TW_SQL_PLAIN, get_janky,
      "1 if Android gave any reason for jank, even a harmless one." },
    { "jank", TW_SQL_TEXT, TW_SQL_PLAIN, get_jank,
      "The reasons, such as `App Deadline Missed, Buffer Stuffing`, or `None`." },
    { "jank_type", TW_SQL_INTEGER, TW_SQL_PLAIN, get_jank_type, "The same as Android's bits." },
    { "present", TW_SQL_TEXT, TW_SQL_PLAIN, get_present,
      "How it was shown: `on time`, `late`, `early`, `dropped` or `unknown`." },
    { "overrun", TW_SQL_INTEGER, TW_SQL_PLAIN, get_overrun,
      "How long after its expected frame it ended, to the microsecond; else 0.", .unit = "ns" },
    { "token", TW_SQL_INTEGER, TW_SQL_PLAIN, tw_sql_get_value,
      "Its vsync id, which is also in the names of its calls." },
    { "layer", TW_SQL_TEXT, TW_SQL_KEY, get_layer, "The surface's name." },
    TW_SQL_UNFINISHED_BY(get_unfinished),
    TW_SQL_UPID,
    { NULL },
};

const struct tw_sql_table tw_sql_frames_table = {
    "frames", "One row for each actual frame of Android's frame timeline.", columns, list,
    &tw_sql_interval_reader
};
