#include "api/request/arguments.h"

#include <inttypes.h>

#include "api/request/handler_context.h"

void tw_arguments_free(struct tw_arguments *arguments)
{
    for (size_t i = 0; i < arguments->texts.count; i++)
        free(arguments->texts.items[i]);
    free(arguments->texts.items);
}

bool tw_argument_text(struct tw_arguments *arguments, const char *name, const char **text,
                      struct tw_error *err)
{
    const struct tw_request *request = arguments->request;
    const char *given = request->argument ? request->argument(request->context, name) : NULL;

    if (!given || !*given)
        return true;
    size_t size = strlen(given) + 1;
    char *decoded = malloc(size);

    if (!decoded || !tw_array_push(&arguments->texts, decoded)) {
        free(decoded);
        return tw_fail_memory(err);
    }
    *text = decoded;
    return tw_percent_decode(tw_str_of(given), decoded, size) ||
           tw_param_reject(name, "percent-encoded text", err);
}

bool tw_argument_bool(struct tw_arguments *arguments, const char *name, bool *value,
                      struct tw_error *err)
{
    const char *text = *value ? "true" : "false";

    if (!tw_argument_text(arguments, name, &text, err))
        return false;
    *value = strcmp(text, "true") == 0;
    return *value || strcmp(text, "false") == 0 || tw_param_reject(name, "true or false", err);
}

bool tw_argument_count(struct tw_arguments *arguments, const char *name, int64_t most,
                       int64_t *value, struct tw_error *err)
{
    const char *text = NULL;

    return tw_argument_text(arguments, name, &text, err) &&
           (!text || (tw_str_to_int(tw_str_of(text), value) && *value >= 0 && *value <= most) ||
            tw_fail(err, TW_ERR_INVALID, "'%s' must be a number from 0 to %" PRId64, name, most));
}
