#include "api/filter/quantity.h"

#include <math.h>

#include "base/macros.h"

enum { MAX_DIGITS = 40, NS_EXPONENT = 9 };

#define DAY_NS 86400e9L

/* A number is `digits` times ten to the `exponent`, which keeps "1.1ms" exact. */
struct decimal {
    long double digits;
    int exponent;
};

static int take_digits(struct tw_str *text, struct decimal *number)
{
    int count = 0;

    for (; count < MAX_DIGITS && text->size && tw_is_digit(text->data[0]); count++) {
        number->digits = number->digits * 10 + (text->data[0] - '0');
        *text = tw_str_skip(*text, 1);
    }
    return count;
}

static bool take_decimal(struct tw_str *text, struct decimal *number)
{
    *number = (struct decimal){ 0 };
    int whole = take_digits(text, number);

    if (tw_str_take_char(text, '.'))
        number->exponent = -take_digits(text, number);
    return whole || number->exponent;
}

static long double scaled(struct decimal number, int more)
{
    long double power = 1;

    number.exponent += more;
    for (int i = 0; i < number.exponent || i < -number.exponent; i++)
        power *= 10;
    return number.exponent < 0 ? number.digits / power : number.digits * power;
}

static bool read_suffix(struct tw_str text, int *exponent)
{
    static const struct {
        const char *text;
        int exponent;
    } suffixes[] = {
        { "", 0 },   { "ns", 0 }, { "us", 3 }, { "µs", 3 }, { "ms", 6 },  { "s", 9 },
        { "k", 3 },  { "K", 3 },  { "M", 6 },  { "G", 9 },  { "T", 12 },  { "P", 15 },
        { "m", -3 }, { "u", -6 }, { "µ", -6 }, { "n", -9 }, { "p", -12 },
    };

    tw_str_take_blanks(&text);
    for (size_t i = 0; i < TW_ARRAY_LEN(suffixes); i++) {
        *exponent = suffixes[i].exponent;
        if (tw_str_equal(text, tw_str_of(suffixes[i].text)))
            return true;
    }
    return false;
}

/* Trace Compass writes the fraction in groups: "12:00:01.250 000 000". */
static bool read_time_of_day(struct tw_str text, long double *ns)
{
    struct decimal seconds;
    int64_t hours;
    int64_t minutes;

    if (!tw_str_take_digits(&text, &hours) || !tw_str_take_char(&text, ':') ||
        !tw_str_take_digits(&text, &minutes) || !tw_str_take_char(&text, ':') ||
        !take_decimal(&text, &seconds) || hours > 23 || minutes > 59)
        return false;
    while (seconds.exponent < 0 && seconds.exponent > -NS_EXPONENT && tw_str_take_blanks(&text))
        seconds.exponent -= take_digits(&text, &seconds);
    *ns = (long double)(hours * 60 + minutes) * 60e9L + scaled(seconds, NS_EXPONENT);
    return !text.size;
}

bool tw_quantity_parse(struct tw_str text, struct tw_quantity *quantity)
{
    struct tw_str rest = text;
    int sign = tw_str_take_char(&rest, '-') ? -1 : 1;
    struct decimal number;
    uint64_t bits = 0;
    int exponent;

    *quantity = (struct tw_quantity){ 0 };
    if (tw_str_starts(rest, TW_STR("0x"))) {
        bool ok = tw_str_take_hex(&rest, &bits) && !rest.size;

        quantity->value = sign * (long double)bits;
        return ok;
    }
    if (!take_decimal(&rest, &number))
        return false;
    if (read_suffix(rest, &exponent)) {
        quantity->value = sign * scaled(number, exponent);
        return true;
    }
    quantity->is_time_of_day = true;
    return read_time_of_day(text, &quantity->value);
}

int tw_quantity_compare(struct tw_quantity a, struct tw_quantity b)
{
    if (a.is_time_of_day || b.is_time_of_day) {
        a.value = fmodl(a.value, DAY_NS);
        b.value = fmodl(b.value, DAY_NS);
    }
    return TW_COMPARE(a.value, b.value);
}
