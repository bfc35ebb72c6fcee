#include "readers/json/numbers.h"

#include "base/macros.h"
#include "base/range.h"

enum {
    NS_DIGITS = 3,
    PART_DIGITS = 9,
    SAFE_DIGITS = 18,
    DOUBLE_DIGITS = 15,
    LARGEST_EXPONENT = 1 << 30
};

static const int64_t powers_of_ten[DOUBLE_DIGITS + 1] = {
    1,
    10,
    100,
    1000,
    10000,
    100000,
    1000000,
    10000000,
    100000000,
    1000000000,
    10000000000,
    100000000000,
    1000000000000,
    10000000000000,
    100000000000000,
    1000000000000000,
};

struct decimal {
    struct tw_str whole, fraction;
    uint64_t digits; /* Of both together. It wraps past SAFE_DIGITS. */
    bool negative;
};

static inline struct tw_str take_run(struct tw_str *text, uint64_t *sum)
{
    struct tw_str run = { text->data, 0 };

    for (unsigned digit; run.size < text->size && (digit = (uint8_t)run.data[run.size] - '0') < 10;
         run.size++)
        *sum = *sum * 10 + digit;
    *text = tw_str_skip(*text, run.size);
    return run;
}

static inline bool take_decimal(struct tw_str *text, struct decimal *number)
{
    number->digits = 0;
    number->negative = tw_str_take_char(text, '-');
    number->whole = take_run(text, &number->digits);
    number->fraction = tw_str_take_char(text, '.') ? take_run(text, &number->digits) : TW_STR("");
    return number->whole.size || number->fraction.size;
}

static bool read_exponent(struct tw_str text, int64_t *exponent)
{
    *exponent = 0;
    if (!text.size)
        return true;
    if (!tw_str_take_char(&text, 'e') && !tw_str_take_char(&text, 'E'))
        return false;
    tw_str_take_char(&text, '+');
    return tw_str_to_int(text, exponent) && *exponent > -LARGEST_EXPONENT &&
           *exponent < LARGEST_EXPONENT;
}

/* The digit at this position, counted from the first that is written; 0 outside them. */
static int digit_at(struct decimal number, int64_t at)
{
    if (at < 0 || (size_t)at >= number.whole.size + number.fraction.size)
        return 0;
    return ((size_t)at < number.whole.size ? number.whole.data[at]
                                           : number.fraction.data[(size_t)at - number.whole.size]) -
           '0';
}

/* The number times 10^shift, cut to an integer, digit by digit. */
static bool scale(struct decimal number, int64_t shift, int64_t *result)
{
    int64_t whole = (int64_t)number.whole.size;
    int64_t written = whole + (int64_t)number.fraction.size;

    *result = 0;
    for (int64_t at = 0; at < whole + shift && (at < written || *result); at++) {
        int digit = digit_at(number, at);

        if (*result > (TW_TIME_MAX - digit) / 10)
            return false;
        *result = *result * 10 + digit;
    }
    return true;
}

/* Up to 15 digits, and perhaps three decimals. */
static inline bool read_usual_micros(struct tw_str text, int64_t *ns)
{
    enum { LOW_DIGITS = 8 };
    int64_t fraction = 0;
    int64_t high = 0;
    int64_t low;

    if (text.size > NS_DIGITS && text.data[text.size - NS_DIGITS - 1] == '.') {
        if (!tw_few_digits(tw_str_skip(text, text.size - NS_DIGITS), &fraction))
            return false;
        text.size -= NS_DIGITS + 1;
    }
    if (text.size > LOW_DIGITS) {
        if (text.size > SAFE_DIGITS - NS_DIGITS ||
            !tw_few_digits((struct tw_str){ text.data, text.size - LOW_DIGITS }, &high))
            return false;
        text = tw_str_skip(text, text.size - LOW_DIGITS);
    }
    if (!tw_few_digits(text, &low))
        return false;
    *ns = (high * powers_of_ten[LOW_DIGITS] + low) * powers_of_ten[NS_DIGITS] + fraction;
    return true;
}

/* The nine digits that scale() cuts off first. */
static int64_t parts_after(struct decimal number, int64_t shift)
{
    int64_t parts = 0;

    for (int64_t i = 0; i < PART_DIGITS; i++)
        parts = parts * 10 + digit_at(number, (int64_t)number.whole.size + shift + i);
    return parts;
}

static bool read_scaled(struct tw_str text, int64_t shift, struct tw_fine_time *time)
{
    struct decimal number;
    int64_t exponent;

    if (!take_decimal(&text, &number) || !read_exponent(text, &exponent) ||
        !scale(number, exponent + shift, &time->ns))
        return false;
    time->parts = parts_after(number, exponent + shift);
    if (time->parts && time->ns == TW_TIME_MAX)
        return false;
    if (number.negative)
        *time = time->parts ? (struct tw_fine_time){ -time->ns - 1, TW_PARTS_PER_NS - time->parts }
                            : (struct tw_fine_time){ -time->ns, 0 };
    return true;
}

bool tw_read_micros(struct tw_str text, struct tw_fine_time *time)
{
    time->parts = 0;
    return read_usual_micros(text, &time->ns) || read_scaled(text, NS_DIGITS, time);
}

bool tw_whole_number(struct tw_str text, int64_t *value)
{
    struct tw_fine_time number;

    if (!read_scaled(text, 0, &number))
        return false;
    *value = number.ns;
    return true;
}

bool tw_short_real(struct tw_str text, double *value)
{
    struct decimal number;

    if (!take_decimal(&text, &number) || text.size || !number.fraction.size ||
        number.whole.size + number.fraction.size > DOUBLE_DIGITS)
        return false;
    /* Both are exact as doubles, so their quotient is correctly rounded. */
    *value = (double)number.digits / (double)powers_of_ten[number.fraction.size];
    if (number.negative)
        *value = -*value;
    return true;
}
