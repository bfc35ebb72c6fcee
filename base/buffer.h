/* A growable run of bytes. A zeroed one is empty.
 *
 * Running out of memory sets `failed` and drops the addition, so a writer checks once at the end.
 */
#pragma once

#include <stdint.h>

#include "base/assert.h"
#include "base/error.h"
#include "base/str.h"
#include "base/varint.h"

struct tw_buffer {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
};

void tw_buffer_free(struct tw_buffer *buffer); /* Leaves it empty and usable. */
TW_RARE bool tw_buffer_grow(struct tw_buffer *buffer, size_t extra_bytes);

/* How often any buffer has failed to grow on this thread. A scratch buffer forgets its failure when
 * it is cleared, so this tells whether text made meanwhile can be trusted. */
uint64_t tw_buffer_failures(void);

static inline void tw_buffer_clear(struct tw_buffer *buffer)
{
    buffer->size = 0;
    buffer->failed = false;
}

/* Where to write up to `extra_bytes` more, or NULL. The caller then advances `size`. */
static inline uint8_t *tw_buffer_room(struct tw_buffer *buffer, size_t extra_bytes)
{
    if (TW_UNLIKELY(buffer->capacity - buffer->size <= extra_bytes) &&
        !tw_buffer_grow(buffer, extra_bytes))
        return NULL;
    return buffer->data + buffer->size;
}

/* Ends a write into tw_buffer_room() at `end`. */
static inline void tw_buffer_wrote(struct tw_buffer *buffer, const uint8_t *end)
{
    TW_ASSERT(end >= buffer->data && (size_t)(end - buffer->data) <= buffer->capacity);
    buffer->size = (size_t)(end - buffer->data);
}

static inline void tw_buffer_add(struct tw_buffer *buffer, const void *bytes, size_t size)
{
    uint8_t *room = tw_buffer_room(buffer, size);

    if (room && size) {
        memcpy(room, bytes, size);
        buffer->size += size;
    }
}

static inline void tw_buffer_add_byte(struct tw_buffer *buffer, uint8_t byte)
{
    tw_buffer_add(buffer, &byte, 1);
}

static inline void tw_buffer_add_str(struct tw_buffer *buffer, struct tw_str text)
{
    tw_buffer_add(buffer, text.data, text.size);
}

static inline void tw_buffer_add_varint(struct tw_buffer *buffer, uint64_t value)
{
    uint8_t *room = tw_buffer_room(buffer, TW_VARINT_MAX_BYTES);

    if (room)
        tw_buffer_wrote(buffer, tw_varint_put(room, value));
}

static inline void tw_buffer_add_signed(struct tw_buffer *buffer, int64_t value)
{
    tw_buffer_add_varint(buffer, tw_zigzag(value));
}

/* The size and then the bytes, for tw_decode_sized(). */
static inline void tw_buffer_add_sized(struct tw_buffer *buffer, struct tw_str text)
{
    tw_buffer_add_varint(buffer, text.size);
    tw_buffer_add_str(buffer, text);
}

/* A NUL follows the text, outside `size`. */
void tw_buffer_printf(struct tw_buffer *buffer, const char *format, ...) TW_PRINTF(2, 3);

static inline struct tw_str tw_buffer_str(const struct tw_buffer *buffer)
{
    return (struct tw_str){ buffer->data ? (const char *)buffer->data : "", buffer->size };
}

static inline struct tw_decoder tw_buffer_decoder(const struct tw_buffer *buffer)
{
    return tw_decoder_of(tw_buffer_str(buffer));
}

TW_NODISCARD static inline bool tw_buffer_check(const struct tw_buffer *buffer,
                                                struct tw_error *err)
{
    return !buffer->failed || tw_fail_memory(err);
}
