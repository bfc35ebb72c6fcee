#include "analyses/workspace/time_offset.h"

static bool check(const struct tw_question *question, struct tw_error *err)
{
    int64_t offset_ns;

    return tw_param_time(question->params, "offset", &offset_ns, err);
}

#define OFFSET_SCHEMA TW_SCHEMA_TIME("Nanoseconds to add to each of its times")

static const struct tw_config_type time_offset_type = {
    .id = "tracewell.time_offset",
    .name = "Time offset",
    .description = "Moves a trace in time, to line it up with the others of the experiment",
    .schema = "{\"type\":\"object\",\"required\":[\"trace\",\"offset\"],"
              "\"properties\":{" TW_SCHEMA_TRACE ",\"offset\":" OFFSET_SCHEMA "},"
              "\"additionalProperties\":false}",
    .check = check,
};

const struct tw_output_class tw_time_offsets_output = {
    .id = "tracewell.time_offsets",
    .name = "Time Offsets",
    .description = "Line up traces whose clocks differ",
    .type = TW_OUTPUT_NONE,
    .config_types = (const struct tw_config_type *const[]){ &time_offset_type, NULL },
};

int64_t tw_time_offset_of(const struct tw_experiment *experiment, const struct tw_trace *trace)
{
    const struct tw_config *config;
    int64_t sum_ns = 0;

    for (size_t at = 0; (config = tw_config_next(experiment, trace, &time_offset_type, &at));) {
        struct tw_error err;
        int64_t offset_ns = 0;

        if (tw_param_time(config->parameters, "offset", &offset_ns, &err))
            sum_ns = tw_time_clamp(sum_ns + offset_ns);
    }
    return sum_ns;
}
