#include <inttypes.h>

#include "base/text/units.h"
#include "server/cli/offline.h"
#include "server/commands/commands.h"

/* One trace that fails does not stop the others. */
static bool run(const struct tw_invocation *invocation, struct tw_error *err)
{
    struct tw_engine *engine = tw_engine_create(&invocation->engine, err);
    size_t failures = 0;

    if (!engine)
        return false;
    for (size_t i = 0; i < invocation->operands.count; i++) {
        struct tw_experiment *experiment =
            tw_offline_open(engine, invocation->operands.items[i], err);

        if (experiment) {
            const struct tw_event_index *events = tw_index_events(experiment->traces[0].index);

            printf("%s: %" PRIu64 " events over %s\n", invocation->operands.items[i], events->count,
                   tw_label_duration((double)(events->span.end_ns - events->span.start_ns)).text);
        } else if (invocation->operands.count > 1) {
            tw_print_error(err);
        }
        failures += !experiment;
        tw_experiment_release(experiment);
    }
    tw_engine_destroy(engine);
    if (failures && invocation->operands.count > 1)
        tw_error_set(err, TW_ERR_UNREADABLE, "%zu of %zu traces could not be indexed", failures,
                     invocation->operands.count);
    return !failures;
}

const struct tw_command tw_index_command = {
    .name = "index",
    .operands = "TRACE...",
    .summary = "build indexes ahead of time",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
