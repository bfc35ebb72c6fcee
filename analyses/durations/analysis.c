#include "analyses/durations/analysis.h"

#include "analyses/callgraph/analysis.h"
#include "analyses/callstack/analysis.h"
#include "analyses/callstack/flame_chart.h"

enum { COLUMN_TID, COLUMN_FUNCTION };

const struct tw_column tw_call_columns[] = {
    TW_SEGMENT_COLUMNS,
    { "TID", TW_DATA_STRING, "The thread that made the call" },
    { "Function name", TW_DATA_STRING, NULL },
    { NULL },
};

bool tw_durations_apply(const void *source)
{
    const struct tw_stacks *stacks = source;

    for (size_t i = 0; i < stacks->stacks.count; i++) {
        if (stacks->stacks.items[i].calls)
            return true;
    }
    return false;
}

static const struct tw_segment_index *segment_index_of(const void *index)
{
    return &((const struct tw_call_index *)index)->durations;
}

static const void *open_symbols(const struct tw_view *view, struct tw_error *err)
{
    const struct tw_call_index *index = view->result;
    bool merges = false;
    const struct tw_symbols *symbols = tw_param_bool(view->params, "merge_numbered", &merges, err)
                                           ? tw_view_symbols(view, index->symbols, err)
                                           : NULL;

    return merges ? tw_symbols_merge_numbered(symbols, err) : symbols;
}

static void close_symbols(const void *symbols)
{
    tw_symbols_release(symbols);
}

/* Or NULL, for a key that is a name. */
static const struct tw_call_variant *variant_of(const struct tw_segment_source *source,
                                                uint32_t key)
{
    const struct tw_call_index *index = source->view->result;
    size_t name_limit = tw_names_limit(&index->names);

    return key < name_limit ? NULL : &index->variants.items[key - name_limit];
}

static enum tw_segment_trait trait_of(const struct tw_segment_source *source, uint32_t key)
{
    const struct tw_call_variant *variant = variant_of(source, key);

    if (!variant)
        return TW_SEGMENT_PLAIN;
    return variant->is_unfinished ? TW_SEGMENT_UNFINISHED : TW_SEGMENT_RECURSIVE;
}

static void add_name(const struct tw_segment_source *source, uint32_t key, struct tw_buffer *text)
{
    const struct tw_call_variant *variant = variant_of(source, key);

    tw_buffer_add_str(text, tw_symbols_text(source->opened, variant ? variant->name : key));
    if (variant && variant->is_unfinished)
        tw_buffer_add_str(text, TW_STR(" (unfinished)"));
}

static void add_cell(const struct tw_segment_source *source, const struct tw_segment *call,
                     size_t column, struct tw_buffer *text)
{
    const struct tw_stacks *stacks = ((const struct tw_call_index *)source->view->result)->stacks;

    if (column == COLUMN_TID)
        tw_state_format(stacks->state,
                        tw_stacks_id(stacks, stacks->stacks.items[call->owner].thread), text);
    else if (column == COLUMN_FUNCTION)
        add_name(source, call->key, text);
}

static bool locate(const struct tw_segment_source *source, const struct tw_segment *call,
                   struct tw_segment_place *place, struct tw_error *err)
{
    const struct tw_stacks *stacks = ((const struct tw_call_index *)source->view->result)->stacks;

    (void)err;
    place->thread = tw_thread_of_stack(stacks, &stacks->stacks.items[call->owner]);
    return true;
}

const struct tw_segment_class tw_call_segments = {
    .segment_index = segment_index_of,
    .open = open_symbols,
    .close = close_symbols,
    .name = add_name,
    .trait = trait_of,
    .cell = add_cell,
    .locate = locate,
};

#define OF_CALLS                                                                                   \
    .analysis = &tw_callgraph_analysis, .applies = tw_durations_apply, .context = &tw_call_segments

static const struct tw_output_class statistics = { TW_SEGMENT_STATISTICS("", ""), OF_CALLS,
                                                   .named_after_calls = true };
static const struct tw_output_class table = { TW_SEGMENT_TABLE("", ""), OF_CALLS,
                                              .columns = tw_call_columns,
                                              .named_after_calls = true };
static const struct tw_output_class scatter = { TW_SEGMENT_SCATTER("", ""), OF_CALLS,
                                                .named_after_calls = true };
static const struct tw_output_class density = { TW_SEGMENT_DENSITY("", ""), OF_CALLS,
                                                .named_after_calls = true };

static const struct tw_output_class older_statistics = {
    .id =
        TW_TRACE_COMPASS "internal.analysis.profiling.core.callgraph.callgraphanalysis.statistics",
    .name = "Function Duration Statistics",
    .description = "The shortest, longest and mean duration of each function",
    .only_for_calls = TW_UST_CALLS,
    TW_SEGMENT_STATISTICS_MEMBERS,
    OF_CALLS,
};

static const struct tw_output_class older_density = {
    .id = TW_TRACE_COMPASS "analysis.profiling.core.callstack.functiondensity.provider",
    .name = "Function Density View",
    .description = "How many calls there are of each duration",
    .only_for_calls = TW_UST_CALLS,
    TW_SEGMENT_DENSITY_MEMBERS,
    OF_CALLS,
};

const struct tw_analysis_class tw_durations_analysis = {
    .id = "durations",
    .sources = { &tw_callgraph_analysis },
    .outputs = (const struct tw_output_class *const[]){ &statistics, &table, &scatter, &density,
                                                        &older_statistics, &older_density, NULL },
};
