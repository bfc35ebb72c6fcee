#include "api/routes/access.h"

bool tw_get_access(struct tw_call *call, struct tw_error *err)
{
    (void)err;
    tw_json_begin_object(call->json, NULL);
    tw_json_bool(call->json, "auth", call->api->tokens);
    tw_json_text(call->json, "name", call->request->user.name);
    tw_json_text(call->json, "role", tw_role_name(call->request->user.role));
    tw_json_end_object(call->json);
    return true;
}

/* Or anyone could make a token now that lets them in once the server is closed to others. */
static bool require_auth(const struct tw_call *call, struct tw_error *err)
{
    return call->api->tokens ||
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

bool tw_get_tokens(struct tw_call *call, struct tw_error *err)
{
    tw_json_begin_array(call->json, NULL);
    bool ok =
        require_auth(call, err) && tw_tokens_each(call->api->tokens, write_token, call->json, err);

    tw_json_end_array(call->json);
    return ok;
}

bool tw_post_token(struct tw_call *call, struct tw_error *err)
{
    const char *name = "";
    const char *role_name = "";
    struct tw_token token;
    enum tw_role role;

    if (!require_auth(call, err) || !tw_param_text(call->params, "name", &name, err) ||
        !tw_param_text(call->params, "role", &role_name, err) ||
        !tw_role_parse(role_name, &role, err) ||
        !tw_tokens_add(call->api->tokens, name, role, &token, err))
        return false;
    tw_json_begin_object(call->json, NULL);
    tw_json_text(call->json, "name", name);
    tw_json_text(call->json, "role", role_name);
    tw_json_text(call->json, "token", token.text);
    tw_json_end_object(call->json);
    return true;
}

bool tw_delete_token(struct tw_call *call, struct tw_error *err)
{
    const char *name = call->request->captures[0];

    if (!require_auth(call, err) || !tw_tokens_revoke(call->api->tokens, name, err))
        return false;
    tw_json_begin_object(call->json, NULL);
    tw_json_text(call->json, "name", name);
    tw_json_end_object(call->json);
    return true;
}
