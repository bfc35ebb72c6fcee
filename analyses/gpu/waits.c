#include "analyses/gpu/waits.h"

void tw_wait_rows_free(struct tw_wait_rows *rows)
{
    free(rows->list.items);
    tw_map_free(&rows->attrs);
}

static bool add_row(struct tw_wait_rows *rows, struct tw_wait_row_owner owner)
{
    return tw_array_push(&rows->list, owner) &&
           tw_map_put(&rows->attrs, owner.thread, owner.row, owner.attr);
}

void tw_wait_rows_add(struct tw_wait_rows *rows, struct tw_state_builder *state,
                      tw_thread_number thread, struct tw_range range, enum tw_wait_kind kind,
                      uint32_t awaited)
{
    const enum tw_wait_row row = kind == TW_WAIT_BACKWARD ? TW_WAITS_FOR_THREADS : TW_WAITS_FOR_GPU;
    tw_attr attr = tw_wait_row(rows, thread, row);

    if (attr)
        range.start_ns = TW_MAX(range.start_ns, tw_state_since(state, attr));
    if (!thread || range.start_ns >= range.end_ns)
        return;
    if (!attr) {
        attr = tw_state_add(state, TW_ROOT_ATTR, TW_NO_NAME);
        if (!add_row(rows, (struct tw_wait_row_owner){ thread, row, attr }))
            tw_state_fail_memory(state);
    }
    tw_state_set(state, attr, range.start_ns, TW_INTEGER(awaited), (struct tw_detail){ kind, 0 });
    tw_state_set(state, attr, range.end_ns, TW_NULL, TW_NO_DETAIL);
}

void tw_wait_rows_encode(const struct tw_wait_rows *rows, struct tw_buffer *out)
{
    tw_buffer_add_varint(out, rows->list.count);
    for (size_t i = 0; i < rows->list.count; i++) {
        tw_buffer_add_varint(out, rows->list.items[i].thread);
        tw_buffer_add_varint(out, rows->list.items[i].row);
        tw_buffer_add_varint(out, rows->list.items[i].attr);
    }
}

bool tw_wait_rows_decode(struct tw_wait_rows *rows, struct tw_decoder *in, size_t attr_count)
{
    for (size_t left = tw_decode_count(in); left; left--) {
        struct tw_wait_row_owner owner;

        owner.thread = tw_decode_below(in, UINT32_MAX);
        owner.row = tw_decode_below(in, TW_WAIT_ROWS);
        owner.attr = tw_decode_below(in, attr_count);
        if (!add_row(rows, owner))
            return false;
    }
    return true;
}
