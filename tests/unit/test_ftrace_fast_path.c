/* The vector fast path through ftrace text, held against the portable parser. */
#include "readers/ftrace/fast_path.h"
#include "readers/ftrace/text.h"
#include "tests/unit/batches.h"
#include "tests/unit/support.h"

static const char *const tasks[] = {
    "          <idle>-0       (-------) ",
    "      io pool 15-1015    (   1008) ",
    "           <...>-4194304 ",
    "a-1 [000] 1.0: b-7     ",
    "com.example.a.long.package.name-12 (12) ",
    "      io pool 15-1015    (       1008)   ",
};
static const char *const places[] = { "[002] d..2.  5001.685618", "[002] d.h2.  5001.000000",
                                      "[511] 99999.999999999", "[000] .Ns1 5002.000000001" };
static const char *const events[] = {
    "sched_switch: prev_comm=swapper/5 prev_pid=0 prev_prio=120 prev_state=R+ ==> next_comm=a "
    "next_pid=4194304 next_prio=9",
    "sched_switch: prev_comm= prev_pid=1 prev_prio=1 prev_state=D|K ==> next_comm=b pid=3 "
    "next_pid=2 next_prio=-1",
    "sched_switch: prev_comm=c prev_pid=1 prev_prio=1 prev_state=1 ==> next_comm=c "
    "next_pid=12345678 next_prio=0",
    "sched_waking: comm=io pool 15 pid=1015 prio=120 target_cpu=003",
    "sched_wakeup: comm=x pid=1 prio=1 success=1 target_cpu=000",
    "sched_wakeup_new: comm=fifteen letters pid=77 prio=120 target_cpu=001",
    "sched_switch:         a:1 [120] S ==> b:2 [120]",
    "tracing_mark_write: B|1008|work",
    "tracing_mark_write: free\n  text",
    "sys_close(fd: b)",
    "sched_switch: prev_comm=twenty-one characters prev_pid=12345678 prev_prio=12345678 "
    "prev_state=S ==> "
    "next_comm=twenty-one characters next_pid=12345678 next_prio=1",
    "sched_switch: prev_comm= prev_pid=1 prev_prio=1 prev_state=S ==> next_comm= next_pid=2 "
    "next_prio=2",
    "sched_waking: comm= pid=1 prio=1 target_cpu=1",
    "sched_wakeup: comm=x pid=1 prio=1 success=10 target_cpu=000",
    "softirq_entry: vec=9 [action=RCU]",
    "softirq_exit: vec=9 [action=RCU]",
    "sys_enter: NR 1 (3, 7f80c6b69cd0, 13, 0, 0, 73)",
    "sys_exit: NR 1 = 19",
    "task_newtask: pid=9 comm=a clone_flags=3d0f00 oom_score_adj=0",
    "task_rename: oldcomm=a newcomm=b oom_score_adj=0",
    "funcgraph_entry:        0.961 us   |  f();",
    "kmalloc: call_site=f+0x1/0x2 ptr=00000000d1 bytes_req=8",
};

static void add_line(struct tw_buffer *text, uint64_t *seed, bool may_damage)
{
    static const char bytes[] = " \n\r\t-:.=[]()0199a>\xfa";
    size_t start = text->size;

    tw_buffer_printf(text, "%s%s: %s\n", tasks[tw_test_random(seed, TW_ARRAY_LEN(tasks))],
                     places[tw_test_random(seed, TW_ARRAY_LEN(places))],
                     events[tw_test_random(seed, TW_ARRAY_LEN(events))]);
    while (may_damage && tw_test_random(seed, 2)) {
        size_t at = start + tw_test_random(seed, text->size - start);

        if (tw_test_random(seed, 3) || text->size - start < 2)
            text->data[at] = (uint8_t)bytes[tw_test_random(seed, sizeof bytes)];
        else
            memmove(text->data + at, text->data + at + 1, --text->size - at);
    }
}

static void compare_paths(const struct tw_buffer *text, size_t least_events)
{
    struct tw_buffer fast = { 0 }, portable = { 0 };
    struct tw_batch batch = { 0 };
    /* Of the exact size, so that a sanitizer sees any read past the end. */
    struct tw_str exact = { memcpy(malloc(text->size), text->data, text->size), text->size };

    tw_ftrace_text_parse(exact, &batch);
    tw_test_describe_batch(&batch, &fast);
    tw_batch_clear(&batch);
    tw_ftrace_text_parse_portably(exact, &batch);
    tw_test_describe_batch(&batch, &portable);
    assert_true(batch.events.count >= least_events);
    tw_test_assert_same_description(&fast, &portable);
    free((void *)exact.data);
    tw_batch_free(&batch);
    tw_buffer_free(&fast);
    tw_buffer_free(&portable);
}

static void both_paths_give_the_same_batch_however_lines_are_damaged(void **unused)
{
    (void)unused;
    for (uint64_t round = 0, seed = 1; round < 40; round++) {
        struct tw_buffer text = { 0 };

        for (int i = 0; i < 4000; i++)
            add_line(&text, &seed, round > 0);
        compare_paths(&text, 2001);
        tw_buffer_free(&text);
    }
}

static void both_paths_agree_on_more_threads_than_the_fast_path_remembers(void **unused)
{
    enum { LINES = 60000, THREADS = 40000 };
    struct tw_buffer text = { 0 };
    uint64_t seed = 1;

    (void)unused;
    for (int i = 0; i < LINES; i++) {
        int prev = (int)tw_test_random(&seed, THREADS), next = (int)tw_test_random(&seed, THREADS);

        tw_buffer_printf(
            &text,
            "%15dt-%-7d (%7d) [%03d] d..2. %d.%06d: sched_switch: prev_comm=%dt prev_pid=%d "
            "prev_prio=120 prev_state=S ==> next_comm=%dt next_pid=%d next_prio=120\n",
            prev, prev, prev / 8, i % 8, 9990 + i / 1000, i, prev, prev, next, next);
    }
    compare_paths(&text, LINES);
    tw_buffer_free(&text);
}

static void the_fast_path_takes_the_kernels_usual_lines(void **unused)
{
    struct tw_batch batch = { 0 };
    struct tw_ftrace_bodies bodies = { .batch = &batch };
    struct tw_ftrace_fast_path *fast = tw_ftrace_fast_path_create(&bodies);
    struct tw_buffer text = { 0 };
    enum tw_body_result last;

    (void)unused;
    if (!fast)
        skip();
    for (size_t i = 0; i < 100; i++)
        tw_buffer_printf(&text, "%s%s: %s\n", tasks[i % 3], places[i % 4], events[i % 7]);
    struct tw_str rest = tw_buffer_str(&text);

    assert_true(tw_ftrace_fast_path_take(fast, &rest, &last));
    assert_in_range(batch.events.count, 95, 100);
    free(fast);
    tw_ftrace_bodies_free(&bodies);
    tw_batch_free(&batch);
    tw_buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_paths_give_the_same_batch_however_lines_are_damaged),
        cmocka_unit_test(both_paths_agree_on_more_threads_than_the_fast_path_remembers),
        cmocka_unit_test(the_fast_path_takes_the_kernels_usual_lines),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
