#include <stdlib.h>

#include "base/encoding/packing.h"
#include "tests/unit/support.h"

static uint64_t random_bits(uint64_t *seed, unsigned width)
{
    uint64_t word = 0;

    for (int i = 0; i < 4; i++)
        word = word << 16 | tw_test_random(seed, 1 << 16);
    return width ? word >> (64 - width) : 0;
}

static void check_pack(const uint64_t *numbers, size_t count, size_t most_bytes)
{
    struct tw_buffer bytes = { 0 };
    uint64_t copy[TW_PACK_NUMBERS];

    tw_pack_wide(numbers, count, &bytes);
    assert_in_range(bytes.size, 2, most_bytes);
    /* Of the exact size, so that a sanitizer sees any read past the end. */
    bytes.data = realloc(bytes.data, bytes.size);
    struct tw_decoder in = tw_buffer_decoder(&bytes);

    tw_unpack_wide(&in, copy, count);
    assert_true(!in.failed && !tw_decoder_left(&in));
    assert_memory_equal(copy, numbers, count * sizeof *copy);
    bytes.size--;
    in = tw_buffer_decoder(&bytes);
    tw_unpack_wide(&in, copy, count);
    assert_true(in.failed);
    tw_buffer_free(&bytes);
}

static void packs_of_any_width_come_back_and_take_only_that_width(void **unused)
{
    static const uint64_t units[] = { 1, 16, 125, 1000 };
    uint64_t numbers[TW_PACK_NUMBERS];
    uint64_t seed = 1;

    (void)unused;
    for (unsigned width = 0; width <= 64; width++) {
        for (size_t count = 1; count <= TW_PACK_NUMBERS; count += 7) {
            uint64_t unit = width <= 20 ? units[count % TW_ARRAY_LEN(units)] : 1;

            for (size_t i = 0; i < count; i++)
                numbers[i] = (width < 31 ? 77 : 0) + random_bits(&seed, width) * unit;
            check_pack(numbers, count, 14 + TW_PACK_ROOM(count) * width / 8);
        }
    }
}

/* Builds with a sanitizer run other code for packs, which must store the same. */
static void a_pack_has_the_bytes_that_its_format_describes(void **unused)
{
    static const uint8_t wanted[] = { 0xc3, 0x09, 0x83, 0x88, 0xc6, 0xfa };
    uint32_t numbers[TW_PACK_COLUMNS];
    struct tw_buffer bytes = { 0 };

    (void)unused;
    for (uint32_t i = 0; i < TW_PACK_COLUMNS; i++)
        numbers[i] = i * 1000 - 5;
    tw_pack(numbers, TW_PACK_COLUMNS, &bytes);
    assert_int_equal(bytes.size, sizeof wanted);
    assert_memory_equal(bytes.data, wanted, sizeof wanted);
    tw_buffer_free(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packs_of_any_width_come_back_and_take_only_that_width),
        cmocka_unit_test(a_pack_has_the_bytes_that_its_format_describes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
