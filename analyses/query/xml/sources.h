/* The state systems that XML views can show, by the id of their analysis: those of loaded XML
 * analyses, and else the built-in ones. The trace must be ready. */
#pragma once

#include "analyses/workspace/experiment.h"
#include "storage/state/state.h"

/* The name of the built-in analysis with this id, or "". */
const char *tw_xml_built_in_name(const char *id);

bool tw_xml_source_exists(const struct tw_trace *trace, const char *id);

/* Sets `state`, to NULL if there is no such source. It starts an XML analysis, and fails like
 * tw_config_result(). That analysis's configuration, which owns the state system, is added to
 * `held` unless that is NULL. */
TW_NODISCARD bool tw_xml_source_open(const struct tw_view *view, const char *id, tw_configs *held,
                                     const struct tw_state **state, struct tw_error *err);
