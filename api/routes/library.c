#include "api/routes/library.h"

#include "api/request/arguments.h"
#include "api/request/labels.h"

enum { DEFAULT_PAGE = 100, LONGEST_PAGE = 10000 };

struct inquiry {
    struct tw_json *json;
    struct tw_library_search search;
    const struct tw_labels *change; /* Or NULL. */
    struct tw_uuid found;
    const char *launched;
};

static void write_known_text(struct tw_json *json, const char *key, const char *text)
{
    if (*text)
        tw_json_text(json, key, text);
    else
        tw_json_raw(json, key, TW_STR("null"));
}

static void write_known_figure(struct tw_json *json, const char *key, int64_t figure)
{
    if (figure != TW_UNKNOWN_FIGURE)
        tw_json_int(json, key, figure);
    else
        tw_json_raw(json, key, TW_STR("null"));
}

static void write_use(void *json, const char *uuid, const char *name)
{
    tw_json_begin_object(json, NULL);
    tw_json_text(json, "UUID", uuid);
    tw_json_text(json, "name", name);
    tw_json_end_object(json);
}

static bool write_entry(void *context, struct tw_catalog *catalog,
                        const struct tw_library_entry *entry, struct tw_error *err)
{
    const struct inquiry *inquiry = context;
    struct tw_json *json = inquiry->json;
    bool ok = true;

    tw_json_begin_object(json, NULL);
    tw_json_text(json, "UUID", entry->uuid.text);
    tw_json_text(json, "name", entry->name);
    write_known_text(json, "added", entry->added);
    write_known_text(json, "owner", entry->owner);
    write_known_figure(json, "size", entry->facts.bytes);
    write_known_figure(json, "duration", entry->facts.duration_ns);
    write_known_figure(json, "events", entry->facts.events);
    tw_json_text(json, "state", entry->state);
    write_known_text(json, "error", entry->facts.error);
    tw_json_begin_array(json, "tags");
    for (struct tw_str rest = tw_str_of(entry->tags); rest.size;)
        tw_json_str(json, NULL, tw_str_take_until(&rest, ','));
    tw_json_end_array(json);
    tw_json_text(json, "note", entry->note);
    if (inquiry->search.kind == TW_TRACE_ENTRY) {
        tw_json_text(json, "path", entry->path);
        write_known_text(json, "format", entry->facts.format);
        tw_json_begin_array(json, "experiments");
        ok = tw_catalog_each_use(catalog, entry->uuid.text, write_use, json, err);
        tw_json_end_array(json);
    } else {
        tw_json_int(json, "traces", entry->trace_count);
        tw_json_int(json, "failed", entry->failed_count);
    }
    tw_json_end_object(json);
    return ok;
}

static bool write_page(void *context, struct tw_catalog *catalog, struct tw_error *err)
{
    struct inquiry *inquiry = context;
    int64_t total = 0;

    tw_json_begin_object(inquiry->json, NULL);
    tw_json_begin_array(inquiry->json,
                        inquiry->search.kind == TW_TRACE_ENTRY ? "traces" : "experiments");
    bool ok = tw_catalog_search(catalog, &inquiry->search, write_entry, inquiry, &total, err);

    tw_json_end_array(inquiry->json);
    tw_json_int(inquiry->json, "total", total);
    if (inquiry->search.kind == TW_EXPERIMENT_ENTRY)
        write_known_text(inquiry->json, "launched", inquiry->launched);
    tw_json_end_object(inquiry->json);
    return ok;
}

