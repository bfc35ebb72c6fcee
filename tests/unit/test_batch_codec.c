#include "base/event/batch_codec.h"
#include "readers/ftrace/text.h"
#include "tests/unit/batches.h"
#include "tests/unit/support.h"

static const char lines[] =
    " a b-1 (1) [000] d..3 5.000001: sched_switch: prev_comm=a b prev_pid=1 prev_prio=120 "
    "prev_state=D|K ==> next_comm=c next_pid=4194304 next_prio=-1\n"
    " c-4194304 (-----) [511] .... 5.000002: tracing_mark_write: C|7|depth|-9223372036854775807\n"
    "CPU:3 [LOST 12 EVENTS]\n"
    " c-9 (9) [001] .... 1700000000.000000003: unheard_of: size=0x10 path=/a b\n"
    " c-9 (9) [001] .... 1700000000.000000003: tracing_mark_write: B|9|work\n";

struct fixture {
    struct tw_codec *codec;
    struct tw_batch batch, copy;
    struct tw_buffer block, before, after;
    struct tw_error err;
};

static int begin(void **state)
{
    struct fixture *test = *state = calloc(1, sizeof *test);

    test->codec = tw_codec_create(&test->err);
    tw_ftrace_text_parse(tw_str_of(lines), &test->batch);
    tw_batch_place_untimed(&test->batch);
    tw_notes_free(&test->batch.notes); /* Blocks hold neither notes nor line counts. */
    test->batch.lines = 0;
    tw_test_describe_batch(&test->batch, &test->before);
    return test->batch.events.count < 5;
}

static int end(void **state)
{
    struct fixture *test = *state;

    tw_codec_destroy(test->codec);
    tw_batch_free(&test->batch);
    tw_batch_free(&test->copy);
    tw_buffer_free(&test->block);
    tw_buffer_free(&test->before);
    tw_buffer_free(&test->after);
    free(test);
    return 0;
}

static void events_come_back_unchanged(void **state)
{
    struct fixture *test = *state;

    for (int compress = 0; compress < 2; compress++) {
        assert_ok(
            tw_codec_encode(test->codec, &test->batch, compress, &test->block, &test->err) &&
                tw_codec_decode(test->codec, tw_buffer_str(&test->block), &test->copy, &test->err),
            &test->err);
        tw_buffer_clear(&test->after);
        tw_test_describe_batch(&test->copy, &test->after);
        assert_true(tw_str_equal(tw_buffer_str(&test->after), tw_buffer_str(&test->before)));
    }
}

static void many_events_of_each_shape_come_back_unchanged(void **state)
{
    struct fixture *test = *state;
    uint64_t seed = 1;

    for (int i = 0; i < 700; i++)
        tw_ftrace_text_parse(tw_str_of(lines), &test->batch);
    for (size_t i = 0; i < test->batch.events.count; i++) {
        struct tw_event *event = &test->batch.events.items[i];

        event->ts_ns = (int64_t)tw_test_random(&seed, 1000000) * 1000;
        event->tid = (int64_t)tw_test_random(&seed, 900);
        event->cpu = (int16_t)((int)tw_test_random(&seed, 9) - 1);
        event->slot.number[3] = i % 999 ? -(int64_t)i : INT64_MAX;
    }
    tw_notes_free(&test->batch.notes);
    test->batch.lines = 0;
    tw_buffer_clear(&test->before);
    tw_test_describe_batch(&test->batch, &test->before);
    events_come_back_unchanged(state);
}

static void a_damaged_block_is_refused_or_gives_valid_events(void **state)
{
    struct fixture *test = *state;
    size_t refused = 0;

    for (uint64_t seed = 0, round = 0; round < 20000; round++) {
        assert_ok(tw_codec_encode(test->codec, &test->batch, false, &test->block, &test->err),
                  &test->err);
        test->block.data[tw_test_random(&seed, test->block.size)] =
            (char)tw_test_random(&seed, 256);
        if (!tw_codec_decode(test->codec, tw_buffer_str(&test->block), &test->copy, &test->err)) {
            assert_int_equal(test->err.code, TW_ERR_CORRUPT);
            refused++;
            continue;
        }
        for (size_t i = 0; i < test->copy.events.count; i++)
            assert_true(tw_time_is_valid(tw_event_end_ns(&test->copy.events.items[i])));
        tw_buffer_clear(&test->after);
        tw_test_describe_batch(&test->copy, &test->after);
    }
    assert_true(refused > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(events_come_back_unchanged, begin, end),
        cmocka_unit_test_setup_teardown(many_events_of_each_shape_come_back_unchanged, begin, end),
        cmocka_unit_test_setup_teardown(a_damaged_block_is_refused_or_gives_valid_events, begin,
                                        end),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
