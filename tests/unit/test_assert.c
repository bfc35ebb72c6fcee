#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/assert.h"
#include "tests/unit/support.h"

enum { ASSERTION_LINE = __LINE__ + 3 };
static void require_even(int number)
{
    TW_ASSERT(number % 2 == 0);
}

/* Runs the assertion in a child. Returns its wait status, and fills `message` from its stderr. */
static int run_assertion(int number, char *message, size_t size)
{
    int ends[2], status;

    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();

    assert_true(child >= 0);
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0); /* No core file. */
        signal(SIGABRT, SIG_DFL);
        dup2(ends[1], STDERR_FILENO);
        require_even(number);
        _exit(0);
    }
    close(ends[1]);
    assert_int_equal(waitpid(child, &status, 0), child);
    ssize_t count = read(ends[0], message, size - 1);

    message[count > 0 ? count : 0] = '\0';
    close(ends[0]);
    return status;
}

static void an_assertion_that_holds_does_nothing(void **state)
{
    char message[PATH_MAX];

    (void)state;
    assert_int_equal(run_assertion(2, message, sizeof message), 0);
    assert_string_equal(message, "");
}

static void a_failed_assertion_aborts_with_its_place_except_in_a_release(void **state)
{
    char message[PATH_MAX], expected[PATH_MAX];
    int status = run_assertion(3, message, sizeof message);

    (void)state;
    snprintf(expected, sizeof expected, "%s:%d: assertion failed: %s\n", __FILE__, ASSERTION_LINE,
             "number % 2 == 0");
    assert_string_equal(message, TW_ASSERTIONS ? expected : "");
    assert_true(TW_ASSERTIONS ? WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT : status == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_assertion_that_holds_does_nothing),
        cmocka_unit_test(a_failed_assertion_aborts_with_its_place_except_in_a_release),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
