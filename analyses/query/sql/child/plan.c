#include "analyses/query/sql/child/plan.h"

#include <math.h>

/* Costs are in rows read. Nothing has been loaded yet, so these are guesses that rank plans. */
#define TRACKS 1000.0
#define KEY_SHARE 0.005
#define GROUP_SHARE 0.25
#define LABEL_SHARE 0.02
#define LABEL_SAVING 0.9 /* Rows are still read, so a join had better read this table once. */
#define SWEEP_SHARE 0.25 /* Even one thread has events in most blocks. */
#define ONE_BOUND_SHARE 0.5
#define ROWS_IN_BOUNDS 10.0 /* For each track. */

#define TIME_ORDER "in time order."

static const struct operation {
    int code;
    const char *text;
} operations[] = {
    { SQLITE_INDEX_CONSTRAINT_EQ, "=" },
    { SQLITE_INDEX_CONSTRAINT_GT, ">" },
    { SQLITE_INDEX_CONSTRAINT_GE, ">=" },
    { SQLITE_INDEX_CONSTRAINT_LT, "<" },
    { SQLITE_INDEX_CONSTRAINT_LE, "<=" },
    { SQLITE_INDEX_CONSTRAINT_GLOB, " glob" },
    { SQLITE_INDEX_CONSTRAINT_LIKE, " like" },
    { SQLITE_INDEX_CONSTRAINT_ISNULL, " null" },
    { SQLITE_INDEX_CONSTRAINT_ISNOTNULL, " not null" },
};

enum { COMPARISONS = 5 }; /* The first operations. */

struct estimate {
    double track_share, row_share, saving;
    bool is_located, has_key, has_from, has_until, reads_events;
};

/* SQLite would scan once for each value in the list. */
static bool is_list(sqlite3_index_info *info, int at)
{
#if SQLITE_VERSION_NUMBER >= 3038000
    return sqlite3_vtab_in(info, at, -1);
#else
    (void)info, (void)at;
    return false;
#endif
}

/* The operation of a constraint that is worth taking, or NULL. */
static const struct operation *take(const struct tw_sql_relation *relation,
                                    sqlite3_index_info *info, int at)
{
    const struct sqlite3_index_constraint *constraint = &info->aConstraint[at];
    size_t found = 0;

    while (found < TW_ARRAY_LEN(operations) && operations[found].code != constraint->op)
        found++;
    if (!constraint->usable || found == TW_ARRAY_LEN(operations) ||
        (unsigned)constraint->iColumn >= relation->column_count ||
        sqlite3_stricmp(sqlite3_vtab_collation(info, at), "BINARY") != 0)
        return NULL;
    enum tw_sql_pushdown pushdown = relation->columns[constraint->iColumn].pushdown;
    bool is_taken = tw_sql_is_of_track(pushdown);

    if (pushdown == TW_SQL_START || pushdown == TW_SQL_END)
        is_taken = found < COMPARISONS && relation->table->reader;
    else if (pushdown == TW_SQL_DURATION)
        is_taken = found < COMPARISONS && !is_list(info, at);
    else if (pushdown == TW_SQL_LABEL)
        is_taken = constraint->op == SQLITE_INDEX_CONSTRAINT_EQ && !is_list(info, at);
    else if (pushdown == TW_SQL_LOCATED)
        is_taken = constraint->op == SQLITE_INDEX_CONSTRAINT_EQ;
    return is_taken ? &operations[found] : NULL;
}

static void account(struct estimate *estimate, enum tw_sql_pushdown pushdown, int code)
{
    bool is_equality = code == SQLITE_INDEX_CONSTRAINT_EQ;
    bool is_lower = code == SQLITE_INDEX_CONSTRAINT_GT || code == SQLITE_INDEX_CONSTRAINT_GE;

    if (pushdown == TW_SQL_LOCATED) {
        estimate->is_located = true;
    } else if (pushdown == TW_SQL_START || pushdown == TW_SQL_END) {
        estimate->has_from |= is_equality || is_lower;
        estimate->has_until |= !is_lower;
    } else if (pushdown == TW_SQL_KEY && is_equality && !estimate->has_key) {
        estimate->has_key = true; /* A second key says much the same. */
        estimate->track_share *= KEY_SHARE;
    } else if (pushdown == TW_SQL_GROUP && is_equality) {
        estimate->track_share *= GROUP_SHARE;
    } else {
        estimate->row_share *= pushdown == TW_SQL_LABEL ? LABEL_SHARE : GROUP_SHARE;
        estimate->saving *= LABEL_SAVING;
    }
}

static bool reads_events(const struct tw_sql_custom *custom, const sqlite3_index_info *info)
{
    const struct tw_sql_relation *relation = custom->relation;
    uint64_t used = info->colUsed;

    for (unsigned i = 0; i < custom->added_count; i++)
        used |= (uint64_t)(custom->added[i].kind == TW_SQL_ONE_FIELD) << custom->added[i].column;
    for (unsigned i = 0; i < relation->column_count; i++) {
        if (relation->columns[i].reads_events && used >> i & 1)
            return true;
    }
    return false;
}

