#include "analyses/kernel_memory/analysis.h"

#include "analyses/common/memory/views.h"
#include "analyses/common/subscriber/subscriber.h"

/* No event gives the size of a page. Trace Compass assumes the same. */
enum { PAGE_BYTES = 4096, MOST_ORDER = 32 };
enum { ALLOC, FREE, TOPICS };
enum { ORDER, FRAME };

/* The allocator's other tracepoints, and kmalloc's, are about the same pages again. */
static const struct tw_topic topics[TOPICS] = {
    [ALLOC] = { .names = TW_TRACEPOINT("kmem", "mm_page_alloc") "|kmem_mm_page_alloc",
                .kinds = TW_KIND(TW_EVENT_OTHER),
                .fields = { [ORDER] = "order", [FRAME] = "pfn|page" } },
    [FREE] = { .names = TW_TRACEPOINT("kmem", "mm_page_free") "|kmem_mm_page_free",
               .kinds = TW_KIND(TW_EVENT_OTHER),
               .fields = { [ORDER] = "order" } },
};

struct builder {
    struct tw_subscriber subscriber;
    struct tw_usage_builder usage;
};

/* A failed allocation is traced too, with no page: its frame is -1, which is printed as 0. */
static bool has_failed(const struct tw_match *match)
{
    int64_t frame;

    return tw_match_integer(match, FRAME, &frame) && (!frame || frame == -1 || frame == UINT32_MAX);
}

static bool take(void *data, const struct tw_match *match, struct tw_error *err)
{
    struct builder *builder = data;
    int64_t order = 0;

    tw_match_integer(match, ORDER, &order);
    if ((uint64_t)order > MOST_ORDER || (match->topic == ALLOC && has_failed(match)))
        return true;
    const int64_t bytes = (int64_t)PAGE_BYTES << order;

    return tw_usage_add(&builder->usage, &builder->subscriber.build,
                        tw_subscriber_thread(&builder->subscriber, match), match->event->ts_ns,
                        match->topic == ALLOC ? bytes : -bytes, err);
}

static void *begin(const struct tw_build *build, struct tw_error *err)
{
    static const struct tw_subscriber_class class = { sizeof(struct builder), topics, TOPICS, 0,
                                                      take };

    return tw_subscriber_create(&class, build, err);
}

static bool finish(void *data, struct tw_range span, struct tw_error *err)
{
    struct builder *builder = data;

    return tw_usage_finish(&builder->usage, &builder->subscriber.build, span, err);
}

static void discard(void *data)
{
    tw_usage_builder_free(&((struct builder *)data)->usage);
    tw_subscriber_destroy(data);
}

static void close_result(void *usage)
{
    tw_usage_free(usage);
    free(usage);
}

static void *open_result(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    struct tw_usage *usage = tw_alloc(1, sizeof *usage, err);

    if (!usage || tw_usage_open(usage, store, sources[0], err))
        return usage;
    close_result(usage);
    return NULL;
}

static const struct tw_output_class output = {
    .id = TW_TRACE_COMPASS "analysis.os.linux.core.kernelmemoryusage",
    .description = "The pages that the kernel allocated and freed in each thread",
    .analysis = &tw_kernel_memory_analysis,
    .context = &(const struct tw_usage_chart){ .always_has_total = true },
    TW_USAGE_CHART_MEMBERS,
};

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    return tw_sql_list_usage(trace, &tw_kernel_memory_analysis, tracks, err);
}

static const struct tw_sql_column columns[] = {
    TW_SQL_TID,
    { "bytes", TW_SQL_INTEGER, TW_SQL_PLAIN, tw_sql_get_value,
      "Allocated less freed since the trace began, so it may be negative.", .unit = "bytes" },
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    TW_SQL_PID,
    TW_SQL_UTID,
    { NULL },
};

static const struct tw_sql_table table = {
    "kernel_memory", "One row for each level of the pages that the kernel allocated in a thread.",
    columns, list, &tw_sql_interval_reader
};

const struct tw_analysis_class tw_kernel_memory_analysis = {
    .id = "kernel_memory",
    .version = 2,
    .sources = { &tw_processes_analysis },
    .begin = begin,
    .consume = tw_subscriber_consume,
    .finish = finish,
    .discard = discard,
    .open = open_result,
    .close = close_result,
    .outputs = (const struct tw_output_class *const[]){ &output, NULL },
    .tables = (const struct tw_sql_table *const[]){ &table, NULL },
};
