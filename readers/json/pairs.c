#include "readers/json/pairs.h"

static inline bool has_its_name(const struct tw_event *begin, const struct tw_event *end)
{
    return !end->slot.name[0] || end->slot.name[0] == begin->slot.name[0];
}

static inline bool ends_call(const struct tw_event *begin, const struct tw_event *end)
{
    return end->tid == begin->tid && end->pid == begin->pid && end->flags == begin->flags;
}

static inline bool ends_span(const struct tw_event *begin, const struct tw_event *end)
{
    return end->async.id == begin->async.id && end->async.scope == begin->async.scope &&
           (end->pid == begin->pid || begin->variant & TW_ASYNC_GLOBAL);
}

void tw_json_mark_pairs(struct tw_batch *batch)
{
    for (size_t i = 1; i < batch->events.count; i++) {
        struct tw_event *begin = &batch->events.items[i - 1];
        const struct tw_event *end = begin + 1;
        int64_t duration_ns;

        /* In the vocabulary, each kind of end follows its begin. */
        if (end->kind != begin->kind + 1 || !has_its_name(begin, end) ||
            __builtin_sub_overflow(end->ts_ns, begin->ts_ns, &duration_ns) || duration_ns <= 0)
            continue;
        if (begin->kind == TW_EVENT_CALL_BEGIN && ends_call(begin, end)) {
            begin->variant |= TW_CALL_PAIRED;
            begin->call.duration_ns = duration_ns;
        } else if (begin->kind == TW_EVENT_ASYNC_BEGIN && ends_span(begin, end)) {
            begin->variant |= TW_ASYNC_PAIRED;
            begin->async.duration_ns = duration_ns;
        }
    }
}
