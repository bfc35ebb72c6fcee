#include "analyses/query/scripts/queries.h"

#include <stdio.h>

#include "analyses/query/scripts/lookup.h"
#include "analyses/query/scripts/result.h"
#include "analyses/query/scripts/vocabulary.h"

enum { DEFAULT_EVENTS = 10000, MAX_EVENTS = 100000, MAX_BLOCKS = 256, MAX_FIELDS = 64 };

#define PAGE_BYTES TW_MIB(8)

const struct tw_trace *tw_param_trace(const json_t *params, struct tw_experiment *experiment,
                                      struct tw_error *err)
{
    const char *wanted = NULL;

    if (!tw_param_text(params, "trace", &wanted, err) || !tw_experiment_check(experiment, err))
        return NULL;
    for (size_t i = 0; (wanted || experiment->trace_count == 1) && i < experiment->trace_count;
         i++) {
        if (tw_config_covers(&(struct tw_config){ .parameters = params }, &experiment->traces[i]))
            return &experiment->traces[i];
    }
    tw_param_reject("trace", "the name or UUID of one of the traces", err);
    return NULL;
}

struct page {
    struct tw_event_filter filter;
    bool picks_fields;
    struct tw_str fields[MAX_FIELDS];
    size_t field_count;
    int64_t most_events;
    struct tw_event_place place;
};

static bool read_texts(const json_t *params, const char *key, struct tw_str *texts, size_t most,
                       size_t *count, struct tw_error *err)
{
    const json_t *list = tw_param(params, key);
    bool ok = !list || (json_is_array(list) && json_array_size(list) <= most);

    for (*count = 0; ok && *count < json_array_size(list); ++*count) {
        const json_t *text = json_array_get(list, *count);

        texts[*count] = (struct tw_str){ json_string_value(text), json_string_length(text) };
        ok = json_is_string(text);
    }
    return ok ||
           tw_fail(err, TW_ERR_INVALID, "'%s' must be a list of at most %zu strings", key, most);
}

static bool read_filter(const json_t *params, struct tw_event_filter *filter, struct tw_error *err)
{
    struct tw_str kinds[TW_EVENT_KIND_COUNT];
    tw_integers cpus = { 0 };
    size_t count;

    filter->range = TW_ALL_TIME;
    bool ok =
        read_texts(params, "kinds", kinds, TW_EVENT_KIND_COUNT, &count, err) &&
        read_texts(params, "names", filter->names, TW_MAX_FILTER_NAMES, &filter->name_count, err) &&
        tw_param_range(params, "requested_timerange", &filter->range, err) &&
        tw_param_integers(params, "cpus", &cpus, err);

    for (size_t i = 0; i < cpus.count; i++)
        tw_filter_add_cpu(filter, cpus.items[i]);
    free(cpus.items);
    for (size_t i = 0; ok && i < count; i++)
        ok = tw_filter_add_kind(filter, kinds[i], err);
    return ok;
}

/* A cursor is "BLOCK.PLACE". One from before the trace was indexed again is safe, if useless. */
static bool read_cursor(const json_t *params, const struct tw_event_index *index, struct page *page,
                        struct tw_error *err)
{
    const char *cursor = NULL;
    int64_t block;
    int64_t at;

    page->place = tw_script_events_start(index, page->filter.range.start_ns);
    if (!tw_param_text(params, "cursor", &cursor, err))
        return false;
    if (!cursor)
        return true;
    struct tw_str text = tw_str_of(cursor);

    if (!tw_str_take_digits(&text, &block) || !tw_str_take_char(&text, '.') ||
        !tw_str_take_digits(&text, &at) || text.size || block > INT32_MAX || at > INT32_MAX)
        return tw_param_reject("cursor", "the 'next' of an earlier answer", err);
    page->place = (struct tw_event_place){ (uint32_t)block, (uint32_t)at };
    return true;
}

static bool read_page(const json_t *params, const struct tw_event_index *index, struct page *page,
                      struct tw_error *err)
{
    page->picks_fields = tw_param(params, "fields");
    page->most_events = DEFAULT_EVENTS;
    return read_filter(params, &page->filter, err) && read_cursor(params, index, page, err) &&
           read_texts(params, "fields", page->fields, MAX_FIELDS, &page->field_count, err) &&
           tw_param_integer(params, "max_events", &page->most_events, err) &&
           ((page->most_events >= 1 && page->most_events <= MAX_EVENTS) ||
            tw_param_reject("max_events", "from 1 to 100000", err));
}

static void write_field(const struct tw_field *field, struct tw_json *json)
{
    json_t *parsed =
        field->type == TW_FIELD_JSON
            ? json_loadb(field->text.data, field->text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL)
            : NULL;

    tw_cell_write_key(field->name, json);
    if (parsed) {
        tw_json_raw(json, NULL, field->text);
    } else if (field->type == TW_FIELD_TEXT || field->type == TW_FIELD_JSON) {
        tw_json_str(json, NULL, field->text);
    } else if (field->type == TW_FIELD_REAL) {
        tw_cell_write(tw_cell_real(field->real), json);
    } else if (field->type == TW_FIELD_INTEGER || field->integer >= 0) {
        tw_json_int(json, NULL, field->integer);
    } else {
        tw_json_raw(json, NULL, TW_STR(""));
        tw_field_format(&(struct tw_field){ .type = TW_FIELD_UNSIGNED, .bits = field->bits },
                        &json->out);
    }
    json_decref(parsed);
}