static bool get_page(struct tw_handler_context *handler, enum tw_entry_kind kind,
                     struct tw_error *err)
{
    struct inquiry inquiry = { handler->json,
                               { kind, .limit = DEFAULT_PAGE },
                               .launched = handler->api->launched.text };
    struct tw_library_search *search = &inquiry.search;
    struct tw_arguments arguments = { handler->request };
    bool ok = tw_argument_text(&arguments, "search", &search->words, err) &&
              tw_argument_text(&arguments, "tag", &search->tags, err) &&
              tw_argument_text(&arguments, "owner", &search->owner, err) &&
              tw_argument_text(&arguments, "state", &search->state, err) &&
              tw_argument_text(&arguments, "since", &search->since, err) &&
              tw_argument_text(&arguments, "before", &search->before, err) &&
              (kind != TW_TRACE_ENTRY ||
               tw_argument_text(&arguments, "experiment", &search->experiment, err)) &&
              tw_argument_text(&arguments, "sort", &search->sort, err) &&
              tw_argument_text(&arguments, "order", &search->order, err) &&
              tw_argument_count(&arguments, "offset", INT64_MAX, &search->offset, err) &&
              tw_argument_count(&arguments, "limit", LONGEST_PAGE, &search->limit, err) &&
              tw_workspace_with_library(handler->api->workspace, write_page, &inquiry, err);

    tw_arguments_free(&arguments);
    return ok;
}

static bool note_found(void *context, struct tw_catalog *catalog,
                       const struct tw_library_entry *entry, struct tw_error *err)
{
    (void)catalog, (void)err;
    ((struct inquiry *)context)->found = entry->uuid;
    return true;
}

static bool find(struct inquiry *inquiry, struct tw_catalog *catalog, struct tw_error *err)
{
    const struct tw_library_search *search = &inquiry->search;

    return tw_catalog_search(catalog, search, note_found, inquiry, NULL, err) &&
           (inquiry->found.text[0] ||
            tw_fail(err, TW_ERR_NOT_FOUND, "No such %s: %.100s",
                    search->kind == TW_TRACE_ENTRY ? "trace" : "experiment", search->uuid));
}

static bool change_and_write(void *context, struct tw_catalog *catalog, struct tw_error *err)
{
    struct inquiry *inquiry = context;

    return find(inquiry, catalog, err) &&
           (!inquiry->change || tw_catalog_label(catalog, inquiry->search.kind, inquiry->found.text,
                                                 inquiry->change, err)) &&
           tw_catalog_search(catalog, &inquiry->search, write_entry, inquiry, NULL, err);
}

/* A GET has no parameters, and so changes nothing. */
static bool answer_entry(struct tw_handler_context *handler, enum tw_entry_kind kind,
                         struct tw_error *err)
{
    struct inquiry inquiry = { handler->json, { kind, handler->request->captures[0], .limit = 1 } };
    struct tw_label_params change = { 0 };
    bool ok = tw_label_params_read(&change, handler->params, true, err);

    inquiry.change = tw_labels_are_empty(&change.labels) ? NULL : &change.labels;
    ok = ok && tw_workspace_with_library(handler->api->workspace, change_and_write, &inquiry, err);
    tw_label_params_free(&change);
    return ok;
}

bool tw_get_library_traces(struct tw_handler_context *handler, struct tw_error *err)
{
    return get_page(handler, TW_TRACE_ENTRY, err);
}

bool tw_get_library_experiments(struct tw_handler_context *handler, struct tw_error *err)
{
    return get_page(handler, TW_EXPERIMENT_ENTRY, err);
}

bool tw_answer_library_trace(struct tw_handler_context *handler, struct tw_error *err)
{
    return answer_entry(handler, TW_TRACE_ENTRY, err);
}

bool tw_answer_library_experiment(struct tw_handler_context *handler, struct tw_error *err)
{
    return answer_entry(handler, TW_EXPERIMENT_ENTRY, err);
}

static void write_tag(void *json, const char *name, int64_t trace_count)
{
    tw_json_begin_object(json, NULL);
    tw_json_text(json, "name", name);
    tw_json_int(json, "traces", trace_count);
    tw_json_end_object(json);
}

static bool write_tags(void *json, struct tw_catalog *catalog, struct tw_error *err)
{
    tw_json_begin_array(json, NULL);
    bool ok = tw_catalog_each_tag(catalog, write_tag, json, err);

    tw_json_end_array(json);
    return ok;
}

bool tw_get_library_tags(struct tw_handler_context *handler, struct tw_error *err)
{
    return tw_workspace_with_library(handler->api->workspace, write_tags, handler->json, err);
}
