/* Searches of the library. Traces and experiments are two sources with the same columns. */
#include "base/buffer.h"
#include "storage/catalog/library.h"
#include "storage/catalog/statements.h"

enum { MOST_TERMS = 64 };

#define MEMBERS "experiment_traces AS m JOIN traces AS t ON t.uuid = m.trace"

// clang-format off
enum column { UUID, NAME, PATH, ADDED, OWNER, NOTE, STATE, BYTES, DURATION, EVENTS, FORMAT, ERROR,
              TRACE_COUNT, FAILED_COUNT };
// clang-format on

static const struct {
    const char *entries;
    const char *traces; /* Those of `entry`, as `t`. */
    const char *tags;   /* Those of the entry ?1. */
} sources[] = {
    [TW_TRACE_ENTRY] = {
        "SELECT uuid, name, path, added, owner, note,"
        " CASE WHEN error != '' THEN 'failed' WHEN events < 0 THEN 'new' ELSE 'indexed' END AS state,"
        " bytes, duration_ns, events, format, error, 1, error != '', position FROM traces",
        "traces AS t WHERE t.uuid = entry.uuid",
        "SELECT name FROM tags WHERE trace = ?1 ORDER BY name",
    },
    [TW_EXPERIMENT_ENTRY] = {
        "SELECT e.uuid, e.name, '' AS path, e.added, e.owner,"
        " CASE WHEN e.note != '' THEN e.note ELSE (SELECT t.note FROM " MEMBERS
        "     WHERE m.experiment = e.uuid ORDER BY m.position LIMIT 1) END AS note,"
        " CASE WHEN max(error) != '' THEN 'failed' WHEN min(events) < 0 THEN 'new'"
        "     ELSE 'indexed' END AS state,"
        " coalesce(sum(nullif(bytes, -1)), -1) AS bytes, max(duration_ns) AS duration_ns,"
        " coalesce(sum(nullif(events, -1)), -1) AS events, '', max(error), count(*),"
        " sum(error != ''), e.position"
        " FROM experiments AS e CROSS JOIN " MEMBERS " WHERE m.experiment = e.uuid GROUP BY e.uuid",
        MEMBERS " WHERE m.experiment = entry.uuid",
        "SELECT DISTINCT name FROM tags JOIN experiment_traces USING (trace) WHERE experiment = ?1"
        " ORDER BY name",
    },
};

/* What is unknown sorts last. Traces from before there was `added` still have their position. */
static const struct {
    const char *name, *key, *order;
} sorts[] = {
    { "added", "position", "desc" },
    { "name", "name COLLATE NOCASE", "asc" },
    { "owner", "nullif(owner, '') COLLATE NOCASE", "asc" },
    { "size", "nullif(bytes, -1)", "desc" },
    { "duration", "nullif(duration_ns, -1)", "desc" },
    { "events", "nullif(events, -1)", "desc" },
};

static bool check_time(struct tw_catalog *catalog, const char *name, const char *time,
                       struct tw_error *err)
{
    if (!time)
        return true;
    sqlite3_stmt *row = tw_catalog_prepare(
        catalog, "SELECT 1 WHERE ?1 LIKE '____-__-__%' AND datetime(?1) NOT NULL", TW_BINDING(time),
        err);
    enum tw_step step = tw_catalog_step(catalog, row, err);

    sqlite3_finalize(row);
    if (step == TW_STEP_END)
        tw_error_set(err, TW_ERR_INVALID, "'%s' must be like 2025-03-04 or 2025-03-04T09:15:00Z",
                     name);
    return step == TW_STEP_ITEM;
}

static bool check_state(const char *state, struct tw_error *err)
{
    return !state || strcmp(state, "new") == 0 || strcmp(state, "indexed") == 0 ||
           strcmp(state, "failed") == 0 ||
           tw_fail(err, TW_ERR_INVALID, "'state' must be new, indexed or failed");
}

/* `format` has one %Q. */
static void add_condition(sqlite3_str *sql, const char *format, const char *value)
{
    if (value)
        sqlite3_str_appendf(sql, format, value);
}

