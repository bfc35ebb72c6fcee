#include "base/text/decimal.h"

#include <float.h>
#include <math.h>

#include "base/hash.h"

/* The values of a number's eight digits, one in each byte and the first lowest. Each step splits
 * all parts at once, dividing by a multiplication. */
static inline uint64_t eight_digits(uint64_t number)
{
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & UINT64_C(0x0000007f0000007f);
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = twos * 103 >> 10 & UINT64_C(0x000f000f000f000f);

    return tens | (twos - 10 * tens) << 8;
}

/* It writes up to seven bytes past what it returns. */
static uint8_t *put_digits(uint8_t *to, uint64_t number)
{
    enum { NINE_DIGITS = 100000000 };
    const uint64_t zeros = UINT64_MAX / 0xff * '0';
    uint64_t digits = eight_digits(number % NINE_DIGITS);
    unsigned leading_zeros = 0;

    if (number >= NINE_DIGITS)
        to = put_digits(to, number / NINE_DIGITS);
    else
        leading_zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    tw_store64(to, (digits + zeros) >> 8 * leading_zeros);
    return to + 8 - leading_zeros;
}

uint8_t *tw_put_integer(uint8_t *to, int64_t value)
{
    *to = '-';
    return put_digits(to + (value < 0), value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

/* `value` times `scale`, rounded as printf() would: exactly, and a tie to the even side. */
static uint64_t scaled(double value, uint64_t scale)
{
    int exponent;
    uint64_t mantissa = (uint64_t)(frexp(value, &exponent) * (double)(UINT64_C(1) << DBL_MANT_DIG));
    int shift = DBL_MANT_DIG - exponent;
    tw_u128 product = (tw_u128)mantissa * scale;

    return (uint64_t)((product + ((tw_u128)1 << (shift - 1)) - 1 + (product >> shift & 1)) >>
                      shift);
}

struct tw_str tw_rounded_text(double value, int decimals, char *end)
{
    uint64_t scale = 1;
    char *at = end;

    for (int i = 0; i < decimals; i++)
        scale *= 10;
    uint64_t rest = scaled(fabs(value), scale);

    for (; decimals && rest % 10 == 0; decimals--)
        rest /= 10;
    for (int place = 1; rest || place <= decimals + 1; place++, rest /= 10) {
        *--at = (char)('0' + rest % 10);
        if (place == decimals)
            *--at = '.';
    }
    if (value < 0)
        *--at = '-';
    return tw_str_between(at, end);
}

void tw_buffer_add_real(struct tw_buffer *buffer, double value)
{
    const double size = fabs(value);
    int decimals = DBL_DIG - 1 + (size < 1) + (size < 0.1) + (size < 0.01) + (size < 0.001);
    char text[32];

    if (!(size >= 1e-4 && size < 1e14)) {
        tw_buffer_printf(buffer, "%.15g", value);
        return;
    }
    for (uint64_t whole = (uint64_t)size; whole >= 10; whole /= 10)
        decimals--;
    tw_buffer_add_str(buffer, tw_rounded_text(value, decimals, text + sizeof text));
}
