/* The input is a filter, and after a NUL the value of every field. */
#include <stdlib.h>

#include "api/filter/filter.h"
#include "tests/fuzz/harness.h"

static bool subject(void *value, struct tw_str name, const struct tw_filter_test *test)
{
    if (name.data && !name.size)
        abort();
    return tw_filter_test_passes(test, *(struct tw_str *)value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct tw_str value = { (const char *)data, size };
    struct tw_error err;
    struct tw_filter *filter = tw_filter_parse(tw_str_take_until(&value, '\0'), &err);

    if (!filter) {
        if (err.code != TW_ERR_INVALID)
            abort();
        return 0;
    }
    bool first = tw_filter_matches(filter, subject, &value);

    if (tw_filter_matches(filter, subject, &value) != first && !tw_filter_gave_up(filter))
        abort();
    tw_filter_destroy(filter);
    return 0;
}
