#include "analyses/compare/threshold.h"

#include "base/str.h"

static const struct {
    const char *text;
    enum tw_unit unit;
    double scale;
} suffixes[] = {
    { "ns", TW_UNIT_NS, 1 },          { "us", TW_UNIT_NS, 1e3 },
    { "µs", TW_UNIT_NS, 1e3 },        { "ms", TW_UNIT_NS, 1e6 },
    { "s", TW_UNIT_NS, 1e9 },         { "", TW_UNIT_COUNT, 1 },
    { "k", TW_UNIT_COUNT, 1e3 },      { "M", TW_UNIT_COUNT, 1e6 },
    { "G", TW_UNIT_COUNT, 1e9 },      { "B", TW_UNIT_BYTES, 1 },
    { "kB", TW_UNIT_BYTES, 1e3 },     { "MB", TW_UNIT_BYTES, 1e6 },
    { "GB", TW_UNIT_BYTES, 1e9 },     { "KiB", TW_UNIT_BYTES, 0x1p10 },
    { "MiB", TW_UNIT_BYTES, 0x1p20 }, { "GiB", TW_UNIT_BYTES, 0x1p30 },
};

static bool set_limit(struct tw_threshold *threshold, double number, const char *suffix)
{
    if (strcmp(suffix, "%") == 0) {
        threshold->percent = number;
        return true;
    }
    for (size_t i = 0; i < TW_ARRAY_LEN(suffixes); i++) {
        if (strcmp(suffix, suffixes[i].text) != 0)
            continue;
        threshold->growth[suffixes[i].unit] =
            (int64_t)TW_MIN(number * suffixes[i].scale + 0.5, 0x1p62);
        threshold->units |= 1u << suffixes[i].unit;
        return true;
    }
    return false;
}

bool tw_threshold_parse(struct tw_threshold *threshold, const char *text, struct tw_error *err)
{
    size_t digits = strspn(text, "0123456789.");
    double number;

    if (!tw_str_to_real((struct tw_str){ text, digits }, &number) ||
        !set_limit(threshold, number, text + digits + (text[digits] == ' ')))
        return tw_fail(err, TW_ERR_INVALID,
                       "'%.100s' is not a limit such as 10%%, 5ms, 4MiB or, for a count, 2500",
                       text);
    threshold->is_set = true;
    return true;
}
