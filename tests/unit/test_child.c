/* This program is its own child: the first message names what the child does. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os/child.h"
#include "base/os/child_main.h"
#include "tests/unit/support.h"

enum { STRAY_FD = 40 };

static struct tw_buffer message;

static bool message_is(const char *text)
{
    return tw_str_equal(tw_buffer_str(&message), tw_str_of(text));
}

static const char *describe_inheritance(void)
{
    struct sigaction action;
    struct rlimit core;
    sigset_t blocked;

    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    sigaction(SIGUSR2, NULL, &action);
    getrlimit(RLIMIT_CORE, &core);
    if (secure_getenv("PATH"))
        return "the environment";
    if (fcntl(STRAY_FD, F_GETFD) >= 0)
        return "a descriptor";
    if (sigismember(&blocked, SIGUSR1) || action.sa_handler != SIG_DFL)
        return "signal settings";
    return core.rlim_max > 1 ? "core files" : "nothing";
}

static bool swell(struct tw_error *err)
{
    static void *volatile kept;

    for (int i = 0; i < 1024; i++) {
        kept = malloc(TW_MIB(1));
        if (!kept)
            return tw_fail_memory(err);
        memset(kept, 1, TW_MIB(1));
    }
    return true;
}

static bool obey(struct tw_error *err)
{
    if (!tw_parent_receive(&message, err))
        return false;
    if (message_is("fail"))
        return tw_fail(err, TW_ERR_INVALID, "no such table");
    if (message_is("swell"))
        return swell(err);
    if (message_is("crash"))
        abort();
    if (message_is("exit"))
        _exit(0);
    if (message_is("killed"))
        raise(SIGKILL);
    if (message_is("stop"))
        raise(SIGSTOP);
    if (message_is("inheritance"))
        tw_parent_send(tw_str_of(describe_inheritance()));
    for (int i = 0; message_is("files") && i < 2; i++) {
        char first = '?';

        if (read(TW_CHILD_FIRST_FILE + i, &first, 1) == 1)
            tw_parent_send((struct tw_str){ &first, 1 });
    }
    if (message_is("pid")) {
        const pid_t pid = getpid();

        tw_parent_send((struct tw_str){ (const char *)&pid, sizeof pid });
    }
    while (message_is("sleep") || message_is("pid"))
        pause();
    while (message_is("spin"))
        continue;
    while (message_is("busy"))
        tw_parent_keep_alive();
    if (message_is("echo") && tw_parent_receive(&message, err)) {
        puts("noise");
        fflush(stdout);
        tw_parent_send(tw_buffer_str(&message));
        tw_parent_send(TW_STR(""));
    }
    if (message_is("flood") && tw_buffer_room(&message, TW_MIB(2)))
        tw_parent_send((struct tw_str){ memset(message.data, 0, TW_MIB(2)), TW_MIB(2) });
    return true;
}

static struct tw_child *start(const char *order, struct tw_child_limits limits,
                              const atomic_bool *cancel)
{
    const struct tw_child_options options = { "test_child", "the job", limits, cancel };
    struct tw_error err = { 0 };
    struct tw_child *child = tw_child_start(&options, &err);

    assert_ok(child, &err);
    assert_ok(tw_child_send(child, tw_str_of(order), &err), &err);
    return child;
}

static void assert_fails(struct tw_child *child, enum tw_child_end end, enum tw_errc code,
                         const char *text)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        struct tw_error err = { 0 };

        assert_int_equal(tw_child_receive(child, &message, &err), TW_STEP_FAILED);
        assert_string_equal(err.message, text);
        assert_int_equal(err.code, code);
        assert_int_equal(tw_child_end_of(child), end);
    }
    tw_child_destroy(child);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static const struct tw_child_limits no_limits;

static void assert_echoes(struct tw_child *child)
{
    struct tw_buffer sent = { 0 };
    struct tw_error err = { 0 };

    for (uint64_t i = 0; sent.size < TW_MIB(3); i++)
        tw_buffer_add_varint(&sent, i);
    assert_ok(tw_child_send(child, tw_buffer_str(&sent), &err), &err);
    assert_int_equal(tw_child_receive(child, &message, &err), TW_STEP_ITEM);
    assert_true(tw_str_equal(tw_buffer_str(&message), tw_buffer_str(&sent)));
    assert_int_equal(tw_child_receive(child, &message, &err), TW_STEP_ITEM);
    assert_int_equal(message.size, 0);
    assert_int_equal(tw_child_receive(child, &message, &err), TW_STEP_END);
    tw_child_destroy(child);
    tw_buffer_free(&sent);
}

static void *start_echo(void *unused)
{
    (void)unused;
    return start("echo", no_limits, NULL);
}

static void messages_pass_whole_even_after_the_starting_thread_has_ended(void **state)
{
    pthread_t thread;
    void *child = NULL;

    (void)state;
    assert_int_equal(pthread_create(&thread, NULL, start_echo, NULL), 0);
    pthread_join(thread, &child);
    assert_echoes(child);
}

static void child_inherits_nothing(void **state)
{
    struct tw_error err = { 0 };
    sigset_t blocked;

    (void)state;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGUSR2, SIG_IGN);
    assert_int_equal(dup2(STDERR_FILENO, STRAY_FD), STRAY_FD);
    struct tw_child *child = start("inheritance", no_limits, NULL);

    assert_int_equal(tw_child_receive(child, &message, &err), TW_STEP_ITEM);
    tw_buffer_add_byte(&message, 0);
    assert_string_equal(message.data, "nothing");
    tw_child_destroy(child);
    close(STRAY_FD);
}

static void named_files_are_handed_over_in_order(void **state)
{
    struct tw_child_options options = { "test_child", "the job", .file_count = 2 };
    struct tw_error err = { 0 };

    (void)state;
    options.files[1] = tw_open_regular(tw_test_file("b", TW_STR("b")).text, &err);
    options.files[0] = tw_open_regular(tw_test_file("a", TW_STR("a")).text, &err);
    struct tw_child *child = tw_child_start(&options, &err);

    assert_ok(child && tw_child_send(child, TW_STR("files"), &err), &err);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(tw_child_receive(child, &message, &err), TW_STEP_ITEM);
        assert_true(message_is(i ? "b" : "a"));
        assert_int_equal(close(options.files[i]), 0);
    }
    tw_child_destroy(child);
}

static void each_way_of_dying_is_named(void **state)
{
    (void)state;
    assert_fails(start("fail", no_limits, NULL), TW_CHILD_FAILED, TW_ERR_INVALID, "no such table");
    assert_fails(start("crash", no_limits, NULL), TW_CHILD_CRASHED, TW_ERR_IO,
                 "the job crashed with signal 6 (Aborted)");
    assert_fails(start("exit", no_limits, NULL), TW_CHILD_CRASHED, TW_ERR_IO,
                 "the job ended unexpectedly, with exit status 0");
    assert_fails(start("killed", no_limits, NULL), TW_CHILD_STOPPED, TW_ERR_IO,
                 "the job was killed by signal 9 (Killed)");
}

static void each_limit_is_enforced_and_named(void **state)
{
    static const struct {
        const char *order;
        struct tw_child_limits limits;
        enum tw_child_end end;
        const char *text;
    } cases[] = {
        { "swell",
          { .memory_bytes = TW_MIB(8) },
          TW_CHILD_OVER_SIZE,
          "the job was stopped: it passed the memory limit of 8 MiB" },
        { "flood",
          { .message_bytes = TW_MIB(1) },
          TW_CHILD_OVER_SIZE,
          "the job was stopped: it passed the message size limit of 1 MiB" },
        { "spin",
          { .cpu_ms = 100 },
          TW_CHILD_OVER_TIME,
          "the job was stopped: it passed the CPU time limit of 0.1 s" },
        { "spin",
          { .silence_cpu_ms = 100 },
          TW_CHILD_HUNG,
          "the job was stopped: it hung, with no result in a CPU time of 0.1 s" },
        { "busy",
          { .cpu_ms = 300, .silence_cpu_ms = 150 },
          TW_CHILD_OVER_TIME,
          "the job was stopped: it passed the CPU time limit of 0.3 s" },
        { "sleep",
          { .silence_ms = 50 },
          TW_CHILD_HUNG,
          "the job was stopped: it hung, and did no work for 0.05 s" },
        { "stop",
          { .silence_ms = 50 },
          TW_CHILD_HUNG,
          "the job was stopped: it hung, and did no work for 0.05 s" },
        { "spin",
          { .cpu_ms = 600, .silence_ms = 200 },
          TW_CHILD_OVER_TIME,
          "the job was stopped: it passed the CPU time limit of 0.6 s" },
    };

    (void)state;
    for (size_t i = 0; i < TW_ARRAY_LEN(cases); i++)
        assert_fails(start(cases[i].order, cases[i].limits, NULL), cases[i].end, TW_ERR_LIMIT,
                     cases[i].text);
}

static void sending_to_a_failed_child_gives_its_error(void **state)
{
    struct tw_child *child = start("fail", no_limits, NULL);
    struct tw_error err = { 0 };

    (void)state;
    while (tw_child_send(child, TW_STR("more"), &err))
        continue;
    assert_string_equal(err.message, "no such table");
    tw_child_destroy(child);
}

static void *cancel_soon(void *flag)
{
    poll(NULL, 0, 30);
    atomic_store((atomic_bool *)flag, true);
    return NULL;
}

static void cancelling_ends_a_wait(void **state)
{
    atomic_bool cancel = false;
    struct tw_child *child = start("sleep", no_limits, &cancel);
    pthread_t thread;

    (void)state;
    assert_int_equal(pthread_create(&thread, NULL, cancel_soon, &cancel), 0);
    assert_fails(child, TW_CHILD_STOPPED, TW_ERR_CANCELLED, "the work was cancelled");
    pthread_join(thread, NULL);
}

static void missing_program_is_named(void **state)
{
    const struct tw_child_options options = { "tracewell-absent", "the job" };
    struct tw_error err = { 0 };

    (void)state;
    assert_null(tw_child_start(&options, &err));
    assert_int_equal(err.code, TW_ERR_UNSUPPORTED);
    assert_non_null(strstr(err.message, "'tracewell-absent' is neither in"));
}

static void child_dies_with_a_parent_that_is_killed(void **state)
{
    struct tw_error err = { 0 };
    int report[2];
    pid_t orphan = 0;

    (void)state;
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    assert_int_equal(pipe(report), 0);
    pid_t parent = fork();

    if (parent == 0) {
        if (tw_child_receive(start("pid", no_limits, NULL), &message, &err) == TW_STEP_ITEM &&
            tw_write_all(report[1], tw_buffer_str(&message)))
            raise(SIGKILL);
        _exit(1);
    }
    close(report[1]);
    assert_int_equal(read(report[0], &orphan, sizeof orphan), sizeof orphan);
    assert_int_equal(waitpid(parent, NULL, 0), parent);
    for (int waited_ms = 0; waitpid(orphan, NULL, WNOHANG) != orphan; waited_ms += 5) {
        if (waited_ms > 20000 && kill(orphan, SIGKILL) == 0)
            fail_msg("the child outlived its parent");
        poll(NULL, 0, 5);
    }
    close(report[0]);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_pass_whole_even_after_the_starting_thread_has_ended),
        cmocka_unit_test(child_inherits_nothing),
        cmocka_unit_test(named_files_are_handed_over_in_order),
        cmocka_unit_test(each_way_of_dying_is_named),
        cmocka_unit_test(each_limit_is_enforced_and_named),
        cmocka_unit_test(sending_to_a_failed_child_gives_its_error),
        cmocka_unit_test(cancelling_ends_a_wait),
        cmocka_unit_test(missing_program_is_named),
        cmocka_unit_test(child_dies_with_a_parent_that_is_killed),
    };

    if (argc > 1)
        tw_child_main(argc, argv, obey);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
