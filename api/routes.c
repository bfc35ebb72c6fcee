/* The route table, which openapi.yaml describes. */
#include "api/call.h"
#include "api/experiments.h"
#include "api/outputs.h"
#include "api/service.h"
#include "api/time_graph.h"
#include "api/traces.h"

#define EXPERIMENT "/experiments/{expUUID}"
#define OUTPUT EXPERIMENT "/outputs/{outputId}"
#define TIME_GRAPH EXPERIMENT "/outputs/timeGraph/{outputId}"

/* The first match wins, so fixed words come before the captures that could stand for them. */
const struct tw_route tw_routes[] = {
    { "GET", "/health", tw_get_health, TW_LANE_IMMEDIATE, NULL, false },
    { "GET", "/identifier", tw_get_identifier, TW_LANE_IMMEDIATE, NULL, false },
    { "GET", "/traces", tw_get_traces, TW_LANE_CONTROL, NULL, false },
    { "POST", "/traces", tw_post_trace, TW_LANE_CONTROL, NULL, false },
    { "GET", "/traces/{uuid}", tw_get_trace, TW_LANE_CONTROL, NULL, false },
    { "DELETE", "/traces/{uuid}", tw_delete_trace, TW_LANE_CONTROL, NULL, false },
    { "GET", "/experiments", tw_get_experiments, TW_LANE_CONTROL, NULL, false },
    { "POST", "/experiments", tw_post_experiment, TW_LANE_CONTROL, NULL, false },
    { "GET", EXPERIMENT, tw_get_experiment, TW_LANE_CONTROL, NULL, false },
    { "DELETE", EXPERIMENT, tw_delete_experiment, TW_LANE_CONTROL, NULL, false },
    { "POST", EXPERIMENT "/callgraph", tw_post_query, TW_LANE_QUERY, "{\"nodes\":[]}", false },
    { "POST", EXPERIMENT "/explain", tw_post_query, TW_LANE_QUERY, "{\"path\":[]}", false },
    { "POST", EXPERIMENT "/sql", tw_post_query, TW_LANE_QUERY, "{\"columns\":[],\"rows\":[]}",
      false },
    { "GET", EXPERIMENT "/outputs", tw_get_outputs, TW_LANE_CONTROL, NULL, false },
    { "GET", EXPERIMENT "/outputs/markerSets", tw_get_marker_sets, TW_LANE_CONTROL, "[]", false },
    { "GET", OUTPUT, tw_get_output, TW_LANE_CONTROL, NULL, false },
    { "POST", OUTPUT "/style", tw_post_style, TW_LANE_CONTROL, "{\"styles\":{}}", false },
    { "GET", OUTPUT "/annotations", tw_get_annotation_categories, TW_LANE_CONTROL,
      "{\"annotationCategories\":[]}", false },
    { "POST", OUTPUT "/annotations", tw_post_annotations, TW_LANE_QUERY, "{\"annotations\":{}}",
      false },
    { "POST", TIME_GRAPH "/tree", tw_post_tree, TW_LANE_QUERY, "{\"headers\":[],\"entries\":[]}",
      true },
    { "POST", TIME_GRAPH "/states", tw_post_states, TW_LANE_QUERY, "{\"rows\":[]}", false },
    { "POST", TIME_GRAPH "/arrows", tw_post_arrows, TW_LANE_QUERY, "[]", false },
    { "POST", TIME_GRAPH "/tooltip", tw_post_tooltip, TW_LANE_QUERY, "{}", false },
};

const size_t tw_route_count = TW_ARRAY_LEN(tw_routes);
