#include "analyses/irqs/analysis.h"

#include "analyses/common/subscriber/subscriber.h"

#define PART "handlers"
#define ENTRY_NAMES TW_TRACEPOINT("irq", "irq_handler_entry")
#define EXIT_NAMES TW_TRACEPOINT("irq", "irq_handler_exit")

enum { MOST_NESTED = 4 }; /* Handlers could interrupt one another before Linux 2.6.35. */
enum { HANDLER, LOSS };
enum { RESULT };

static const struct tw_topic topics[] = {
    [HANDLER] = { .names = ENTRY_NAMES "|" EXIT_NAMES,
                  .kinds = TW_KIND(TW_EVENT_IRQ_ENTRY) | TW_KIND(TW_EVENT_IRQ_EXIT),
                  .fields = { [RESULT] = "ret" } },
    [LOSS] = TW_LOSS_TOPIC,
};

struct cpu {
    struct {
        int64_t irq, start_ns;
        uint32_t key;
    } running[MOST_NESTED];
    size_t depth;
};

struct builder {
    struct tw_subscriber subscriber;
    struct tw_segment_log_builder log;
    TW_ARRAY(struct cpu) cpus;
};

/* ftrace prints the result as "handled" or "unhandled". */
static int64_t result_of(const struct tw_match *match)
{
    struct tw_str text = TW_STR("");
    int64_t result;

    if (tw_match_integer(match, RESULT, &result))
        return result;
    return tw_match_text(match, RESULT, &text) && tw_str_equal(text, TW_STR("handled"));
}

static bool on_handler(struct builder *builder, const struct tw_match *match, struct tw_error *err)
{
    const struct tw_event *event = match->event;
    struct cpu *cpu = &builder->cpus.items[event->cpu];
    size_t depth = 0;

    /* A handler cannot interrupt itself, so one that is entered again has lost its exit. */
    while (depth < cpu->depth && cpu->running[depth].irq != event->irq.vector)
        depth++;
    if (event->kind == TW_EVENT_IRQ_ENTRY) {
        const struct tw_segment_key key = { tw_batch_text(builder->subscriber.feed->batch,
                                                          event->irq.handler),
                                            .numbers = { event->irq.vector } };

        depth %= MOST_NESTED;
        cpu->running[depth].irq = event->irq.vector;
        cpu->running[depth].start_ns = event->ts_ns;
        cpu->running[depth].key = tw_segment_log_key(&builder->log, &key);
        cpu->depth = depth + 1;
        return true;
    }
    if (depth == cpu->depth)
        return true;
    cpu->depth = depth;
    return tw_segment_log_add(&builder->log, &builder->subscriber.build,
                              &(struct tw_segment){ cpu->running[depth].start_ns, event->ts_ns,
                                                    cpu->running[depth].key, (uint32_t)event->cpu,
                                                    result_of(match) },
                              err);
}

static bool take(void *data, const struct tw_match *match, struct tw_error *err)
{
    struct builder *builder = data;
    const int16_t cpu = match->event->cpu;

    if (cpu != TW_NO_CPU && !tw_array_extend(&builder->cpus, (size_t)cpu + 1))
        return tw_fail_memory(err);
    if (match->topic == HANDLER)
        return cpu == TW_NO_CPU || on_handler(builder, match, err);
    if (!tw_is_kernel_loss(match->event))
        return true;
    if (cpu == TW_NO_CPU)
        builder->cpus.count = 0;
    else
        builder->cpus.items[cpu].depth = 0;
    return true;
}

static void *begin(const struct tw_build *build, struct tw_error *err)
{
    static const struct tw_subscriber_class class = { sizeof(struct builder), topics,
                                                      TW_ARRAY_LEN(topics), 1, take };

    return tw_subscriber_create(&class, build, err);
}

static bool finish(void *data, struct tw_range span, struct tw_error *err)
{
    struct builder *builder = data;

    (void)span;
    return tw_segment_log_finish(&builder->log, &builder->subscriber.build, PART, err);
}

static void discard(void *data)
{
    struct builder *builder = data;

    tw_segment_log_builder_free(&builder->log);
    free(builder->cpus.items);
    tw_subscriber_destroy(builder);
}

static void close_result(void *log)
{
    tw_segment_log_free(log);
    free(log);
}

static void *open_result(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    struct tw_segment_log *log = tw_alloc(1, sizeof *log, err);

    (void)sources;
    if (!log || tw_segment_log_open(log, store, PART, err))
        return log;
    close_result(log);
    return NULL;
}

const struct tw_analysis_class tw_irqs_analysis = {
    .id = "irqs",
    .version = 2,
    .begin = begin,
    .consume = tw_subscriber_consume,
    .finish = finish,
    .discard = discard,
    .open = open_result,
    .close = close_result,
    .outputs = tw_irq_outputs,
    .tables = (const struct tw_sql_table *const[]){ &tw_sql_irq_handlers_table, NULL },
};
