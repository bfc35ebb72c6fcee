/* A line is four signed varints and four sized texts, in the order of struct tw_log_line. */
#include "analyses/logs/analysis.h"

#include "base/event/subscription.h"
#include "storage/store/part.h"

#define PART "log"

enum { BLOCK_BYTES = 1 << 15 };
enum { PRIORITY, BUFFER, TAG, MESSAGE, ARGS, FIELD_COUNT };

static const struct tw_topic topic = {
    .names = "android_log",
    .kinds = TW_KIND(TW_EVENT_OTHER),
    .fields = { [PRIORITY] = "priority", "buffer", "tag", "message", "args" },
};

struct builder {
    struct tw_store *store;
    struct tw_subscription *subscription;
    struct tw_buffer lines, blocks;
    uint64_t line_count; /* In `lines`. */
    int64_t last_ns;
};

static void discard(void *data)
{
    struct builder *builder = data;

    tw_subscription_destroy(builder->subscription);
    tw_buffer_free(&builder->lines);
    tw_buffer_free(&builder->blocks);
    free(builder);
}

static void *begin(const struct tw_build *build, struct tw_error *err)
{
    struct builder *builder = tw_alloc(1, sizeof *builder, err);

    if (!builder)
        return NULL;
    builder->store = build->store;
    builder->subscription = tw_subscribe(&topic, 1, err);
    if (builder->subscription)
        return builder;
    discard(builder);
    return NULL;
}

static bool write_block(struct builder *builder, struct tw_error *err)
{
    if (!tw_buffer_check(&builder->lines, err))
        return false;
    tw_block_id id = tw_store_append(builder->store, tw_buffer_str(&builder->lines), err);

    tw_buffer_add_varint(&builder->blocks, id);
    tw_buffer_add_varint(&builder->blocks, builder->line_count);
    tw_buffer_add_signed(&builder->blocks, builder->last_ns);
    tw_buffer_clear(&builder->lines);
    builder->line_count = 0;
    return id;
}

static void add_line(struct builder *builder, const struct tw_match *match)
{
    const struct tw_event *event = match->event;
    struct tw_buffer *out = &builder->lines;
    int64_t priority = 0;

    tw_match_integer(match, PRIORITY, &priority);
    tw_buffer_add_signed(out, event->ts_ns);
    tw_buffer_add_signed(out, event->flags & TW_EVENT_TEXT_PID ? 0 : TW_MAX(event->pid, 0));
    tw_buffer_add_signed(out, event->flags & TW_EVENT_TEXT_TID ? 0 : TW_MAX(event->tid, 0));
    tw_buffer_add_signed(out, priority);
    for (size_t field = BUFFER; field < FIELD_COUNT; field++) {
        struct tw_str text = TW_STR("");

        tw_match_text(match, field, &text);
        tw_buffer_add_sized(out, text);
    }
    builder->line_count++;
    builder->last_ns = event->ts_ns;
}

static bool consume(void *data, const struct tw_feed *feed, struct tw_error *err)
{
    struct builder *builder = data;

    tw_subscription_start(builder->subscription, feed->batch, feed->kinds);
    for (const struct tw_match *match; (match = tw_subscription_next(builder->subscription));) {
        add_line(builder, match);
        if (builder->lines.size >= BLOCK_BYTES && !write_block(builder, err))
            return false;
    }
    return tw_subscription_check(builder->subscription, err);
}

static bool finish(void *data, struct tw_range span, struct tw_error *err)
{
    struct builder *builder = data;

    (void)span;
    if (builder->line_count && !write_block(builder, err))
        return false;
    tw_buffer_add_varint(&builder->blocks, TW_NO_BLOCK);
    return tw_store_put(builder->store, PART, &builder->blocks, err);
}

static bool decode(void *into, struct tw_decoder *in)
{
    struct tw_log *log = into;

    for (struct tw_log_block block; (block.id = tw_decode_below(in, UINT32_MAX));) {
        block.end_rank = tw_log_size(log) + tw_decode_below(in, BLOCK_BYTES);
        block.last_ns = tw_decode_signed(in);
        if (!tw_array_push(&log->blocks, block))
            return false;
    }
    return true;
}

static void close_result(void *result)
{
    free(((struct tw_log *)result)->blocks.items);
    free(result);
}

static void *open_result(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    struct tw_log *log = tw_alloc(1, sizeof *log, err);

    (void)sources;
    if (!log)
        return NULL;
    log->store = store;
    if (tw_part_load(store, PART, decode, log, err))
        return log;
    close_result(log);
    return NULL;
}

const struct tw_analysis_class tw_logs_analysis = {
    .id = "logs",
    .version = 1,
    .begin = begin,
    .consume = consume,
    .finish = finish,
    .discard = discard,
    .open = open_result,
    .close = close_result,
    .outputs = (const struct tw_output_class *const[]){ &tw_logs_output, NULL },
    .tables = (const struct tw_sql_table *const[]){ &tw_sql_logs_table, NULL },
};