static void add_word(sqlite3_str *sql, const char *traces, struct tw_str word)
{
    sqlite3_str_appendf(
        sql,
        " AND (instr(lower(name || ' ' || owner || ' ' || note), lower(%.*Q)) OR EXISTS (SELECT 1"
        " FROM %s AND instr(lower(t.name || ' ' || t.path || ' ' || t.owner || ' ' || t.note || ' '"
        " || coalesce((SELECT group_concat(name, ' ') FROM tags WHERE trace = t.uuid), '')),"
        " lower(%.*Q))))",
        TW_STR_ARG(word), traces, TW_STR_ARG(word));
}

static void add_tag(sqlite3_str *sql, const char *traces, struct tw_str tag)
{
    sqlite3_str_appendf(sql,
                        " AND EXISTS (SELECT 1 FROM %s AND EXISTS"
                        " (SELECT 1 FROM tags WHERE trace = t.uuid AND name = %.*Q))",
                        traces, TW_STR_ARG(tag));
}

static bool add_terms(sqlite3_str *sql, enum tw_entry_kind kind, const char *list, char separator,
                      void (*add)(sqlite3_str *sql, const char *traces, struct tw_str term),
                      struct tw_error *err)
{
    size_t count = 0;

    for (struct tw_str rest = tw_str_of(list ? list : ""); rest.size;) {
        struct tw_str term = tw_str_trim(tw_str_take_until(&rest, separator));

        if (term.size && ++count > MOST_TERMS)
            return tw_fail(err, TW_ERR_INVALID, "A search has at most %d words and %d tags",
                           MOST_TERMS, MOST_TERMS);
        if (term.size)
            add(sql, sources[kind].traces, term);
    }
    return true;
}

static bool add_matches(sqlite3_str *sql, const struct tw_library_search *search,
                        struct tw_error *err)
{
    sqlite3_str_appendf(sql, " FROM (%s) AS entry WHERE 1", sources[search->kind].entries);
    add_condition(sql, " AND uuid = lower(%Q)", search->uuid);
    add_condition(sql, " AND name = %Q", search->name);
    add_condition(sql, " AND owner = %Q", search->owner);
    add_condition(sql, " AND state = %Q", search->state);
    add_condition(sql, " AND datetime(added) >= datetime(%Q)", search->since);
    add_condition(sql, " AND datetime(added) < datetime(%Q)", search->before);
    add_condition(sql,
                  " AND uuid IN (SELECT trace FROM experiment_traces WHERE experiment = lower(%Q))",
                  search->experiment);
    return add_terms(sql, search->kind, search->words, ' ', add_word, err) &&
           add_terms(sql, search->kind, search->tags, ',', add_tag, err);
}

static bool add_page(sqlite3_str *sql, const struct tw_library_search *search, struct tw_error *err)
{
    size_t at = 0;

    while (search->sort && at < TW_ARRAY_LEN(sorts) && strcmp(sorts[at].name, search->sort) != 0)
        at++;
    if (at == TW_ARRAY_LEN(sorts))
        return tw_fail(err, TW_ERR_INVALID,
                       "'sort' must be added, name, owner, size, duration or events");
    const char *order = search->order ? search->order : sorts[at].order;

    if (strcmp(order, "asc") != 0 && strcmp(order, "desc") != 0)
        return tw_fail(err, TW_ERR_INVALID, "'order' must be asc or desc");
    sqlite3_str_appendf(sql, " ORDER BY %s %s NULLS LAST, position %s LIMIT %lld OFFSET %lld",
                        sorts[at].key, order, order, (long long)search->limit,
                        (long long)search->offset);
    return true;
}

static sqlite3_stmt *prepare_search(struct tw_catalog *catalog,
                                    const struct tw_library_search *search, bool counts,
                                    struct tw_error *err)
{
    sqlite3_str *sql = sqlite3_str_new(NULL);

    sqlite3_str_appendall(sql, counts ? "SELECT count(*)" : "SELECT *");
    bool ok = add_matches(sql, search, err) && (counts || add_page(sql, search, err));
    char *text = sqlite3_str_finish(sql);
    sqlite3_stmt *statement =
        ok && (text || tw_fail_memory(err)) ? tw_catalog_prepare(catalog, text, NULL, err) : NULL;

    sqlite3_free(text);
    return statement;
}

static bool read_tags(struct tw_catalog *catalog, enum tw_entry_kind kind, const char *uuid,
                      struct tw_buffer *list, struct tw_error *err)
{
    sqlite3_stmt *rows = tw_catalog_prepare(catalog, sources[kind].tags, TW_BINDING(uuid), err);
    enum tw_step step;

