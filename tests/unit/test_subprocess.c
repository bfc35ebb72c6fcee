/* This program is its own child: three streams that count, of which the request breaks one. */
#include <signal.h>
#include <unistd.h>

#include "base/os/child_main.h"
#include "readers/common/subprocess/sender.h"
#include "tests/unit/support.h"

enum { STREAMS = 3, ITEMS = 10000, FAULTY_STREAM = 1, FAULTY_ITEM = 5000 };
enum fault { NONE, ERROR, CRASH_IN_ADVANCE, CRASH_IN_ADD, EXIT, KILLED };

static struct tw_sender sender;
static struct tw_buffer request;
static int64_t taken[STREAMS];

static bool is_due(size_t stream, enum fault fault)
{
    return request.data[0] == fault && stream == FAULTY_STREAM && taken[stream] == FAULTY_ITEM;
}

static enum tw_step advance(void *context, size_t stream, int64_t *ts_ns, struct tw_error *err)
{
    (void)context;
    *ts_ns = ++taken[stream];
    if (is_due(stream, CRASH_IN_ADVANCE))
        abort();
    if (is_due(stream, EXIT))
        _exit(3);
    if (is_due(stream, KILLED))
        raise(SIGKILL);
    if (is_due(stream, ERROR)) {
        tw_error_set(err, TW_ERR_UNREADABLE, "bad bytes");
        return TW_STEP_FAILED;
    }
    return *ts_ns <= ITEMS ? TW_STEP_ITEM : TW_STEP_END;
}

static bool add(void *context, size_t stream, int64_t ts_ns, struct tw_error *err)
{
    (void)context, (void)err;
    tw_batch_add(&sender.batch, ts_ns, TW_NO_NAME)->cpu = (int16_t)stream;
    if (is_due(stream, CRASH_IN_ADD))
        raise(SIGSEGV);
    return true;
}

static const char *name_of(void *context, size_t stream)
{
    (void)context;
    return stream == FAULTY_STREAM ? "the middle one" : "another";
}

static bool send_streams(struct tw_error *err)
{
    return tw_parent_receive(&request, err) &&
           tw_sender_merge(&sender, &(struct tw_streams){ NULL, STREAMS, advance, add, name_of },
                           err);
}

struct outcome {
    size_t events;
    struct tw_warning warning;
    struct tw_error err;
};

/* Checks on the way that events come by time, and then by stream. */
static struct outcome subprocess_with(enum fault fault)
{
    const struct tw_source source = { .path = "trace" };
    const struct tw_child_options options = { "test_subprocess", "the reader" };
    struct outcome outcome = { 0 };
    struct tw_error *err = &outcome.err;
    struct tw_subprocess *subprocess = tw_subprocess_create(&source, err);
    struct tw_chunk chunk = { 0 };
    struct tw_batch batch = { 0 };
    uint8_t order = fault;
    int64_t last = -1;

    assert_ok(subprocess && tw_subprocess_start(subprocess, options, 0,
                                                &(struct tw_buffer){ &order, 1 }, err),
              err);
    for (; tw_subprocess_read(subprocess, &chunk, &batch, err) == TW_STEP_ITEM;
         tw_batch_clear(&batch)) {
        assert_ok(tw_subprocess_parse(subprocess, &chunk, &batch, err), err);
        for (size_t i = 0; i < batch.events.count; i++, outcome.events++) {
            int64_t place = batch.events.items[i].ts_ns * STREAMS + batch.events.items[i].cpu;

            assert_true(place > last);
            last = place;
        }
        if (batch.notes.warnings.count)
            outcome.warning = batch.notes.warnings.items[0];
    }
    tw_subprocess_close(subprocess);
    tw_batch_free(&batch);
    tw_buffer_free(&chunk.bytes);
    return outcome;
}

static void streams_arrive_merged(void **state)
{
    struct outcome outcome = subprocess_with(NONE);

    (void)state;
    assert_int_equal(outcome.events, STREAMS * ITEMS);
    assert_int_equal(outcome.warning.count, 0);
}

static void a_stream_that_fails_or_crashes_ends_alone(void **state)
{
    (void)state;
    for (enum fault fault = ERROR; fault <= CRASH_IN_ADD; fault++) {
        struct outcome outcome = subprocess_with(fault);

        assert_int_equal(outcome.events, (STREAMS - 1) * ITEMS + FAULTY_ITEM - 1);
        assert_string_equal(outcome.warning.kind, "damaged_data");
        assert_string_equal(outcome.warning.meaning,
                            fault == ERROR ? "part of the trace is damaged: the rest of the middle "
                                             "one cannot be read: bad bytes"
                                           : "part of the trace is damaged: the rest of the middle "
                                             "one cannot be read: the library crashed on it");
    }
}

static void what_a_dead_child_had_sent_is_kept(void **state)
{
    struct outcome outcome = subprocess_with(EXIT);

    (void)state;
    assert_int_equal(outcome.err.code, TW_OK);
    assert_int_equal(outcome.events, TW_BATCH_EVENTS);
    assert_string_equal(outcome.warning.kind, "reader_stopped");
    assert_int_equal(outcome.warning.first.at, TW_BATCH_EVENTS / STREAMS + 1);
}

static void a_child_killed_from_outside_is_a_failure_and_not_damage(void **state)
{
    (void)state;
    struct outcome outcome = subprocess_with(KILLED);

    assert_string_equal(outcome.err.message,
                        "cannot read 'trace': the reader was killed by signal 9 (Killed)");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streams_arrive_merged),
        cmocka_unit_test(a_stream_that_fails_or_crashes_ends_alone),
        cmocka_unit_test(what_a_dead_child_had_sent_is_kept),
        cmocka_unit_test(a_child_killed_from_outside_is_a_failure_and_not_damage),
    };

    if (argc > 1)
        tw_child_main(argc, argv, send_streams);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
