#include "base/text/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Each unit is a thousand of the one before; the list ends with NULL. */
static struct tw_label scaled(double value, const char *const *units)
{
    struct tw_label label;
    char number[32];
    double scale = 1;

    for (; units[1] && fabs(value) >= 1000 * scale; units++)
        scale *= 1000;
    snprintf(number, sizeof number, "%.3f", round(value * 1000 / scale) / 1000);
    size_t length = strlen(number);

    while (number[length - 1] == '0')
        length--;
    length -= number[length - 1] == '.';
    snprintf(label.text, sizeof label.text, "%.*s %s", (int)length, number, *units);
    return label;
}

const char *tw_unit_name(enum tw_unit unit)
{
    return unit == TW_UNIT_NS ? "ns" : unit == TW_UNIT_BYTES ? "bytes" : "count";
}

struct tw_label tw_label_duration(double duration_ns)
{
    static const char *const units[] = { "ns", "µs", "ms", "s", NULL };

    if (isnan(duration_ns))
        return (struct tw_label){ "---" };
    return duration_ns == 0 ? (struct tw_label){ "0" } : scaled(duration_ns, units);
}

struct tw_label tw_label_weight(double weight, enum tw_unit unit)
{
    static const char *const sizes[] = { "B", "kB", "MB", "GB", "TB", NULL };

    if (unit == TW_UNIT_NS || isnan(weight))
        return tw_label_duration(weight);
    if (unit == TW_UNIT_BYTES)
        return scaled(weight, sizes);
    return tw_label_grouped(fabs(weight) < 0x1p63 ? llround(weight)
                            : weight < 0          ? INT64_MIN
                                                  : INT64_MAX);
}

struct tw_label tw_label_frequency(int64_t khz)
{
    static const char *const units[] = { "kHz", "MHz", "GHz", NULL };

    return scaled((double)khz, units);
}

struct tw_label tw_label_integer(int64_t value)
{
    struct tw_label label;

    snprintf(label.text, sizeof label.text, "%" PRId64, value);
    return label;
}

struct tw_label tw_label_grouped(int64_t value)
{
    const struct tw_label plain = tw_label_integer(value);
    struct tw_label label = { { 0 } };
    size_t length = strlen(plain.text);

    for (size_t from = 0, to = 0; from < length; from++) {
        if (from > (value < 0) && (length - from) % 3 == 0)
            label.text[to++] = ',';
        label.text[to++] = plain.text[from];
    }
    return label;
}

struct tw_label tw_label_time_of_day(int64_t ts_ns)
{
    const int64_t second_ns = 1000000000;
    const int64_t day_ns = 86400 * second_ns;
    int64_t today_ns = (ts_ns % day_ns + day_ns) % day_ns;
    int seconds = (int)(today_ns / second_ns);
    int nanos = (int)(today_ns % second_ns);
    struct tw_label label;

    snprintf(label.text, sizeof label.text, "%02d:%02d:%02d.%03d %03d %03d", seconds / 3600,
             seconds / 60 % 60, seconds % 60, nanos / 1000000, nanos / 1000 % 1000, nanos % 1000);
    return label;
}
