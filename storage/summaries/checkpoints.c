/* The root lists (position, block id) for each checkpoint, and a block holds (key, total) for each
 * key. The first checkpoint, where all totals are 0, has no block. */
#include "storage/summaries/checkpoints.h"

#include "base/range.h"

struct checkpoint {
    int64_t position;
    tw_block_id block;
};

static void list(struct tw_checkpoints_builder *builder, int64_t position, tw_block_id block)
{
    tw_buffer_add_signed(&builder->list, position);
    tw_buffer_add_varint(&builder->list, block);
    builder->additions = 0;
}

void tw_checkpoints_begin(struct tw_checkpoints_builder *builder, int64_t position)
{
    for (size_t i = 0; i < builder->keys.count; i++)
        builder->totals.items[builder->keys.items[i]] = 0;
    builder->keys.count = 0;
    tw_buffer_clear(&builder->list);
    list(builder, position, TW_NO_BLOCK);
}

bool tw_checkpoints_note(struct tw_checkpoints_builder *builder, int64_t position,
                         struct tw_error *err)
{
    tw_buffer_clear(&builder->block);
    for (size_t i = 0; i < builder->keys.count; i++) {
        uint32_t key = builder->keys.items[i];

        tw_buffer_add_varint(&builder->block, key);
        tw_buffer_add_varint(&builder->block, (uint64_t)builder->totals.items[key]);
    }
    if (builder->failed || builder->block.failed)
        return tw_fail_memory(err);
    tw_block_id block = tw_store_append(builder->store, tw_buffer_str(&builder->block), err);

    list(builder, position, block);
    return block && tw_buffer_check(&builder->list, err);
}

tw_block_id tw_checkpoints_finish(struct tw_checkpoints_builder *builder, int64_t position,
                                  struct tw_error *err)
{
    if (!tw_checkpoints_note(builder, position, err))
        return TW_NO_BLOCK;
    return tw_store_append(builder->store, tw_buffer_str(&builder->list), err);
}

void tw_checkpoints_builder_free(struct tw_checkpoints_builder *builder)
{
    free(builder->totals.items);
    free(builder->keys.items);
    tw_buffer_free(&builder->list);
    tw_buffer_free(&builder->block);
}

/* Finds the first and the last checkpoint from `from` to `to`, if there are any. */
static bool find_within(struct tw_decoder *in, int64_t from, int64_t to, struct checkpoint *first,
                        struct checkpoint *last)
{
    bool found = false;

    while (tw_decoder_left(in)) {
        struct checkpoint checkpoint = { .position = tw_decode_signed(in) };

        checkpoint.block = tw_decode_below(in, UINT32_MAX);
        if (checkpoint.position > to)
            break;
        if (checkpoint.position < from)
            continue;
        *first = found ? *first : checkpoint;
        *last = checkpoint;
        found = true;
    }
    return found;
}

static bool apply(const struct tw_checkpoints_query *query, tw_block_id block, bool subtract,
                  struct tw_buffer *bytes, struct tw_error *err)
{
    if (!block)
        return true;
    if (!tw_store_read(query->store, block, bytes, err))
        return false;
    struct tw_decoder in = tw_buffer_decoder(bytes);

    while (tw_decoder_left(&in)) {
        uint32_t key = tw_decode_below(&in, query->key_limit);
        uint64_t total = tw_decode_varint(&in);

        if (!in.failed)
            query->totals[key] = tw_advance(query->totals[key], subtract ? 0 - total : total);
    }
    return tw_store_check_decoded(query->store, &in, err);
}

static bool replay(const struct tw_checkpoints_query *query, int64_t from, int64_t to,
                   struct tw_error *err)
{
    return from >= to || query->replay(query->context, from, to, err);
}

bool tw_checkpoints_sum(const struct tw_checkpoints_query *query, int64_t from, int64_t to,
                        struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };
    struct checkpoint first = { 0 };
    struct checkpoint last = { 0 };
    bool ok = tw_store_read(query->store, query->root, &bytes, err);
    struct tw_decoder in = tw_buffer_decoder(&bytes);
    bool has_two = ok && find_within(&in, from, to, &first, &last) && first.block != last.block;

    ok = ok && tw_store_check_decoded(query->store, &in, err);
    if (has_two)
        ok = ok && apply(query, first.block, true, &bytes, err) &&
             apply(query, last.block, false, &bytes, err) &&
             replay(query, from, first.position, err) && replay(query, last.position, to, err);
    else
        ok = ok && replay(query, from, to, err);
    tw_buffer_free(&bytes);
    return ok;
}