    while ((step = tw_catalog_step(catalog, rows, err)) == TW_STEP_ITEM)
        tw_buffer_printf(list, "%s%s", list->size ? "," : "", tw_column_text(rows, 0));
    sqlite3_finalize(rows);
    return step == TW_STEP_END && tw_buffer_check(list, err);
}

static bool visit_row(struct tw_catalog *catalog, enum tw_entry_kind kind, sqlite3_stmt *row,
                      tw_library_visit *visit, void *context, struct tw_error *err)
{
    struct tw_buffer tags = { 0 };
    struct tw_path path = { "" };
    struct tw_library_entry entry = {
        .uuid = tw_column_uuid(row, UUID),
        .name = tw_column_text(row, NAME),
        .path = path.text,
        .added = tw_column_text(row, ADDED),
        .owner = tw_column_text(row, OWNER),
        .note = tw_column_text(row, NOTE),
        .state = tw_column_text(row, STATE),
        .facts = { sqlite3_column_int64(row, BYTES), sqlite3_column_int64(row, DURATION),
                   sqlite3_column_int64(row, EVENTS), tw_column_text(row, FORMAT),
                   tw_column_text(row, ERROR) },
        .trace_count = sqlite3_column_int64(row, TRACE_COUNT),
        .failed_count = sqlite3_column_int64(row, FAILED_COUNT),
    };
    bool ok = (kind != TW_TRACE_ENTRY || tw_column_path(catalog, row, PATH, &path, err)) &&
              read_tags(catalog, kind, entry.uuid.text, &tags, err);

    entry.tags = tw_buffer_str(&tags).data;
    ok = ok && visit(context, catalog, &entry, err);
    tw_buffer_free(&tags);
    return ok;
}

bool tw_catalog_search(struct tw_catalog *catalog, const struct tw_library_search *search,
                       tw_library_visit *visit, void *context, int64_t *total, struct tw_error *err)
{
    if (!check_state(search->state, err) || !check_time(catalog, "since", search->since, err) ||
        !check_time(catalog, "before", search->before, err))
        return false;
    /* While the count is not finalized, the page is read from the same snapshot. */
    sqlite3_stmt *count = total ? prepare_search(catalog, search, true, err) : NULL;
    bool ok = !total || tw_catalog_step(catalog, count, err) == TW_STEP_ITEM;
    sqlite3_stmt *rows = ok ? prepare_search(catalog, search, false, err) : NULL;
    enum tw_step step;

    if (ok && total)
        *total = sqlite3_column_int64(count, 0);
    while ((step = tw_catalog_step(catalog, rows, err)) == TW_STEP_ITEM) {
        if (!visit_row(catalog, search->kind, rows, visit, context, err))
            break;
    }
    sqlite3_finalize(rows);
    sqlite3_finalize(count);
    return step == TW_STEP_END;
}

bool tw_catalog_each_use(struct tw_catalog *catalog, const char *trace,
                         void (*visit)(void *context, const char *uuid, const char *name),
                         void *context, struct tw_error *err)
{
    sqlite3_stmt *rows = tw_catalog_prepare(
        catalog,
        "SELECT uuid, name FROM experiments WHERE uuid IN"
        " (SELECT experiment FROM experiment_traces WHERE trace = ?) ORDER BY position",
        TW_BINDING(trace), err);
    enum tw_step step;

    while ((step = tw_catalog_step(catalog, rows, err)) == TW_STEP_ITEM)
        visit(context, tw_column_text(rows, 0), tw_column_text(rows, 1));
    sqlite3_finalize(rows);
    return step == TW_STEP_END;
}

bool tw_catalog_each_tag(struct tw_catalog *catalog,
                         void (*visit)(void *context, const char *name, int64_t trace_count),
                         void *context, struct tw_error *err)
{
    sqlite3_stmt *rows = tw_catalog_prepare(
        catalog, "SELECT name, count(*) FROM tags GROUP BY name ORDER BY name", NULL, err);
    enum tw_step step;

    while ((step = tw_catalog_step(catalog, rows, err)) == TW_STEP_ITEM)
        visit(context, tw_column_text(rows, 0), sqlite3_column_int64(rows, 1));
    sqlite3_finalize(rows);
    return step == TW_STEP_END;
}
