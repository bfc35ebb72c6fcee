#include "analyses/binder/analysis.h"
#include "analyses/common/tables/segments.h"

static const struct tw_binder_result *binder_of(struct tw_sql_trace *trace, struct tw_error *err)
{
    return tw_sql_result(trace, &tw_binder_analysis, err);
}

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    const struct tw_binder_result *binder = binder_of(trace, err);

    return binder && tw_sql_processes(trace, err) &&
           tw_sql_add_track(tracks, (struct tw_sql_track){ .source = &binder->index }, err);
}

/* A zeroed call if it cannot be read. The SQL program has one thread, so rows can share a cursor.
 */
static const struct tw_binder_call *call_of(struct tw_sql_row *row)
{
    static const struct tw_binder_call none;
    static struct tw_binder_cursor cursor;
    const struct tw_segment *segment = row->item;
    const struct tw_binder_call *call = tw_binder_call_at(
        binder_of(row->track->trace, &row->err), &cursor, (uint64_t)segment->value, &row->err);

    return call ? call : &none;
}

static const struct tw_binder_method *method_of(struct tw_sql_row *row)
{
    return tw_binder_method_at(binder_of(row->track->trace, &row->err),
                               ((const struct tw_segment *)row->item)->key);
}

static struct tw_cell get_server_tid(struct tw_sql_row *row)
{
    return tw_sql_tid(row, call_of(row)->server);
}

static struct tw_cell get_server_utid(struct tw_sql_row *row)
{
    return tw_sql_utid(row, call_of(row)->server);
}

static struct tw_cell get_one_way(struct tw_sql_row *row)
{
    return tw_cell_integer(call_of(row)->is_one_way);
}

static struct tw_cell get_queued(struct tw_sql_row *row)
{
    const struct tw_binder_call *call = call_of(row);

    return tw_cell_integer(call->received_ns - call->sent_ns);
}

static struct tw_cell get_served(struct tw_sql_row *row)
{
    const struct tw_binder_call *call = call_of(row);

    return call->is_one_way ? TW_NULL_CELL : tw_cell_integer(call->replied_ns - call->received_ns);
}

static struct tw_cell get_transaction(struct tw_sql_row *row)
{
    return tw_cell_integer(call_of(row)->transaction);
}

static struct tw_cell if_known(struct tw_sql_row *row, uint32_t of_method)
{
    return ((const struct tw_segment *)row->item)->key ? tw_cell_integer(of_method) : TW_NULL_CELL;
}

static struct tw_cell get_server_pid(struct tw_sql_row *row)
{
    return if_known(row, method_of(row)->pid);
}

static struct tw_cell get_node(struct tw_sql_row *row)
{
    return if_known(row, method_of(row)->node);
}

static struct tw_cell get_code(struct tw_sql_row *row)
{
    return if_known(row, method_of(row)->code);
}

static struct tw_cell get_inferred(struct tw_sql_row *row)
{
    return tw_cell_integer(
        tw_binder_is_inferred(binder_of(row->track->trace, &row->err), call_of(row)));
}

static const struct tw_sql_column columns[] = {
    { "client_tid", TW_SQL_ID, TW_SQL_LABEL, tw_sql_get_owner_tid, "The thread that called." },
    { "server_tid", TW_SQL_ID, TW_SQL_LABEL, get_server_tid, "The thread that received the call." },
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    { "one_way", TW_SQL_INTEGER, TW_SQL_PLAIN, get_one_way,
      "1 if the client did not wait. The call then ends when it is received." },
    { "queued_dur", TW_SQL_INTEGER, TW_SQL_PLAIN, get_queued, "From sending to receipt.",
      .unit = "ns" },
    { "server_dur", TW_SQL_INTEGER, TW_SQL_PLAIN, get_served,
      "From receipt to reply; null if it is one-way.", .unit = "ns" },
    { "client_pid", TW_SQL_ID, TW_SQL_LABEL, tw_sql_get_owner_pid, "The client's process." },
    { "server_pid", TW_SQL_INTEGER, TW_SQL_LABEL, get_server_pid, "The server's process." },
    { "node", TW_SQL_INTEGER, TW_SQL_PLAIN, get_node,
      "The kernel's id of the object that was called." },
    { "code", TW_SQL_INTEGER, TW_SQL_PLAIN, get_code, "The method's number in its interface." },
    { "transaction_id", TW_SQL_INTEGER, TW_SQL_PLAIN, get_transaction,
      "The kernel's id of the request." },
    { "client_utid", TW_SQL_INTEGER, TW_SQL_LABEL, tw_sql_get_owner_utid, "The client's `utid`." },
    { "server_utid", TW_SQL_INTEGER, TW_SQL_LABEL, get_server_utid, "The server's `utid`." },
    { "inferred", TW_SQL_INTEGER, TW_SQL_PLAIN, get_inferred,
      "1 if events were lost meanwhile, so that the reply may be that of a later call." },
    { NULL },
};

const struct tw_sql_table tw_sql_binder_calls_table = { "binder_calls",
                                                        "One row for each completed binder call.",
                                                        columns, list, &tw_sql_segment_reader };
