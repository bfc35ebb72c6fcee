#include "analyses/query/xml/analyses.h"

#include "analyses/engine/folder.h"
#include "analyses/query/xml/document.h"
#include "analyses/query/xml/outputs.h"
#include "analyses/query/xml/program.h"

static const json_t *provider_of(const struct tw_config *config)
{
    return tw_param(tw_param(config->parameters, "job"), "provider");
}

static bool covers(const struct tw_config *config, const struct tw_trace *trace)
{
    return tw_xml_fit(provider_of(config), trace->index) != TW_XML_FITS_NOT;
}

/* The result is the same in every experiment, so it is kept with the trace's index. A folder is
 * locked during a run, so each analysis has its own. */
static void *build(const struct tw_view *view, struct tw_error *err)
{
    struct tw_uuid name = tw_uuid_from_name(tw_str_of(view->config->name));
    struct tw_path index;
    struct tw_path folder;

    if (!tw_xml_check_fit(provider_of(view->config), view->trace, err) ||
        !tw_index_folder(view->index, &index, err) ||
        !tw_path_format(&folder, err, "%s/" TW_SCRIPTS_FOLDER "/%s", index.text, name.text))
        return NULL;
    return tw_xml_result(
        (struct tw_xml_run){ TW_XML_ANALYSE, tw_param(view->params, "job") }, view->trace,
        (struct tw_script_recipe){ folder.text, "result", .cancel = view->cancel }, err);
}

static void identify(struct tw_output *output)
{
    tw_xml_identify(output, output->config->name, output->config->description);
    output->parent[0] = '\0';
}

#define ANALYSIS_MEMBERS                                                                           \
    .id = "tracewell.xml.analysis", .build = build, .covers = covers, .identify = identify,        \
    .shows = tw_xml_shows, TW_SCRIPT_TYPE_MEMBERS

static const struct tw_config_type provider_type = { ANALYSIS_MEMBERS,
                                                     .outputs = tw_xml_provider_outputs };
static const struct tw_config_type pattern_type = { ANALYSIS_MEMBERS,
                                                    .outputs = tw_xml_pattern_outputs };
static const struct tw_config_type callstack_type = { ANALYSIS_MEMBERS,
                                                      .outputs = tw_xml_callstack_outputs };

const struct tw_config_type *tw_xml_analysis_type(const json_t *element)
{
    if (tw_xml_is(element, "callstack"))
        return &callstack_type;
    return tw_xml_is(element, "pattern") ? &pattern_type : &provider_type;
}

const struct tw_config *tw_xml_analysis_for(const struct tw_trace *trace, const char *id)
{
    const tw_configs *configs = &trace->experiment->configs;

    for (size_t i = 0; i < configs->count; i++) {
        const struct tw_config *config = configs->items[i];

        if (config->type->build == build && strcmp(config->name, id) == 0 &&
            tw_config_covers(config, trace))
            return config;
    }
    return NULL;
}
