#include "base/batch_codec.h"
#include "base/fields.h"
#include "readers/ftrace/text.h"
#include "tests/unit/support.h"

static const char lines[] =
    " a b-1 (1) [000] d..3 5.000001: sched_switch: prev_comm=a b prev_pid=1 prev_prio=120 "
    "prev_state=D|K ==> next_comm=c next_pid=4194304 next_prio=-1\n"
    " c-4194304 (-----) [511] .... 5.000002: tracing_mark_write: C|7|depth|-9223372036854775807\n"
    "CPU:3 [LOST 12 EVENTS]\n"
    " c-9 (9) [001] .... 1700000000.000000003: unheard_of: size=0x10 path=/a b\n"
    " c-9 (9) [001] .... 1700000000.000000003: tracing_mark_write: B|9|work\n";

static void describe(const struct tw_batch *batch, struct tw_buffer *out)
{
    for (size_t i = 0; i < batch->events.count; i++) {
        const struct tw_event *event = &batch->events.items[i];
        const int64_t numbers[] = { event->ts_ns, event->tid,  event->pid,    event->cpu,
                                    event->flags, event->kind, event->variant };
        struct tw_fields fields = tw_fields_of(batch, event);

        for (size_t n = 0; n < TW_ARRAY_LEN(numbers); n++)
            tw_buffer_add_varint(out, (uint64_t)numbers[n]);
        for (size_t n = 0; n < TW_EVENT_NUMBER_SLOTS; n++)
            tw_buffer_add_varint(out, (uint64_t)event->slot.number[n]);
        for (size_t n = 0; n < TW_EVENT_NAME_SLOTS; n++)
            tw_buffer_add_str(out, tw_batch_text(batch, event->slot.name[n]));
        tw_buffer_add_str(out, tw_batch_text(batch, event->name));
        tw_buffer_add_str(out, tw_batch_text(batch, event->comm));
        for (struct tw_field field; tw_fields_next(&fields, &field);) {
            tw_buffer_add_str(out, field.name);
            tw_field_format(&field, out);
        }
    }
}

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
    describe(&test->batch, &test->before);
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
        describe(&test->copy, &test->after);
        assert_true(tw_str_equal(tw_buffer_str(&test->after), tw_buffer_str(&test->before)));
    }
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
        describe(&test->copy, &test->after);
    }
    assert_true(refused > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(events_come_back_unchanged, begin, end),
        cmocka_unit_test_setup_teardown(a_damaged_block_is_refused_or_gives_valid_events, begin,
                                        end),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
