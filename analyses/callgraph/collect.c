#include "analyses/callgraph/collect.h"

#include "analyses/scripts/analysis.h"

#include "base/units.h"

/* One trace's part of one side. */
struct part {
    struct tw_grafter grafter;
    struct tw_range range; /* In the trace's own time. */
    const atomic_bool *cancel;
};

struct collector {
    struct tw_graph *graph;
    const struct tw_graph_request *request;
    bool compares; /* Ids differ between runs, so a comparison goes by names alone. */
    /* The threads that are wanted: tids as text, and for the baseline those threads' names. */
    struct tw_names words;
    struct tw_map wanted; /* By word and side. */
    struct tw_sums sums;
    struct tw_buffer text;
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

bool tw_param_grouping(const json_t *params, enum tw_grouping *grouping, struct tw_error *err)
{
    const char *word = NULL;

    return tw_param_text(params, "group_by", &word, err) &&
           (!word || tw_grouping_parse(word, grouping) ||
            tw_param_reject("group_by", "all, process or thread", err));
}

static void want(struct collector *collector, struct tw_str word, enum tw_graph_side side)
{
    if (!tw_map_put(&collector->wanted, tw_names_intern(&collector->words, word), side, 1))
        collector->words.bytes.failed = true;
}

static void want_tids(struct collector *collector, const json_t *tids)
{
    for (size_t i = 0; i < json_array_size(tids); i++) {
        const json_t *tid = json_array_get(tids, i);
        struct tw_label number = tw_label_integer(json_integer_value(tid));

        want(collector, tw_str_of(json_is_string(tid) ? json_string_value(tid) : number.text),
             TW_SIDE_CURRENT);
    }
}

static bool is_wanted(struct collector *collector, const struct part *part,
                      const struct tw_stack *stack)
{
    const struct tw_stacks *stacks = part->grafter.index->stacks;
    enum tw_graph_side side = part->grafter.side;
    struct tw_str name = tw_stacks_name(stacks, stack->thread);

    collector->text.size = 0;
    tw_state_format(stacks->state, tw_stacks_id(stacks, stack->thread), &collector->text);
    struct tw_str word = side == TW_SIDE_CURRENT ? tw_buffer_str(&collector->text) : name;

    if (!tw_map_get(&collector->wanted, tw_names_intern(&collector->words, word), side))
        return false;
    want(collector, name, TW_SIDE_BASELINE);
    return true;
}

static tw_attr group_of(const struct collector *collector, const struct tw_stack *stack)
{
    enum tw_grouping grouping = collector->request->grouping;

    if (grouping == TW_GROUP_ALL)
        return TW_ROOT_ATTR;
    return grouping == TW_GROUP_THREAD && stack->thread ? stack->thread : stack->process;
}

static bool graft_group(struct collector *collector, struct part *part, tw_attr group,
                        struct tw_error *err)
{
    const struct tw_stacks *stacks = part->grafter.index->stacks;
    struct tw_str name =
        collector->compares ? tw_stacks_name(stacks, group) : tw_state_name(stacks->state, group);

    if (!name.size)
        name = TW_STR("(unnamed)");
    bool ok = tw_graft(&part->grafter, &collector->sums, group ? &name : NULL, err);

    tw_sums_clear(&collector->sums);
    return ok;
}

static bool sum_group(struct collector *collector, const struct part *part, size_t first,
                      size_t end, struct tw_error *err)
{
    const struct tw_call_index *index = part->grafter.index;

    if (!collector->request->tids)
        return tw_call_index_sum(index, first, end, part->range, part->cancel, &collector->sums,
                                 err);
    for (size_t i = first; i < end; i++) {
        if (is_wanted(collector, part, &index->stacks->stacks.items[i]) &&
            !tw_call_index_sum(index, i, i + 1, part->range, part->cancel, &collector->sums, err))
            return false;
    }
    return true;
}

static bool collect_part(struct collector *collector, struct part *part, struct tw_error *err)
{
    const struct tw_call_index *index = part->grafter.index;
    const struct tw_stack *stacks = index->stacks->stacks.items;

    for (struct tw_str lines = part->grafter.symbols->problems; lines.size;)
        tw_names_intern(&collector->graph->warnings, tw_str_take_until(&lines, '\n'));
    for (size_t first = 0, end; first < index->lanes.count; first = end) {
        tw_attr group = group_of(collector, &stacks[first]);

        end = first + 1;
        while (end < index->lanes.count && group_of(collector, &stacks[end]) == group)
            end++;
        if (!sum_group(collector, part, first, end, err) ||
            !graft_group(collector, part, group, err))
            return false;
    }
    return true;
}

/* Leaves `index` alone for a trace that the script does not cover. */
static bool find_scripted(const char *name, struct tw_experiment *experiment,
                          const struct tw_trace *trace, const struct tw_call_index **index,
                          struct tw_error *err)
{
    const struct tw_config *script = tw_script_named(experiment, tw_str_of(name));

