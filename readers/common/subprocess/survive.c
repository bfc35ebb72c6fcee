/* The libraries assert on a file's bytes and read where its offsets point. Such a crash seldom
 * harms the other streams; if it has, and the program dies or hangs, the subprocess takes over. */
#include <setjmp.h>
#include <signal.h>

#include "readers/common/subprocess/sender.h"

static _Thread_local sigjmp_buf *volatile way_out;

static void on_crash(int number)
{
    if (way_out)
        siglongjmp(*way_out, number);
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_crashes(void)
{
    static const int numbers[] = { SIGSEGV, SIGBUS, SIGFPE, SIGABRT };
    const struct sigaction action = { .sa_handler = on_crash, .sa_flags = SA_NODEFER };

    for (size_t i = 0; i < TW_ARRAY_LEN(numbers); i++)
        sigaction(numbers[i], &action, NULL);
}

bool tw_survive_crash(bool (*work)(void *context, struct tw_error *err), void *context,
                      struct tw_error *err)
{
    sigjmp_buf *const outer = way_out;
    sigjmp_buf here;

    catch_crashes();
    if (sigsetjmp(here, 0)) {
        way_out = outer;
        return tw_fail(err, TW_ERR_UNREADABLE, "the library crashed on it");
    }
    way_out = &here;
    bool ok = work(context, err);

    way_out = outer;
    return ok;
}
