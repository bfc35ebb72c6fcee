#include "analyses/callgraph/analysis.h"

#include "analyses/callgraph/flame_graph.h"
#include "analyses/callgraph/query.h"
#include "analyses/callgraph/selections.h"
#include "analyses/callstack/analysis.h"

void tw_call_index_close(void *result)
{
    struct tw_call_index *index = result;

    tw_flame_selections_destroy(index->selections);
    tw_digest_free(&index->durations);
    tw_symbol_cache_destroy(index->symbols);
    tw_names_free(&index->names);
    free(index->paths.items);
    free(index->lanes.items);
    free(index);
}

static bool decode(struct tw_call_index *index, struct tw_decoder *in)
{
    tw_names_decode(&index->names, in);
    size_t path_count = (size_t)tw_decode_count(in) + 1;

    if (index->names.bytes.failed || !tw_array_extend(&index->paths, path_count) ||
        !tw_array_extend(&index->lanes, index->stacks->stacks.count))
        return false;
    for (size_t i = 1; i < path_count; i++) {
        index->paths.items[i].parent = tw_decode_below(in, i);
        index->paths.items[i].name = tw_decode_below(in, tw_names_limit(&index->names));
    }
    for (size_t i = 0; i < index->lanes.count; i++) {
        struct tw_call_lane *lane = &index->lanes.items[i];

        lane->calls = tw_lane_decode(in);
        lane->samples = tw_lane_decode(in);
        lane->weight_ns = tw_decode_signed(in);
        lane->depth = tw_decode_below(in, path_count);
        lane->first_row = index->row_count;
        index->row_count += lane->depth;
    }
    index->longest_ns = tw_decode_signed(in);
    return true;
}

static const struct tw_lane *calls_of(const void *index, size_t number)
{
    return &((const struct tw_call_index *)index)->lanes.items[number].calls;
}

static void name_calls(const void *context, size_t number, struct tw_segment *segments,
                       size_t count)
{
    const struct tw_call_index *index = context;

    for (size_t i = 0; i < count; i++) {
        segments[i].key = index->paths.items[segments[i].key].name;
        segments[i].owner = (uint32_t)number;
    }
}

struct tw_lane_set tw_call_index_lanes(const struct tw_call_index *index)
{
    return (struct tw_lane_set){ .store = index->store,
                                 .lane_count = index->lanes.count,
                                 .stored_key_limit = index->paths.count,
                                 .key_limit = tw_names_limit(&index->names),
                                 .longest_ns = index->longest_ns,
                                 .context = index,
                                 .lane = calls_of,
                                 .translate = name_calls };
}

void *tw_call_index_open(struct tw_store *store, const void *source, struct tw_error *err)
{
    struct tw_call_index *index = tw_alloc(1, sizeof *index, err);
    struct tw_buffer bytes = { 0 };

    if (!index)
        return NULL;
    index->stacks = source;
    index->store = store;
    index->selections = tw_flame_selections_create(err);
    index->symbols = tw_symbol_cache_create(&index->names, &index->stacks->mappings, err);
    bool ok = index->selections && index->symbols && tw_store_get(store, "paths", &bytes, err);
    struct tw_decoder in = tw_buffer_decoder(&bytes);

    ok = ok && (decode(index, &in) || tw_fail_memory(err)) &&
         tw_store_check_decoded(store, &in, err);
    tw_buffer_free(&bytes);
    struct tw_lane_set lanes = tw_call_index_lanes(index);

    if (ok && tw_digest_open(&index->durations, &lanes, store, "durations", err))
        return index;
    tw_call_index_close(index);
    return NULL;
}

static bool add_totals(const struct tw_call_index *index, struct tw_sums *sums,
                       struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };
    bool ok = tw_store_get(index->store, "totals", &bytes, err);
    struct tw_decoder in = tw_buffer_decoder(&bytes);

    tw_sums_decode(sums, &in, index->paths.count);
    tw_buffer_free(&bytes);
    return ok && tw_store_check_decoded(index->store, &in, err) &&
           (!sums->failed || tw_fail_memory(err));
}

bool tw_call_index_sum(const struct tw_call_index *index, size_t first, size_t end,
                       struct tw_range range, const atomic_bool *cancel, struct tw_sums *sums,
                       struct tw_error *err)
{
    struct tw_range span = tw_state_span(index->stacks->state);
    bool is_whole = range.start_ns <= span.start_ns && range.end_ns >= span.end_ns;
    /* The last samples reach past the trace's end, and the whole trace must not clip them. */
    struct tw_lane_query query = { index->store, is_whole ? TW_ALL_TIME : range, TW_EDGES_CLIPPED,
                                   index->paths.count, cancel };

    if (is_whole && first == 0 && end == index->lanes.count)
        return add_totals(index, sums, err);
    for (size_t i = first; i < end; i++) {
        if (!tw_lane_sum(&index->lanes.items[i].calls, &query, sums, err) ||
            !tw_lane_sum(&index->lanes.items[i].samples, &query, sums, err))
            return false;
    }
    return true;
}

uint32_t *tw_call_index_merge(const struct tw_call_index *index, const struct tw_symbols *symbols,
                              struct tw_error *err)
{
    uint32_t *same = tw_alloc(index->paths.count, sizeof *same, err);
    struct tw_map first = { 0 };

    for (uint32_t path = 1; same && path < index->paths.count; path++) {
        uint32_t parent = same[index->paths.items[path].parent];
        tw_name name = tw_symbols_name(symbols, index->paths.items[path].name);

        same[path] = tw_map_get(&first, parent, name);
        if (same[path])
            continue;
        same[path] = path;
        if (!tw_map_put(&first, parent, name, path)) {
            tw_fail_memory(err);
            free(same);
            same = NULL;
        }
    }
    tw_map_free(&first);
    return same;
}

const struct tw_analysis_class tw_callgraph_analysis = {
    .id = "callgraph",
    .version = 4,
    .source = &tw_callstack_analysis,
    .derive = tw_call_index_build,
    .open = tw_call_index_open,
    .close = tw_call_index_close,
    .outputs = (const struct tw_output_class *const[]){ &tw_flame_graph_output, NULL },
    .queries = (const struct tw_query_class *const[]){ &tw_callgraph_query, NULL },
};
