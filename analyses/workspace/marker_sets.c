#include "analyses/workspace/marker_sets.h"

#include <math.h>
#include <stdio.h>

enum { SAMPLES_PER_MARK = 4, DEFAULT_COLOR = 0x3c78d8 };

/* A long double holds every time exactly, and so keeps a fractional period from drifting. */
struct marker {
    const char *name;
    long double period_ns;
    int64_t origin_ns, duration_ns; /* A negative duration stands for the whole period. */
    uint32_t color;
};

static const json_t *marker_at(const json_t *parameters, size_t place)
{
    return json_array_get(json_object_get(parameters, "markers"), place);
}

/* The schema has been checked. `origin_ns` holds its default. */
static bool read_marker(const json_t *given, struct marker *marker, struct tw_error *err)
{
    const char *color = json_string_value(json_object_get(given, "color"));

    marker->name = json_string_value(json_object_get(given, "name"));
    marker->period_ns = json_number_value(json_object_get(given, "period"));
    marker->duration_ns = -1;
    marker->color = color ? (uint32_t)strtoul(color + 1, NULL, 16) : DEFAULT_COLOR;
    if (!tw_param_time(given, "origin", &marker->origin_ns, err) ||
        !tw_param_time(given, "duration", &marker->duration_ns, err))
        return false;
    return marker->duration_ns <= marker->period_ns ||
           tw_param_reject("duration", "no longer than the period", err);
}

static bool check(const struct tw_question *question, struct tw_error *err)
{
    struct marker marker;

    for (size_t i = 0; marker_at(question->params, i); i++) {
        if (!read_marker(marker_at(question->params, i), &marker, err))
            return false;
    }
    return true;
}

#define ORIGIN_SCHEMA TW_SCHEMA_TIME("The time of mark 0; by default, the experiment's start")
#define MARKER_SCHEMA                                                                              \
    "{\"type\":\"object\",\"properties\":{"                                                        \
    "\"name\":{\"type\":\"string\",\"minLength\":1,\"maxLength\":60,"                              \
    "\"description\":\"Its category, and the start of each label\"},"                              \
    "\"period\":{\"type\":\"number\",\"minimum\":1,\"maximum\":1e18,"                              \
    "\"description\":\"Nanoseconds from one mark to the next; may have a fraction\"},"             \
    "\"duration\":{\"type\":\"integer\",\"minimum\":0,"                                            \
    "\"description\":\"Nanoseconds that each mark lasts; by default, until the next\"},"           \
    "\"color\":{\"type\":\"string\",\"pattern\":\"^#[0-9a-fA-F]{6}$\"},"                           \
    "\"origin\":" ORIGIN_SCHEMA "},"                                                               \
    "\"required\":[\"name\",\"period\"],\"additionalProperties\":false}"

const struct tw_config_type tw_marker_set_type = {
    .id = "tracewell.marker_set",
    .name = "Marker set",
    .description = "Evenly spaced marks to lay over time graphs, such as frames or time slots",
    .schema = "{\"type\":\"object\",\"properties\":{\"markers\":{\"type\":\"array\",\"minItems\":1,"
              "\"maxItems\":16,\"items\":" MARKER_SCHEMA "}},\"required\":[\"markers\"],"
              "\"additionalProperties\":false}",
    .check = check,
};

const struct tw_output_class tw_marker_sets_output = {
    .id = "tracewell.marker_sets",
    .name = "Marker Sets",
    .description = "Lay evenly spaced marks over this experiment's time graphs",
    .type = TW_OUTPUT_NONE,
    .config_types = (const struct tw_config_type *const[]){ &tw_marker_set_type, NULL },
};

const char *tw_marker_category(const struct tw_config *set, size_t place)
{
    return json_string_value(json_object_get(marker_at(set->parameters, place), "name"));
}

static int64_t start_of(const struct marker *marker, long double number)
{
    long double ts_ns = marker->origin_ns + roundl(number * marker->period_ns);

    return (int64_t)fmaxl(TW_TIME_MIN, fminl(ts_ns, TW_TIME_MAX));
}

void tw_marker_send(const struct tw_config *set, size_t place, struct tw_range span,
                    struct tw_window window,
                    void (*send)(void *context, struct tw_range times, struct tw_str label,
                                 const struct tw_style *style),
                    void *context)
{
    struct marker marker = { .origin_ns = span.start_ns };
    struct tw_error err;

    if (!read_marker(marker_at(set->parameters, place), &marker, &err))
        return;
    long double first = floorl((window.range.start_ns - marker.origin_ns) / marker.period_ns);
    long double last = ceill((window.range.end_ns - marker.origin_ns) / marker.period_ns);
    uint32_t most = window.samples / SAMPLES_PER_MARK + 2;
    long double stride = 1; /* A power of two, so that marks stay put as the view moves. */

    while ((last - first) / stride > most)
        stride *= 2;
    first = floorl(first / stride) * stride;
    for (uint32_t step = 0; step <= most + 1 && first + step * stride <= last; step++) {
        long double number = first + step * stride;
        bool tiles = marker.duration_ns < 0;
        struct tw_range times = { start_of(&marker, number), start_of(&marker, number + 1) };
        struct tw_style style = {
            marker.name, NULL, marker.color,
            1,           NULL, tiles && fmodl(number / stride, 2) != 0 ? 0.05 : 0.2
        };
        char label[300];

        if (!tiles)
            times.end_ns = tw_time_clamp(times.start_ns + marker.duration_ns);
        snprintf(label, sizeof label, "%s %.0Lf", marker.name, number);
        if (times.start_ns <= window.range.end_ns &&
            (times.end_ns > window.range.start_ns || times.start_ns == window.range.start_ns))
            send(context, times, tw_str_of(label), &style);
    }
}
