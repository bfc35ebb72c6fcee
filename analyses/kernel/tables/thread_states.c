#include "analyses/kernel/syscalls.h"
#include "analyses/kernel/tables/columns.h"

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    const struct tw_kernel_result *kernel = tw_sql_result(trace, &tw_kernel_analysis, err);
    bool ok = kernel && tw_sql_processes(trace, err);

    for (tw_thread_number number = 1; ok && number < kernel->thread_attrs.count; number++) {
        struct tw_sql_track track = { .source = kernel,
                                      .state = kernel->state,
                                      .attr = kernel->thread_attrs.items[number],
                                      .thread = number,
                                      .process = tw_thread_at(trace->processes, number)->process };

        ok = tw_sql_add_track(tracks, track, err);
    }
    return ok;
}

static bool seek(struct tw_sql_row *row, const struct tw_sql_window *window)
{
    return tw_sql_interval_reader.seek(row, window);
}

static enum tw_step next(struct tw_sql_row *row)
{
    enum tw_step step = tw_sql_interval_reader.next(row);

    if (step == TW_STEP_ITEM)
        tw_kernel_revise(row->track->source, &row->interval);
    return step;
}

static struct tw_cell get_kind(struct tw_sql_row *row)
{
    switch (tw_status_of(&row->interval)) {
    case TW_STATUS_USER:
    case TW_STATUS_SYSCALL:
    case TW_STATUS_INTERRUPT:
        return tw_cell_text(TW_STR("running"));
    case TW_STATUS_WAIT_CPU:
        return tw_cell_text(TW_STR("runnable"));
    case TW_STATUS_BLOCKED:
    case TW_STATUS_WAIT:
        return tw_cell_text(TW_STR("blocked"));
    default:
        return tw_cell_text(TW_STR("unknown"));
    }
}

static struct tw_cell get_cpu(struct tw_sql_row *row)
{
    uint32_t cpu = row->interval.detail.first;

    return cpu ? tw_cell_integer(cpu - 1) : TW_NULL_CELL;
}

static struct tw_cell get_syscall(struct tw_sql_row *row)
{
    if (tw_status_of(&row->interval) != TW_STATUS_SYSCALL)
        return TW_NULL_CELL;
    return tw_sql_syscall_name(row, row->track->source,
                               tw_syscall_at(row->track->source, row->track->thread, row->start_ns,
                                             row->interval.detail.second));
}

static struct tw_cell get_letters(struct tw_sql_row *row)
{
    struct tw_str letters = tw_kernel_letters(row->track->source, &row->interval);

    return letters.size ? tw_cell_text(letters) : TW_NULL_CELL;
}

static struct tw_cell get_cause(struct tw_sql_row *row)
{
    enum tw_cause cause = tw_waker_of(&row->interval).cause;
    const char *name = cause == TW_CAUSE_THREAD ? "thread" : tw_cause_name(cause);

    return name ? tw_cell_text(tw_str_of(name)) : TW_NULL_CELL;
}

static struct tw_cell get_waker(struct tw_sql_row *row)
{
    struct tw_waker waker = tw_waker_of(&row->interval);

    return tw_sql_tid(row, waker.cause == TW_CAUSE_THREAD ? waker.who : 0);
}

static struct tw_cell get_inferred(struct tw_sql_row *row)
{
    return tw_cell_integer(tw_kernel_is_inferred(row->track->source, &row->interval));
}

/* A reason lasts until the next one, so it is this sleep's only if both began together. */
static bool find_reason(struct tw_sql_row *row, struct tw_interval *reason)
{
    const struct tw_state *state = row->track->state;
    tw_attr attr = tw_state_find(state, row->track->attr, "Blocked_reason");

    return attr && tw_status_of(&row->interval) == TW_STATUS_BLOCKED &&
           tw_state_at(state, attr, row->start_ns, reason, &row->err) &&
           reason->value.type == TW_VALUE_STRING && reason->start_ns == row->start_ns;
}

static struct tw_cell get_reason(struct tw_sql_row *row)
{
    struct tw_interval reason;

    return find_reason(row, &reason)
               ? tw_sql_name(tw_state_names(row->track->state), reason.value.string)
               : TW_NULL_CELL;
}

static struct tw_cell get_io_wait(struct tw_sql_row *row)
{
    struct tw_interval reason;

    return find_reason(row, &reason) ? tw_cell_integer(reason.detail.first) : TW_NULL_CELL;
}

static const struct tw_sql_column columns[] = {
    TW_SQL_TID,
    { "state", TW_SQL_TEXT, TW_SQL_LABEL, tw_sql_get_value,
      "The view's state, such as `Usermode` or `Wait for CPU`.", .is_lasting = true,
      .is_of_value = true },
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    { "kind", TW_SQL_TEXT, TW_SQL_LABEL, get_kind, "`running`, `runnable`, `blocked` or `unknown`.",
      .is_lasting = true },
    TW_SQL_CPU_BY(TW_SQL_LABEL, get_cpu),
    { "syscall", TW_SQL_TEXT, TW_SQL_LABEL, get_syscall, "The system call that it is running.",
      .is_lasting = true },
    { "kernel_state", TW_SQL_TEXT, TW_SQL_LABEL, get_letters,
      "The scheduler's letters for how the thread left its CPU, such as `D`.", .is_lasting = true },
    { "blocked_reason", TW_SQL_TEXT, TW_SQL_PLAIN, get_reason,
      "The kernel function in which it slept, from `sched_blocked_reason`.", .is_lasting = true },
    { "io_wait", TW_SQL_INTEGER, TW_SQL_PLAIN, get_io_wait,
      "1 if that event says that it waited for I/O." },
    { "woken_by", TW_SQL_TEXT, TW_SQL_LABEL, get_cause,
      "What ended a sleep: `thread`, `timer`, `block_device`, `network` and so on.",
      .is_lasting = true },
    { "waker_tid", TW_SQL_ID, TW_SQL_LABEL, get_waker, "The thread that ended it." },
    TW_SQL_PID,
    TW_SQL_UTID,
    { "inferred", TW_SQL_INTEGER, TW_SQL_PLAIN, get_inferred,
      "1 where the waker is a guess, or events were lost during the wait." },
    { NULL },
};

static const struct tw_sql_reader reader = { seek, next, .seek_rows = 50, .skips_short = true,
                                             .gives_intervals = true };

const struct tw_sql_table tw_sql_thread_states_table = {
    "thread_states", "One row for each state in the Thread Status view.", columns, list, &reader
};
