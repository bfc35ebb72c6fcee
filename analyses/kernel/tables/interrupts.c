#include "analyses/kernel/analysis.h"
#include "analyses/kernel/tables/columns.h"

static bool add(tw_sql_tracks *tracks, struct tw_sql_track cpu, struct tw_error *err)
{
    struct tw_sql_track track = cpu;

    for (size_t i = 0; i < TW_FAMILY_COUNT; i++) {
        tw_attr vectors = tw_state_find(cpu.state, cpu.attr, tw_irq_families[i].folder);

        track.source = &tw_irq_families[i];
        for (track.attr = vectors ? tw_state_first_child(cpu.state, vectors) : 0; track.attr;
             track.attr = tw_state_next_sibling(cpu.state, track.attr)) {
            if (!tw_sql_add_track(tracks, track, err))
                return false;
        }
    }
    return true;
}

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    return tw_sql_list_cpus(trace, tracks, add, err);
}

static struct tw_cell get_kind(struct tw_sql_row *row)
{
    const struct tw_irq_family_names *family = row->track->source;

    return tw_cell_text(tw_str_of(family->kind));
}

static struct tw_cell get_vector(struct tw_sql_row *row)
{
    return tw_cell_integer(tw_state_fact(row->track->state, row->track->attr, "number").integer);
}

/* The name is a fact of the same vector over all CPUs. */
static struct tw_cell get_name(struct tw_sql_row *row)
{
    const struct tw_state *state = row->track->state;
    const struct tw_irq_family_names *family = row->track->source;
    tw_attr overall = tw_state_find(state, tw_state_find(state, TW_ROOT_ATTR, family->folder),
                                    tw_state_name(state, row->track->attr).data);

    return tw_sql_name(tw_state_names(state), tw_state_fact(state, overall, "name").string);
}

static struct tw_cell get_state(struct tw_sql_row *row)
{
    bool is_raised = tw_status_of(&row->interval) == TW_STATUS_SOFTIRQ_RAISED;

    return tw_cell_text(is_raised ? TW_STR("raised") : TW_STR("running"));
}

static const struct tw_sql_column columns[] = {
    TW_SQL_CPU_BY(TW_SQL_GROUP, tw_sql_get_number),
    { "kind", TW_SQL_TEXT, TW_SQL_GROUP, get_kind,
      "`irq` (a device's), `vector` (a CPU's own) or `softirq`." },
    { "vector", TW_SQL_INTEGER, TW_SQL_GROUP, get_vector,
      "Its number within that kind; -1 for an Arm IPI." },
    { "name", TW_SQL_TEXT, TW_SQL_GROUP, get_name, "The handler's or softirq's name." },
    { "state", TW_SQL_TEXT, TW_SQL_LABEL, get_state, "`running` or `raised`.", .is_lasting = true },
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    { NULL },
};

const struct tw_sql_table tw_sql_interrupts_table = {
    "interrupts", "One row for each run of a handler, or wait of a raised softirq.", columns, list,
    &tw_sql_interval_reader
};
