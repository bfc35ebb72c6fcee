#include "analyses/callgraph/query.h"

#include <nettle/base64.h>

#include "analyses/callgraph/folded.h"
#include "analyses/callgraph/pprof.h"

#define MAX_FOLDED_BYTES TW_MIB(256)

static void write_node(const struct tw_graph_node *node, bool has_baseline, struct tw_json *json)
{
    struct tw_graph_times now = tw_graph_times_elapsed(node->side[TW_SIDE_CURRENT]);

    tw_json_int(json, "calls", now.calls);
    tw_json_int(json, "total", now.total_ns);
    tw_json_int(json, "self", now.self_ns);
    tw_json_int(json, "min", node->min_ns);
    tw_json_int(json, "max", node->max_ns);
    tw_json_int(json, "unfinished", now.unfinished_ns);
    tw_json_int(json, "unfinishedCalls", now.unfinished_calls);
    tw_json_int(json, "unfinishedSelf", now.unfinished_self_ns);
    if (!has_baseline)
        return;
    struct tw_graph_times before = tw_graph_times_elapsed(node->side[TW_SIDE_BASELINE]);

    tw_json_int(json, "baselineCalls", before.calls);
    tw_json_int(json, "baselineTotal", before.total_ns);
    tw_json_int(json, "baselineSelf", before.self_ns);
    tw_json_int(json, "baselineUnfinished", before.unfinished_ns);
}

static void write_measures(const struct tw_graph *graph, struct tw_json *json)
{
    tw_json_str(json, "measure", tw_graph_measure_name(graph, graph->measure));
    tw_json_text(json, "unit", tw_unit_name(graph->measure.unit));
    tw_json_begin_array(json, "measures");
    for (size_t i = 0; i < graph->measures.count; i++) {
        tw_json_begin_object(json, NULL);
        tw_json_str(json, "name", tw_graph_measure_name(graph, graph->measures.items[i]));
        tw_json_text(json, "unit", tw_unit_name(graph->measures.items[i].unit));
        tw_json_end_object(json);
    }
    tw_json_end_array(json);
}

static bool write_nodes(const struct tw_graph *graph, const tw_graph_nodes *order,
                        bool has_baseline, struct tw_json *json, struct tw_error *err)
{
    uint32_t *places =
        tw_alloc(graph->nodes.count, sizeof *places, err); /* In `order`, plus one. */

    if (!places)
        return false;
    tw_json_begin_array(json, "nodes");
    for (size_t i = 0; i < order->count; i++) {
        const struct tw_graph_node *node = &graph->nodes.items[order->items[i]];

        places[order->items[i]] = (uint32_t)i + 1;
        tw_json_begin_object(json, NULL);
        tw_json_int(json, "id", (int64_t)i);
        tw_json_int(json, "parentId", (int64_t)places[node->parent] - 1);
        tw_json_str(json, "name", tw_graph_name(graph, order->items[i]));
        write_node(node, has_baseline, json);
        tw_json_end_object(json);
    }
    tw_json_end_array(json);
    free(places);
    return true;
}

static bool add_line(void *context, struct tw_str line, struct tw_error *err)
{
    struct tw_buffer *text = context;

    tw_buffer_add_str(text, line);
    return text->size <= MAX_FOLDED_BYTES ||
           tw_fail(err, TW_ERR_LIMIT,
                   "the folded stacks pass 256 MiB; ask for fewer with 'max_nodes'");
}

static bool write_folded(const struct tw_graph *graph, const tw_graph_nodes *order,
                         bool has_baseline, struct tw_json *json, struct tw_error *err)
{
    struct tw_buffer text = { 0 };
    bool ok = tw_graph_fold(graph, order, has_baseline, add_line, &text, err) &&
              tw_buffer_check(&text, err);

    if (ok)
        tw_json_str(json, "folded", tw_buffer_str(&text));
    tw_buffer_free(&text);
    return ok;
}