static void write_event(const struct page *page, const struct tw_script_event *event,
                        struct tw_json *json)
{
    struct tw_script_fields fields = tw_script_fields_of(event);
    struct tw_field field;

    tw_json_begin_array(json, NULL);
    for (enum tw_event_property property = 0; property < TW_EVENT_PROPERTY_COUNT; property++)
        tw_cell_write(tw_script_property(event, property), json);
    tw_json_begin_object(json, NULL);
    for (size_t i = 0; i < page->field_count; i++) {
        if (tw_script_field(event, page->fields[i], &field))
            write_field(&field, json);
    }
    while (!page->picks_fields && tw_script_fields_next(&fields, &field))
        write_field(&field, json);
    tw_json_end_object(json);
    tw_json_end_array(json);
}

/* It stops after so many events, bytes or blocks, and leaves `place` where to go on. */
static bool write_events(struct page *page, struct tw_script_events *events,
                         const atomic_bool *cancel, struct tw_json *json, struct tw_error *err)
{
    uint32_t end_block = page->place.block + MAX_BLOCKS;
    struct tw_script_event event;

    for (int64_t count = 0; count < page->most_events && json->out.size < PAGE_BYTES; count++) {
        enum tw_step step =
            tw_script_events_find(events, &page->filter, end_block, &page->place, err);

        if (step != TW_STEP_ITEM)
            return step == TW_STEP_END;
        if (!tw_go_on(cancel, err) || !tw_script_events_get(events, page->place, &event, err))
            return false;
        size_t before = json->out.size;

        write_event(page, &event, json);
        page->place.at++;
        if (json->out.size < before) /* One event was so large that the answer went to a file. */
            break;
    }
    return true;
}

static void write_cursor(struct tw_event_place place, const struct tw_event_index *index,
                         struct tw_json *json)
{
    char cursor[32];

    snprintf(cursor, sizeof cursor, "%u.%u", place.block, place.at);
    if (place.block < index->blocks.count)
        tw_json_text(json, "next", cursor);
    else
        tw_json_raw(json, "next", TW_STR("null"));
}

static bool answer_events(const struct tw_question *question, struct tw_json *json,
                          struct tw_error *err)
{
    const struct tw_trace *trace = tw_param_trace(question->params, question->experiment, err);
    const struct tw_event_index *index = trace ? tw_index_events(trace->index) : NULL;
    struct page page = { 0 };

    if (!trace || !read_page(question->params, index, &page, err))
        return false;
    struct tw_script_events *events =
        tw_script_events_create(tw_index_cursor(trace->index).store, index, false, err);

    tw_json_begin_object(json, NULL);
    tw_json_int(json, "start", index->span.start_ns);
    tw_json_int(json, "end", index->span.end_ns);
    tw_json_begin_array(json, "columns");
    for (enum tw_event_property property = 0; property < TW_EVENT_PROPERTY_COUNT; property++)
        tw_json_text(json, NULL, tw_event_property_names[property]);
    tw_json_text(json, NULL, "fields");
    tw_json_end_array(json);
    tw_json_begin_array(json, "rows");
    bool ok = events && write_events(&page, events, &question->experiment->cancel, json, err);

    tw_json_end_array(json);
    write_cursor(page.place, index, json);
    tw_json_end_object(json);
    tw_script_events_destroy(events);
    return ok;
}

static const struct tw_state *find_state(const json_t *params, const struct tw_trace *trace,
                                         struct tw_error *err)
{
    const char *id = "";
    size_t place;

    if (!tw_param_text(params, "analysis", &id, err) ||
        !tw_queryable_find(tw_str_of(id), &place, err))
        return NULL;
    const struct tw_analysis_class *analysis = tw_analysis_with_state(place);
    const void *result = tw_index_result(trace->index, analysis, err);

    return result ? analysis->state(result) : NULL;
}

static bool answer_state(const struct tw_question *question, struct tw_json *json,
                         struct tw_error *err)
{
    const json_t *params = question->params;
    const struct tw_trace *trace = tw_param_trace(params, question->experiment, err);
    struct tw_state_lookup lookup = { trace ? find_state(params, trace, err) : NULL };
    struct tw_interval interval;
    const char *path = "";
    int64_t ts_ns = 0;
    bool ok = lookup.state && tw_param_require(params, "attribute", err) &&
              tw_param_text(params, "attribute", &path, err) &&
              tw_param_require(params, "time", err) && tw_param_time(params, "time", &ts_ns, err) &&
              tw_state_lookup_at(&lookup, tw_str_of(path), ts_ns, &interval, err);

    tw_state_lookup_free(&lookup);
    if (!ok)
        return false;
    tw_json_begin_object(json, NULL);
    tw_json_key(json, "value");
    tw_cell_write(tw_script_cell(tw_state_names(lookup.state), interval.value), json);
    if (interval.value.type) {
        tw_json_int(json, "start", interval.start_ns);
        tw_json_int(json, "end", interval.end_ns);
    }
    tw_json_end_object(json);
    return true;
}

const struct tw_query_class tw_events_query = { "events", answer_events,
                                                "{\"rows\":[],\"next\":null}" };
const struct tw_query_class tw_state_query = { "state", answer_state, "{\"value\":null}" };
