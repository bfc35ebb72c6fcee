#include "analyses/common/tables/columns.h"

enum { MAX_PATH_DEPTH = 1024 }; /* Only a damaged index has a deeper one. */

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    return tw_sql_list_attributes(trace, TW_STR(""), tracks, tw_sql_add_track, err);
}

static struct tw_cell get_analysis(struct tw_sql_row *row)
{
    return tw_cell_text(tw_str_of(row->track->system));
}

static void write_path(const struct tw_state *state, tw_attr attr, unsigned depth,
                       struct tw_buffer *out)
{
    tw_attr parent = tw_state_parent(state, attr);

    if (parent && depth < MAX_PATH_DEPTH) {
        write_path(state, parent, depth + 1, out);
        tw_buffer_add_byte(out, '/');
    }
    tw_buffer_add_str(out, tw_state_name(state, attr));
}

static struct tw_cell get_attribute(struct tw_sql_row *row)
{
    write_path(row->track->state, row->track->attr, 0, &row->text.out);
    return tw_sql_written(row);
}

static const struct tw_sql_column columns[] = {
    { "analysis", TW_SQL_TEXT, TW_SQL_GROUP, get_analysis,
      "The analysis's id, or `script:NAME` for a script." },
    { "attribute", TW_SQL_TEXT, TW_SQL_KEY, get_attribute,
      "A path such as `CPUs/0/Current_thread`." },
    TW_SQL_TS,
    TW_SQL_DUR,
    { "value", TW_SQL_ANY, TW_SQL_LABEL, tw_sql_get_value, "The attribute's value.",
      .is_lasting = true, .is_of_value = true },
    TW_SQL_END_TS,
    { NULL },
};

const struct tw_sql_table tw_sql_intervals_table = {
    "intervals", "One row for each value other than null in any analysis's state system.", columns,
    list, &tw_sql_interval_reader
};
