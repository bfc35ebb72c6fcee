#include "api/request/handler_context.h"

bool tw_percent_decode(struct tw_str text, char *out, size_t out_bytes)
{
    size_t length = 0;

    for (; text.size && length + 1 < out_bytes; length++) {
        uint64_t byte = (uint8_t)text.data[0];

        text = tw_str_skip(text, 1);
        if (byte == '%') {
            struct tw_str digits = { text.data, TW_MIN(text.size, 2) };

            if (digits.size < 2 || !tw_str_take_hex(&digits, &byte) || digits.size || !byte)
                return false;
            text = tw_str_skip(text, 2);
        }
        out[length] = (char)byte;
    }
    out[length] = '\0';
    return !text.size;
}

/* The path is split before it is decoded, so an id may hold an encoded '/'. */
static bool matches(const char *route_pattern, struct tw_str path, struct tw_request *request)
{
    struct tw_str pattern = tw_str_of(route_pattern);
    size_t captured = 0;

    while (pattern.size && path.size) {
        struct tw_str wanted = tw_str_take_until(&pattern, '/');
        struct tw_str given = tw_str_take_until(&path, '/');

        if (!tw_str_starts(wanted, TW_STR("{"))) {
            if (!tw_str_equal(wanted, given))
                return false;
        } else if (!given.size ||
                   !tw_percent_decode(given, request->captures[captured++], TW_MAX_CAPTURE_BYTES)) {
            return false;
        }
    }
    return !pattern.size && !path.size;
}

bool tw_api_route(const char *method, const char *path, struct tw_request *request,
                  struct tw_response *response)
{
    const char *served_as = strcmp(method, "HEAD") == 0 ? "GET" : method;
    struct tw_str rest = tw_str_of(path);
    bool under_prefix = tw_str_take(&rest, TW_STR(TW_API_PREFIX));
    bool path_exists = false;
    struct tw_error refusal;

    for (size_t i = 0; under_prefix && i < tw_route_count(); i++) {
        if (!matches(tw_routes()[i].pattern, rest, request))
            continue;
        path_exists = true;
        request->route = &tw_routes()[i];
        if (strcmp(tw_routes()[i].method, served_as) == 0)
            return true;
    }
    if (path_exists)
        tw_error_set(&refusal, TW_ERR_INVALID, "The method %.20s is not allowed on %.300s", method,
                     path);
    else
        tw_error_set(&refusal, TW_ERR_NOT_FOUND,
                     "No such route: %.300s (the API is under " TW_API_PREFIX ")", path);
    tw_response_refuse(response, path_exists ? 405 : 404, refusal.message);
    return false;
}
