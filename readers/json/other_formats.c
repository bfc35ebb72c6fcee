#include "readers/json/other_formats.h"

#include "base/macros.h"

const char *tw_json_other_format(struct tw_str head)
{
    static const struct {
        const char *keys[2]; /* Both occur early in it. */
        const char *what;
    } known[] = {
        { { "\"resourceSpans\"", "" }, "an OpenTelemetry (OTLP) export with no spans" },
        { { "\"resourceMetrics\"", "" }, "OpenTelemetry (OTLP) metrics" },
        { { "\"resourceLogs\"", "" }, "OpenTelemetry (OTLP) logs" },
    };

    for (size_t i = 0; i < TW_ARRAY_LEN(known); i++) {
        if (tw_str_find(head, tw_str_of(known[i].keys[0])) &&
            (!*known[i].keys[1] || tw_str_find(head, tw_str_of(known[i].keys[1]))))
            return known[i].what;
    }
    return NULL;
}
