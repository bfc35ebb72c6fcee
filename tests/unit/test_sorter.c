#include "analyses/engine/sorter.h"
#include "base/event/fields.h"
#include "tests/unit/support.h"

enum { BATCHES = 60, BATCH_EVENTS = 500 };

static void check_whole(const struct tw_batch *batch, const struct tw_event *event)
{
    struct tw_field field;
    int64_t named;

    assert_true(tw_str_to_int(tw_batch_text(batch, event->name), &named));
    assert_int_equal(named, event->tid % 97);
    assert_true(tw_fields_find(batch, event, TW_STR("place"), &field));
    assert_int_equal(field.integer, event->tid);
}

/* Takes what comes out of the sorter. */
struct checker {
    struct tw_event last;
    size_t count, runs, whole_blocks;
};

static void check_order(struct checker *checker, const struct tw_batch *batch)
{
    for (size_t i = 0; i < batch->events.count; i++, checker->count++) {
        const struct tw_event *event = &batch->events.items[i];

        assert_true(!checker->count || event->ts_ns > checker->last.ts_ns ||
                    (i && event->ts_ns == checker->last.ts_ns && event->tid > checker->last.tid));
        check_whole(batch, event);
        checker->last = *event;
    }
}

/* Into the sorter's store if `is_kept`, and otherwise straight to the checker. Returns how many
 * runs there have been. */
static size_t make_room(struct tw_sorter *sorter, bool is_kept, struct checker *checker)
{
    struct tw_batch batch = { 0 };
    struct tw_packed_events packed = { 0 };
    struct tw_error err;
    struct tw_codec *codec = tw_codec_create(&err);
    enum tw_step step;
    size_t run;

    for (; (step = tw_sorter_take(sorter, &batch, &run, &err)) == TW_STEP_ITEM;
         tw_batch_clear(&batch)) {
        if (is_kept)
            assert_ok(tw_events_pack(codec, &batch, false, &packed, &err) &&
                          tw_sorter_keep(sorter, run, &packed, &err),
                      &err);
        else
            check_order(checker, &batch);
    }
    assert_ok(step == TW_STEP_END, &err);
    tw_codec_destroy(codec);
    tw_buffer_free(&packed.bytes);
    tw_batch_free(&batch);
    return run + 1;
}

static void check_rest(struct tw_sorter *sorter, struct checker *checker)
{
    struct tw_packed_events packed = { 0 };
    struct tw_batch batch = { 0 };
    struct tw_buffer block = { 0 };
    struct tw_error err;
    struct tw_codec *codec = tw_codec_create(&err);
    enum tw_step step;

    while ((step = tw_sorter_next(sorter, &batch, &block, &err)) == TW_STEP_ITEM) {
        checker->whole_blocks += block.size > 0;
        if (block.size)
            assert_ok(tw_events_repack(codec, tw_buffer_str(&block), &batch, &packed, &err) &&
                          packed.block.ranked == batch.events.count &&
                          tw_codec_decode(codec, tw_buffer_str(&packed.bytes), &batch, &err),
                      &err);
        check_order(checker, &batch);
        tw_batch_clear(&batch);
        tw_buffer_clear(&block);
    }
    assert_ok(step == TW_STEP_END, &err);
    tw_codec_destroy(codec);
    tw_buffer_free(&packed.bytes);
    tw_buffer_free(&block);
    tw_batch_free(&batch);
}

/* An event's tid is its place in the source; its name and its field repeat that. */
static struct checker check_sorting(uint64_t disorder_ns, struct tw_sorter_limits limits,
                                    bool has_store)
{
    struct checker checker = { 0 };
    struct tw_batch batch = { 0 };
    struct tw_error err;
    struct tw_sorter *sorter = tw_sorter_create(limits, NULL, &err);
    uint64_t seed = disorder_ns;

    for (int64_t place = 0; place < BATCHES * BATCH_EVENTS; place++) {
        int64_t ts_ns = place / 3 - (int64_t)tw_test_random(&seed, disorder_ns);
        tw_name name = tw_names_printf(&batch.names, "%d", (int)(place % 97));

        tw_batch_add(&batch, ts_ns, name)->tid = place;
        tw_fields_add_integer(&batch, TW_STR("place"), place);
        if (batch.events.count < BATCH_EVENTS)
            continue;
        assert_ok(tw_batch_sort(&batch, &err) && tw_sorter_add(sorter, &batch, &err), &err);
        if (has_store && place < BATCH_EVENTS)
            assert_ok(tw_sorter_give_store(sorter,
                                           tw_store_create(tw_test_path("runs").text, NULL, &err),
                                           &(struct tw_event_index){ 0 }, &err),
                      &err);
        checker.runs = make_room(sorter, has_store, &checker);
    }
    assert_true(has_store || (checker.count && !tw_sorter_has_later_runs(sorter)));
    check_rest(sorter, &checker);
    assert_int_equal(checker.count, BATCHES * BATCH_EVENTS);
    tw_batch_free(&batch);
    tw_sorter_destroy(sorter);
    return checker;
}

static void events_that_are_only_a_little_late_need_no_store(void **unused)
{
    (void)unused;
    for (uint64_t disorder_ns = 1; disorder_ns < 1000; disorder_ns *= 30)
        assert_int_equal(
            check_sorting(disorder_ns, (struct tw_sorter_limits){ TW_MIB(2), 2 }, false).runs, 1);
}

static void any_disorder_is_sorted_stably(void **unused)
{
    (void)unused;
    for (uint64_t disorder_ns = 1; disorder_ns < 1000000; disorder_ns *= 30) {
        for (size_t bytes = TW_KIB(1); bytes <= TW_MIB(8); bytes *= 6)
            check_sorting(disorder_ns, (struct tw_sorter_limits){ bytes, BATCHES }, true);
    }
}

static void stored_blocks_that_overlap_no_others_are_given_as_they_are(void **unused)
{
    (void)unused;
    assert_true(check_sorting(2, (struct tw_sorter_limits){ TW_MIB(1), 2 }, true).whole_blocks > 1);
}

static void more_runs_than_can_be_merged_at_once_are_merged_in_rounds(void **unused)
{
    (void)unused;
    for (uint64_t disorder_ns = 30; disorder_ns < 1000000; disorder_ns *= 30)
        assert_true(
            check_sorting(disorder_ns, (struct tw_sorter_limits){ TW_KIB(80), 3 }, true).runs > 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_that_are_only_a_little_late_need_no_store),
        cmocka_unit_test(any_disorder_is_sorted_stably),
        cmocka_unit_test(stored_blocks_that_overlap_no_others_are_given_as_they_are),
        cmocka_unit_test(more_runs_than_can_be_merged_at_once_are_merged_in_rounds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
