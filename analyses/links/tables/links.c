/* Each trace is one track, of the links whose effects it has. */
#include "analyses/callstack/tables/stacks.h"
#include "analyses/links/cursor.h"
#include "analyses/links/views.h"
#include "base/hash.h"

static struct tw_sql_trace *traces[TW_CALL_ID_TRACES];

static const void *result_in(const struct tw_link_scope *scope, uint32_t trace,
                             const struct tw_analysis_class *analysis, struct tw_error *err)
{
    (void)scope;
    return tw_sql_result(traces[trace], analysis, err);
}

static struct tw_clock_map clock_in(const struct tw_link_scope *scope, uint32_t trace)
{
    (void)scope;
    return traces[trace]->clock;
}

/* It is whole before any row is read, since all traces are listed first. */
static struct tw_link_scope scope = { .result = result_in, .clock = clock_in };

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    traces[trace->number] = trace;
    scope.trace_count = TW_MAX(scope.trace_count, trace->number + 1);
    return tw_sql_processes(trace, err) && tw_sql_call_finder(trace, err) &&
           tw_sql_add_track(tracks, (struct tw_sql_track){ 0 }, err);
}

/* Lookups by call. */

/* False if no call has the id. */
static bool query_for_id(tw_call_id id, enum tw_link_side side, struct tw_link_query *query,
                         struct tw_error *err)
{
    struct tw_found_call call = tw_sql_call_with_id(id, err);
    const struct tw_stacks *stacks =
        call.row ? result_in(&scope, tw_call_id_trace(id), &tw_callstack_analysis, err) : NULL;

    if (!stacks || !tw_stacks_is_frame(stacks, call.row))
        return false;
    *query = tw_query_for_call(stacks, &call, side);
    return true;
}

static bool locate(const tw_sql_tracks *tracks, tw_call_id id, enum tw_link_side side,
                   struct tw_sql_place *place, struct tw_error *err)
{
    struct tw_link_query query;

    if (query_for_id(id, side, &query, err))
        *place = side == TW_EFFECT ? (struct tw_sql_place){ query.trace, 1, query.range }
                                   : (struct tw_sql_place){ 0, tracks->count, TW_ALL_TIME };
    return !err->code;
}

static bool locate_from(const tw_sql_tracks *tracks, int64_t id, struct tw_sql_place *place,
                        struct tw_error *err)
{
    return locate(tracks, id, TW_CAUSE, place, err);
}

static bool locate_to(const tw_sql_tracks *tracks, int64_t id, struct tw_sql_place *place,
                      struct tw_error *err)
{
    return locate(tracks, id, TW_EFFECT, place, err);
}

/* Reading. */

struct cursor {
    struct tw_link_cursor links;
    struct tw_link *link;
    int64_t until_ns;
};

static bool seek(struct tw_sql_row *row, const struct tw_sql_window *window)
{
    struct cursor *cursor = row->cursor;
    const struct tw_sql_trace *trace = row->track->trace;
    struct tw_link_query query = { trace->number,
                                   TW_EFFECT,
                                   { TW_MAX(window->starts.start_ns, trace->span.start_ns),
                                     TW_MIN(window->starts.end_ns, trace->span.end_ns) },
                                   TW_ANY_TRACK };

    if (window->located_by &&
        !query_for_id(window->located,
                      window->located_by->locate == locate_from ? TW_CAUSE : TW_EFFECT, &query,
                      &row->err))
        return false;
    cursor->until_ns = window->starts.end_ns;
    tw_link_cursor_seek(&cursor->links, &scope, query);
    return true;
}

/* The scanner tells rows apart by their times, and those with the same by their order. But a lookup
 * sees only some links of an instant, so the row's end, which no column shows, is made distinct. */
static int64_t fingerprint(const struct tw_link *link)
{
    uint64_t hash = tw_hash(link->name, tw_hash(tw_str_of(link->kind), TW_HASH_STABLE));

    for (const struct tw_link_end *end = link->ends; end < link->ends + TW_LINK_SIDES; end++) {
        hash = tw_hash_pair((uint64_t)end->ts_ns, (uint64_t)end->call, hash);
        hash = tw_hash_pair((uint64_t)end->trace << 32 | end->thread, end->name, hash);
    }
    return (int64_t)(hash >> 3);
}

static enum tw_step next(struct tw_sql_row *row)
{
    struct cursor *cursor = row->cursor;
    enum tw_step step;

    while ((step = tw_link_cursor_next(&cursor->links, &cursor->link, &row->err)) == TW_STEP_ITEM) {
        const struct tw_link_end *to = &cursor->link->ends[TW_EFFECT];

        if (to->trace == row->track->trace->number && to->ts_ns <= cursor->until_ns) {
            row->start_ns = to->ts_ns;
            row->end_ns = to->ts_ns + fingerprint(cursor->link);
            break;
        }
    }
    return step;
}

static const struct tw_sql_reader reader = { seek, next, .seek_rows = 50,
                                             .cursor_bytes = sizeof(struct cursor) };

/* Columns. */

static struct tw_link *link_of(const struct tw_sql_row *row)
{
    return ((const struct cursor *)row->cursor)->link;
}

