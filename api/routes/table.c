#include "api/routes/table.h"

#include <inttypes.h>

#include "api/request/cpu_limit.h"
#include "api/response/sink.h"
#include "api/response/table_lines.h"
#include "api/routes/export.h"
#include "base/text/regex.h"

enum { HIGHLIGHT_TAG = 8, SEARCH_SECONDS = 60, FIRST_STRIDE = 256, LONGEST_STRIDE = 1 << 20 };
enum { MATCHES_PER_ANSWER = 100000, MATCHING_SECONDS = 1, LONGEST_WALK = 1024 };
enum { EXPORT_SECONDS = 300 };

#define NO_LINE UINT64_MAX

struct condition {
    const struct tw_table_column *column;
    struct tw_regex *regex;
};

struct table {
    struct tw_data_request request;
    tw_table_columns columns;
    TW_ARRAY(const struct tw_table_column *) wanted;
    TW_ARRAY(struct condition) conditions;
    enum { STAY, NEXT, PREVIOUS } direction;
    int64_t index, count;
    tw_integers listed; /* The ranks of the lines wanted, if they are not one run. */
    struct tw_table_lines *lines;
    struct tw_buffer text;
    struct tw_cpu_limit cpu_limit;
};

static bool begin(struct table *table, struct tw_handler_context *handler, struct tw_error *err)
{
    *table = (struct table){ .cpu_limit = tw_cpu_limit_of(SEARCH_SECONDS) };
    return tw_data_begin(&table->request, handler, TW_TYPE(TW_OUTPUT_TABLE), err);
}

static bool list_columns(struct table *table, struct tw_error *err)
{
    return tw_data_split(&table->request, err) &&
           tw_table_list_columns(&table->request.parts, &table->columns, err);
}

static bool end(struct table *table, bool ok)
{
    for (size_t i = 0; i < table->conditions.count; i++)
        tw_regex_destroy(table->conditions.items[i].regex);
    tw_table_close(table->lines);
    tw_buffer_free(&table->text);
    free(table->conditions.items);
    free(table->wanted.items);
    free(table->listed.items);
    free(table->columns.items);
    return tw_data_end(&table->request, ok);
}

bool tw_post_columns(struct tw_handler_context *handler, struct tw_error *err)
{
    struct table table;
    bool ok = begin(&table, handler, err) && list_columns(&table, err);

    tw_json_begin_array(handler->json, NULL);
    for (size_t i = 0; i < table.columns.count; i++) {
        const struct tw_column *about = &table.columns.items[i].about;

        tw_json_begin_object(handler->json, NULL);
        tw_json_int(handler->json, "id", table.columns.items[i].id);
        tw_json_text(handler->json, "name", about->name);
        tw_json_text(handler->json, "description", about->description ? about->description : "");
        tw_json_text(handler->json, "type", tw_data_type_name(about->type));
        tw_json_end_object(handler->json);
    }
    tw_json_end_array(handler->json);
    return end(&table, ok);
}

static const struct tw_table_column *find_column(const struct table *table, int64_t id)
{
    for (size_t i = 0; i < table->columns.count; i++) {
        if (table->columns.items[i].id == id)
            return &table->columns.items[i];
    }
    return NULL;
}

static bool want(struct table *table, const struct tw_table_column *column)
{
    for (size_t i = 0; i < table->wanted.count; i++) {
        if (table->wanted.items[i] == column)
            return true;
    }
    return !column || tw_array_push(&table->wanted, column);
}

static bool read_wanted_columns(struct table *table, const json_t *params, struct tw_error *err)
{
    tw_integers ids = { 0 };
    bool ok = tw_param_integers(params, "requested_table_column_ids", &ids, err);

    for (size_t i = 0; ok && i < (ids.count ? ids.count : table->columns.count); i++)
        ok = want(table, ids.count ? find_column(table, ids.items[i]) : &table->columns.items[i]) ||
             tw_fail_memory(err);
    free(ids.items);
    return ok;
}

static bool add_condition(struct table *table, const char *key, const json_t *pattern,
                          struct tw_error *err)
{
    int64_t id;

    if (!tw_str_to_int(tw_str_of(key), &id) || !json_is_string(pattern))
        return tw_param_reject("table_search_expressions", "a string for each column id", err);
    struct condition condition = { find_column(table, id) };

