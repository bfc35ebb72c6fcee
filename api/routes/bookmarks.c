#include "api/routes/bookmarks.h"

enum { MAX_NOTE_BYTES = 16384 };

typedef bool action(void *handler, struct tw_catalog *catalog, const char *experiment,
                    struct tw_error *err);

struct match {
    struct tw_json *json; /* Where to write it, or NULL. */
    struct tw_uuid uuid;  /* Empty if there was none. */
};

static void write_bookmark(void *json, const struct tw_bookmark_row *row)
{
    tw_json_begin_object(json, NULL);
    tw_json_text(json, "uuid", row->uuid.text);
    tw_json_text(json, "name", row->name);
    tw_json_int(json, "start", row->range.start_ns);
    tw_json_int(json, "end", row->range.end_ns);
    if (row->note[0])
        tw_json_text(json, "note", row->note);
    tw_json_end_object(json);
}

static void note_match(void *context, const struct tw_bookmark_row *row)
{
    struct match *match = context;

    match->uuid = row->uuid;
    if (match->json)
        write_bookmark(match->json, row);
}

/* Looks for the bookmark that the path names. */
static bool find(const struct tw_handler_context *handler, struct tw_catalog *catalog,
                 const char *experiment, struct match *match, struct tw_error *err)
{
    const char *uuid = handler->request->captures[1];

    return tw_catalog_each_bookmark(catalog, experiment, uuid, note_match, match, err) &&
           (match->uuid.text[0] ||
            tw_fail(err, TW_ERR_NOT_FOUND, "No such bookmark: %.100s", uuid));
}

static bool store(const struct tw_handler_context *handler, struct tw_catalog *catalog,
                  const char *experiment, struct tw_uuid uuid, struct tw_error *err)
{
    const json_t *params = handler->params;
    struct tw_bookmark_row row = { uuid, "" };

    if (!tw_param_require(params, "name", err) || !tw_param_require(params, "start", err) ||
        !tw_param_require(params, "end", err) || !tw_param_text(params, "name", &row.name, err) ||
        !tw_check_name(row.name, err) ||
        !tw_param_time(params, "start", &row.range.start_ns, err) ||
        !tw_param_time(params, "end", &row.range.end_ns, err) ||
        !tw_param_text(params, "note", &row.note, err))
        return false;
    if (row.range.end_ns < row.range.start_ns)
        return tw_param_reject("end", "at or after start", err);
    if (row.note && strlen(row.note) > MAX_NOTE_BYTES)
        return tw_param_reject("note", "at most 16384 bytes", err);
    return tw_catalog_put_bookmark(catalog, experiment, &row, err) &&
           tw_catalog_each_bookmark(catalog, experiment, uuid.text, write_bookmark, handler->json,
                                    err);
}

static bool list(void *handler, struct tw_catalog *catalog, const char *experiment,
                 struct tw_error *err)
{
    struct tw_json *json = ((struct tw_handler_context *)handler)->json;

    tw_json_begin_array(json, NULL);
    bool ok = tw_catalog_each_bookmark(catalog, experiment, NULL, write_bookmark, json, err);

    tw_json_end_array(json);
    return ok;
}

static bool add(void *handler, struct tw_catalog *catalog, const char *experiment,
                struct tw_error *err)
{
    struct tw_uuid uuid;

    return tw_uuid_random(&uuid, err) && store(handler, catalog, experiment, uuid, err);
}

static bool show(void *handler, struct tw_catalog *catalog, const char *experiment,
                 struct tw_error *err)
{
    return find(handler, catalog, experiment,
                &(struct match){ ((struct tw_handler_context *)handler)->json }, err);
}

static bool replace(void *handler, struct tw_catalog *catalog, const char *experiment,
                    struct tw_error *err)
{
    struct match match = { 0 };

    return find(handler, catalog, experiment, &match, err) &&
           store(handler, catalog, experiment, match.uuid, err);
}

static bool drop(void *handler, struct tw_catalog *catalog, const char *experiment,
                 struct tw_error *err)
{
    struct match match = { ((struct tw_handler_context *)handler)->json };

    return find(handler, catalog, experiment, &match, err) &&
           tw_catalog_remove_bookmark(catalog, match.uuid.text, err);
}

static bool act(struct tw_handler_context *handler, action *use, struct tw_error *err)
{
    return tw_workspace_with_catalog(handler->api->workspace, handler->request->captures[0], use,
                                     handler, err);
}

bool tw_get_bookmarks(struct tw_handler_context *handler, struct tw_error *err)
{
    return act(handler, list, err);
}

bool tw_post_bookmark(struct tw_handler_context *handler, struct tw_error *err)
{
    return act(handler, add, err);
}

bool tw_get_bookmark(struct tw_handler_context *handler, struct tw_error *err)
{
    return act(handler, show, err);
}

bool tw_put_bookmark(struct tw_handler_context *handler, struct tw_error *err)
{
    return act(handler, replace, err);
}

bool tw_delete_bookmark(struct tw_handler_context *handler, struct tw_error *err)
{
    return act(handler, drop, err);
}
