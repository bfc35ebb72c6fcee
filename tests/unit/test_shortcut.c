/* The shortcut into a store, held against what was appended. */
#include <fcntl.h>
#include <unistd.h>

#include "storage/shortcut.h"
#include "storage/store.h"
#include "tests/unit/support.h"

enum { LONG_BYTES = 3 * TW_STORE_PAGE_BYTES };

static char noise[LONG_BYTES + 1000];

/* Blocks of one size come in runs, so that leaves hold from one to over a thousand. */
static struct tw_str contents_of(tw_block_id id, size_t usual_bytes)
{
    static const size_t sizes[] = { 0, 3, 100, 700, TW_SMALL_BLOCK_BYTES };
    size_t size = usual_bytes ? usual_bytes : sizes[id / 1500 % TW_ARRAY_LEN(sizes)];

    return (struct tw_str){ noise + id % 1000, id % 2000 == 0 ? LONG_BYTES : size };
}

static struct tw_path write_store(const char *name, tw_block_id count, size_t usual_bytes)
{
    struct tw_path path = tw_test_path(name);
    struct tw_error err;
    struct tw_store *store = tw_store_create(path.text, &err);
    uint64_t seed = 1;

    assert_ok(store, &err);
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (char)tw_test_random(&seed, 256);
    for (tw_block_id id = 1; id <= count; id++)
        assert_int_equal(tw_store_append(store, contents_of(id, usual_bytes), &err), id);
    assert_ok(tw_store_commit(store, &err), &err);
    tw_store_close(store);
    return path;
}

/* In order, and then at random. */
static void check_blocks(const char *name, tw_block_id count, size_t usual_bytes)
{
    int fd = open(write_store(name, count, usual_bytes).text, O_RDONLY);
    struct tw_shortcut *shortcut = tw_shortcut_create(fd);
    struct tw_str found;
    int64_t checksum;
    uint64_t seed = 2;
    size_t missed = 0;

    for (tw_block_id turn = 1; turn <= 2 * count; turn++) {
        tw_block_id id = turn <= count ? turn : 1 + (tw_block_id)tw_test_random(&seed, count);
        struct tw_str wanted = contents_of(id, usual_bytes);

        if (tw_shortcut_find(shortcut, id, &found, &checksum))
            assert_true(tw_str_equal(found, wanted));
        else
            missed += wanted.size != LONG_BYTES;
    }
    assert_in_range(missed, 0, count / 1000); /* Those with a short checksum. */
    assert_false(tw_shortcut_find(shortcut, TW_NO_BLOCK, &found, &checksum));
    assert_false(tw_shortcut_find(shortcut, count + 1, &found, &checksum));
    assert_false(tw_shortcut_find(shortcut, UINT32_MAX, &found, &checksum));
    tw_shortcut_destroy(shortcut);
    close(fd);
}

static void small_blocks_are_found_in_trees_of_every_height(void **state)
{
    (void)state;
    check_blocks("one leaf", 3, 50);
    check_blocks("one level", 9000, 0);
    check_blocks("two levels", 2500, TW_STORE_PAGE_BYTES / 2 + 1);
}

static void damage_to_a_page_never_leads_out_of_it(void **state)
{
    enum { COUNT = 200, DAMAGED_PAGES = 6 };
    int fd = open(write_store("damaged", COUNT, 300).text, O_RDWR);
    uint64_t seed = 3;

    (void)state;
    for (int turn = 0; turn < 1000; turn++) {
        uint64_t within = tw_test_random(&seed, 40);
        off_t at = (off_t)(TW_STORE_PAGE_BYTES * (1 + tw_test_random(&seed, DAMAGED_PAGES)) +
                           (turn % 2 ? within : TW_STORE_PAGE_BYTES - 1 - within));
        char before;

        assert_int_equal(pread(fd, &before, 1, at), 1);
        assert_int_equal(pwrite(fd, &noise[turn], 1, at), 1);
        struct tw_shortcut *shortcut = tw_shortcut_create(fd);
        struct tw_str found;
        int64_t checksum;

        for (tw_block_id id = 1; id <= COUNT; id++) {
            if (tw_shortcut_find(shortcut, id, &found, &checksum))
                assert_in_range(found.size, 0, TW_STORE_PAGE_BYTES);
        }
        tw_shortcut_destroy(shortcut);
        assert_int_equal(pwrite(fd, &before, 1, at), 1);
    }
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_blocks_are_found_in_trees_of_every_height),
        cmocka_unit_test(damage_to_a_page_never_leads_out_of_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
