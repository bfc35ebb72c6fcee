#include <signal.h>

#include "server/commands.h"
#include "server/offline.h"

enum { EXIT_USAGE = 2 };

static bool run(const struct tw_options *options, struct tw_error *err)
{
    switch (options->command) {
    case TW_COMMAND_SERVE:
        return tw_serve(options, err);
    case TW_COMMAND_INDEX:
        return tw_index_traces(options, err);
    case TW_COMMAND_CALLGRAPH:
        return tw_print_callgraph(options, err);
    case TW_COMMAND_HELP:
        fputs(tw_usage, stdout);
        break;
    case TW_COMMAND_VERSION:
        puts("tracewell " TW_VERSION);
        break;
    }
    return true;
}

static bool flush_output(struct tw_error *err)
{
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           tw_fail_errno(err, TW_ERR_IO, "cannot write the output");
}

int main(int count, char **arguments)
{
    struct tw_options options;
    struct tw_error err;
    int status = EXIT_SUCCESS;

    json_object_seed(0);
    signal(SIGXFSZ, SIG_IGN); /* A file size limit then fails one write, not the process. */
    if (!tw_options_parse(&options, count, arguments, &err)) {
        tw_print_error(&err);
        fputs("Try 'tracewell --help'.\n", stderr);
        status = EXIT_USAGE;
    } else if (!run(&options, &err) ||
               (options.command != TW_COMMAND_SERVE && !flush_output(&err))) {
        tw_print_error(&err);
        status = EXIT_FAILURE;
    }
    tw_options_free(&options);
    return status;
}
