#include "base/packing.h"
#include "base/prefixed.h"
#include "tests/unit/support.h"

static uint64_t random_bits(uint64_t *seed, unsigned width)
{
    uint64_t word = 0;

    for (int i = 0; i < 4; i++)
        word = word << 16 | tw_test_random(seed, 1 << 16);
    return width ? word >> (64 - width) : 0;
}

static void check_pack(const int64_t *numbers, size_t count, size_t most_bytes)
{
    struct tw_buffer bytes = { 0 };
    int64_t copy[TW_PACK_NUMBERS];

    tw_pack(numbers, count, &bytes);
    assert_in_range(bytes.size, 2, most_bytes);
    tw_pack_end(&bytes);
    struct tw_decoder in = tw_buffer_decoder(&bytes);

    tw_unpack(&in, copy, count);
    assert_false(in.failed);
    assert_memory_equal(copy, numbers, count * sizeof *copy);
    bytes.size--;
    in = tw_buffer_decoder(&bytes);
    tw_unpack(&in, copy, count);
    assert_true(in.failed);
    tw_buffer_free(&bytes);
}

static void packs_of_any_width_come_back_and_take_only_that_width(void **unused)
{
    int64_t numbers[TW_PACK_NUMBERS];
    uint64_t seed = 1;

    (void)unused;
    for (unsigned width = 0; width <= 64; width++) {
        for (size_t count = 1; count <= TW_PACK_NUMBERS; count += 51) {
            uint64_t unit = count % 2 && width < 50 ? 1000 : 1;

            for (size_t i = 0; i < count; i++)
                numbers[i] = tw_advance(-77, random_bits(&seed, width) * unit);
            check_pack(numbers, count, 12 + count * (width > 56 ? 64 : width) / 8);
        }
    }
}

static void prefixed_numbers_come_back_and_fail_if_cut(void **unused)
{
    (void)unused;
    for (unsigned bit = 0; bit < 64; bit++) {
        for (uint64_t value = (UINT64_C(1) << bit) - 1; value <= UINT64_C(1) << bit; value++) {
            uint8_t bytes[TW_PREFIXED_BYTES], varint[TW_VARINT_MAX_BYTES];
            const uint8_t *end = tw_prefixed_put(bytes, value);
            struct tw_decoder whole = { bytes, end }, cut = { bytes, end - 1 };

            assert_true(end - bytes <= tw_varint_put(varint, value) - varint);
            assert_int_equal(tw_decode_prefixed(&whole), value);
            assert_true(whole.at == end && !whole.failed);
            assert_int_equal(tw_decode_prefixed(&cut), 0);
            assert_true(cut.failed);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packs_of_any_width_come_back_and_take_only_that_width),
        cmocka_unit_test(prefixed_numbers_come_back_and_fail_if_cut),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
