#include "analyses/query/xml/in_and_out.h"

#include <stdio.h>

#include "analyses/query/xml/outputs.h"
#include "analyses/query/xml/program.h"
#include "base/text/regex.h"

#define INCUBATOR TW_TRACE_COMPASS "incubator."

static bool check(const struct tw_question *question, struct tw_error *err)
{
    static const char *const keys[] = { "inRegex", "outRegex", "contextInRegex",
                                        "contextOutRegex" };
    const json_t *specifiers = tw_param(question->params, "specifiers");

    for (size_t i = 0; i < json_array_size(specifiers); i++) {
        for (size_t k = 0; k < TW_ARRAY_LEN(keys); k++) {
            const char *pattern =
                json_string_value(tw_param(json_array_get(specifiers, i), keys[k]));
            struct tw_regex *regex = tw_regex_create(tw_str_of(pattern), err);
            bool ok =
                regex && (tw_regex_is_valid(regex) ||
                          tw_fail(err, TW_ERR_INVALID,
                                  "specifiers[%zu].%s is not a regular expression", i, keys[k]));

            tw_regex_destroy(regex);
            if (!ok)
                return false;
        }
    }
    return true;
}

static void *build(const struct tw_view *view, struct tw_error *err)
{
    return tw_xml_result((struct tw_xml_run){ TW_XML_IN_AND_OUT, view->params }, view->trace,
                         (struct tw_script_recipe){ view->config->folder, view->trace->uuid.text,
                                                    .cancel = view->cancel },
                         err);
}

/* Trace Compass derives the analysis's id from the configuration's name. */
static void identify(struct tw_output *output)
{
    const char *name = output->config->name;
    char id[TW_XML_MAX_ID_BYTES];

    snprintf(id, sizeof id, INCUBATOR "inandout.analysis+%s",
             tw_uuid_from_name(tw_str_of(name)).text);
    if (output->is_child) {
        tw_xml_identify(output, id, name);
    } else {
        snprintf(output->id, sizeof output->id, "%s", id);
        snprintf(output->name, sizeof output->name, "InAndOut Analysis (%.250s)", name);
    }
}

#define TEXT(key, example, description)                                                            \
    "\"" key "\":{\"type\":\"string\",\"maxLength\":4096,\"default\":\"" example                   \
    "\",\"description\":\"" description "\"}"

// clang-format off
#define SPECIFIER_SCHEMA                                                                           \
    "{\"type\":\"object\",\"properties\":{"                                                        \
    TEXT("label", "{0}", "Names the calls; {0} to {3} stand for what the four expressions capture") "," \
    TEXT("inRegex", "(\\\\S*)_entry", "Matches the whole name of an event that begins a call") "," \
    TEXT("outRegex", "(\\\\S*)_exit", "Matches the whole name of an event that ends one") ","      \
    TEXT("contextInRegex", "", "Finds, in the fields of a beginning, which stack it is on") ","    \
    TEXT("contextOutRegex", "", "Finds the same in the fields of an end") ","                      \
    TEXT("classifier", "CPU", "Groups the stacks: CPU, TID, PID or the name of a field") "},"      \
    "\"required\":[\"label\",\"inRegex\",\"outRegex\",\"contextInRegex\",\"contextOutRegex\","     \
    "\"classifier\"]}"
// clang-format on

static const struct tw_config_type type = {
    .id = INCUBATOR "internal.inandout.core.config",
    .name = "In And Out Analysis",
    .description = "Call stacks from the events that begin and end something",
    .schema = "{\"$schema\":\"https://json-schema.org/draft/2020-12/schema\",\"type\":\"object\","
              "\"properties\":{\"specifiers\":{\"type\":\"array\",\"maxItems\":256,"
              "\"description\":\"The first that matches an event decides\","
              "\"items\":" SPECIFIER_SCHEMA "}},\"required\":[\"specifiers\"]}",
    .check = check,
    .outputs = tw_in_and_out_outputs,
    .build = build,
    .identify = identify,
    .shows = tw_xml_shows,
    TW_SCRIPT_TYPE_MEMBERS,
};

const struct tw_output_class tw_in_and_out_output = {
    .id = INCUBATOR "inandout.core.analysis.inAndOutdataProviderFactory",
    .name = "InAndOut Configurator",
    .description = "Make call stacks from pairs of events",
    .type = TW_OUTPUT_NONE,
    .config_types = (const struct tw_config_type *const[]){ &type, NULL },
};
