#include "server/commands/commands.h"

static bool run(const struct tw_invocation *invocation, struct tw_error *err)
{
    return tw_fail(err, TW_ERR_UNSUPPORTED, "%s is not built yet", invocation->command->name);
}

const struct tw_command tw_script_command = { .name = "script",
                                              .operands = "TRACE",
                                              .summary = "not built yet",
                                              .most_operands = SIZE_MAX,
                                              .run = run };
