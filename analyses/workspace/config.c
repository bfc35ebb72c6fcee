#include "analyses/engine/config.h"

#include "analyses/workspace/experiment.h"

bool tw_config_covers(const struct tw_config *config, const struct tw_trace *trace)
{
    const char *wanted = json_string_value(tw_param(config->parameters, "trace"));

    if (config->type && config->type->covers &&
        (tw_index_status(trace->index).state != TW_INDEX_READY ||
         !config->type->covers(config, trace)))
        return false;
    return !wanted || strcmp(wanted, trace->name) == 0 || strcasecmp(wanted, trace->uuid.text) == 0;
}

const struct tw_config *tw_config_next(const struct tw_experiment *experiment,
                                       const struct tw_trace *trace,
                                       const struct tw_config_type *type, size_t *at)
{
    while (*at < experiment->configs.count) {
        const struct tw_config *config = experiment->configs.items[(*at)++];

        if (config->type == type && tw_config_covers(config, trace))
            return config;
    }
    return NULL;
}
