#include "analyses/callgraph/collect.h"

#include "analyses/callgraph/matching.h"
#include "analyses/callgraph/measures.h"
#include "analyses/workspace/outputs.h"
#include "base/text/units.h"

/* A trace that has call stacks, on one side. */
struct source {
    struct tw_experiment *experiment;
    const struct tw_trace *trace;
    const struct tw_call_index *index;
    enum tw_graph_side side;
    bool may_split; /* Its frames lead to events, and `split_by` was given. */
};

struct part {
    struct tw_grafter grafter;
    const struct tw_call_measure *measure;
    struct tw_range range; /* In the trace's own time. */
    const atomic_bool *cancel;
    uint32_t *same_path;                /* If symbols merge names. */
    const struct tw_split_calls *split; /* If names are split. The grafter then has its index. */
};

struct collector {
    struct tw_graph *graph;
    const struct tw_graph_request *request;
    bool compares; /* Ids differ between runs, so a comparison goes by names alone. */
    /* The threads that are wanted: tids as text, and for the baseline those threads' names. */
    struct tw_names words;
    struct tw_map wanted; /* By word and side. */
    TW_ARRAY(struct source) sources;
    struct tw_path_weights weights;
    struct tw_buffer text;
    bool has_split;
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

bool tw_param_split_rules(const json_t *params, struct tw_split_rules *rules, struct tw_error *err)
{
    const json_t *given = tw_param(params, "split_by");
    size_t count = json_is_array(given) ? json_array_size(given) : given != NULL;

    for (size_t i = 0; i < count; i++) {
        const char *text =
            json_string_value(json_is_array(given) ? json_array_get(given, i) : given);

        if (!text || !tw_split_rules_add(rules, tw_str_of(text)))
            return tw_param_reject("split_by", "FIELD or NAME=FIELD, or a list of up to 16", err);
    }
    return true;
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

static void want_names(struct collector *collector, const struct tw_names *names)
{
    for (tw_name name = 1; name < tw_names_limit(names); name++)
        want(collector, tw_names_text(names, name), TW_SIDE_BASELINE);
}

static bool is_wanted(struct collector *collector, const struct part *part,
                      const struct tw_stack *stack)
{
    const struct tw_stacks *stacks = part->grafter.index->stacks;
    const struct tw_graph_request *request = collector->request;
    enum tw_graph_side side = request->tids ? part->grafter.side : TW_SIDE_BASELINE;
    struct tw_str name = tw_stacks_name(stacks, stack->thread);

    collector->text.size = 0;
    tw_state_format(stacks->state, tw_stacks_id(stacks, stack->thread), &collector->text);
    struct tw_str word = side == TW_SIDE_CURRENT ? tw_buffer_str(&collector->text) : name;

    if (!tw_map_get(&collector->wanted, tw_names_intern(&collector->words, word), side))
        return false;
    want(collector, name, TW_SIDE_BASELINE);
    if (request->tids && request->thread_names)
        tw_names_intern(request->thread_names, name);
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
    bool ok =
        tw_path_weights_settle(&collector->weights, part->grafter.index, part->same_path, err) &&
        tw_graft(&part->grafter, &collector->weights, group ? &name : NULL, err);

    tw_sums_clear(&collector->weights.sums);
    return ok;
}

static bool sum_lists(struct collector *collector, const struct part *part, size_t first,
                      size_t end, struct tw_error *err)
{
    struct tw_sums *sums = &collector->weights.sums;

    return part->split ? tw_split_calls_sum(part->split, first, end, sums, err)
                       : tw_call_index_sum(part->grafter.index, part->measure, first, end,
                                           part->range, part->cancel, sums, err);
}

static bool sum_group(struct collector *collector, const struct part *part, size_t first,
                      size_t end, struct tw_error *err)
{
    const struct tw_call_index *index = part->grafter.index;

    if (!collector->request->tids && !collector->request->thread_names)
        return sum_lists(collector, part, first, end, err);
    for (size_t i = first; i < end; i++) {
        if (is_wanted(collector, part, tw_call_list_stack(index, i)) &&
            !sum_lists(collector, part, i, i + 1, err))
            return false;
    }
    return true;
}

static bool collect_part(struct collector *collector, struct part *part, struct tw_error *err)
{
    const struct tw_call_index *index = part->grafter.index;

    for (struct tw_str lines = part->grafter.symbols->problems; lines.size;)
        tw_names_intern(&collector->graph->warnings, tw_str_take_until(&lines, '\n'));
    for (size_t first = part->measure->first, end; first < part->measure->end; first = end) {
        tw_attr group = group_of(collector, tw_call_list_stack(index, first));

        end = first + 1;
        while (end < part->measure->end &&
               group_of(collector, tw_call_list_stack(index, end)) == group)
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
    const struct tw_config *script = tw_stand_in_named(experiment, tw_str_of(name));

    if (!script)
        return tw_fail(err, TW_ERR_NOT_FOUND, "The experiment '%.200s' has no script '%.200s'",
                       experiment->name, name);
    if (!tw_config_covers(script, trace))
        return true;
    const void *built = tw_experiment_check(experiment, err)
                            ? tw_config_result(experiment, script, trace, err)
                            : NULL;

    *index = built ? script->type->stand_in(built, &tw_callgraph_analysis) : NULL;
    return built;
}

/* With names split, async spans alone make a graph. */
static bool has_spans_to_split(const struct source *source)
{
    for (size_t i = 0; source->may_split && i < source->index->stacks->stacks.count; i++) {
        if (source->index->stacks->stacks.items[i].async)
            return true;
    }
    return false;
}

static bool add_source(struct collector *collector, struct source source, struct tw_error *err)
{
    return !source.index || !(source.index->measures.count || has_spans_to_split(&source)) ||
           tw_array_push(&collector->sources, source) || tw_fail_memory(err);
}

static bool find_source(struct collector *collector, struct source source, struct tw_error *err)
{
    const char *script = collector->request->script;

    if (script)
        return find_scripted(script, source.experiment, source.trace, &source.index, err) &&
               add_source(collector, source, err);
    source.index = tw_index_result(source.trace->index, &tw_callgraph_analysis, err);
    source.may_split = collector->request->split_by.count;
    bool ok = source.index && add_source(collector, source, err);

    source.may_split = false;
    for (size_t i = 0; ok && i < tw_analysis_count; i++) {
        if (!tw_analyses[i]->calls)
            continue;
        const void *result = tw_index_result(source.trace->index, tw_analyses[i], err);

        source.index = result ? tw_analyses[i]->calls(result) : NULL;
        ok = result && add_source(collector, source, err);
    }
    return ok;
}

static struct tw_range own_range(const struct collector *collector, const struct source *source)
{
    const struct tw_clock_map clock = tw_trace_clock(source->trace);

    return tw_clock_range_to_own(&clock, source->side == TW_SIDE_CURRENT ? collector->request->range
                                                                         : TW_ALL_TIME);
}

static const struct tw_symbols *symbols_for(const struct collector *collector,
                                            const struct source *source,
                                            struct tw_symbol_cache *cache, struct tw_error *err)
{
    const struct tw_symbols *symbols =
        tw_symbols_get(cache, source->trace->index, source->experiment, err);

    return collector->request->merges_numbered ? tw_symbols_merge_numbered(symbols, err) : symbols;
}

static bool collect_split(struct collector *collector, const struct source *source,
                          struct tw_error *err)
{
    const struct tw_graph_request *request = collector->request;
    const struct tw_stacks *stacks = source->index->stacks;
    const struct tw_split_request wanted = {
        .rules = &request->split_by,
        .spans = request->tids || request->thread_names ? TW_NO_SPANS
                 : request->splits_all_spans            ? TW_ALL_SPANS
                                                        : TW_SPANS_WITH_FIELD,
        .trace = source->trace->index,
        .stacks = stacks,
        .symbols = symbols_for(collector, source, stacks->symbols, err),
        .range = own_range(collector, source),
        .cancel = &source->experiment->cancel,
    };

    if (!wanted.symbols)
        return false;
    struct tw_split_calls split = { 0 };
    const struct tw_symbols shown = { &split.index.names, .problems = wanted.symbols->problems };
    struct part part = { { collector->graph, &split.index, &shown, source->side },
                         &split.measure,
                         .split = &split };
    bool ok = tw_split_calls(&split, &wanted, err) && collect_part(collector, &part, err);

    collector->has_split |= split.has_split;
    tw_grafter_free(&part.grafter);
    tw_split_calls_free(&split);
    tw_symbols_release(wanted.symbols);
    return ok;
}

static bool collect_source(struct collector *collector, const struct source *source,
                           struct tw_error *err)
{
    const struct tw_symbols *symbols = symbols_for(collector, source, source->index->symbols, err);
    struct part part = {
        { collector->graph, source->index, symbols, source->side },
        tw_graph_measure_in(collector->graph, source->index),
        own_range(collector, source),
        &source->experiment->cancel,
        symbols && symbols->merges ? tw_call_index_merge(source->index, symbols, err) : NULL,
    };
    bool ok =
        symbols && (part.same_path || !symbols->merges) && collect_part(collector, &part, err);

    enum tw_warning_kind kind;

    for (size_t at = 0; (kind = tw_call_index_next_warning(source->index, &at));)
        tw_names_intern(&collector->graph->warnings, tw_str_of(tw_warning_table[kind].meaning));
    free(part.same_path);
    tw_symbols_release(symbols);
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

static bool find_side(struct collector *collector, struct tw_experiment *experiment,
                      const struct tw_trace *only, enum tw_graph_side side, struct tw_error *err)
{
    for (size_t i = 0; i < experiment->trace_count; i++) {
        const struct tw_trace *trace = &experiment->traces[i];

        if ((!only || trace == only) &&
            !find_source(collector, (struct source){ experiment, trace, NULL, side }, err))
            return false;
    }
    return true;
}

/* The measures are those of the current side, unless it is empty. */
static bool choose_measure(struct collector *collector, struct tw_error *err)
{
    const struct source *sources = collector->sources.items;

    for (size_t i = 0; i < collector->sources.count && sources[i].side == sources[0].side; i++) {
        if (!tw_graph_offer_measures(collector->graph, sources[i].index, err))
            return false;
    }
    return tw_graph_choose_measure(collector->graph, collector->request->measure, err);
}

/* "'b.txt' has no measure 'cycles' (count), only 'cpu-clock' (ns)" */
static struct tw_str describe_lack(struct collector *collector, const struct source *source)
{
    const struct tw_graph *graph = collector->graph;
    struct tw_str name = tw_graph_measure_name(graph, graph->measure);

    tw_buffer_clear(&collector->text);
    tw_buffer_printf(&collector->text, "'%.100s' has no measure '%.*s' (%s), only ",
                     source->trace->name, TW_STR_ARG(name), tw_unit_name(graph->measure.unit));
    tw_format_measures(source->index, &collector->text);
    return tw_buffer_str(&collector->text);
}

static bool collect_sources(struct collector *collector, struct tw_error *err)
{
    struct tw_graph *graph = collector->graph;
    const struct source *last = NULL;
    struct tw_str lack = { 0 };
    bool has_measure[TW_SIDE_COUNT] = { false };

    for (size_t i = 0; i < collector->sources.count; i++) {
        const struct source *source = &collector->sources.items[i];
        bool has_it = tw_graph_measure_in(graph, source->index);
        bool splits = source->may_split && !graph->measure.is_sampled &&
                      (has_it || has_spans_to_split(source));

        if (!splits && !source->index->measures.count)
            continue;
        last = source;
        if (!splits && !has_it) {
            lack = describe_lack(collector, last);
            tw_names_printf(&graph->warnings, "%.*s: it is left out", TW_STR_ARG(lack));
            continue;
        }
        has_measure[last->side] = true;
        if (!(splits ? collect_split : collect_source)(collector, last, err))
            return false;
    }
    if (collector->request->split_by.count && !collector->has_split)
        tw_names_printf(&graph->warnings, "no name is split: %s",
                        graph->measure.is_sampled ? "samples have no fields"
                                                  : "no recorded call has such a name and field");
    graph->lacks_measure = last && !has_measure[last->side];
    return !graph->lacks_measure ||
           tw_fail(err, TW_ERR_INVALID, "cannot compare different measures: the baseline %.*s",
                   TW_STR_ARG(lack));
}

static bool invert(struct tw_graph *graph, const atomic_bool *cancel, struct tw_error *err)
{
    struct tw_graph inverted = { 0 };
    bool ok = tw_graph_invert(graph, &inverted, cancel, err);

    tw_graph_take_nodes(graph, &inverted);
    return ok;
}

bool tw_graph_collect(struct tw_graph *graph, struct tw_experiment *experiment,
                      struct tw_experiment *baseline, const struct tw_graph_request *request,
                      struct tw_error *err)
{
    struct collector collector = { .graph = graph,
                                   .request = request,
                                   .compares = baseline || request->by_name };

    want_tids(&collector, request->tids);
    if (request->thread_names && !request->tids)
        want_names(&collector, request->thread_names);
    bool ok = find_side(&collector, experiment, request->trace, TW_SIDE_CURRENT, err) &&
              (!baseline ||
               find_side(&collector, baseline, counterpart(experiment, baseline, request->trace),
                         TW_SIDE_BASELINE, err)) &&
              choose_measure(&collector, err) && collect_sources(&collector, err) &&
              tw_names_check(&collector.words, err) && tw_buffer_check(&collector.text, err);

    tw_names_free(&collector.words);
    tw_map_free(&collector.wanted);
    free(collector.sources.items);
    tw_path_weights_free(&collector.weights);
    tw_buffer_free(&collector.text);
    return ok && (!baseline || tw_graph_match_names(graph, err)) &&
           (!request->inverted || invert(graph, &experiment->cancel, err));
}
