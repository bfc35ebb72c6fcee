#include <stdio.h>

#include "server/cli/command.h"

enum { OPTION_COLUMNS = 28 };

static void print_options(const char *heading, const struct tw_option *options)
{
    if (!options)
        return;
    printf("\nOptions of %s:\n", heading);
    for (const struct tw_option *option = options; option->name; option++) {
        if (!option->help)
            continue;
        int columns = printf("  %s %s", option->name, option->value ? option->value : "");

        printf("%*s %s\n", TW_MAX(OPTION_COLUMNS - columns, 0), "", option->help);
    }
}

void tw_print_usage(const struct tw_command *command)
{
    puts("Usage:");
    for (const struct tw_command *const *each = tw_commands; *each; each++) {
        if (!command || *each == command)
            printf(*each == tw_default_command ? "  tracewell [%s] [OPTION]... %s\n      %s\n"
                                               : "  tracewell %s [OPTION]... %s\n      %s\n",
                   (*each)->name, (*each)->operands, (*each)->summary);
    }
    print_options("all commands", tw_common_options);
    for (const struct tw_command *const *each = tw_commands; *each; each++) {
        if (!command || *each == command)
            print_options((*each)->name, (*each)->options);
    }
}
