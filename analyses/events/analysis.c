#include "analyses/events/analysis.h"

#include "analyses/events/census.h"
#include "analyses/events/tables.h"
#include "storage/store/part.h"

static void close_result(void *data)
{
    struct tw_events_result *result = data;

    tw_names_free(&result->types);
    free(result->types_by_text.items);
    free(result);
}

static int by_text(const void *left, const void *right, void *names)
{
    return tw_str_compare(tw_names_text(names, *(const tw_name *)left),
                          tw_names_text(names, *(const tw_name *)right));
}

static bool decode(void *into, struct tw_decoder *in)
{
    struct tw_events_result *result = into;

    result->times = tw_decode_below(in, UINT32_MAX);
    result->lost = tw_decode_below(in, UINT32_MAX);
    result->type_counts = tw_decode_below(in, UINT32_MAX);
    result->traits = tw_decode_below(in, UINT32_MAX);
    tw_names_decode(&result->types, in);
    size_t count = tw_names_limit(&result->types);

    result->other_type = tw_decode_below(in, count);
    if (result->types.bytes.failed || !tw_array_extend(&result->types_by_text, count))
        return false;
    for (tw_name type = 0; type < count; type++)
        result->types_by_text.items[type] = type;
    qsort_r(result->types_by_text.items, count, sizeof(tw_name), by_text, &result->types);
    return true;
}

static void *open_result(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    struct tw_events_result *result = tw_alloc(1, sizeof *result, err);

    (void)sources;
    if (!result)
        return NULL;
    result->file = tw_cached_store_of(store);
    if (tw_part_load(store, TW_EVENTS_PART, decode, result, err) &&
        tw_arrows_open(&result->losses, store, TW_LOSSES_PART, err))
        return result;
    close_result(result);
    return NULL;
}

const struct tw_analysis_class tw_events_analysis = {
    .id = "census",
    .version = 3,
    .begin = tw_census_begin,
    .consume = tw_census_consume,
    .finish = tw_census_finish,
    .discard = tw_census_discard,
    .open = open_result,
    .close = close_result,
    .outputs =
        (const struct tw_output_class *const[]){ &tw_histogram_output, &tw_events_table_output,
                                                 &tw_event_counts_output, NULL },
    .tables =
        (const struct tw_sql_table *const[]){ &tw_sql_traces_table, &tw_sql_events_table, NULL },
};
