#include "analyses/callgraph/analysis.h"

#include <stdio.h>

#include "analyses/callgraph/derived.h"
#include "analyses/callgraph/flame_graph.h"
#include "analyses/callgraph/query.h"
#include "analyses/callgraph/selections.h"
#include "analyses/callstack/analysis.h"

void tw_call_index_free(struct tw_call_index *index)
{
    tw_flame_selections_destroy(index->selections);
    tw_segment_index_free(&index->durations);
    tw_symbol_cache_destroy(index->symbols);
    tw_names_free(&index->names);
    free(index->paths.items);
    free(index->measures.items);
    free(index->lists.items);
    free(index->variants.items);
}

void tw_call_index_close(void *result)
{
    tw_call_index_free(result);
    free(result);
}

struct tw_label tw_call_totals_part(size_t source)
{
    struct tw_label part;

    snprintf(part.text, sizeof part.text, "totals-%zu", source);
    return part;
}

void tw_call_list_encode(const struct tw_call_list *list, struct tw_buffer *out)
{
    tw_segment_list_encode(&list->segments, out);
    tw_segment_list_encode(&list->overlaps, out);
    tw_buffer_add_signed(out, list->totals.weight);
    tw_buffer_add_signed(out, list->totals.outermost_ns);
    tw_buffer_add_varint(out, list->totals.depth);
    tw_buffer_add_varint(out, list->stack);
}

static struct tw_call_list decode_list(const struct tw_call_index *index, struct tw_decoder *in)
{
    struct tw_call_list list = { .first_row = index->row_count };

    list.segments = tw_segment_list_decode(in);
    list.overlaps = tw_segment_list_decode(in);
    list.totals.weight = tw_decode_signed(in);
    list.totals.outermost_ns = tw_decode_signed(in);
    list.totals.depth = tw_decode_below(in, index->paths.count);
    list.stack = tw_decode_below(in, index->stacks->stacks.count);
    return list;
}

static bool decode_source(struct tw_call_index *index, size_t source, struct tw_decoder *in)
{
    struct tw_call_measure measure = { TW_CALLS_MEASURE, TW_UNIT_NS, source, index->lists.count };
    size_t first_row = index->row_count;

    for (size_t left = tw_decode_below(in, index->stacks->stacks.count + 1); left; left--) {
        if (!tw_array_push(&index->lists, decode_list(index, in)))
            return false;
        index->row_count += tw_array_last(&index->lists)->totals.depth;
    }
    measure.end = index->lists.count;
    if (source) {
        measure.name = tw_names_text(tw_state_names(index->stacks->state),
                                     index->stacks->measures.items[source - 1].name);
        measure.unit = index->stacks->measures.items[source - 1].unit;
    } else {
        index->call_list_count = measure.end;
    }
    return index->row_count == first_row || tw_array_push(&index->measures, measure);
}

bool tw_call_index_give_keys(struct tw_call_index *index)
{
    size_t name_limit = tw_names_limit(&index->names);
    struct tw_map keys = { 0 };
    bool ok = true;

    for (size_t i = 1; ok && i < index->paths.count; i++) {
        struct tw_call_path *path = &index->paths.items[i];
        struct tw_call_variant variant = { path->name, path->kind == TW_PATH_UNFINISHED };

        path->key = variant.is_unfinished || path->is_recursive
                        ? tw_map_get(&keys, variant.name, variant.is_unfinished)
                        : path->name;
        if (path->key || !(variant.is_unfinished || path->is_recursive))
            continue;
        path->key = (uint32_t)(name_limit + index->variants.count);
        ok = tw_array_push(&index->variants, variant) &&
             tw_map_put(&keys, variant.name, variant.is_unfinished, path->key);
    }
    tw_map_free(&keys);
    return ok;
}

static bool decode(struct tw_call_index *index, struct tw_decoder *in)
{
    tw_names_decode(&index->names, in);
    bool ok = !index->names.bytes.failed &&
              tw_call_paths_decode(&index->paths, in, tw_names_limit(&index->names));

    for (size_t source = 0; ok && source <= index->stacks->measures.count; source++)
        ok = decode_source(index, source, in);
    index->longest_ns = tw_decode_signed(in);
    index->coarsened = tw_decode_below(in, UINT8_MAX);
    return ok && tw_call_index_give_keys(index);
}

static const struct tw_segment_list *calls_of(const void *index, size_t number)
{
    return &((const struct tw_call_index *)index)->lists.items[number].segments;
}

static void name_calls(const void *context, size_t number, struct tw_segment *segments,
                       size_t count)
{
    const struct tw_call_index *index = context;
    uint32_t stack = index->lists.items[number].stack;

    for (size_t i = 0; i < count; i++) {
        segments[i].key = index->paths.items[segments[i].key].key;
        segments[i].owner = stack;
    }
}

