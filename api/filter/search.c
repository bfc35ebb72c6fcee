/* Rows are read one after another, so matches do not come in the order of time. Those nearest to
 * where the search begins are kept, and the others only counted. */
#include "api/filter/search.h"

#include "api/filter/state_fields.h"
#include "api/request/cpu_limit.h"
#include "base/text/regex.h"

enum { DEFAULT_MATCHES = 100, MOST_MATCHES = 100000, SEARCH_SECONDS = 20 };
enum { EXHAUSTIVE_SAMPLES = 1 << 20 };

struct match {
    struct tw_range times; /* As the client sees them. */
    int64_t entry;
    int64_t serial; /* Orders the instants of one row and time. */
    char *name;
    bool is_instant;
};

struct search {
    struct tw_sink sink;
    struct tw_data_request request;
    struct tw_regex *regex; /* One of these two is set. */
    struct tw_filter *filter;
    int64_t from_ns, most;
    bool is_backward;

    const struct tw_part *part;
    uint32_t entry;
    struct tw_state_fields fields;
    struct tw_cpu_limit cpu_limit;
    struct tw_error failure;

    int64_t count, passed; /* Of all matches, and of those on the wrong side of `from_ns`. */
    TW_ARRAY(struct match) kept;
    int64_t farthest_ns; /* Once enough are kept, those beyond it need not be. */
};

static int in_order(const void *left, const void *right)
{
    const struct match *a = left;
    const struct match *b = right;

    if (a->times.start_ns != b->times.start_ns)
        return TW_COMPARE(a->times.start_ns, b->times.start_ns);
    return a->entry != b->entry ? TW_COMPARE(a->entry, b->entry) : TW_COMPARE(a->serial, b->serial);
}

static int in_reverse(const void *left, const void *right)
{
    return -in_order(left, right);
}

static void keep_nearest(struct search *search)
{
    tw_array_sort(&search->kept, search->is_backward ? in_reverse : in_order);
    while (search->kept.count > (size_t)search->most)
        free(search->kept.items[--search->kept.count].name);
    if (search->kept.count == (size_t)search->most)
        search->farthest_ns = tw_array_last(&search->kept)->times.start_ns;
}

static void add_match(struct search *search, struct tw_range times, struct tw_str name,
                      bool is_instant)
{
    const struct tw_part *part = search->part;
    const int64_t start_ns = tw_part_public_time(part, times.start_ns);

    search->count++;
    if (search->is_backward ? start_ns > search->from_ns : start_ns < search->from_ns) {
        search->passed++;
        return;
    }
    if (search->is_backward ? start_ns < search->farthest_ns : start_ns > search->farthest_ns)
        return;
    struct match match = { { start_ns, tw_part_public_time(part, times.end_ns) },
                           tw_part_public_id(part, search->entry),
                           search->count,
                           strndup(name.size ? name.data : "", name.size),
                           is_instant };

    if (!match.name || !tw_array_push(&search->kept, match)) {
        free(match.name);
        tw_fail_memory(&search->failure);
    }
    if (search->kept.count == 2 * (size_t)search->most)
        keep_nearest(search);
}

static struct tw_str name_of(const struct tw_look *look)
{
    if (look->height > 0) /* It shows a value, as in a counter's row. */
        return TW_STR("");
    if (look->label.size)
        return look->label;
    /* A style that is only a number picks a colour, and means nothing. */
    return tw_is_digit(look->style[0]) ? TW_STR("") : tw_str_of(look->style);
}

static bool may_go_on(struct search *search)
{
    struct tw_error *failure = &search->failure;

    if (search->fields.failure.code)
        *failure = search->fields.failure;
    else if (search->regex ? tw_regex_gave_up(search->regex) : tw_filter_gave_up(search->filter))
        tw_error_set(failure, TW_ERR_INVALID, "The regular expression backtracks too much");
    else if (tw_cpu_limit_is_spent(&search->cpu_limit))
        tw_error_set(failure, TW_ERR_LIMIT, "The search was stopped after %d s: search fewer rows",
                     SEARCH_SECONDS);
    return !failure->code && tw_go_on(search->part->view.cancel, failure);
}

static void test(struct search *search, struct tw_range times, const struct tw_look *look,
                 bool is_instant)
{
    if (!may_go_on(search))
        search->sink.skip_until_ns = INT64_MAX;
    if (search->failure.code || !look->style)
        return;
    const struct tw_str name = name_of(look);

    tw_state_fields_select(&search->fields, search->entry, times, look);
    if (search->regex ? name.size && tw_regex_finds(search->regex, name)
                      : tw_filter_matches(search->filter, tw_state_fields_pass, &search->fields))
        add_match(search, times, name, is_instant);
}

static void take_row(struct tw_sink *sink, uint32_t entry)
{
    ((struct search *)sink)->entry = entry;
}

static void take_state(struct tw_sink *sink, int64_t start_ns, int64_t end_ns,
                       const struct tw_look *look)
{
    test((struct search *)sink, (struct tw_range){ start_ns, end_ns }, look, false);
}

static void take_mark(struct tw_sink *sink, int32_t entry, struct tw_range times,
                      const struct tw_look *look)
{
    if (entry == TW_NO_ENTRY)
        return;
    take_row(sink, (uint32_t)entry);
    test((struct search *)sink, times, look, true);
}

