#include "base/units.h"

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

struct tw_label tw_label_duration(double duration_ns)
{
    static const char *const units[] = { "ns", "µs", "ms", "s", NULL };

    if (isnan(duration_ns))
        return (struct tw_label){ "---" };
    return duration_ns == 0 ? (struct tw_label){ "0" } : scaled(duration_ns, units);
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