struct tw_segment_list_set tw_call_index_lists(const struct tw_call_index *index)
{
    return (struct tw_segment_list_set){ .store = index->store,
                                         .list_count = index->call_list_count,
                                         .stored_key_limit = index->paths.count,
                                         .key_limit =
                                             tw_names_limit(&index->names) + index->variants.count,
                                         .longest_ns = index->longest_ns,
                                         .context = index,
                                         .list = calls_of,
                                         .translate = name_calls };
}

struct tw_call_index *tw_call_index_open(struct tw_store *store, const struct tw_stacks *stacks,
                                         struct tw_error *err)
{
    struct tw_call_index *index = tw_alloc(1, sizeof *index, err);
    struct tw_buffer bytes = { 0 };

    if (!index)
        return NULL;
    index->stacks = stacks;
    index->store = store;
    index->selections = tw_flame_selections_create(err);
    index->symbols = tw_symbol_cache_create(&index->names, &index->stacks->mappings, err);
    bool ok = index->selections && index->symbols && tw_store_get(store, "paths", &bytes, err);
    struct tw_decoder in = tw_buffer_decoder(&bytes);

    ok = ok && (decode(index, &in) || tw_fail_memory(err)) &&
         tw_store_check_decoded(store, &in, err);
    tw_buffer_free(&bytes);
    struct tw_segment_list_set lists = tw_call_index_lists(index);

    if (ok && tw_segment_index_open(&index->durations, &lists, store, "durations", err))
        return index;
    tw_call_index_close(index);
    return NULL;
}

const struct tw_call_measure *tw_call_index_measure(const struct tw_call_index *index,
                                                    const char *name)
{
    for (size_t i = 0; i < index->measures.count; i++) {
        if (!name || tw_str_equal(index->measures.items[i].name, tw_str_of(name)))
            return &index->measures.items[i];
    }
    return NULL;
}

static bool add_totals(const struct tw_call_index *index, size_t source, struct tw_sums *sums,
                       struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };
    bool ok = tw_store_get(index->store, tw_call_totals_part(source).text, &bytes, err);
    struct tw_decoder in = tw_buffer_decoder(&bytes);

    tw_sums_decode(sums, &in, index->paths.count);
    tw_buffer_free(&bytes);
    return ok && tw_store_check_decoded(index->store, &in, err) &&
           (!sums->failed || tw_fail_memory(err));
}

bool tw_call_index_sum(const struct tw_call_index *index, const struct tw_call_measure *measure,
                       size_t first, size_t end, struct tw_range range, const atomic_bool *cancel,
                       struct tw_sums *sums, struct tw_error *err)
{
    struct tw_range span = tw_state_span(index->stacks->state);
    bool is_whole = range.start_ns <= span.start_ns && range.end_ns >= span.end_ns;
    struct tw_segment_list_query query = { index->store, range,
                                           measure->source ? TW_EDGES_WEIGHTED : TW_EDGES_CLIPPED,
                                           index->paths.count, cancel };

    if (is_whole && first == measure->first && end == measure->end)
        return add_totals(index, measure->source, sums, err);
    for (size_t i = first; i < end; i++) {
        if (!tw_segment_list_sum(&index->lists.items[i].segments, &query, sums, err) ||
            !tw_segment_list_sum(&index->lists.items[i].overlaps, &query, sums, err))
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
        if (index->paths.items[path].plain != path)
            continue;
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

enum tw_warning_kind tw_call_index_next_warning(const struct tw_call_index *index, size_t *at)
{
    /* In the order of the bits of enum tw_coarsening. */
    static const enum tw_warning_kind kinds[] = { TW_WARN_MERGED_NUMBERED_NAMES,
                                                  TW_WARN_SKIPPED_UNFINISHED_CALLERS,
                                                  TW_WARN_FLATTENED_OVERLAPS };

    while (*at < TW_ARRAY_LEN(kinds)) {
        if (index->coarsened >> (*at)++ & 1)
            return kinds[*at - 1];
    }
    return TW_WARN_NONE;
}

static bool derive(const struct tw_build *build, const void *const *sources, struct tw_error *err)
{
    return tw_call_index_build(build, sources[0], err);
}

static void *open_result(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    return tw_call_index_open(store, sources[0], err);
}

const struct tw_analysis_class tw_callgraph_analysis = {
    .id = "callgraph",
    .version = 6,
    .sources = { &tw_callstack_analysis },
    .derive = derive,
    .open = open_result,
    .close = tw_call_index_close,
    .outputs = (const struct tw_output_class *const[]){ &tw_flame_graph_output,
                                                        &tw_flame_graphs_output, NULL },
    .queries = (const struct tw_query_class *const[]){ &tw_callgraph_query, NULL },
};
