/* Which requests the scheduler takes, and that it answers each of them once. */
#include <semaphore.h>

#include "server/http/scheduler.h"
#include "tests/unit/support.h"

enum { PENDING = 8, MOST_WORKS = 16, PATIENCE_S = 60 };

static struct {
    struct tw_api api;
    struct tw_scheduler *scheduler;
    struct tw_work works[MOST_WORKS];
    size_t submitted;
    sem_t gate, finished;
    atomic_size_t begun, done;
} rig;

static void wait_at_gate(struct tw_work *work)
{
    (void)work;
    sem_wait(&rig.gate);
    sem_post(&rig.gate);
}

static void do_nothing(struct tw_work *work)
{
    (void)work;
}

static void count_begun(struct tw_work *work)
{
    (void)work;
    rig.begun++;
}

static void count_done(struct tw_work *work)
{
    (void)work;
    rig.done++;
    sem_post(&rig.finished);
}

static bool submit(enum tw_queue_kind queue, void (*task)(struct tw_work *work))
{
    struct tw_work *work = &rig.works[rig.submitted++];

    *work = (struct tw_work){ .response = TW_EMPTY_RESPONSE,
                              .queue = queue,
                              .socket = -1,
                              .task = task,
                              .begin = count_begun,
                              .done = count_done };
    return tw_scheduler_submit(rig.scheduler, work);
}

static bool one_finishes(void)
{
    return sem_timedwait(&rig.finished, &(struct timespec){ time(NULL) + PATIENCE_S }) == 0;
}

static int begin_test(void **state)
{
    const struct tw_work_limits limits = { PENDING, 3600, .query_workers = 2, .upload_workers = 1 };
    struct tw_error err;

    (void)state;
    rig.submitted = 0;
    rig.begun = 0;
    rig.done = 0;
    sem_init(&rig.gate, 0, 0);
    sem_init(&rig.finished, 0, 0);
    rig.scheduler = tw_scheduler_create(&rig.api, limits, &err);
    return !rig.scheduler;
}

static int end_test(void **state)
{
    (void)state;
    sem_post(&rig.gate);
    tw_scheduler_stop(rig.scheduler);
    tw_scheduler_destroy(rig.scheduler);
    sem_destroy(&rig.gate);
    sem_destroy(&rig.finished);
    return 0;
}

static void queries_leave_a_quarter_of_the_places_and_uploads_take_none(void **state)
{
    (void)state;
    assert_true(submit(TW_QUEUE_UPLOAD, wait_at_gate));
    for (size_t count = 1; count <= 7; count++)
        assert_int_equal(submit(TW_QUEUE_QUERY, wait_at_gate), count <= 6);
    for (size_t count = 7; count <= 9; count++)
        assert_int_equal(submit(TW_QUEUE_CONTROL, wait_at_gate), count <= PENDING);
    assert_true(submit(TW_QUEUE_UPLOAD, wait_at_gate));
    struct tw_scheduler_load load = tw_scheduler_load_of(rig.scheduler);

    assert_int_equal(load.running + load.queued, PENDING + 2);
    assert_int_equal(rig.begun, PENDING + 2);
}

static void control_requests_pass_held_queries_and_give_their_places_back(void **state)
{
    (void)state;
    for (size_t count = 0; count < 6; count++)
        assert_true(submit(TW_QUEUE_QUERY, wait_at_gate));
    for (size_t count = 0; count < 3; count++)
        assert_true(submit(TW_QUEUE_CONTROL, do_nothing) && one_finishes());
    assert_int_equal(rig.done, 3);
}

static void stopping_answers_what_was_accepted_and_refuses_the_rest(void **state)
{
    (void)state;
    for (size_t count = 0; count < 6; count++)
        assert_true(submit(TW_QUEUE_QUERY, wait_at_gate));
    sem_post(&rig.gate);
    tw_scheduler_stop(rig.scheduler);
    assert_int_equal(rig.done, 6);
    assert_false(submit(TW_QUEUE_CONTROL, do_nothing));
    assert_false(submit(TW_QUEUE_UPLOAD, do_nothing));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, begin_test, end_test)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(queries_leave_a_quarter_of_the_places_and_uploads_take_none),
        TEST(control_requests_pass_held_queries_and_give_their_places_back),
        TEST(stopping_answers_what_was_accepted_and_refuses_the_rest),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
