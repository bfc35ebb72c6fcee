#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>

#include "server/cli/command.h"
#include "server/cli/offline.h"

static int run(const struct tw_invocation *invocation, struct tw_error *err)
{
    const struct tw_command *command = invocation->command;

    if (invocation->wants_help)
        tw_print_usage(invocation->names_command ? command : NULL);
    else if (invocation->wants_version)
        puts("tracewell " TW_VERSION);
    else if (command->run_for_status)
        return command->run_for_status(invocation, err);
    else if (!command->run(invocation, err))
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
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

/* Each open trace holds a few descriptors, and so does each connection. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int main(int count, char **arguments)
{
    struct tw_invocation invocation;
    struct tw_error err;
    int status = EXIT_SUCCESS;

    map_large_arrays();
    raise_descriptor_limit();
    json_object_seed(0);
    signal(SIGXFSZ, SIG_IGN); /* A file size limit then fails one write, not the process. */
    if (!tw_invocation_parse(&invocation, count, arguments, &err)) {
        tw_print_error(&err);
        fputs("Try 'tracewell --help'.\n", stderr);
        status = TW_EXIT_USAGE;
    } else {
        status = run(&invocation, &err);
        if (status == EXIT_SUCCESS && !flush_output(&err))
            status = EXIT_FAILURE;
        if (status != EXIT_SUCCESS && status != TW_EXIT_SLOWER)
            tw_print_error(&err);
    }
    tw_offline_finish(&invocation.engine);
    tw_invocation_free(&invocation);
    return status;
}
