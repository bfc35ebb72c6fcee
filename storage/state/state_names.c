#include "storage/state/state_names.h"

#define PART "state.names"
#define PIECE_BYTES TW_MIB(1)

/* Replaces `out` with the names from `*next` on that make a piece. */
static void encode_piece(const struct tw_names *names, tw_name *next, struct tw_buffer *out)
{
    tw_name end = *next;

    for (size_t size = 0; end < tw_names_limit(names) && size < PIECE_BYTES; end++)
        size += tw_names_text(names, end).size + 1;
    tw_buffer_clear(out);
    tw_buffer_add_varint(out, end - *next);
    for (; *next < end; ++*next)
        tw_buffer_add_sized(out, tw_names_text(names, *next));
    tw_names_release_pages(names);
}

bool tw_state_names_save(const struct tw_names *names, struct tw_store *store, struct tw_error *err)
{
    struct tw_buffer first = { 0 };
    struct tw_buffer piece = { 0 };
    tw_name next = 1;
    bool ok = true;

    encode_piece(names, &next, &first);
    while (ok && next < tw_names_limit(names)) {
        encode_piece(names, &next, &piece);
        tw_block_id block = tw_buffer_check(&piece, err)
                                ? tw_store_append(store, tw_buffer_str(&piece), err)
                                : TW_NO_BLOCK;

        tw_buffer_add_varint(&first, block);
        ok = block;
    }
    ok = ok && tw_store_put(store, PART, &first, err);
    tw_buffer_free(&first);
    tw_buffer_free(&piece);
    return ok;
}

static bool load_piece(struct tw_names *names, struct tw_store *store, tw_block_id block,
                       struct tw_buffer *bytes, struct tw_error *err)
{
    if (!tw_store_read(store, block, bytes, err))
        return false;
    struct tw_decoder in = tw_buffer_decoder(bytes);

    tw_names_decode_more(names, &in);
    return tw_names_check(names, err) && tw_store_check_decoded(store, &in, err);
}

bool tw_state_names_load(struct tw_names *names, struct tw_store *store, struct tw_error *err)
{
    struct tw_buffer first = { 0 };
    struct tw_buffer piece = { 0 };
    bool ok = tw_store_get(store, PART, &first, err);
    struct tw_decoder in = tw_buffer_decoder(&first);

    names->may_be_huge = true;
    tw_names_decode_more(names, &in);
    while (ok && tw_decoder_left(&in))
        ok = load_piece(names, store, tw_decode_below(&in, UINT32_MAX), &piece, err);
    ok = ok && tw_names_check(names, err) && tw_store_check_decoded(store, &in, err);
    tw_names_release_pages(names);
    tw_buffer_free(&first);
    tw_buffer_free(&piece);
    return ok;
}
