/* A call is varints: when it was sent, how long each of its three steps took, and its other members
 * in order. */
#include "analyses/binder/call_log.h"

void tw_binder_log_free(struct tw_binder_log *log)
{
    free(log->blocks.items);
    tw_buffer_free(&log->open_block);
}

static bool write_block(struct tw_binder_log *log, struct tw_error *err)
{
    if (!tw_buffer_check(&log->open_block, err))
        return false;
    tw_block_id block = tw_store_append(log->store, tw_buffer_str(&log->open_block), err);

    tw_buffer_clear(&log->open_block);
    return block && (tw_array_push(&log->blocks, block) || tw_fail_memory(err));
}

bool tw_binder_log_add(struct tw_binder_log *log, const struct tw_binder_call *call,
                       struct tw_error *err)
{
    struct tw_buffer *out = &log->open_block;

    if (log->count == UINT32_MAX)
        return tw_fail(err, TW_ERR_LIMIT, "the trace has more than 4 billion binder calls");
    tw_buffer_add_signed(out, call->sent_ns);
    tw_buffer_add_varint(out, (uint64_t)(call->received_ns - call->sent_ns));
    tw_buffer_add_varint(out, (uint64_t)(call->replied_ns - call->received_ns));
    tw_buffer_add_varint(out, (uint64_t)(call->returned_ns - call->replied_ns));
    tw_buffer_add_varint(out, call->transaction);
    tw_buffer_add_varint(out, call->method);
    tw_buffer_add_varint(out, call->client);
    tw_buffer_add_varint(out, call->server);
    tw_buffer_add_varint(out, call->is_one_way);
    return ++log->count % TW_BINDER_BLOCK_CALLS || write_block(log, err);
}

bool tw_binder_log_finish(struct tw_binder_log *log, struct tw_buffer *out, struct tw_error *err)
{
    if (log->count % TW_BINDER_BLOCK_CALLS && !write_block(log, err))
        return false;
    tw_buffer_add_varint(out, log->count);
    for (size_t i = 0; i < log->blocks.count; i++)
        tw_buffer_add_varint(out, log->blocks.items[i]);
    return true;
}

bool tw_binder_log_decode(struct tw_binder_log *log, struct tw_decoder *in)
{
    log->count = (uint32_t)tw_decode_varint(in);
    while (log->blocks.count * TW_BINDER_BLOCK_CALLS < log->count && !in->failed) {
        if (!tw_array_push(&log->blocks, tw_decode_below(in, UINT32_MAX)))
            return false;
    }
    return true;
}

static int64_t decode_step(struct tw_decoder *in, int64_t from_ns)
{
    uint64_t length_ns = tw_decode_varint(in);

    if (length_ns <= (uint64_t)(TW_TIME_MAX - from_ns))
        return from_ns + (int64_t)length_ns;
    tw_decoder_fail(in);
    return from_ns;
}

static void decode_call(struct tw_decoder *in, size_t thread_limit, struct tw_binder_call *call)
{
    call->sent_ns = tw_time_clamp(tw_decode_signed(in));
    call->received_ns = decode_step(in, call->sent_ns);
    call->replied_ns = decode_step(in, call->received_ns);
    call->returned_ns = decode_step(in, call->replied_ns);
    call->transaction = (uint32_t)tw_decode_varint(in);
    call->method = (uint32_t)tw_decode_varint(in);
    call->client = tw_decode_below(in, thread_limit);
    call->server = tw_decode_below(in, thread_limit);
    call->is_one_way = tw_decode_varint(in);
}

const struct tw_binder_call *tw_binder_log_read(const struct tw_binder_log *log,
                                                struct tw_binder_cursor *cursor, uint64_t number,
                                                size_t thread_limit, struct tw_error *err)
{
    size_t block = number / TW_BINDER_BLOCK_CALLS;

    if (number >= log->count) {
        tw_error_set(err, TW_ERR_CORRUPT, "the index refers to a binder call that it lacks");
        return NULL;
    }
    if (cursor->log != log || cursor->block != block) {
        size_t count = TW_MIN(log->count - block * TW_BINDER_BLOCK_CALLS, TW_BINDER_BLOCK_CALLS);
        struct tw_buffer bytes = { 0 };
        bool ok = tw_store_read(log->store, log->blocks.items[block], &bytes, err);
        struct tw_decoder in = tw_buffer_decoder(&bytes);

        for (size_t i = 0; ok && i < count; i++)
            decode_call(&in, thread_limit, &cursor->calls[i]);
        ok = ok && tw_store_check_decoded(log->store, &in, err);
        tw_buffer_free(&bytes);
        cursor->log = ok ? log : NULL;
        cursor->block = block;
    }
    return cursor->log ? &cursor->calls[number % TW_BINDER_BLOCK_CALLS] : NULL;
}
