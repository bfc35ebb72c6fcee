/* Seeded arrows, held against a plain array at every zoom level. */
#include "storage/series/arrows.h"
#include "tests/unit/support.h"

enum { ARROWS = 20000 };

static bool touches(const struct tw_arrow *arrow, struct tw_range range)
{
    return arrow->start_ns <= range.end_ns && arrow->end_ns >= range.start_ns;
}

/* An arrow's source is its place in `plain`. */
static void store_arrows(struct tw_store *store, struct tw_arrow *plain, uint64_t seed,
                         bool regular)
{
    struct tw_budget budget = { .limit_bytes = TW_MIB(1) };
    struct tw_arrows_builder builder = { .writer = { store, &budget } };
    int64_t now_ns = 1000;
    struct tw_error err;

    for (uint32_t i = 0; i < ARROWS; i++) {
        now_ns += regular ? 100 : (int64_t)tw_test_random(&seed, 1 << tw_test_random(&seed, 16));
        int64_t length_ns =
            (int64_t)tw_test_random(&seed, 1 << tw_test_random(&seed, regular ? 6 : 28));

        plain[i] =
            (struct tw_arrow){ now_ns - length_ns, now_ns, i, (uint32_t)tw_test_random(&seed, 99) };
        tw_arrows_add(&builder, plain[i]);
    }
    assert_ok(tw_arrows_finish(&builder, "arrows", &err), &err);
    tw_arrows_builder_free(&builder);
}

static void check_query(const struct tw_arrows *arrows, const struct tw_arrow *plain,
                        struct tw_range range, uint32_t samples, tw_arrow_list *found)
{
    bool given[ARROWS] = { false };
    size_t touching = 0;
    struct tw_error err;

    assert_ok(tw_arrows_query(arrows, range, samples, found, &err), &err);
    for (size_t i = 0; i < ARROWS; i++)
        touching += touches(&plain[i], range);
    for (size_t i = 0; i < found->count; i++) {
        const struct tw_arrow *arrow = &found->items[i];

        assert_memory_equal(arrow, &plain[arrow->source], sizeof *arrow);
        assert_true(touches(arrow, range) && !given[arrow->source]);
        assert_true(i == 0 || arrow[-1].end_ns <= arrow->end_ns);
        given[arrow->source] = true;
    }
    if (touching <= samples)
        assert_int_equal(found->count, touching);
    else
        assert_in_range(found->count, 1, 2 * samples);
}

static void check_seed(uint64_t seed, bool regular)
{
    static struct tw_arrow plain[ARROWS];
    tw_arrow_list found = { 0 };
    struct tw_arrows arrows;
    struct tw_error err;
    struct tw_store *store = tw_store_create(tw_test_path("arrows").text, NULL, &err);

    assert_ok(store, &err);
    store_arrows(store, plain, seed, regular);
    assert_ok(tw_arrows_open(&arrows, store, "arrows", &err), &err);
    int64_t last_ns = plain[ARROWS - 1].end_ns;

    for (int64_t width = 2 * last_ns; width; width /= 2) {
        int64_t edge_ns = plain[tw_test_random(&seed, ARROWS)].start_ns;

        for (uint32_t samples = 1; samples < ARROWS; samples *= 9) {
            check_query(&arrows, plain, (struct tw_range){ edge_ns - width + 1, edge_ns }, samples,
                        &found);
            check_query(&arrows, plain, (struct tw_range){ edge_ns, edge_ns + width }, samples,
                        &found);
        }
    }
    check_query(&arrows, plain, (struct tw_range){ 1000, last_ns }, 100, &found);
    for (size_t i = 1; regular && i < found.count; i++)
        assert_in_range(found.items[i].end_ns - found.items[i - 1].end_ns, 0, last_ns / 25);
    assert_true(!regular || found.count >= 50);
    free(found.items);
    tw_store_close(store);
}

static void arrows_of_all_lengths_are_found_at_every_zoom_level(void **unused)
{
    (void)unused;
    for (uint64_t seed = 0; seed < 4; seed++)
        check_seed(seed, false);
}

static void too_many_arrows_are_thinned_evenly(void **unused)
{
    (void)unused;
    check_seed(9, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arrows_of_all_lengths_are_found_at_every_zoom_level),
        cmocka_unit_test(too_many_arrows_are_thinned_evenly),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
