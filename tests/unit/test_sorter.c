#include "analyses/engine/sorter.h"
#include "base/event/fields.h"
#include "tests/unit/support.h"

enum { BATCHES = 60, BATCH_EVENTS = 500 };

/* An event's tid is its place in the source; its name and its field repeat that. */
static void add_batches(struct tw_sorter *sorter, uint64_t seed, uint64_t disorder_ns)
{
    struct tw_packed_events packed = { 0 };
    struct tw_batch batch = { 0 };
    struct tw_error err;
    struct tw_codec *codec = tw_codec_create(&err);

    for (int64_t place = 0; place < BATCHES * BATCH_EVENTS; place++) {
        int64_t ts_ns = place / 3 - (int64_t)tw_test_random(&seed, disorder_ns);
        tw_name name = tw_names_printf(&batch.names, "%d", (int)(place % 97));

        tw_batch_add(&batch, ts_ns, name)->tid = place;
        tw_fields_add_integer(&batch, TW_STR("place"), place);
        if (batch.events.count < BATCH_EVENTS)
            continue;
        assert_ok(tw_batch_sort(&batch, &err) &&
                      tw_events_pack(codec, &batch, false, &packed, &err) &&
                      tw_sorter_add(sorter, &batch, &packed, &err),
                  &err);
        tw_batch_clear(&batch);
    }
    tw_buffer_free(&packed.bytes);
    tw_batch_free(&batch);
    tw_codec_destroy(codec);
}

static void check_whole(const struct tw_batch *batch, const struct tw_event *event)
{
    struct tw_field field;
    int64_t named;

    assert_true(tw_str_to_int(tw_batch_text(batch, event->name), &named));
    assert_int_equal(named, event->tid % 97);
    assert_true(tw_fields_find(batch, event, TW_STR("place"), &field));
    assert_int_equal(field.integer, event->tid);
}

static void check_sorting(uint64_t disorder_ns, struct tw_sorter_limits limits)
{
    struct tw_event last = { .ts_ns = INT64_MIN };
    struct tw_batch batch = { 0 };
    struct tw_error err;
    size_t count = 0;
    enum tw_step step;
    struct tw_store *scratch = tw_store_create(tw_test_path("runs").text, NULL, &err);
    struct tw_sorter *sorter =
        tw_sorter_create(scratch, &(struct tw_event_index){ 0 }, limits, NULL, &err);

    assert_ok(sorter, &err);
    add_batches(sorter, disorder_ns, disorder_ns);
    while ((step = tw_sorter_next(sorter, &batch, &err)) == TW_STEP_ITEM) {
        for (size_t i = 0; i < batch.events.count; i++, count++) {
            const struct tw_event *event = &batch.events.items[i];

            assert_true(event->ts_ns > last.ts_ns ||
                        (event->ts_ns == last.ts_ns && event->tid > last.tid));
            check_whole(&batch, event);
            last = *event;
        }
        tw_batch_clear(&batch);
    }
    assert_ok(step == TW_STEP_END, &err);
    assert_int_equal(count, BATCHES * BATCH_EVENTS);
    tw_batch_free(&batch);
    tw_sorter_destroy(sorter);
}

static void any_disorder_is_sorted_stably(void **unused)
{
    (void)unused;
    for (uint64_t disorder_ns = 1; disorder_ns < 1000000; disorder_ns *= 30)
        check_sorting(disorder_ns, TW_SORTER_LIMITS);
}

static void more_runs_than_can_be_merged_at_once_are_merged_in_rounds(void **unused)
{
    (void)unused;
    for (uint64_t disorder_ns = 30; disorder_ns < 1000000; disorder_ns *= 30)
        check_sorting(disorder_ns, (struct tw_sorter_limits){ .run_events = 700, .fan_in = 3 });
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_disorder_is_sorted_stably),
        cmocka_unit_test(more_runs_than_can_be_merged_at_once_are_merged_in_rounds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