    if (!condition.column || !json_string_length(pattern))
        return true;
    if (!tw_array_reserve(&table->conditions, table->conditions.count + 1))
        return tw_fail_memory(err);
    condition.regex = tw_regex_create(tw_str_of(json_string_value(pattern)), err);
    return condition.regex && tw_array_push(&table->conditions, condition);
}

static bool read_search(struct table *table, const json_t *params, struct tw_error *err)
{
    json_t *expressions = (json_t *)tw_param(params, "table_search_expressions");
    const char *direction = NULL;

    if (expressions && !json_is_object(expressions))
        return tw_param_reject("table_search_expressions", "an object", err);
    for (void *at = json_object_iter(expressions); at;
         at = json_object_iter_next(expressions, at)) {
        if (!add_condition(table, json_object_iter_key(at), json_object_iter_value(at), err))
            return false;
    }
    if (!tw_param_text(params, "table_search_direction", &direction, err))
        return false;
    if (!direction || !table->conditions.count)
        return true;
    if (strcasecmp(direction, "NEXT") == 0)
        table->direction = NEXT;
    else if (strcasecmp(direction, "PREVIOUS") == 0)
        table->direction = PREVIOUS;
    else
        return tw_param_reject("table_search_direction", "NEXT or PREVIOUS", err);
    return true;
}

static bool read_position(struct table *table, const json_t *params, struct tw_error *err)
{
    if (tw_param(params, "requested_table_indexes"))
        return tw_param_integers(params, "requested_table_indexes", &table->listed, err);
    if (!tw_param_require(params, "requested_table_count", err) ||
        !tw_param_integer(params, "requested_table_count", &table->count, err))
        return false;
    if (table->count < 0)
        return tw_param_reject("requested_table_count", "0 or more", err);
    if (!tw_param(params, "requested_table_index") && tw_param(params, "requested_times"))
        return tw_data_read_times(&table->request, err);
    return tw_param_require(params, "requested_table_index", err) &&
           tw_param_integer(params, "requested_table_index", &table->index, err);
}

/* Moves to the next line, whose rank is given, and tests it. */
static bool step(struct table *table, uint64_t rank, bool *matches, struct tw_error *err)
{
    if (!tw_go_on(&table->request.handler->experiment->cancel, err) ||
        !tw_table_next(table->lines, err))
        return false;
    *matches = table->conditions.count;
    if (*matches && tw_cpu_limit_is_spent(&table->cpu_limit))
        return tw_fail(err, TW_ERR_LIMIT,
                       "The search was stopped after %d s, near line %" PRIu64
                       "; search again from there",
                       SEARCH_SECONDS, rank);
    for (size_t i = 0; *matches && i < table->conditions.count; i++) {
        const struct condition *condition = &table->conditions.items[i];

        if (!tw_table_cell(table->lines, condition->column, &table->text, err))
            return false;
        *matches = tw_regex_finds(condition->regex, tw_buffer_str(&table->text));
        if (tw_regex_gave_up(condition->regex))
            return tw_fail(err, TW_ERR_INVALID,
                           "The expression for '%s' backtracks too much, on line %" PRIu64,
                           condition->column->about.name, rank);
    }
    return true;
}

/* Sets `*found` to the match nearest to where the search came from, if there is one. */
static bool scan(struct table *table, uint64_t from, uint64_t until, uint64_t *found,
                 struct tw_error *err)
{
    bool ok = from >= until || tw_table_seek(table->lines, from, err);

    for (uint64_t rank = from; ok && rank < until; rank++) {
        bool matches = false;

        ok = step(table, rank, &matches, err);
        if (matches)
            *found = rank;
        if (matches && table->direction == NEXT)
            break;
    }
    return ok;
}

/* Cursors only go forwards, so a search backwards reads ever longer stretches. */
static bool search(struct table *table, uint64_t *rank, struct tw_error *err)
{
    uint64_t size = tw_table_size(table->lines);
    uint64_t from = *rank;

    *rank = NO_LINE;
    if (table->direction == NEXT)
        return scan(table, from, size, rank, err);
    for (uint64_t until = table->index < 0 ? 0 : TW_MIN(from + 1, size), stride = FIRST_STRIDE;
         until && *rank == NO_LINE; until = from, stride = TW_MIN(stride * 2, LONGEST_STRIDE)) {
        from = until - TW_MIN(until, stride);
        if (!scan(table, from, until, rank, err))
            return false;
    }
    return true;
}

