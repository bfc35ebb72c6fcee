/* What the daemon and the SQL program say to each other.
 *
 *   request = form, sized query, sized note, sized scratch folder,
 *             max rows, max bytes, memory MiB, scratch MiB,
 *             (sized name, signed offset, signed start, signed end, events)... for each trace
 *
 * The program then sends messages that start with a byte of enum tw_sql_message. A need goes on
 * with the number of a trace and a name, and gets one reply. */
#pragma once

#include "base/text/cell.h"

enum tw_sql_form {
    TW_SQL_STATEMENT,
    /* In place of a query, the name of a table. It is read without SQLite, a trace at a time and
     * in time order, with all its columns after one more: `source`, the trace's name. */
    TW_SQL_TABLE_ROWS,
    TW_SQL_TABLE_PARQUET, /* It takes several names, and as many notes, a line each. */
};

enum tw_sql_message {
    TW_SQL_TYPES,        /* A byte for each column: its enum tw_sql_type, or else the count. */
    TW_SQL_BYTES,        /* The next of a file. With none, the file is whole. */
    TW_SQL_COLUMNS,      /* A cell for each. */
    TW_SQL_ROWS,         /* The cells of whole rows. */
    TW_SQL_TRUNCATED,    /* There were more. */
    TW_SQL_NEED_FILE,    /* An analysis's, or with no name the events'. The reply says nothing, but
                            the descriptor has been passed. */
    TW_SQL_NEED_STATES,  /* The reply has the sized name of each file with a state system. */
    TW_SQL_NEED_SYMBOLS, /* The reply is for tw_symbols_create(). */
};

#define TW_SQL_SCRIPT_PREFIX "script:" /* With its own, the name of a script's state system. */
#define TW_SQL_MAX_ROW_BYTES TW_MIB(64)

void tw_sql_encode_cell(struct tw_cell cell, struct tw_buffer *out);
struct tw_cell tw_sql_decode_cell(struct tw_decoder *in); /* Its text is borrowed from `in`. */

/* Passes a descriptor over a Unix socket. Neither waits. The second gives -1 on failure. */
TW_NODISCARD bool tw_sql_send_file(int socket, int fd, struct tw_error *err);
int tw_sql_receive_file(int socket, struct tw_error *err);
