#include "analyses/gpu/tables/ranks.h"

struct cursor {
    size_t next;
    struct tw_ranks ranks;
    struct tw_meeting meeting; /* Of the row that was last asked about. */
};

static const struct tw_collectives *all_of(const struct tw_sql_row *row)
{
    return &((const struct tw_gpu *)row->track->source)->collectives;
}

static const struct tw_collective *collective_of(const struct tw_sql_row *row)
{
    return row->item;
}

static bool seek(struct tw_sql_row *row, const struct tw_sql_window *window)
{
    struct cursor *cursor = row->cursor;

    cursor->next = tw_collectives_before(all_of(row), window->starts.start_ns);
    return cursor->ranks.count || tw_sql_ranks(row->track->trace, &cursor->ranks, &row->err);
}

static enum tw_step next(struct tw_sql_row *row)
{
    struct cursor *cursor = row->cursor;

    if (cursor->next == all_of(row)->list.count)
        return TW_STEP_END;
    row->item = &all_of(row)->list.items[cursor->next++];
    row->start_ns = collective_of(row)->start_ns;
    row->end_ns = collective_of(row)->end_ns;
    return TW_STEP_ITEM;
}

static const struct tw_meeting *meeting_of(struct tw_sql_row *row)
{
    struct cursor *cursor = row->cursor;

    if (cursor->meeting.parts[0].collective != collective_of(row))
        tw_ranks_meet(&cursor->ranks, row->track->trace->number, collective_of(row),
                      &cursor->meeting);
    return &cursor->meeting;
}

/* NULL unless it is known who kept whom waiting. */
static const struct tw_part *last_of(struct tw_sql_row *row)
{
    const struct tw_meeting *meeting = meeting_of(row);

    return meeting->count > 1 && tw_is_barrier(collective_of(row)) ? &meeting->parts[meeting->last]
                                                                   : NULL;
}

static struct tw_cell get_number(struct tw_sql_row *row)
{
    const struct tw_collective *collective = collective_of(row);

    return tw_cell_integer(collective->seq >= 0 ? collective->seq : collective->place);
}

static struct tw_cell get_name(struct tw_sql_row *row)
{
    return tw_sql_name(all_of(row)->names, collective_of(row)->name);
}

static struct tw_cell get_operation(struct tw_sql_row *row)
{
    const char *name = tw_operation_name(collective_of(row)->operation);

    return name ? tw_cell_text(tw_str_of(name)) : TW_NULL_CELL;
}

static struct tw_cell get_group(struct tw_sql_row *row)
{
    return tw_sql_name(all_of(row)->names, collective_of(row)->group);
}

static struct tw_cell get_wait(struct tw_sql_row *row)
{
    const struct tw_part *last = last_of(row);
    const int64_t end_ns = tw_sql_time(row->track->trace, row->end_ns);

    return last ? tw_cell_integer(TW_MIN(last->start_ns, end_ns) -
                                  meeting_of(row)->parts[0].start_ns)
                : TW_NULL_CELL;
}

static struct tw_cell get_last_rank(struct tw_sql_row *row)
{
    const struct cursor *cursor = row->cursor;
    const struct tw_part *last = last_of(row);

    return last ? tw_cell_integer(cursor->ranks.items[last->trace].number) : TW_NULL_CELL;
}

static struct tw_cell get_paired(struct tw_sql_row *row)
{
    return tw_cell_integer((int64_t)meeting_of(row)->count);
}

static struct tw_cell get_group_size(struct tw_sql_row *row)
{
    const struct cursor *cursor = row->cursor;
    const size_t size =
        tw_group_size(&cursor->ranks.items[row->track->trace->number], collective_of(row));

    return size ? tw_cell_integer((int64_t)size) : TW_NULL_CELL;
}

static const struct tw_sql_column columns[] = {
    { "number", TW_SQL_INTEGER, TW_SQL_LABEL, get_number,
      "PyTorch's `Seq`, or else its place in its group's launches, from 0." },
    TW_SQL_RANK,
    { "name", TW_SQL_TEXT, TW_SQL_LABEL, get_name, "The kernel's name." },
    { "operation", TW_SQL_TEXT, TW_SQL_PLAIN, get_operation,
      "Such as `all_reduce`, `all_to_all`, `broadcast` or `send`. Null if the trace does not "
      "tell." },
    { "process_group", TW_SQL_TEXT, TW_SQL_PLAIN, get_group, "The name of its process group." },
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    { "wait", TW_SQL_INTEGER, TW_SQL_PLAIN, get_wait,
      "Until the last of the paired ranks arrived. Null if it is unpaired, or no barrier.",
      .unit = "ns" },
    { "last_rank", TW_SQL_INTEGER, TW_SQL_PLAIN, get_last_rank, "That rank." },
    { "paired_ranks", TW_SQL_INTEGER, TW_SQL_PLAIN, get_paired,
      "In how many of the open ranks it was found, this one included." },
    { "group_size", TW_SQL_INTEGER, TW_SQL_PLAIN, get_group_size,
      "How many ranks took part, open or not." },
    { NULL },
};

const struct tw_sql_table tw_sql_collectives_table = {
    "collectives", "One row for each rank's part in a collective: an NCCL or RCCL kernel.", columns,
    tw_sql_list_rank, &(const struct tw_sql_reader){ seek, next, 1, sizeof(struct cursor) }
};
