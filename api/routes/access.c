#include "api/routes/access.h"

bool tw_get_access(struct tw_handler_context *handler, struct tw_error *err)
{
    (void)err;
    tw_json_begin_object(handler->json, NULL);
    tw_json_bool(handler->json, "auth", handler->api->tokens);
    tw_json_text(handler->json, "name", handler->request->user.name);
    tw_json_text(handler->json, "role", tw_role_name(handler->request->user.role));
    tw_json_end_object(handler->json);
    return true;
}

/* Or anyone could make a token now that lets them in once the server is closed to others. */
static bool require_auth(const struct tw_handler_context *handler, struct tw_error *err)
{
    return handler->api->tokens ||
           tw_fail(err, TW_ERR_FORBIDDEN, "Without --auth, only 'tracewell token' manages tokens");
}

static void write_token(void *json, const struct tw_token_row *row)
{
    tw_json_begin_object(json, NULL);
    tw_json_text(json, "name", row->name);
    tw_json_text(json, "role", row->role);
    tw_json_text(json, "created", row->created);
    tw_json_end_object(json);
}

bool tw_get_tokens(struct tw_handler_context *handler, struct tw_error *err)
{
    tw_json_begin_array(handler->json, NULL);
    bool ok = require_auth(handler, err) &&
              tw_tokens_each(handler->api->tokens, write_token, handler->json, err);

    tw_json_end_array(handler->json);
    return ok;
}

bool tw_post_token(struct tw_handler_context *handler, struct tw_error *err)
{
    const char *name = "";
    const char *role_name = "";
    struct tw_token token;
    enum tw_role role;

    if (!require_auth(handler, err) || !tw_param_text(handler->params, "name", &name, err) ||
        !tw_param_text(handler->params, "role", &role_name, err) ||
        !tw_role_parse(role_name, &role, err) ||
        !tw_tokens_add(handler->api->tokens, name, role, &token, err))
        return false;
    tw_json_begin_object(handler->json, NULL);
    tw_json_text(handler->json, "name", name);
    tw_json_text(handler->json, "role", role_name);
    tw_json_text(handler->json, "token", token.text);
    tw_json_end_object(handler->json);
    return true;
}

bool tw_delete_token(struct tw_handler_context *handler, struct tw_error *err)
{
    const char *name = handler->request->captures[0];

    if (!require_auth(handler, err) || !tw_tokens_revoke(handler->api->tokens, name, err))
        return false;
    tw_json_begin_object(handler->json, NULL);
    tw_json_text(handler->json, "name", name);
    tw_json_end_object(handler->json);
    return true;
}