static void set_cost(const struct tw_sql_relation *relation, const struct estimate *estimate,
                     sqlite3_index_info *info)
{
    const struct tw_sql_reader *reader = relation->table->reader;
    double all_tracks = tw_sql_has_many_tracks(relation) ? TRACKS : (double)relation->traces->count;
    double tracks = fmax(all_tracks * estimate->track_share, 1);
    /* Plans that suit a large trace are good enough for a small one. */
    double each = reader ? fmax((double)relation->event_count, 1e6) / all_tracks : 1;

    if (estimate->has_from && estimate->has_until)
        each = ROWS_IN_BOUNDS;
    else if (estimate->has_from || estimate->has_until)
        each *= ONE_BOUND_SHARE;
    double rows = tracks * each;

    if (!reader && estimate->has_key)
        rows = 1;
    if (estimate->is_located)
        tracks = rows = 1;
    info->estimatedCost = (reader ? tracks * reader->seek_rows + rows : rows) * estimate->saving;
    if (estimate->reads_events && !estimate->is_located &&
        !(estimate->has_from && estimate->has_until))
        info->estimatedCost += all_tracks * each * SWEEP_SHARE;
    info->estimatedRows = (sqlite3_int64)ceil(rows * estimate->row_share);
}

static bool gives_order(const struct tw_sql_relation *relation, const sqlite3_index_info *info)
{
    if (info->nOrderBy != 1 || info->aOrderBy->desc || relation->traces->count != 1 ||
        !tw_sql_has_time_order(relation) ||
        (unsigned)info->aOrderBy->iColumn >= relation->column_count)
        return false;
    return relation->columns[info->aOrderBy->iColumn].pushdown == TW_SQL_START;
}

/* Only the order is read back. The rest is for people. */
static void describe(const struct tw_sql_custom *custom, bool in_time_order, sqlite3_str *plan)
{
    for (unsigned i = 0; i < custom->bound_count; i++)
        sqlite3_str_appendf(plan, "%s bounded,",
                            custom->relation->columns[custom->bounds[i].column].name);
    for (unsigned i = 0; i < custom->added_count; i++) {
        if (custom->added[i].kind == TW_SQL_ONE_FIELD)
            sqlite3_str_appendf(plan, "field %.*s,", TW_STR_ARG(custom->added[i].field));
        if (custom->added[i].kind == TW_SQL_BUCKET)
            sqlite3_str_appendall(plan, "buckets,");
    }
    if (custom->top_rows)
        sqlite3_str_appendf(plan, "top %d,", (int)custom->top_rows);
    sqlite3_str_appendall(plan, custom->is_grouped ? "grouped," : "");
    sqlite3_str_appendall(plan, in_time_order ? TIME_ORDER : "");
}

int tw_sql_plan(const struct tw_sql_custom *custom, sqlite3_index_info *info)
{
    const struct tw_sql_relation *relation = custom->relation;
    struct estimate estimate = {
        .track_share = 1, .row_share = 1, .saving = 1, .reads_events = reads_events(custom, info)
    };
    sqlite3_str *plan = sqlite3_str_new(NULL);
    int taken = 0;

    for (int i = 0; i < info->nConstraint && taken < TW_SQL_MAX_TESTS; i++) {
        const struct operation *operation = take(relation, info, i);

        if (!operation)
            continue;
        const struct tw_sql_column *column = &relation->columns[info->aConstraint[i].iColumn];

        info->aConstraintUsage[i].argvIndex = ++taken;
        sqlite3_str_appendf(plan, "%s%s,", column->name, operation->text);
        account(&estimate, column->pushdown, operation->code);
    }
    set_cost(relation, &estimate, info);
    info->orderByConsumed =
        !estimate.is_located && !custom->is_grouped && gives_order(relation, info);
    describe(custom, info->orderByConsumed || estimate.reads_events, plan);
    int result = sqlite3_str_errcode(plan);

    info->idxNum = custom->is_grouped ? (int)(uint32_t)info->colUsed : 0;
    info->idxStr = sqlite3_str_finish(plan);
    info->needToFreeIdxStr = 1;
    return result;
}

static bool read_test(const struct tw_sql_relation *relation, struct tw_str text,
                      struct tw_sql_test *test)
{
    for (test->column = 0; test->column < relation->column_count; test->column++) {
        struct tw_str rest = text;

        if (!tw_str_take(&rest, tw_str_of(relation->columns[test->column].name)))
            continue;
        for (size_t i = 0; i < TW_ARRAY_LEN(operations); i++) {
            test->operation = operations[i].code;
            if (tw_str_equal(rest, tw_str_of(operations[i].text)))
                return true;
        }
    }
    return false;
}

void tw_sql_plan_read(struct tw_sql_scan *scan, const char *plan)
{
    struct tw_str rest = tw_str_of(plan ? plan : "");

    scan->in_time_order = tw_str_ends(rest, TW_STR(TIME_ORDER));
    scan->test_count = 0;
    while (rest.size &&
           read_test(scan->relation, tw_str_take_until(&rest, ','), &scan->tests[scan->test_count]))
        scan->test_count++;
}