    if (!script)
        return tw_fail(err, TW_ERR_NOT_FOUND, "The experiment '%.200s' has no script '%.200s'",
                       experiment->name, name);
    if (!tw_config_covers(script, trace))
        return true;
    const struct tw_script_result *result =
        tw_experiment_check(experiment, err) ? tw_script_result_of(experiment, script, trace, err)
                                             : NULL;

    *index = result ? result->calls : NULL;
    return result;
}

static bool collect_trace(struct collector *collector, struct tw_experiment *experiment,
                          const struct tw_trace *trace, enum tw_graph_side side,
                          struct tw_error *err)
{
    const char *script = collector->request->script;
    const struct tw_call_index *index =
        script ? NULL : tw_index_result(trace->index, &tw_callgraph_analysis, err);
    struct tw_range range = side == TW_SIDE_CURRENT ? collector->request->range : TW_ALL_TIME;

    if (script && !find_scripted(script, experiment, trace, &index, err))
        return false;
    if (!index)
        return script;
    struct part part = {
        { collector->graph, index, tw_symbols_get(index->symbols, trace->index, experiment, err),
          side },
        { tw_time_clamp(range.start_ns - tw_trace_offset_ns(trace)),
          tw_time_clamp(range.end_ns - tw_trace_offset_ns(trace)) },
        &experiment->cancel,
    };
    bool ok = part.grafter.symbols && collect_part(collector, &part, err);

    tw_symbols_release(part.grafter.symbols);
    tw_grafter_free(&part.grafter);
    return ok;
}

/* The baseline's trace at the same place, if the two experiments pair up; otherwise all count. */
static const struct tw_trace *counterpart(const struct tw_experiment *experiment,
                                          const struct tw_experiment *baseline,
                                          const struct tw_trace *trace)
{
    return trace && experiment->trace_count == baseline->trace_count
               ? &baseline->traces[trace - experiment->traces]
               : NULL;
}

static bool collect_side(struct collector *collector, struct tw_experiment *experiment,
                         const struct tw_trace *only, enum tw_graph_side side, struct tw_error *err)
{
    for (size_t i = 0; i < experiment->trace_count; i++) {
        const struct tw_trace *trace = &experiment->traces[i];

        if ((!only || trace == only) && !collect_trace(collector, experiment, trace, side, err))
            return false;
    }
    return true;
}

static bool invert(struct tw_graph *graph, const atomic_bool *cancel, struct tw_error *err)
{
    struct tw_graph upright = *graph;

    *graph = (struct tw_graph){ .warnings = upright.warnings };
    upright.warnings = (struct tw_names){ 0 };
    bool ok = tw_graph_invert(&upright, graph, cancel, err);

    tw_graph_free(&upright);
    return ok;
}

bool tw_graph_collect(struct tw_graph *graph, struct tw_experiment *experiment,
                      struct tw_experiment *baseline, const struct tw_graph_request *request,
                      struct tw_error *err)
{
    struct collector collector = { .graph = graph, .request = request, .compares = baseline };

    want_tids(&collector, request->tids);
    bool ok = collect_side(&collector, experiment, request->trace, TW_SIDE_CURRENT, err) &&
              (!baseline ||
               collect_side(&collector, baseline, counterpart(experiment, baseline, request->trace),
                            TW_SIDE_BASELINE, err)) &&
              tw_names_check(&collector.words, err) && tw_buffer_check(&collector.text, err);

    tw_names_free(&collector.words);
    tw_map_free(&collector.wanted);
    tw_sums_free(&collector.sums);
    tw_buffer_free(&collector.text);
    if (ok)
        tw_graph_settle(graph);
    ok = ok && (!request->inverted || invert(graph, &experiment->cancel, err));
    graph->measure.name = tw_names_intern(&graph->measure_names, TW_STR("calls"));
    return ok && (tw_array_push(&graph->measures, graph->measure) || tw_fail_memory(err));
}
