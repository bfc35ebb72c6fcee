#include "base/str.h"

#include <math.h>
#include <stdlib.h>

#include "base/macros.h"

static int hex_digit(char c)
{
    int lower = c | 0x20;

    if (tw_is_digit(c))
        return c - '0';
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

bool tw_str_take_hex(struct tw_str *text, uint64_t *value)
{
    struct tw_str rest = *text;
    uint64_t sum = 0;
    size_t count = 0;

    tw_str_take(&rest, TW_STR("0x"));
    while (count < rest.size && hex_digit(rest.data[count]) >= 0)
        sum = sum << 4 | (uint64_t)hex_digit(rest.data[count++]);
    if (count == 0 || count > 16)
        return false;
    *value = sum;
    *text = tw_str_skip(rest, count);
    return true;
}

bool tw_str_to_real(struct tw_str text, double *value)
{
    char copy[64];
    char *end;

    if (!text.size || text.size >= sizeof copy)
        return false;
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    *value = strtod(copy, &end);
    return end == copy + text.size && isfinite(*value);
}

static bool is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

struct tw_str tw_str_trim(struct tw_str text)
{
    while (tw_str_take(&text, TW_STR("        "))) {
    }
    while (text.size && is_space(text.data[0]))
        text = tw_str_skip(text, 1);
    while (text.size && is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

int tw_str_compare(struct tw_str a, struct tw_str b)
{
    size_t common = TW_MIN(a.size, b.size);
    int order = common ? memcmp(a.data, b.data, common) : 0;

    return order ? order : TW_COMPARE(a.size, b.size);
}

size_t tw_str_utf8_length(struct tw_str text)
{
    static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t point = bytes[0] & (0x7fU >> length);

    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || text.size < length)
        return 0;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < smallest[length] || point > 0x10ffff || surrogate ? 0 : length;
}
