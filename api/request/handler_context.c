#include "api/request/handler_context.h"

#include <sys/random.h>

#include "api/request/cancel_token.h"

/* Swaps a query's experiment, which may be NULL, for a loan that its leash can cancel. */
static struct tw_experiment *leashed(const struct tw_call *call, struct tw_experiment *experiment,
                                     struct tw_error *err)
{
    if (!experiment || !call->request->leash)
        return experiment;
    struct tw_experiment *loan = tw_leash_attach(call->request->leash, experiment, err);

    tw_experiment_release(experiment);
    return loan;
}

bool tw_call_open_experiment(struct tw_call *call, struct tw_error *err)
{
    call->experiment = leashed(
        call,
        tw_workspace_get_experiment(call->api->workspace, call->request->captures[0], false, err),
        err);
    return call->experiment;
}

bool tw_call_open_baseline(struct tw_call *call, const json_t *params, struct tw_error *err)
{
    const char *name = NULL;

    if (!tw_param_text(params, "baseline", &name, err))
        return false;
    if (name)
        call->baseline =
            leashed(call, tw_workspace_get_baseline(call->api->workspace, name, err), err);
    return !name || (call->baseline && tw_experiment_settle(call->baseline, err));
}

bool tw_call_argument(const struct tw_call *call, const char *name, char *out, size_t out_bytes)
{
    const struct tw_request *request = call->request;
    const char *value = request->argument ? request->argument(request->context, name) : NULL;

    return value && tw_percent_decode(tw_str_of(value), out, out_bytes);
}

bool tw_call_has_room(const struct tw_call *call, struct tw_error *err)
{
    if (call->overflow.code)
        *err = call->overflow;
    return !call->overflow.code && tw_buffer_check(&call->json->out, err);
}

bool tw_new_id(struct tw_uuid *id, struct tw_error *err)
{
    char bytes[16];

    if (getrandom(bytes, sizeof bytes, 0) != (ssize_t)sizeof bytes)
        return tw_fail_errno(err, TW_ERR_IO, "cannot make a random id");
    *id = tw_uuid_from_name((struct tw_str){ bytes, sizeof bytes });
    return true;
}
