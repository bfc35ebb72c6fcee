#include <ctype.h>
#include <stdio.h>

#include "api/request/api.h"
#include "tests/unit/support.h"

/* The word of a line like "  word:" with exactly this indentation, or false. */
static bool read_key(const char *line, size_t indentation, char *key, size_t key_bytes)
{
    size_t length = strcspn(line + strspn(line, " "), ":");

    return strspn(line, " ") == indentation && strcmp(line + indentation + length, ":\n") == 0 &&
           snprintf(key, key_bytes, "%.*s", (int)length, line + indentation) > 0;
}

static void expect_route(char *method, const char *pattern)
{
    struct tw_response response = TW_EMPTY_RESPONSE;
    struct tw_request request;
    char path[512];

    for (char *at = method; *at; at++)
        *at = (char)toupper(*at);
    /* The name of a capture can stand for its value. */
    snprintf(path, sizeof path, TW_API_PREFIX "%s", pattern);
    if (!tw_api_route(method, path, &request, &response))
        fail_msg("%s %s is not served", method, pattern);
    assert_string_equal(request.route->pattern, pattern);
}

static void the_description_has_exactly_the_routes_served(void **state)
{
    FILE *file = fopen(TW_SOURCE_FOLDER "/openapi.yaml", "re");
    char section[32] = "";
    char pattern[256] = "";
    char line[512];
    char key[32];
    size_t described = 0;

    (void)state;
    assert_non_null(file);
    while (fgets(line, sizeof line, file)) {
        if (read_key(line, 0, section, sizeof section) || strcmp(section, "paths") != 0 ||
            read_key(line, 2, pattern, sizeof pattern) || !read_key(line, 4, key, sizeof key) ||
            strcmp(key, "parameters") == 0)
            continue;
        expect_route(key, pattern);
        described++;
    }
    fclose(file);
    assert_int_equal(described, tw_route_count());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_description_has_exactly_the_routes_served),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
