/* Links: a cause and its effect. This folder makes those of flows, and shows those of every
 * analysis that offers any (analyses/common/links/source.h): as a table, as arrows, and in a route.
 */
#pragma once

#include "analyses/engine/analysis.h"

/* Logs the flow events as they stream by: flow_log.h. */
extern const struct tw_analysis_class tw_flows_analysis;

/* Joins them afterwards. Its result is a struct tw_stored_links. */
extern const struct tw_analysis_class tw_links_analysis;
