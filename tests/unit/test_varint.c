#include "base/varint.h"
#include "tests/unit/support.h"

/* With a word's worth of bytes left it is decoded another way. */
static void check_varint(uint64_t value, size_t following_bytes, uint8_t filler)
{
    uint8_t bytes[2 * TW_VARINT_MAX_BYTES];

    memset(bytes, filler, sizeof bytes);
    const uint8_t *end = tw_varint_put(bytes, value);
    struct tw_decoder whole = { bytes, end + following_bytes, false };
    struct tw_decoder cut = { bytes, end - 1, false };

    assert_int_equal(tw_decode_varint(&whole), value);
    assert_int_equal(tw_decoder_left(&whole), following_bytes);
    assert_false(whole.failed);
    assert_int_equal(tw_decode_varint(&cut), 0);
    assert_true(cut.failed);
}

static void varints_of_any_length_come_back_whatever_follows_and_fail_if_cut(void **unused)
{
    (void)unused;
    for (unsigned shift = 0; shift < 64; shift++) {
        for (size_t following_bytes = 0; following_bytes <= 8; following_bytes++) {
            check_varint(UINT64_MAX >> shift, following_bytes, 0);
            check_varint(UINT64_C(1) << shift, following_bytes, 0xff);
            check_varint(UINT64_C(0x9e3779b97f4a7c15) >> shift, following_bytes, 0x7f);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(varints_of_any_length_come_back_whatever_follows_and_fail_if_cut),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
