#include "api/request/handler_context.h"

#include "api/request/cancel_token.h"
#include "base/assert.h"

/* Swaps a query's experiment, which may be NULL, for a handle that its cancel token can cancel. */
static struct tw_experiment *cancellable(const struct tw_handler_context *handler,
                                         struct tw_experiment *experiment, struct tw_error *err)
{
    if (!experiment || !handler->request->cancel_token)
        return experiment;
    struct tw_experiment *handle =
        tw_cancel_token_attach(handler->request->cancel_token, experiment, err);

    tw_experiment_release(experiment);
    return handle;
}

bool tw_handler_open_experiment(struct tw_handler_context *handler, struct tw_error *err)
{
    TW_ASSERT(!handler->experiment);
    handler->experiment =
        cancellable(handler,
                    tw_workspace_get_experiment(handler->api->workspace,
                                                handler->request->captures[0], false, err),
                    err);
    return handler->experiment;
}

bool tw_handler_open_baseline(struct tw_handler_context *handler, const json_t *params,
                              struct tw_error *err)
{
    const char *name = NULL;

    if (!tw_param_text(params, "baseline", &name, err))
        return false;
    if (name)
        handler->baseline = cancellable(
            handler, tw_workspace_get_baseline(handler->api->workspace, name, err), err);
    return !name || (handler->baseline && tw_experiment_settle(handler->baseline, err));
}

bool tw_handler_argument(const struct tw_handler_context *handler, const char *name, char *out,
                         size_t out_bytes)
{
    const struct tw_request *request = handler->request;
    const char *value = request->argument ? request->argument(request->context, name) : NULL;

    return value && tw_percent_decode(tw_str_of(value), out, out_bytes);
}

bool tw_handler_has_room(const struct tw_handler_context *handler, struct tw_error *err)
{
    if (handler->overflow.code)
        *err = handler->overflow;
    return !handler->overflow.code && tw_buffer_check(&handler->json->out, err);
}
