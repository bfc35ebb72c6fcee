#include "analyses/kernel/tables/columns.h"

#include "analyses/kernel/syscalls.h"

bool tw_sql_list_cpus(struct tw_sql_trace *trace, tw_sql_tracks *tracks,
                      bool (*add)(tw_sql_tracks *tracks, struct tw_sql_track cpu,
                                  struct tw_error *err),
                      struct tw_error *err)
{
    const struct tw_kernel_result *kernel = tw_sql_result(trace, &tw_kernel_analysis, err);

    if (!kernel || !tw_sql_processes(trace, err))
        return false;
    const struct tw_state *state = kernel->state;
    tw_attr cpus = tw_state_find(state, TW_ROOT_ATTR, "CPUs");

    for (tw_attr cpu = cpus ? tw_state_first_child(state, cpus) : 0; cpu;
         cpu = tw_state_next_sibling(state, cpu)) {
        int32_t number = (int32_t)tw_state_fact(state, cpu, "number").integer;

        if (!add(tracks, (struct tw_sql_track){ .state = state, .attr = cpu, .number = number },
                 err))
            return false;
    }
    return true;
}

struct tw_cell tw_sql_syscall_name(struct tw_sql_row *row, const struct tw_kernel_result *kernel,
                                   struct tw_syscall call)
{
    struct tw_sql_trace *trace = row->track->trace;

    if (!tw_sql_events(trace, &row->err))
        return TW_NULL_CELL;
    struct tw_syscall_namer namer = tw_syscall_namer_for(
        kernel, tw_notes_get(&trace->event_index.notes, TW_PROPERTY_ARCHITECTURE));

    return tw_cell_text(tw_syscall_label(&namer, call));
}
