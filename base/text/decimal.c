#include "base/text/decimal.h"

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
