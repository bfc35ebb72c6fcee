#include "readers/common/input/layer.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/assert.h"

#define SMALLEST_FILL_BYTES TW_KIB(64)
#define SMALLEST_DIRECT_BYTES TW_KIB(4)

bool tw_layer_peek(struct tw_layer *layer, size_t size, struct tw_str *bytes, struct tw_error *err)
{
    struct tw_buffer *ahead = &layer->ahead;

    while (ahead->size - layer->ahead_at < size && !layer->ended) {
        if (layer->ahead_at) {
            ahead->size -= layer->ahead_at;
            memmove(ahead->data, ahead->data + layer->ahead_at, ahead->size);
            layer->ahead_at = 0;
        }
        size_t wanted = TW_MAX(size - ahead->size, SMALLEST_FILL_BYTES);
        uint8_t *room = tw_buffer_room(ahead, wanted);

        if (!room)
            return tw_fail_memory(err);
        ssize_t got = layer->fill(layer, room, wanted, err);

        if (got < 0)
            return false;
        TW_ASSERT((size_t)got <= wanted);
        ahead->size += (size_t)got;
        layer->ended |= got == 0;
    }
    *bytes = tw_str_skip(tw_buffer_str(ahead), layer->ahead_at);
    return true;
}

/* Large reads are decoded straight into the caller's memory. */
ssize_t tw_layer_take(struct tw_layer *layer, uint8_t *to, size_t size, struct tw_error *err)
{
    struct tw_str bytes;

    if (layer->ahead_at == layer->ahead.size && !layer->ended && size >= SMALLEST_DIRECT_BYTES) {
        ssize_t got = layer->fill(layer, to, size, err);

        layer->ended |= got == 0;
        return got;
    }
    if (!tw_layer_peek(layer, 1, &bytes, err))
        return -1;
    size = TW_MIN(size, bytes.size);
    memcpy(to, bytes.data, size);
    tw_layer_consume(layer, size);
    return (ssize_t)size;
}

void tw_layer_end_early(struct tw_layer *layer, enum tw_warning_kind kind, const char *format, ...)
{
    TW_ASSERT(kind != TW_WARN_NONE);
    va_list args;

    layer->ended = true;
    if (layer->damage->kind)
        return;
    layer->damage->kind = kind;
    va_start(args, format);
    vsnprintf(layer->damage->meaning, sizeof layer->damage->meaning, format, args);
    va_end(args);
}

void tw_damage_warn(const struct tw_damage *damage, uint64_t offset, struct tw_notes *notes)
{
    if (damage->kind)
        tw_notes_warn_with(notes, damage->kind, 1, TW_BYTE(offset), "%s", damage->meaning);
    else if (damage->has_padding)
        tw_notes_warn_with(notes, TW_WARN_DAMAGED_COMPRESSION, 1, TW_BYTE(0),
                           "zeros or blanks lie between its streams, which were all read");
}
