#include "analyses/callgraph/query.h"

#include "analyses/engine/experiment.h"

struct collector {
    struct tw_grafter grafter;
    struct tw_graph_request request;
    bool match_by_name; /* Ids differ between runs, so a comparison goes by names alone. */
    struct tw_names wanted_tids;
    struct tw_sums sums;
    struct tw_buffer text;
    const atomic_bool *cancel;
};

bool tw_grouping_parse(const char *word, enum tw_grouping *grouping)
{
    static const char *const words[] = {
        [TW_GROUP_ALL] = "all", [TW_GROUP_PROCESS] = "process", [TW_GROUP_THREAD] = "thread"
    };

    for (size_t i = 0; i < TW_ARRAY_LEN(words); i++) {
        if (strcasecmp(word, words[i]) == 0) {
            *grouping = (enum tw_grouping)i;
            return true;
        }
    }
    return false;
}

/* The wanted tids are interned first, as text, so any other gets a later number. */
static bool is_wanted(struct collector *collector, const struct tw_stack *stack,
                      size_t wanted_limit)
{
    const struct tw_stacks *stacks = collector->grafter.index->stacks;

    tw_buffer_clear(&collector->text);
    tw_state_format(stacks->state, tw_stacks_id(stacks, stack->thread), &collector->text);
    tw_name tid = tw_names_intern(&collector->wanted_tids, tw_buffer_str(&collector->text));

    return tid && tid < wanted_limit;
}

static tw_attr group_of(const struct collector *collector, const struct tw_stack *stack)
{
    if (collector->request.grouping == TW_GROUP_ALL)
        return TW_ROOT_ATTR;
    return collector->request.grouping == TW_GROUP_THREAD && stack->thread ? stack->thread
                                                                           : stack->process;
}

static bool graft_group(struct collector *collector, tw_attr group, struct tw_error *err)
{
    const struct tw_stacks *stacks = collector->grafter.index->stacks;
    struct tw_str name = collector->match_by_name ? tw_stacks_name(stacks, group) : TW_STR("");

    if (!name.size)
        name = tw_state_name(stacks->state, group);
    bool ok = tw_graft(&collector->grafter, &collector->sums, group ? &name : NULL, err);

    tw_sums_clear(&collector->sums);
    return ok;
}

static bool collect_trace(struct collector *collector, struct tw_error *err)
{
    const struct tw_call_index *index = collector->grafter.index;
    const struct tw_stack *stacks = index->stacks->stacks.items;
    const json_t *tids = collector->request.tids;

    for (size_t i = 0; i < json_array_size(tids); i++) {
        const json_t *tid = json_array_get(tids, i);

        if (json_is_string(tid))
            tw_names_intern(&collector->wanted_tids, tw_str_of(json_string_value(tid)));
        else
            tw_names_printf(&collector->wanted_tids, "%" JSON_INTEGER_FORMAT,
                            json_integer_value(tid));
    }
    size_t wanted_limit = tw_names_limit(&collector->wanted_tids);

    for (size_t first = 0, end; first < index->lanes.count; first = end) {
        tw_attr group = group_of(collector, &stacks[first]);

        for (end = first; end < index->lanes.count && group_of(collector, &stacks[end]) == group;
             end++) {
            if (tids && is_wanted(collector, &stacks[end], wanted_limit) &&
                !tw_call_index_sum(index, end, end + 1, collector->request.range, collector->cancel,
                                   &collector->sums, err))
                return false;
        }
        if ((!tids && !tw_call_index_sum(index, first, end, collector->request.range,
                                         collector->cancel, &collector->sums, err)) ||
            !graft_group(collector, group, err))
            return false;
    }
    return tw_names_check(&collector->wanted_tids, err) && tw_buffer_check(&collector->text, err);
}

static bool collect_side(struct tw_graph *graph, struct tw_experiment *experiment,
                         enum tw_graph_side side, struct collector setup, struct tw_error *err)
{
    bool ok = true;

