#include <inttypes.h>

#include "base/units.h"
#include "server/commands.h"
#include "server/offline.h"

/* One trace that fails does not stop the others. */
bool tw_index_traces(const struct tw_options *options, struct tw_error *err)
{
    struct tw_engine *engine = tw_engine_create(&options->engine, err);
    size_t failures = 0;

    if (!engine)
        return false;
    for (size_t i = 0; i < options->traces.count; i++) {
        struct tw_experiment *experiment = tw_offline_open(engine, options->traces.items[i], err);

        if (experiment) {
            const struct tw_event_index *events = tw_index_events(experiment->traces[0].index);

            printf("%s: %" PRIu64 " events over %s\n", options->traces.items[i], events->count,
                   tw_label_duration((double)(events->span.end_ns - events->span.start_ns)).text);
        } else if (options->traces.count > 1) {
            tw_print_error(err);
        }
        failures += !experiment;
        tw_experiment_release(experiment);
    }
    tw_engine_destroy(engine);
    if (failures && options->traces.count > 1)
        tw_error_set(err, TW_ERR_UNREADABLE, "%zu of %zu traces could not be indexed", failures,
                     options->traces.count);
    return !failures;
}