static const struct tw_link_end *completed(struct tw_sql_row *row, enum tw_link_side side)
{
    struct tw_link_end *end = &link_of(row)->ends[side];

    if (!end->row) {
        struct tw_call_finder *finder = tw_sql_call_finder(traces[end->trace], &row->err);

        tw_link_end_complete(end, result_in(&scope, end->trace, &tw_callstack_analysis, &row->err),
                             finder);
        if (!tw_call_finder_check(finder, &row->err))
            end->call = TW_NO_CALL;
    }
    return end;
}

static struct tw_cell get_kind(struct tw_sql_row *row)
{
    return tw_cell_text(tw_str_of(link_of(row)->kind));
}

static struct tw_cell get_name(struct tw_sql_row *row)
{
    return link_of(row)->name.size ? tw_cell_text(link_of(row)->name) : TW_NULL_CELL;
}

/* A column of the end's thread, which may be in another trace than the row. */
static struct tw_cell of_thread(const struct tw_sql_row *row, enum tw_link_side side,
                                struct tw_cell (*get)(const struct tw_sql_row *, tw_thread_number))
{
    const struct tw_link_end *end = &link_of(row)->ends[side];

    return get(&(struct tw_sql_row){ &(struct tw_sql_track){ traces[end->trace] } }, end->thread);
}

static struct tw_cell call_cell(struct tw_sql_row *row, enum tw_link_side side)
{
    tw_call_id id = completed(row, side)->call;

    return id ? tw_cell_integer(id) : TW_NULL_CELL;
}

static struct tw_cell name_cell(struct tw_sql_row *row, enum tw_link_side side)
{
    const struct tw_link_end *end = completed(row, side);
    struct tw_sql_trace *trace = traces[end->trace];
    const struct tw_symbols *symbols = tw_sql_symbols(
        trace, tw_state_names(tw_sql_call_finder(trace, &row->err)->state), &row->err);

    return symbols && end->name ? tw_cell_text(tw_symbols_text(symbols, end->name)) : TW_NULL_CELL;
}

static struct tw_cell get_from_ts(struct tw_sql_row *row)
{
    const struct tw_link_end *from = &link_of(row)->ends[TW_CAUSE];

    return tw_cell_integer(tw_sql_time(traces[from->trace], from->ts_ns));
}

#define GETTER(name, cell)                                                                         \
    static struct tw_cell name(struct tw_sql_row *row)                                             \
    {                                                                                              \
        return cell;                                                                               \
    }

#define GETTERS_OF(end, side)                                                                      \
    GETTER(get_##end##_trace, tw_cell_integer(link_of(row)->ends[side].trace))                     \
    GETTER(get_##end##_tid, of_thread(row, side, tw_sql_tid))                                      \
    GETTER(get_##end##_pid, of_thread(row, side, tw_sql_pid_of_thread))                            \
    GETTER(get_##end##_utid, of_thread(row, side, tw_sql_utid))                                    \
    GETTER(get_##end##_call, call_cell(row, side))                                                 \
    GETTER(get_##end##_name, name_cell(row, side))

GETTERS_OF(from, TW_CAUSE)
GETTERS_OF(to, TW_EFFECT)

static const struct tw_sql_column columns[] = {
    { "kind", TW_SQL_TEXT, TW_SQL_LABEL, get_kind, "`flow`, `launch`, `binder` or `packet`." },
    { "name", TW_SQL_TEXT, TW_SQL_LABEL, get_name, "The link's own name, if it has one." },
    { "from_trace", TW_SQL_INTEGER, TW_SQL_PLAIN, get_from_trace, "The `trace` of the cause." },
    { "from_tid", TW_SQL_ID, TW_SQL_LABEL, get_from_tid, "Its thread. Null on a track with none." },
    { "from_ts", TW_SQL_INTEGER, TW_SQL_PLAIN, get_from_ts, "Its time.", .unit = "ns" },
    { "from_call", TW_SQL_INTEGER, TW_SQL_LOCATED, get_from_call,
      "The `id` in `calls` of the call or span there, if there is one.", .locate = locate_from },
    { "from_name", TW_SQL_TEXT, TW_SQL_LABEL, get_from_name,
      "The name of that call or span, or of the instant in it that carries the link." },
    { "to_trace", TW_SQL_INTEGER, TW_SQL_PLAIN, get_to_trace,
      "The `trace` of the effect, and so of the row." },
    { "to_tid", TW_SQL_ID, TW_SQL_LABEL, get_to_tid, "As `from_tid`, for the effect." },
    { "to_ts", TW_SQL_INTEGER, TW_SQL_START, NULL, "As `from_ts`.", .unit = "ns" },
    { "to_call", TW_SQL_INTEGER, TW_SQL_LOCATED, get_to_call, "As `from_call`.",
      .locate = locate_to },
    { "to_name", TW_SQL_TEXT, TW_SQL_LABEL, get_to_name, "As `from_name`." },
    { "from_pid", TW_SQL_ID, TW_SQL_PLAIN, get_from_pid, "The process of `from_tid`." },
    { "to_pid", TW_SQL_ID, TW_SQL_PLAIN, get_to_pid, "The process of `to_tid`." },
    { "from_utid", TW_SQL_INTEGER, TW_SQL_LABEL, get_from_utid, "The `utid` of `from_tid`." },
    { "to_utid", TW_SQL_INTEGER, TW_SQL_LABEL, get_to_utid, "The `utid` of `to_tid`." },
    { NULL },
};

const struct tw_sql_table tw_sql_links_table = { "links", "One row for each cause and its effect.",
                                                 columns, list, &reader };
