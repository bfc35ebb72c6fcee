/* tracewell-sql: runs one statement for its parent, and ends. What lasts that long is not freed. */
#include <inttypes.h>
#include <limits.h>
#include <sys/resource.h>

#include "analyses/common/tables/schema.h"
#include "analyses/common/tables/wire.h"
#include "analyses/query/sql/child/export.h"
#include "analyses/query/sql/child/functions.h"
#include "analyses/query/sql/child/match.h"
#include "analyses/query/sql/child/module.h"
#include "analyses/query/sql/child/rewrite.h"
#include "base/os/child_main.h"
#include "storage/store/descriptor_vfs.h"

#define MESSAGE_BYTES TW_KIB(64)
#define MAX_SORT_BYTES TW_MIB(16) /* Of each sort, before it spills. */

struct session {
    struct tw_buffer request; /* The texts below are borrowed from it. */
    enum tw_sql_form form;
    struct tw_str query, note, scratch_folder;
    uint64_t max_rows, max_bytes, memory_mib, scratch_mib;
    tw_sql_traces traces;

    sqlite3 *db;
    struct tw_sql_guard guard;
    struct tw_error table_failure;
    struct tw_buffer message;
};

static bool read_request(struct session *session, struct tw_error *err)
{
    if (!tw_parent_receive(&session->request, err))
        return false;
    struct tw_decoder in = tw_buffer_decoder(&session->request);

    session->form = tw_decode_byte(&in);
    session->query = tw_decode_sized(&in);
    session->note = tw_decode_sized(&in);
    session->scratch_folder = tw_decode_sized(&in);
    session->max_rows = tw_decode_varint(&in);
    session->max_bytes = tw_decode_varint(&in);
    session->memory_mib = tw_decode_varint(&in);
    session->scratch_mib = tw_decode_varint(&in);
    while (tw_decoder_left(&in)) {
        struct tw_sql_trace trace = { .number = (uint32_t)session->traces.count,
                                      .name = tw_decode_sized(&in) };

        trace.clock = tw_clock_decode(&in);
        trace.offset_ns = tw_decode_signed(&in);
        trace.alignment.source = tw_decode_sized(&in);
        trace.alignment.offset_ns = tw_decode_signed(&in);
        trace.alignment.error_ns = tw_decode_signed(&in);
        trace.alignment.worst_error_ns = tw_decode_signed(&in);
        trace.span.start_ns = tw_decode_signed(&in);
        trace.span.end_ns = tw_decode_signed(&in);
        trace.event_count = tw_decode_varint(&in);
        if (!tw_array_push(&session->traces, trace))
            return tw_fail_memory(err);
    }
    for (size_t i = 0; i < session->traces.count; i++)
        session->traces.items[i].trace_count = (uint32_t)session->traces.count;
    return !in.failed || tw_fail(err, TW_ERR_IO, "the query got a malformed request");
}

/* Turns an SQLite result code into a failure. */
static bool fail(const struct session *session, int result, struct tw_error *err)
{
    const struct tw_error *own = &session->table_failure;

    if (result == SQLITE_NOMEM || own->code == TW_ERR_MEMORY)
        return tw_fail(err, TW_ERR_LIMIT,
                       "the query was stopped: it passed the memory limit of %" PRIu64 " MiB",
                       session->memory_mib);
    if (own->code)
        return tw_fail(err, own->code, "%s", own->message);
    switch (result) {
    case SQLITE_FULL:
        return tw_fail(err, TW_ERR_LIMIT,
                       "the query was stopped: its sorts filled the disk, or passed the scratch "
                       "limit of %" PRIu64 " MiB",
                       session->scratch_mib);
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
        return tw_fail(err, TW_ERR_IO, "the query cannot use scratch files in '%.*s': %s",
                       TW_STR_ARG(session->scratch_folder), sqlite3_errmsg(session->db));
    case SQLITE_AUTH:
        return tw_fail(err, TW_ERR_INVALID, "%s: a query may only read",
                       sqlite3_errmsg(session->db));
    default:
        return tw_fail(err, TW_ERR_INVALID, "%s", sqlite3_errmsg(session->db));
    }
}

/* An experiment of many traces has more index files than the usual soft limit. */
static void allow_many_files(void)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static int limit_memory(sqlite3 *db, size_t limit_bytes)
{
    char pragmas[120];

    sqlite3_hard_heap_limit64((sqlite3_int64)limit_bytes);
    sqlite3_soft_heap_limit64((sqlite3_int64)limit_bytes / 2); /* Caches and sorts give way. */
    /* Sorts are written and read a page at a time. */
    sqlite3_snprintf(sizeof pragmas, pragmas,
                     "PRAGMA page_size = 16384; PRAGMA temp_store = FILE; PRAGMA cache_size = -%d",
                     (int)(TW_MIN(limit_bytes / 16, MAX_SORT_BYTES) >> 10));
    return sqlite3_exec(db, pragmas, NULL, NULL, NULL);
}

static bool open_database(struct session *session, struct tw_error *err)
{
    static const char *kept_modules[] = { "json_each", "json_tree", NULL };
    static char folder[PATH_MAX];

    sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 1); /* The heap limits need it. */
    sqlite3_snprintf(sizeof folder, folder, "%.*s", TW_STR_ARG(session->scratch_folder));
    int result = sqlite3_open_v2(":memory:", &session->db, SQLITE_OPEN_READWRITE,
                                 tw_scratch_vfs(folder, (int64_t)TW_MIB(session->scratch_mib)));

    if (result == SQLITE_OK)
        result = limit_memory(session->db, TW_MIB(session->memory_mib));
    if (result == SQLITE_OK)
        result = sqlite3_drop_modules(session->db, kept_modules);
    if (result == SQLITE_OK)
        result = tw_sql_add_tables(session->db, &session->traces, &session->table_failure);
    if (result == SQLITE_OK)
        result = tw_sql_add_functions(session->db);
    if (result == SQLITE_OK)
        result = tw_sql_guard(session->db, &session->guard);
    return result == SQLITE_OK ||
           tw_fail(err, TW_ERR_IO, "cannot set up SQLite: %s", sqlite3_errmsg(session->db));
}

