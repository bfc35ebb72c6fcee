/* The order in which a pool runs its jobs, and replacing one of its threads. */
#include <semaphore.h>

#include "base/os/pool.h"
#include "tests/unit/support.h"

static struct {
    sem_t begun, gate;
    pthread_t holder;
    char order[8];
} rig;

static void hold(void *context)
{
    (void)context;
    rig.holder = pthread_self();
    sem_post(&rig.begun);
    sem_wait(&rig.gate);
}

static void note(void *letter)
{
    rig.order[strlen(rig.order)] = *(char *)letter;
    sem_post(&rig.begun);
}

/* Its one thread is in `job` until the gate opens. */
static struct tw_pool *create_held(struct tw_job *job)
{
    struct tw_error err;
    struct tw_pool *pool = tw_pool_create(1, TW_POOL_FOREGROUND, &err);

    assert_ok(pool, &err);
    memset(rig.order, 0, sizeof rig.order);
    sem_init(&rig.begun, 0, 0);
    sem_init(&rig.gate, 0, 0);
    *job = (struct tw_job){ hold };
    tw_pool_submit(pool, job);
    sem_wait(&rig.begun);
    return pool;
}

static void lower_ranks_go_first_and_equal_ones_in_order(void **state)
{
    static char letters[] = "cdaefb";
    static const unsigned ranks[] = { 1, 1, 0, 2, 2, 0 };
    struct tw_job held, jobs[TW_ARRAY_LEN(ranks)];
    struct tw_pool *pool = create_held(&held);

    (void)state;
    for (size_t i = 0; i < TW_ARRAY_LEN(jobs); i++) {
        jobs[i] = (struct tw_job){ note, &letters[i], ranks[i] };
        tw_pool_submit(pool, &jobs[i]);
    }
    sem_post(&rig.gate);
    tw_pool_destroy(pool);
    assert_string_equal(rig.order, "abcdef");
}

static void a_replaced_thread_holds_up_no_job(void **state)
{
    static char letter = 'a';
    struct tw_job held, next = { note, &letter };
    struct tw_pool *pool = create_held(&held);

    (void)state;
    tw_pool_submit(pool, &next);
    assert_true(tw_pool_replace(pool, rig.holder));
    assert_false(tw_pool_replace(pool, rig.holder));
    sem_wait(&rig.begun);
    assert_string_equal(rig.order, "a");
    sem_post(&rig.gate);
    tw_pool_destroy(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lower_ranks_go_first_and_equal_ones_in_order),
        cmocka_unit_test(a_replaced_thread_holds_up_no_job),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
