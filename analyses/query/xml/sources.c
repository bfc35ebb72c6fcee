#include "analyses/query/xml/sources.h"

#include "analyses/query/scripts/result.h"
#include "analyses/query/xml/analyses.h"
#include "analyses/workspace/config_store.h"
#include "analyses/workspace/outputs.h"

static bool is_kernel(const char *id)
{
    return strcmp(id, TW_TRACE_COMPASS "analysis.os.linux.kernel") == 0 ||
           strcmp(id, TW_TRACE_COMPASS "lttng2.kernel.analysis") == 0;
}

static const struct tw_analysis_class *built_in(const char *id)
{
    const struct tw_analysis_class *analysis =
        tw_analysis_named(tw_str_of(is_kernel(id) ? "kernel" : id));

    return analysis && analysis->state ? analysis : NULL;
}

const char *tw_xml_built_in_name(const char *id)
{
    if (is_kernel(id))
        return "Linux Kernel";
    return built_in(id) ? id : "";
}

/* NULL also if the trace gave it nothing to hold. */
static const struct tw_state *built_in_state(const struct tw_trace *trace, const char *id)
{
    const struct tw_analysis_class *analysis = built_in(id);
    struct tw_error failure;
    const void *result = analysis ? tw_index_result(trace->index, analysis, &failure) : NULL;
    const struct tw_state *state = result ? analysis->state(result) : NULL;

    for (tw_attr top = state ? tw_state_first_child(state, TW_ROOT_ATTR) : 0; top;
         top = tw_state_next_sibling(state, top)) {
        if (tw_state_first_child(state, top))
            return state;
    }
    return NULL;
}

bool tw_xml_source_exists(const struct tw_trace *trace, const char *id)
{
    return tw_xml_analysis_for(trace, id) || built_in_state(trace, id);
}

bool tw_xml_source_open(const struct tw_view *view, const char *id, tw_configs *held,
                        const struct tw_state **state, struct tw_error *err)
{
    struct tw_config *config = (struct tw_config *)tw_xml_analysis_for(view->trace, id);

    if (!config) {
        *state = built_in_state(view->trace, id);
        return true;
    }
    const struct tw_script_result *result = tw_config_built(config, view->trace->number);

    /* Asking for one trace's result starts those of all later ones, so do not ask for each. */
    if (!result && tw_config_state(config, view->experiment->builders, err) == TW_BUILD_RUNNING)
        return tw_fail(err, TW_ERR_PENDING, "the analysis is running");
    result = result ? result : tw_config_result(view->experiment, config, view->trace, err);
    if (!result)
        return false;
    *state = result->state;
    if (!held || tw_configs_find(held, config->id.text))
        return true;
    if (!tw_array_push(held, config))
        return tw_fail_memory(err);
    tw_config_retain(config);
    return true;
}
