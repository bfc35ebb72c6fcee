#include "analyses/heap/analysis.h"

#include "analyses/common/memory/views.h"
#include "analyses/common/subscriber/subscriber.h"
#include "analyses/heap/pairing.h"

#define MOST_BYTES (INT64_C(1) << 56) /* No address space is larger. */

enum { ADDRESS, SIZE, COUNT, OLD_ADDRESS, RESULT, FIELDS };

/* LTTng-UST 2.4 had the provider ust_libc. */
#define LIBC_TOPIC(function)                                                                       \
    {                                                                                              \
        .names = "lttng_ust_libc:" function "|ust_libc:" function,                                 \
        .kinds = TW_KIND(TW_EVENT_OTHER), .fields = {                                              \
            [ADDRESS] = "ptr|out_ptr",                                                             \
            "size",                                                                                \
            "nmemb",                                                                               \
            "in_ptr",                                                                              \
            "result"                                                                               \
        }                                                                                          \
    }

static const struct tw_topic topics[TW_HEAP_FUNCTIONS] = {
    [TW_HEAP_MALLOC] = LIBC_TOPIC("malloc"),
    [TW_HEAP_CALLOC] = LIBC_TOPIC("calloc"),
    [TW_HEAP_REALLOC] = LIBC_TOPIC("realloc"),
    [TW_HEAP_MEMALIGN] = LIBC_TOPIC("memalign"),
    [TW_HEAP_POSIX_MEMALIGN] = LIBC_TOPIC("posix_memalign"),
    [TW_HEAP_FREE] = LIBC_TOPIC("free"),
};

struct builder {
    struct tw_subscriber subscriber;
    struct tw_heap_pairing pairing;
};

static bool take(void *data, const struct tw_match *match, struct tw_error *err)
{
    struct builder *builder = data;
    const struct tw_build *build = &builder->subscriber.build;
    int64_t values[FIELDS] = { [COUNT] = 1 };
    struct tw_heap_call call = { .ts_ns = match->event->ts_ns,
                                 .thread = tw_subscriber_actors(&builder->subscriber, match)->self,
                                 .function = TW_HEAP_FREE };

    for (size_t field = 0; field < FIELDS; field++)
        tw_match_integer(match, field, &values[field]);
    /* realloc() keeps the old block if it fails, and frees it if the size is 0. */
    if (values[OLD_ADDRESS] && (values[ADDRESS] || !values[SIZE]) &&
        !tw_heap_pairing_add(&builder->pairing, build, (uint64_t)values[OLD_ADDRESS], &call, err))
        return false;
    call.function = (uint32_t)match->topic;
    if (!values[ADDRESS] || values[RESULT] ||
        __builtin_mul_overflow(values[SIZE], values[COUNT], &call.bytes) ||
        (uint64_t)call.bytes > MOST_BYTES)
        return true;
    return tw_heap_pairing_add(&builder->pairing, build, (uint64_t)values[ADDRESS], &call, err);
}

static void *begin(const struct tw_build *build, struct tw_error *err)
{
    static const struct tw_subscriber_class class = { sizeof(struct builder), topics,
                                                      TW_HEAP_FUNCTIONS, 0, take };

    return tw_subscriber_create(&class, build, err);
}

static bool finish(void *data, struct tw_range span, struct tw_error *err)
{
    struct builder *builder = data;

    return tw_heap_pairing_finish(&builder->pairing, &builder->subscriber.build, span, err);
}

static void discard(void *data)
{
    tw_heap_pairing_free(&((struct builder *)data)->pairing);
    tw_subscriber_destroy(data);
}

static void close_result(void *result)
{
    struct tw_heap *heap = result;

    tw_usage_free(&heap->usage);
    for (size_t i = 0; i < TW_HEAP_LOGS; i++)
        tw_segment_log_free(&heap->logs[i]);
    free(heap);
}

static void *open_result(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    struct tw_heap *heap = tw_alloc(1, sizeof *heap, err);

    if (!heap)
        return NULL;
    bool ok = tw_usage_open(&heap->usage, store, sources[0], err);

    for (size_t i = 0; ok && i < TW_HEAP_LOGS; i++)
        ok = tw_segment_log_open(&heap->logs[i], store, TW_HEAP_PARTS[i], err);
    if (ok)
        return heap;
    close_result(heap);
    return NULL;
}

static const struct tw_output_class output = {
    .id = TW_TRACE_COMPASS "lttng2.ust.core.analysis.memory.UstMemoryUsageDataProvider",
    .description = "The bytes that each thread has from malloc",
    .analysis = &tw_heap_analysis,
    .context = &(const struct tw_usage_chart){ .always_has_total = false },
    TW_USAGE_CHART_MEMBERS,
};

const struct tw_analysis_class tw_heap_analysis = {
    .id = "heap",
    .version = 1,
    .sources = { &tw_processes_analysis },
    .begin = begin,
    .consume = tw_subscriber_consume,
    .finish = finish,
    .discard = discard,
    .open = open_result,
    .close = close_result,
    .outputs = (const struct tw_output_class *const[]){ &output, NULL },
    .tables = (const struct tw_sql_table *const[]){ &tw_sql_heap_usage_table,
                                                    &tw_sql_heap_allocations_table, NULL },
};