static bool prepare(struct session *session, sqlite3_stmt **statement, struct tw_error *err)
{
    const char *rest = NULL;
    sqlite3_stmt *second = NULL;
    int result = sqlite3_prepare_v2(session->db, session->query.data, (int)session->query.size,
                                    statement, &rest);

    if (result != SQLITE_OK)
        return fail(session, result, err);
    if (!*statement)
        return tw_fail(err, TW_ERR_INVALID, "the query is empty");
    if (!sqlite3_stmt_readonly(*statement) ||
        (!sqlite3_column_count(*statement) && !sqlite3_stmt_isexplain(*statement)))
        return tw_fail(err, TW_ERR_INVALID, "not authorized: a query may only read");
    result = sqlite3_prepare_v2(session->db, rest, (int)(tw_str_end(session->query) - rest),
                                &second, NULL);
    return (result == SQLITE_OK && !second) ||
           tw_fail(err, TW_ERR_INVALID, "a query must be one statement");
}

static void begin_message(struct session *session, enum tw_sql_message type)
{
    tw_buffer_clear(&session->message);
    tw_buffer_add_byte(&session->message, (uint8_t)type);
}

static bool send_message(struct session *session, struct tw_error *err)
{
    if (!tw_buffer_check(&session->message, err))
        return false;
    tw_parent_send(tw_buffer_str(&session->message));
    return true;
}

/* That of the table's column that a result is taken straight from, if it is. */
static enum tw_sql_type declared_type(sqlite3_stmt *statement, int place)
{
    const char *table_name = sqlite3_column_table_name(statement, place);
    const char *name = sqlite3_column_origin_name(statement, place);
    const struct tw_sql_table *table =
        table_name && name ? tw_sql_table_named(tw_str_of(table_name)) : NULL;
    const struct tw_sql_column *column;

    for (size_t i = 0; table && (column = tw_sql_column_at(table, i)); i++) {
        if (strcmp(column->name, name) == 0)
            return column->type;
    }
    return TW_SQL_TYPE_COUNT;
}

static bool send_columns(struct session *session, sqlite3_stmt *statement, struct tw_error *err)
{
    begin_message(session, TW_SQL_TYPES);
    for (int i = 0; i < sqlite3_column_count(statement); i++)
        tw_buffer_add_byte(&session->message, (uint8_t)declared_type(statement, i));
    if (!send_message(session, err))
        return false;
    begin_message(session, TW_SQL_COLUMNS);
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        const char *name = sqlite3_column_name(statement, i);

        if (!name)
            return fail(session, SQLITE_NOMEM, err);
        tw_sql_encode_cell(tw_cell_text(tw_str_of(name)), &session->message);
    }
    return send_message(session, err);
}

static bool add_row(struct session *session, sqlite3_stmt *statement, struct tw_error *err)
{
    size_t before = session->message.size;

    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        struct tw_cell cell = tw_sql_cell_of(sqlite3_column_value(statement, i));

        /* Reading a value can take memory, and gives an empty one if there is none. */
        if (sqlite3_column_type(statement, i) && sqlite3_errcode(session->db) == SQLITE_NOMEM)
            return fail(session, SQLITE_NOMEM, err);
        tw_sql_encode_cell(cell, &session->message);
        if (session->message.size - before > TW_SQL_MAX_ROW_BYTES)
            return tw_fail(err, TW_ERR_LIMIT, "the query was stopped: a row is larger than %zu MiB",
                           TW_SQL_MAX_ROW_BYTES >> 20);
    }
    return true;
}

static bool send_rows(struct session *session, sqlite3_stmt *statement, struct tw_error *err)
{
    uint64_t sent_bytes = 0;
    int result;

    begin_message(session, TW_SQL_ROWS);
    for (uint64_t rows = 0; (result = sqlite3_step(statement)) == SQLITE_ROW; rows++) {
        if (rows == session->max_rows || sent_bytes + session->message.size > session->max_bytes)
            break;
        if (!add_row(session, statement, err))
            return false;
        if (session->message.size < MESSAGE_BYTES)
            continue;
        sent_bytes += session->message.size;
        if (!send_message(session, err))
            return false;
        begin_message(session, TW_SQL_ROWS);
    }
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        return fail(session, result, err);
    if (!send_message(session, err))
        return false;
    begin_message(session, TW_SQL_TRUNCATED);
    return result == SQLITE_DONE || send_message(session, err);
}

static bool work(struct tw_error *err)
{
    static struct session session;
    sqlite3_stmt *statement = NULL;

    allow_many_files();
    if (!read_request(&session, err))
        return false;
    if (session.form != TW_SQL_STATEMENT)
        return tw_sql_export_tables(session.query, &session.traces, session.form, session.note,
                                    err);
    return open_database(&session, err) && prepare(&session, &statement, err) &&
           send_columns(&session, statement, err) &&
           send_rows(&session, tw_sql_rewrite(statement, &session.guard), err);
}

int main(int count, char **arguments)
{
    tw_child_main(count, arguments, work);
}
