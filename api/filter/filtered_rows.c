/* A deep search reads a row twice: first its sampled states, which it holds, and then all of them,
 * to add the first match in each hole between those. */
#include "api/filter/filtered_rows.h"

#include "api/filter/state_fields.h"
#include "api/request/cpu_limit.h"
#include "base/text/units.h"

/* The keys of the filters are the tags that they set. */
enum { DIMMED = 1, BOUND = 2, EXCLUDED = 4, HIGHLIGHT = 8, TAG_COUNT = 4 };
enum { EXHAUSTIVE_SAMPLES = 1 << 20 };
/* Any misspelt field is sought in the tooltips, and viewers then ask for each row in turn. */
enum { SEARCH_SECONDS = 10, TOOLTIP_SECONDS = 2 };

struct held_state {
    struct tw_range times;
    struct tw_look look; /* Its texts are in `texts`, if it has them. */
    size_t style_at, label_at;
    unsigned tags;
};

struct search {
    struct tw_sink sink;
    struct tw_json_sink *writer;
    struct tw_filter *filters[TAG_COUNT];
    unsigned given; /* The tags that have a filter. */
    bool is_deep;
    struct tw_cpu_limit cpu_limit, tooltip_cpu_limit;
    const char *stopped; /* Why no more states are tested. */

    struct tw_state_fields fields;
    uint32_t entry;
    TW_ARRAY(struct held_state) held;
    size_t written; /* Of those. */
    struct tw_buffer texts;
};

static bool read_filter(const json_t *texts, struct tw_filter **filter, struct tw_error *err)
{
    struct tw_buffer joined = { 0 };
    bool ok = !texts || json_is_array(texts);

    for (size_t i = 0; ok && i < json_array_size(texts); i++) {
        const char *text = json_string_value(json_array_get(texts, i));

        ok = text;
        if (ok && tw_str_trim(tw_str_of(text)).size)
            tw_buffer_printf(&joined, joined.size ? " && %s" : "%s", text);
    }
    ok = (ok || tw_param_reject("filter_expressions_map", "lists of strings", err)) &&
         tw_buffer_check(&joined, err);
    *filter = ok ? tw_filter_parse(tw_buffer_str(&joined), err) : NULL;
    tw_buffer_free(&joined);
    /* Half-typed text arrives all the time, and is passed over. */
    return ok && (*filter || err->code == TW_ERR_INVALID);
}

static bool read_filters(struct search *search, const json_t *params, struct tw_error *err)
{
    const json_t *given = tw_param(params, "filter_query_parameters");
    const json_t *map = tw_param(given, "filter_expressions_map");
    const char *strategy = "SAMPLED";

    if ((given && !json_is_object(given)) || (map && !json_is_object(map)))
        return tw_param_reject(map ? "filter_expressions_map" : "filter_query_parameters",
                               "an object", err);
    if (!tw_param_text(given, "strategy", &strategy, err))
        return false;
    search->is_deep = strcasecmp(strategy, "DEEP") == 0;
    if (!search->is_deep && strcasecmp(strategy, "SAMPLED") != 0)
        return tw_param_reject("strategy", "SAMPLED or DEEP", err);
    for (unsigned i = 0; i < TAG_COUNT; i++) {
        if (!read_filter(tw_param(map, tw_label_integer(1 << i).text), &search->filters[i], err))
            return false;
        search->given |= search->filters[i] ? 1U << i : 0;
    }
    return true;
}

static unsigned tags_of_a_match(const struct search *search)
{
    return search->given & (BOUND | HIGHLIGHT);
}

static bool may_go_on(struct search *search)
{
    struct tw_state_fields *fields = &search->fields;

    return !fields->failure.code && tw_go_on(fields->part->view.cancel, &fields->failure) &&
           !tw_cpu_limit_is_spent(fields->has_tooltip ? &search->tooltip_cpu_limit
                                                      : &search->cpu_limit);
}

/* A state that is not drawn has no tags, and neither has any once the search has stopped. */
static unsigned tags_of(struct search *search, struct tw_range times, const struct tw_look *look)
{
    unsigned tags = tags_of_a_match(search);

    if (!search->stopped && !may_go_on(search))
        search->stopped =
            "Completed, but the filter ran out of time: zoom in, or ask for fewer rows";
    if (search->stopped || !look->style)
        return 0;
    tw_state_fields_select(&search->fields, search->entry, times, look);
    for (unsigned i = 0; i < TAG_COUNT; i++) {
        const struct tw_filter *filter = search->filters[i];

        if (filter && !tw_filter_matches(filter, tw_state_fields_pass, &search->fields))
            tags ^= 1U << i;
        if (filter && tw_filter_gave_up(filter))
            search->stopped =
                "Completed, but a regular expression in the filter backtracks too much";
    }
    return search->stopped ? 0 : tags;
}

static void write_state(struct search *search, struct tw_range times, const struct tw_look *look,
                        unsigned tags)
{
    struct tw_sink *sink = &search->writer->sink;

    search->writer->tags = tags;
    sink->state(sink, times.start_ns, times.end_ns,
                tags & EXCLUDED ? &(struct tw_look){ 0 } : look);
}

static void pass_row(struct tw_sink *sink, uint32_t entry)
{
    struct search *search = (struct search *)sink;

    search->entry = entry;
    search->writer->sink.row(&search->writer->sink, entry);
}