static bool write_pprof(const struct tw_graph *graph, const tw_graph_nodes *order,
                        bool has_baseline, struct tw_json *json, struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };
    bool ok = tw_graph_write_pprof(graph, order, has_baseline, &bytes, err);
    size_t size = BASE64_ENCODE_RAW_LENGTH(bytes.size);
    char *text = ok ? tw_alloc(size, 1, err) : NULL;

    ok = text;
    if (ok) {
        base64_encode_raw(text, bytes.size, bytes.data);
        tw_json_str(json, "pprof", (struct tw_str){ text, size });
    }
    free(text);
    tw_buffer_free(&bytes);
    return ok;
}

void tw_graph_write_warnings(const struct tw_graph *graph, struct tw_json *json)
{
    if (tw_names_limit(&graph->warnings) == 1)
        return;
    tw_json_begin_array(json, "warnings");
    for (tw_name name = 1; name < tw_names_limit(&graph->warnings); name++)
        tw_json_str(json, NULL, tw_names_text(&graph->warnings, name));
    tw_json_end_array(json);
}

typedef bool graph_writer(const struct tw_graph *graph, const tw_graph_nodes *order,
                          bool has_baseline, struct tw_json *json, struct tw_error *err);

static bool read_format(const json_t *params, graph_writer **write, struct tw_error *err)
{
    const char *format = "nodes";

    if (!tw_param_text(params, "format", &format, err))
        return false;
    *write = strcmp(format, "folded") == 0  ? write_folded
             : strcmp(format, "pprof") == 0 ? write_pprof
                                            : write_nodes;
    return *write != write_nodes || strcmp(format, "nodes") == 0 ||
           tw_param_reject("format", "nodes, folded or pprof", err);
}

bool tw_graph_request_read(const json_t *params, struct tw_graph_request *request,
                           int64_t *max_nodes, struct tw_error *err)
{
    *request = (struct tw_graph_request){ .range = TW_ALL_TIME, .tids = tw_param(params, "tids") };
    if (!tw_param_range(params, "requested_timerange", &request->range, err) ||
        !tw_param_grouping(params, &request->grouping, err) ||
        !tw_param_split_rules(params, &request->split_by, err) ||
        !tw_param_text(params, "script", &request->script, err) ||
        !tw_param_text(params, "measure", &request->measure, err) ||
        !tw_param_bool(params, "inverted", &request->inverted, err) ||
        !tw_param_bool(params, "merge_numbered", &request->merges_numbered, err) ||
        !tw_param_integer(params, "max_nodes", max_nodes, err))
        return false;
    if (*max_nodes < 1)
        return tw_param_reject("max_nodes", "1 or more", err);
    bool valid_tids = !request->tids || json_is_array(request->tids);

    for (size_t i = 0; valid_tids && i < json_array_size(request->tids); i++)
        valid_tids = json_is_integer(json_array_get(request->tids, i)) ||
                     json_is_string(json_array_get(request->tids, i));
    if (!json_array_size(request->tids))
        request->tids = NULL;
    return valid_tids || tw_param_reject("tids", "a list of integers or strings", err);
}

static bool answer(const struct tw_question *question, struct tw_json *json, struct tw_error *err)
{
    struct tw_graph_request request;
    struct tw_graph graph = { 0 };
    tw_graph_nodes order = { 0 };
    int64_t max_nodes = INT64_MAX;
    graph_writer *write = write_nodes;
    bool ok = tw_graph_request_read(question->params, &request, &max_nodes, err) &&
              read_format(question->params, &write, err) &&
              tw_graph_collect(&graph, question->experiment, question->baseline, &request, err) &&
              tw_graph_order(&graph, (size_t)max_nodes, &order, err);

    if (ok) {
        tw_json_begin_object(json, NULL);
        write_measures(&graph, json);
        ok = write(&graph, &order, question->baseline, json, err);
        tw_graph_write_warnings(&graph, json);
        tw_json_end_object(json);
    }
    free(order.items);
    tw_graph_free(&graph);
    return ok;
}

const struct tw_query_class tw_callgraph_query = { "callgraph", answer, "{\"nodes\":[]}" };
