#include "analyses/cpu_usage/analysis.h"

#include "analyses/common/processes/model.h"
#include "analyses/cpu_usage/meter.h"
#include "storage/store/part.h"

static void close_result(void *data)
{
    struct tw_usage_result *result = data;

    free(result->cpus.items);
    free(result->threads.items);
    free(result->ranking.items);
    free(result->lifetimes.items);
    free(result);
}

static int64_t tid_of(const struct tw_usage_result *result, tw_thread_number number)
{
    return tw_thread_at(result->processes, number)->tid.number;
}

static int by_tid(const void *left, const void *right, void *result)
{
    tw_thread_number a = *(const tw_thread_number *)left;
    tw_thread_number b = *(const tw_thread_number *)right;
    int order = TW_COMPARE(tid_of(result, a), tid_of(result, b));

    return order ? order : TW_COMPARE(a, b);
}

static bool rank_threads(struct tw_usage_result *result)
{
    if (!tw_array_extend(&result->lifetimes, result->threads.count))
        return false;
    for (tw_thread_number number = 1; number < result->threads.count; number++) {
        if (result->threads.items[number] && !tw_array_push(&result->ranking, number))
            return false;
    }
    tw_thread_number *ranking = result->ranking.items;
    uint32_t lifetime = 0;

    if (ranking)
        qsort_r(ranking, result->ranking.count, sizeof *ranking, by_tid, result);
    for (size_t i = 0; ranking && i < result->ranking.count; i++) {
        if (i && tid_of(result, ranking[i]) != tid_of(result, ranking[i - 1]))
            lifetime = 0;
        result->lifetimes.items[ranking[i]] = ++lifetime;
    }
    return true;
}

static bool decode(void *into, struct tw_decoder *in)
{
    struct tw_usage_result *result = into;

    result->span.start_ns = tw_decode_signed(in);
    result->span.end_ns = tw_decode_signed(in);
    uint32_t count = tw_decode_count(in);

    if (!tw_array_extend(&result->cpus, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct tw_cpu_runs *cpu = &result->cpus.items[i];

        cpu->number = tw_decode_below(in, TW_MAX_CPUS);
        cpu->runs = tw_decode_below(in, UINT32_MAX);
        cpu->totals = tw_decode_below(in, UINT32_MAX);
        cpu->busy = tw_decode_below(in, UINT32_MAX);
    }
    count = tw_decode_below(in, result->processes->threads.count + 1);
    if (!tw_array_extend(&result->threads, count))
        return false;
    for (size_t i = 0; i < count; i++)
        result->threads.items[i] = tw_decode_below(in, UINT32_MAX);
    return rank_threads(result);
}

static void *open_result(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    struct tw_usage_result *result = tw_alloc(1, sizeof *result, err);

    if (!result)
        return NULL;
    *result =
        (struct tw_usage_result){ .processes = sources[0], .file = tw_cached_store_of(store) };
    if (tw_part_load(store, TW_USAGE_PART, decode, result, err))
        return result;
    close_result(result);
    return NULL;
}

const struct tw_analysis_class tw_cpu_usage_analysis = {
    .id = "cpu_usage",
    .version = 3,
    .sources = { &tw_processes_analysis },
    .begin = tw_meter_begin,
    .consume = tw_meter_consume,
    .finish = tw_meter_finish,
    .discard = tw_meter_discard,
    .open = open_result,
    .close = close_result,
    .outputs = (const struct tw_output_class *const[]){ &tw_cpu_usage_output, NULL },
};
