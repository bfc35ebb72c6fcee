#include "base/text/params.h"

#include <stdio.h>

static _Thread_local bool has_run_out;

static void *allocate(size_t size)
{
    void *memory = malloc(size);

    has_run_out |= !memory;
    return memory;
}

/* Before any thread can use jansson. */
__attribute__((constructor)) static void watch_allocations(void)
{
    json_set_alloc_funcs(allocate, free);
}

json_t *tw_params_parse(struct tw_str text, json_error_t *problem)
{
    has_run_out = false;
    json_t *value = json_loadb(text.data, text.size, 0, problem);

    if (!value || !has_run_out)
        return value;
    json_decref(value);
    if (problem)
        snprintf(problem->text, sizeof problem->text, "out of memory");
    return NULL;
}

const json_t *tw_param(const json_t *params, const char *key)
{
    const json_t *value = json_object_get(params, key);

    return json_is_null(value) ? NULL : value;
}

bool tw_param_require(const json_t *params, const char *key, struct tw_error *err)
{
    return tw_param(params, key) ||
           tw_fail(err, TW_ERR_INVALID, "Missing query parameters: %s", key);
}

bool tw_param_reject(const char *key, const char *expected, struct tw_error *err)
{
    return tw_fail(err, TW_ERR_INVALID, "Invalid query parameters: %s must be %s", key, expected);
}

bool tw_param_text(const json_t *params, const char *key, const char **text, struct tw_error *err)
{
    const json_t *value = tw_param(params, key);

    if (json_is_string(value))
        *text = json_string_value(value);
    else if (value)
        return tw_param_reject(key, "a string", err);
    return true;
}

bool tw_param_bool(const json_t *params, const char *key, bool *value, struct tw_error *err)
{
    const json_t *given = tw_param(params, key);

    if (json_is_boolean(given))
        *value = json_is_true(given);
    else if (given)
        return tw_param_reject(key, "true or false", err);
    return true;
}

bool tw_param_integer(const json_t *params, const char *key, int64_t *value, struct tw_error *err)
{
    const json_t *given = tw_param(params, key);

    if (json_is_integer(given))
        *value = json_integer_value(given);
    else if (given)
        return tw_param_reject(key, "an integer", err);
    return true;
}

bool tw_param_time(const json_t *params, const char *key, int64_t *ts_ns, struct tw_error *err)
{
    const json_t *given = tw_param(params, key);
    int64_t value = json_integer_value(given);

    if (!given)
        return true;
    bool is_whole = json_is_string(given)
                        ? tw_str_to_int(tw_str_of(json_string_value(given)), &value)
                        : json_is_integer(given);

    if (!is_whole || !tw_time_is_valid(value))
        return tw_param_reject(key, "whole nanoseconds, less than 2^62 either way", err);
    *ts_ns = value;
    return true;
}

bool tw_param_integers(const json_t *params, const char *key, tw_integers *values,
                       struct tw_error *err)
{
    const json_t *list = tw_param(params, key);

    if (list && !json_is_array(list))
        return tw_param_reject(key, "a list of integers", err);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);

        if (!json_is_integer(item))
            return tw_param_reject(key, "a list of integers", err);
        if (!tw_array_push(values, json_integer_value(item)))
            return tw_fail_memory(err);
    }
    return true;
}

bool tw_param_range(const json_t *params, const char *key, struct tw_range *range,
                    struct tw_error *err)
{
    const json_t *given = tw_param(params, key);
    bool is_pair = json_array_size(given) == 2;
    const json_t *start = is_pair ? json_array_get(given, 0) : json_object_get(given, "start");
    const json_t *end = is_pair ? json_array_get(given, 1) : json_object_get(given, "end");

    if (!given)
        return true;
    if (!json_is_integer(start) || !json_is_integer(end))
        return tw_param_reject(key, "a start and an end in whole nanoseconds", err);
    if (json_integer_value(start) > json_integer_value(end))
        return tw_param_reject(key, "a range whose start is not after its end", err);
    range->start_ns = tw_time_clamp(json_integer_value(start));
    range->end_ns = tw_time_clamp(json_integer_value(end));
    return true;
}