static bool search_part(struct search *search, const struct tw_part *part, struct tw_error *err)
{
    const struct tw_output_class *class = part->view.output;
    const struct tw_window whole = { class->type == TW_OUTPUT_GANTT_CHART
                                         ? (struct tw_range){ 0, TW_TIME_MAX }
                                         : part->view.span,
                                     EXHAUSTIVE_SAMPLES, true };

    search->part = part;
    search->fields = tw_state_fields_of(part);
    bool ok = class->rows(&part->view, part->entries, part->entry_count, whole, &search->sink, err);

    for (const struct tw_mark_class *marks = class->annotations; ok && marks && marks->category;
         marks++)
        ok = marks->everywhere ||
             marks->send(&part->view, part->entries, part->entry_count, whole, &search->sink, err);
    if (ok && !may_go_on(search)) {
        *err = search->failure;
        ok = false;
    }
    tw_state_fields_free(&search->fields);
    return ok;
}

static bool read_pattern(struct search *search, const json_t *params, struct tw_error *err)
{
    const char *text = "";
    const char *syntax = "text";
    bool is_case_sensitive = false;

    if (!tw_param_text(params, "text", &text, err) ||
        !tw_param_text(params, "syntax", &syntax, err) ||
        !tw_param_bool(params, "case_sensitive", &is_case_sensitive, err))
        return false;
    if (!text[0] || strlen(text) > TW_MAX_FILTER_BYTES)
        return tw_param_reject("text", "from 1 to 4096 bytes", err);
    if (strcmp(syntax, "filter") == 0) {
        search->filter = tw_filter_parse(tw_str_of(text), err);
        return search->filter && tw_filter_check(search->filter, err);
    }
    const bool is_plain = strcmp(syntax, "text") == 0;

    if (!is_plain && strcmp(syntax, "regex") != 0)
        return tw_param_reject("syntax", "text, regex or filter", err);
    search->regex = tw_regex_create_with(
        tw_str_of(text),
        (is_plain ? TW_REGEX_LITERAL : 0) | (is_case_sensitive ? 0 : TW_REGEX_CASELESS), err);
    return search->regex && tw_regex_check(search->regex, err);
}

static bool read_position(struct search *search, const json_t *params, struct tw_error *err)
{
    const char *direction = "NEXT";

    if (!tw_param_text(params, "direction", &direction, err) ||
        !tw_param_integer(params, "max_matches", &search->most, err))
        return false;
    search->is_backward = strcasecmp(direction, "PREVIOUS") == 0;
    if (!search->is_backward && strcasecmp(direction, "NEXT") != 0)
        return tw_param_reject("direction", "NEXT or PREVIOUS", err);
    if (search->most < 1 || search->most > MOST_MATCHES)
        return tw_param_reject("max_matches", "from 1 to 100000", err);
    search->from_ns = search->is_backward ? INT64_MAX : INT64_MIN;
    search->farthest_ns = search->is_backward ? INT64_MIN : INT64_MAX;
    return tw_param_time(params, "from", &search->from_ns, err);
}

static void write_matches(struct search *search, struct tw_json *json)
{
    keep_nearest(search);
    tw_array_sort(&search->kept, in_order);
    tw_json_begin_object(json, NULL);
    tw_json_int(json, "count", search->count);
    tw_json_int(json, "lowIndex",
                search->is_backward ? search->count - search->passed - (int64_t)search->kept.count
                                    : search->passed);
    tw_json_begin_array(json, "matches");
    for (size_t i = 0; i < search->kept.count; i++) {
        const struct match *match = &search->kept.items[i];

        tw_json_begin_object(json, NULL);
        tw_json_int(json, "entryId", match->entry);
        tw_json_int(json, "start", match->times.start_ns);
        tw_json_int(json, "end", match->times.end_ns);
        tw_json_text(json, "name", match->name);
        tw_json_text(json, "elementType", match->is_instant ? "ANNOTATION" : "STATE");
        tw_json_end_object(json);
    }
    tw_json_end_array(json);
    tw_json_end_object(json);
}

bool tw_post_search(struct tw_handler_context *handler, struct tw_error *err)
{
    struct search search = { .sink = { .row = take_row,
                                       .state = take_state,
                                       .mark = take_mark,
                                       .skip_until_ns = INT64_MIN },
                             .most = DEFAULT_MATCHES,
                             .cpu_limit = tw_cpu_limit_of(SEARCH_SECONDS) };
    struct tw_data_request *request = &search.request;
    bool ok = tw_data_begin(request, handler, TW_TIME_GRAPHS, err) &&
              read_pattern(&search, handler->params, err) &&
              read_position(&search, handler->params, err) &&
              tw_data_read_items(request, true, err) && tw_data_split(request, err);

    for (size_t i = 0; ok && i < request->parts.count; i++)
        ok = search_part(&search, &request->parts.items[i], err);
    if (ok)
        write_matches(&search, handler->json);
    for (size_t i = 0; i < search.kept.count; i++)
        free(search.kept.items[i].name);
    free(search.kept.items);
    tw_regex_destroy(search.regex);
    tw_filter_destroy(search.filter);
    return tw_data_end(request, ok);
}
