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

static const struct tw_config_type alignment_type = {
    .id = "tracewell.clock_alignment",
    .name = "Clock alignment",
    .description = "Chooses how the traces of the experiment are put on one time axis",
    .schema =
        "{\"type\":\"object\",\"required\":[\"mode\"],\"properties\":{\"mode\":{"
        "\"type\":\"string\",\"enum\":[\"auto\",\"starts\",\"off\"],\"description\":\"auto: by "
        "packets, collectives or spans; starts: the other traces by their starts too; off: "
        "as recorded\"}},\"additionalProperties\":false}",
};

const struct tw_output_class tw_time_offsets_output = {
    .id = "tracewell.time_offsets",
    .name = "Time Offsets",
    .description = "Line up traces whose clocks differ",
    .type = TW_OUTPUT_NONE,
    .config_types =
        (const struct tw_config_type *const[]){ &time_offset_type, &alignment_type, NULL },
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

bool tw_alignment_mode_parse(const char *word, enum tw_alignment_mode *mode)
{
    static const char *const words[] = {
        [TW_ALIGN_AUTO] = "auto", [TW_ALIGN_STARTS] = "starts", [TW_ALIGN_OFF] = "off"
    };

    for (size_t i = 0; word && i < TW_ARRAY_LEN(words); i++) {
        if (strcmp(word, words[i]) == 0) {
            *mode = (enum tw_alignment_mode)i;
            return true;
        }
    }
    return false;
}

enum tw_alignment_mode tw_default_alignment_mode(const struct tw_experiment *experiment,
                                                 const struct tw_engine *engine)
{
    enum tw_alignment_mode mode = TW_ALIGN_AUTO;

    /* Its bookmarks and offsets were stored for an axis that nothing had aligned. */
    if (experiment->omits_time_base)
        return TW_ALIGN_OFF;
    tw_alignment_mode_parse(tw_engine_options(engine)->alignment, &mode);
    return mode;
}

enum tw_alignment_mode tw_alignment_mode_of(const struct tw_experiment *experiment)
{
    enum tw_alignment_mode mode = experiment->alignment_mode;

    for (size_t i = 0; i < experiment->configs.count; i++) {
        const struct tw_config *config = experiment->configs.items[i];

        if (config->type == &alignment_type)
            tw_alignment_mode_parse(json_string_value(tw_param(config->parameters, "mode")), &mode);
    }
    return mode;
}