static bool write_line(struct table *table, uint64_t rank, struct tw_error *err)
{
    struct tw_json *json = table->request.handler->json;
    bool matches = false;
    bool ok = step(table, rank, &matches, err);

    tw_json_begin_object(json, NULL);
    tw_json_int(json, "index", (int64_t)rank);
    if (matches)
        tw_json_int(json, "tags", HIGHLIGHT_TAG);
    tw_json_begin_array(json, "cells");
    for (size_t i = 0; ok && i < table->wanted.count; i++) {
        ok = tw_table_cell(table->lines, table->wanted.items[i], &table->text, err);
        tw_json_begin_object(json, NULL);
        tw_json_str(json, "content", tw_buffer_str(&table->text));
        tw_json_end_object(json);
    }
    tw_json_end_array(json);
    tw_json_end_object(json);
    return ok;
}

static bool write_listed(struct table *table, struct tw_error *err)
{
    uint64_t next = NO_LINE; /* The rank of the line that would be read now. */
    bool ok = true;

    for (size_t i = 0; ok && i < table->listed.count; i++) {
        const uint64_t rank = (uint64_t)table->listed.items[i];

        if (rank >= tw_table_size(table->lines))
            return tw_param_reject("requested_table_indexes", "ranks of the table's lines", err);
        if (rank < next || rank - next > LONGEST_WALK)
            ok = tw_table_seek(table->lines, next = rank, err);
        for (; ok && next < rank; next++)
            ok = tw_table_next(table->lines, err);
        ok = ok && write_line(table, next++, err) &&
             tw_handler_has_room(table->request.handler, err);
    }
    return ok;
}

static bool write_lines(struct table *table, uint64_t first, struct tw_error *err)
{
    struct tw_json *json = table->request.handler->json;
    uint64_t size = tw_table_size(table->lines);
    uint64_t count = first < size ? TW_MIN((uint64_t)table->count, size - first) : 0;
    bool ok = !count || tw_table_seek(table->lines, first, err);

    tw_json_begin_object(json, NULL);
    tw_json_int(json, "size", (int64_t)size);
    tw_json_int(json, "lowIndex", (int64_t)TW_MIN(first, size));
    tw_json_begin_array(json, "columnIds");
    for (size_t i = 0; i < table->wanted.count; i++)
        tw_json_int(json, NULL, table->wanted.items[i]->id);
    tw_json_end_array(json);
    tw_json_begin_array(json, "lines");
    for (uint64_t i = 0; ok && i < count; i++)
        ok = write_line(table, first + i, err) && tw_handler_has_room(table->request.handler, err);
    ok = ok && write_listed(table, err);
    tw_json_end_array(json);
    tw_json_end_object(json);
    return ok;
}

static bool answer_lines(struct table *table, struct tw_error *err)
{
    const tw_integers *times = &table->request.times;
    uint64_t first = (uint64_t)TW_MAX(table->index, 0);

    /* A viewer that searches backwards from the first line starts at -1. */
    if (table->index < 0 && table->direction == STAY)
        return tw_param_reject("requested_table_index", "0 or more", err);
    table->lines = tw_table_open(&table->request.parts, err);
    return table->lines &&
           (!times->count || tw_table_rank_at(table->lines, times->items[0], &first, err)) &&
           (table->direction == STAY || search(table, &first, err)) &&
           write_lines(table, first, err);
}

bool tw_post_lines(struct tw_handler_context *handler, struct tw_error *err)
{
    struct table table;
    bool ok = begin(&table, handler, err) && read_position(&table, handler->params, err) &&
              list_columns(&table, err) && read_wanted_columns(&table, handler->params, err) &&
              read_search(&table, handler->params, err) && answer_lines(&table, err);

    return end(&table, ok);
}

/* Answers within about a second, so that a viewer can show the count as it grows. */
static bool answer_matches(struct table *table, struct tw_error *err)
{
    struct tw_json *json = table->request.handler->json;
    struct tw_cpu_limit patience = tw_cpu_limit_of(MATCHING_SECONDS);
    const uint64_t size = tw_table_size(table->lines);
    uint64_t rank = (uint64_t)table->index;
    int64_t count = 0;
    bool ok = rank >= size || tw_table_seek(table->lines, rank, err);

    tw_json_begin_object(json, NULL);
    tw_json_begin_array(json, "indexes");
    for (bool is_due = false; ok && rank < size && !is_due; rank++) {
        bool matches = false;

        ok = step(table, rank, &matches, err);
        if (matches && count++ < table->count)
            tw_json_int(json, NULL, (int64_t)rank);
        is_due = (matches && count == table->count) || tw_cpu_limit_is_spent(&patience);
    }
    tw_json_end_array(json);
    tw_json_int(json, "count", count);
    if (rank < size)
        tw_json_int(json, "nextIndex", (int64_t)rank);
    tw_json_end_object(json);
    return ok;
}