    for (size_t i = 0; ok && i < experiment->trace_count; i++) {
        struct collector collector = setup;

        collector.grafter =
            (struct tw_grafter){ .graph = graph,
                                 .side = side,
                                 .index = tw_index_result(experiment->traces[i].index,
                                                          &tw_callgraph_analysis, err) };
        ok = collector.grafter.index && collect_trace(&collector, err);
        tw_grafter_free(&collector.grafter);
        tw_names_free(&collector.wanted_tids);
        tw_sums_free(&collector.sums);
        tw_buffer_free(&collector.text);
    }
    return ok;
}

bool tw_graph_collect(struct tw_graph *graph, struct tw_experiment *experiment,
                      struct tw_experiment *baseline, const struct tw_graph_request *request,
                      struct tw_error *err)
{
    struct collector setup = { .request = *request,
                               .match_by_name = baseline,
                               .cancel = &experiment->cancel };

    if (!collect_side(graph, experiment, TW_SIDE_CURRENT, setup, err))
        return false;
    setup.request.range = TW_ALL_TIME;
    setup.request.tids = NULL;
    if (baseline && !collect_side(graph, baseline, TW_SIDE_BASELINE, setup, err))
        return false;
    tw_graph_settle(graph);
    if (!request->inverted)
        return true;
    struct tw_graph upright = *graph;

    *graph = (struct tw_graph){ 0 };
    bool ok = tw_graph_invert(&upright, graph, &experiment->cancel, err);

    tw_graph_free(&upright);
    return ok;
}

static void write_node(const struct tw_graph_node *node, bool has_baseline, struct tw_json *json)
{
    tw_json_int(json, "calls", node->side[TW_SIDE_CURRENT].calls);
    tw_json_int(json, "total", node->side[TW_SIDE_CURRENT].total_ns);
    tw_json_int(json, "self", node->side[TW_SIDE_CURRENT].self_ns);
    tw_json_int(json, "min", node->min_ns);
    tw_json_int(json, "max", node->max_ns);
    if (has_baseline) {
        tw_json_int(json, "baselineCalls", node->side[TW_SIDE_BASELINE].calls);
        tw_json_int(json, "baselineTotal", node->side[TW_SIDE_BASELINE].total_ns);
        tw_json_int(json, "baselineSelf", node->side[TW_SIDE_BASELINE].self_ns);
    }
}

bool tw_graph_write(const struct tw_graph *graph, const tw_graph_nodes *order, bool has_baseline,
                    struct tw_json *json, struct tw_error *err)
{
    uint32_t *places =
        tw_alloc(graph->nodes.count, sizeof *places, err); /* In `order`, plus one. */

    if (!places)
        return false;
    tw_json_begin_object(json, NULL);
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
    tw_json_end_object(json);
    free(places);
    return true;
}

static bool read_request(const json_t *params, struct tw_graph_request *request, int64_t *max_nodes,
                         struct tw_error *err)
{
    const char *group_by = "all";

    *request = (struct tw_graph_request){ .range = TW_ALL_TIME, .tids = tw_param(params, "tids") };
    if (!tw_param_range(params, "requested_timerange", &request->range, err) ||
        !tw_param_text(params, "group_by", &group_by, err) ||
        !tw_param_bool(params, "inverted", &request->inverted, err) ||
        !tw_param_integer(params, "max_nodes", max_nodes, err))
        return false;
    if (!tw_grouping_parse(group_by, &request->grouping))
        return tw_param_reject("group_by", "all, process or thread", err);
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
    bool ok = read_request(question->params, &request, &max_nodes, err) &&
              tw_graph_collect(&graph, question->experiment, question->baseline, &request, err) &&
              tw_graph_order(&graph, (size_t)max_nodes, &order, err) &&
              tw_graph_write(&graph, &order, question->baseline, json, err);

    free(order.items);
    tw_graph_free(&graph);
    return ok;
}

const struct tw_query_class tw_callgraph_query = { "callgraph", answer };
