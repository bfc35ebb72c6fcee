#include <malloc.h>
#include <signal.h>

#include "server/cli/command.h"
#include "server/cli/offline.h"

enum { EXIT_USAGE = 2 };

static bool run(const struct tw_invocation *invocation, struct tw_error *err)
{
    if (invocation->wants_help)
        tw_print_usage(invocation->names_command ? invocation->command : NULL);
    else if (invocation->wants_version)
        puts("tracewell " TW_VERSION);
    else
        return invocation->command->run(invocation, err);
    return true;
}

static bool flush_output(struct tw_error *err)
{
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           tw_fail_errno(err, TW_ERR_IO, "cannot write the output");
}

/* Left alone, glibc comes to keep arrays of up to 32 MiB in each thread's heap, where what they
 * outgrow stays resident: a third more memory for a call graph of a million names. */
static void map_large_arrays(void)
{
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, (int)TW_MIB(4));
    mallopt(M_TRIM_THRESHOLD, (int)TW_MIB(16));
#endif
}

int main(int count, char **arguments)
{
    struct tw_invocation invocation;
    struct tw_error err;
    int status = EXIT_SUCCESS;

    map_large_arrays();
    json_object_seed(0);
    signal(SIGXFSZ, SIG_IGN); /* A file size limit then fails one write, not the process. */
    if (!tw_invocation_parse(&invocation, count, arguments, &err)) {
        tw_print_error(&err);
        fputs("Try 'tracewell --help'.\n", stderr);
        status = EXIT_USAGE;
    } else if (!run(&invocation, &err) || !flush_output(&err)) {
        tw_print_error(&err);
        status = EXIT_FAILURE;
    }
    tw_offline_finish(&invocation.engine);
    tw_invocation_free(&invocation);
    return status;
}
