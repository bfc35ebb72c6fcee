#include "analyses/sql/child/tables/common.h"

enum { MAX_PATH_DEPTH = 1024 }; /* Only a damaged index has a deeper one. */

struct system {
    struct tw_state *state;
    size_t name_size;
    char name[];
};

/* Never freed, like all that a track points to. */
static const struct system *open_system(struct tw_sql_trace *trace, struct tw_str name,
                                        struct tw_error *err)
{
    struct tw_store *store = tw_sql_store(trace, name, err);
    struct system *system = store ? tw_alloc(1, sizeof *system + name.size, err) : NULL;

    if (!system)
        return NULL;
    memcpy(system->name, name.data, name.size);
    system->name_size = name.size;
    system->state = tw_state_open(store, err);
    if (system->state)
        return system;
    free(system);
    return NULL;
}

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    struct tw_buffer names = { 0 };
    bool ok = tw_sql_state_names(trace, &names, err);

    for (struct tw_decoder in = tw_buffer_decoder(&names); ok && tw_decoder_left(&in);) {
        const struct system *system = open_system(trace, tw_decode_sized(&in), err);
        struct tw_sql_track track = { .source = system, .state = system ? system->state : NULL };

        ok = system;
        while (ok && ++track.attr < tw_state_attr_count(track.state))
            ok = tw_sql_add_track(tracks, track, err);
    }
    tw_buffer_free(&names);
    return ok;
}

static struct tw_cell get_analysis(struct tw_sql_row *row)
{
    const struct system *system = row->track->source;

    return tw_cell_text((struct tw_str){ system->name, system->name_size });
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
    { "analysis", "TEXT", TW_SQL_GROUP, get_analysis },
    { "attribute", "TEXT", TW_SQL_KEY, get_attribute },
    TW_SQL_TS,
    TW_SQL_DUR,
    { "value", "", TW_SQL_LABEL, tw_sql_get_value },
    TW_SQL_END_TS,
    { NULL },
};

const struct tw_sql_table tw_sql_intervals_table = { "intervals", columns, list,
                                                     &tw_sql_interval_reader };