static bool check_matching(const struct table *table, struct tw_error *err)
{
    if (table->index < 0)
        return tw_param_reject("requested_table_index", "0 or more", err);
    if (table->count < 0 || table->count > MATCHES_PER_ANSWER)
        return tw_param_reject("max_indexes", "from 0 to 100000", err);
    for (size_t i = 0; i < table->conditions.count; i++) {
        if (!tw_regex_check(table->conditions.items[i].regex, err))
            return false;
    }
    return table->conditions.count ||
           tw_param_reject("table_search_expressions", "a pattern for at least one column", err);
}

bool tw_post_matches(struct tw_handler_context *handler, struct tw_error *err)
{
    struct table table;
    bool ok = begin(&table, handler, err);

    table.count = MATCHES_PER_ANSWER;
    ok = ok && tw_param_integer(handler->params, "requested_table_index", &table.index, err) &&
         tw_param_integer(handler->params, "max_indexes", &table.count, err) &&
         list_columns(&table, err) && read_search(&table, handler->params, err) &&
         check_matching(&table, err);
    table.lines = ok ? tw_table_open(&table.request.parts, err) : NULL;
    return end(&table, table.lines && answer_matches(&table, err));
}

/* Cells are text as the view shows them, but for the time in nanoseconds. */
static bool give_line(struct table *table, struct tw_cell *cells, struct tw_buffer *texts,
                      const struct tw_sql_sink *sink, struct tw_error *err)
{
    for (size_t i = 0; i < table->wanted.count; i++) {
        const struct tw_table_column *column = table->wanted.items[i];
        int64_t ts_ns;

        if (!tw_table_cell(table->lines, column, &texts[i], err))
            return false;
        cells[i] = tw_cell_text(tw_buffer_str(&texts[i]));
        if (column->source == TW_COLUMN_TIME && tw_str_to_int(cells[i].text, &ts_ns))
            cells[i] = tw_cell_integer(ts_ns);
    }
    return sink->row(sink->context, cells, table->wanted.count, err);
}

static bool give_lines(void *context, const struct tw_sql_sink *sink, struct tw_error *err)
{
    struct table *table = context;
    const size_t count = table->wanted.count;
    const uint64_t size = tw_table_size(table->lines);
    struct tw_cell *cells = tw_alloc(count, sizeof *cells, err);
    struct tw_buffer *texts = cells ? tw_alloc(count, sizeof *texts, err) : NULL;

    for (size_t i = 0; texts && i < count; i++)
        cells[i] = tw_cell_text(tw_str_of(table->wanted.items[i]->about.name));
    bool ok = texts && sink->columns(sink->context, cells, count, err) &&
              (!size || tw_table_seek(table->lines, 0, err));

    for (uint64_t rank = 0; ok && rank < size; rank++) {
        bool matches = false;

        ok = (!tw_cpu_limit_is_spent(&table->cpu_limit) ||
              tw_fail(err, TW_ERR_LIMIT, "The export was stopped after %d s", EXPORT_SECONDS)) &&
             step(table, rank, &matches, err) &&
             ((table->conditions.count && !matches) || give_line(table, cells, texts, sink, err));
    }
    for (size_t i = 0; texts && i < count; i++)
        tw_buffer_free(&texts[i]);
    free(texts);
    free(cells);
    return ok;
}

bool tw_post_lines_export(struct tw_handler_context *handler, struct tw_error *err)
{
    struct table table;
    bool ok = begin(&table, handler, err) && list_columns(&table, err) &&
              read_wanted_columns(&table, handler->params, err) &&
              (table.wanted.count ||
               tw_param_reject("requested_table_column_ids", "ids of the table's columns", err)) &&
              read_search(&table, handler->params, err);

    for (size_t i = 0; ok && i < table.conditions.count; i++)
        ok = tw_regex_check(table.conditions.items[i].regex, err);
    table.cpu_limit = tw_cpu_limit_of(EXPORT_SECONDS);
    table.lines = ok ? tw_table_open(&table.request.parts, err) : NULL;
    return end(&table, table.lines && tw_answer_with_rows(handler, give_lines, &table, err));
}