static void pass_state(struct tw_sink *sink, int64_t start_ns, int64_t end_ns,
                       const struct tw_look *look)
{
    struct search *search = (struct search *)sink;
    struct tw_range times = { start_ns, end_ns };

    write_state(search, times, look, tags_of(search, times, look));
}

static void hold_state(struct tw_sink *sink, int64_t start_ns, int64_t end_ns,
                       const struct tw_look *look)
{
    struct search *search = (struct search *)sink;
    struct held_state state = { { start_ns, end_ns }, *look, search->texts.size };

    if (look->style)
        tw_buffer_add(&search->texts, look->style, strlen(look->style) + 1);
    state.label_at = search->texts.size;
    tw_buffer_add_str(&search->texts, look->label);
    state.tags = tags_of(search, state.times, look);
    search->texts.failed |= !tw_array_push(&search->held, state);
}

/* Writes the held states that end by this time. */
static void write_held(struct search *search, int64_t until_ns)
{
    const char *texts = tw_buffer_str(&search->texts).data;

    for (; search->written < search->held.count; search->written++) {
        struct held_state state = search->held.items[search->written];

        if (state.times.end_ns > until_ns)
            break;
        state.look.style = state.look.style ? texts + state.style_at : NULL;
        state.look.label.data = state.look.label.data ? texts + state.label_at : NULL;
        write_state(search, state.times, &state.look, state.tags);
    }
}

/* Where the next hole begins, from the first held state that is unwritten. */
static int64_t next_hole(const struct search *search)
{
    const struct held_state *held = search->held.items;
    size_t at = search->written;

    if (at == search->held.count)
        return INT64_MAX;
    while (at + 1 < search->held.count && held[at + 1].times.start_ns <= held[at].times.end_ns)
        at++;
    return held[at].times.end_ns;
}

static void skip_row(struct tw_sink *sink, uint32_t entry)
{
    (void)sink, (void)entry;
}

static void probe_state(struct tw_sink *sink, int64_t start_ns, int64_t end_ns,
                        const struct tw_look *look)
{
    struct search *search = (struct search *)sink;
    struct tw_range times = { start_ns, end_ns };

    if (start_ns < sink->skip_until_ns || start_ns == end_ns)
        return;
    write_held(search, start_ns);
    if (search->written < search->held.count &&
        end_ns > search->held.items[search->written].times.start_ns) {
        sink->skip_until_ns = next_hole(search);
        return;
    }
    unsigned tags = tags_of(search, times, look);

    if (search->stopped) {
        sink->skip_until_ns = INT64_MAX;
    } else if (look->style && tags == tags_of_a_match(search)) {
        write_state(search, times, look, tags);
        sink->skip_until_ns = next_hole(search);
    }
}

static bool search_row(struct search *search, const struct tw_part *part, const uint32_t *entry,
                       struct tw_error *err)
{
    const struct tw_output_class *class = part->view.output;
    struct tw_window whole = { part->window.range, EXHAUSTIVE_SAMPLES, true };

    search->held.count = search->written = search->texts.size = 0;
    search->sink = (struct tw_sink){ .row = pass_row, .state = hold_state };
    if (!class->rows(&part->view, entry, 1, part->window, &search->sink, err) ||
        !tw_buffer_check(&search->texts, err))
        return false;
    search->sink =
        (struct tw_sink){ .row = skip_row, .state = probe_state, .skip_until_ns = INT64_MIN };
    bool ok = search->stopped || class->rows(&part->view, entry, 1, whole, &search->sink, err);

    write_held(search, INT64_MAX);
    return ok;
}

static bool write_part(struct search *search, const struct tw_part *part, struct tw_error *err)
{
    bool is_deep = search->given && search->is_deep;
    bool ok = true;

    search->writer->part = part;
    search->fields = tw_state_fields_of(part);
    search->sink = (struct tw_sink){ .row = pass_row, .state = pass_state };
    if (!is_deep)
        ok = part->view.output->rows(&part->view, part->entries, part->entry_count, part->window,
                                     search->given ? &search->sink : &search->writer->sink, err);
    for (size_t i = 0; ok && is_deep && i < part->entry_count; i++)
        ok = search_row(search, part, &part->entries[i], err);
    if (ok && search->fields.failure.code) {
        *err = search->fields.failure;
        ok = false;
    }
    tw_state_fields_free(&search->fields);
    return ok;
}

bool tw_write_filtered_rows(const struct tw_data_request *request, struct tw_json_sink *writer,
                            struct tw_error *err)
{
    struct search search = { .writer = writer,
                             .cpu_limit = tw_cpu_limit_of(SEARCH_SECONDS),
                             .tooltip_cpu_limit = tw_cpu_limit_of(TOOLTIP_SECONDS) };
    bool ok = read_filters(&search, request->handler->params, err);

    for (size_t i = 0; ok && i < request->parts.count; i++)
        ok = write_part(&search, &request->parts.items[i], err);
    request->handler->notice = search.stopped;
    for (size_t i = 0; i < TAG_COUNT; i++)
        tw_filter_destroy(search.filters[i]);
    tw_buffer_free(&search.texts);
    free(search.held.items);
    return ok;
}
