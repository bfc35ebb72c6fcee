#include "analyses/logs/analysis.h"

const char *tw_log_level(int64_t priority)
{
    static const char *const levels[] = { "",     "",        "verbose", "debug",
                                          "info", "warning", "error",   "fatal" };

    return (uint64_t)priority < TW_ARRAY_LEN(levels) ? levels[priority] : "";
}

static bool fill(struct tw_log_cursor *cursor, struct tw_error *err)
{
    const struct tw_log *log = cursor->log;

    if (tw_decoder_left(&cursor->rest) || cursor->next_block == log->blocks.count)
        return true;
    if (!tw_store_read(log->store, log->blocks.items[cursor->next_block++].id, &cursor->bytes, err))
        return false;
    cursor->rest = tw_buffer_decoder(&cursor->bytes);
    return true;
}

enum tw_step tw_log_next(struct tw_log_cursor *cursor, struct tw_error *err)
{
    struct tw_decoder *in = &cursor->rest;
    struct tw_log_line *line = &cursor->line;

    if (!fill(cursor, err))
        return TW_STEP_FAILED;
    if (!tw_decoder_left(in))
        return TW_STEP_END;
    line->ts_ns = tw_time_clamp(tw_decode_signed(in));
    line->pid = tw_decode_signed(in);
    line->tid = tw_decode_signed(in);
    line->priority = tw_decode_signed(in);
    line->buffer = tw_decode_sized(in);
    line->tag = tw_decode_sized(in);
    line->message = tw_decode_sized(in);
    line->args = tw_decode_sized(in);
    cursor->rank++;
    return tw_store_check_decoded(cursor->log->store, in, err) ? TW_STEP_ITEM : TW_STEP_FAILED;
}

bool tw_log_seek(struct tw_log_cursor *cursor, uint64_t rank, int64_t ts_ns, struct tw_error *err)
{
    const struct tw_log_block *blocks = cursor->log->blocks.items;
    size_t low = 0;

    for (size_t high = cursor->log->blocks.count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (blocks[middle].end_rank <= rank || blocks[middle].last_ns < ts_ns)
            low = middle + 1;
        else
            high = middle;
    }
    cursor->next_block = low;
    cursor->rank = low ? blocks[low - 1].end_rank : 0;
    cursor->rest = tw_decoder_of(TW_STR(""));
    while (fill(cursor, err)) {
        struct tw_decoder ahead = cursor->rest;

        if (!tw_decoder_left(&ahead) || (cursor->rank >= rank && tw_decode_signed(&ahead) >= ts_ns))
            return true;
        if (tw_log_next(cursor, err) == TW_STEP_FAILED)
            break;
    }
    return false;
}
