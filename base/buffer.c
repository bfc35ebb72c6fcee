#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static _Thread_local uint64_t failures;

uint64_t tw_buffer_failures(void)
{
    return failures;
}

void tw_buffer_free(struct tw_buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct tw_buffer){ 0 };
}

bool tw_buffer_grow(struct tw_buffer *buffer, size_t extra_bytes)
{
    size_t capacity = TW_MAX(buffer->size + extra_bytes + 1, buffer->capacity * 2);
    uint8_t *data = extra_bytes < SIZE_MAX / 4 ? realloc(buffer->data, capacity) : NULL;

    if (!data) {
        failures++;
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void tw_buffer_printf(struct tw_buffer *buffer, const char *format, ...)
{
    size_t room_bytes = 64;

    for (uint8_t *room; (room = tw_buffer_room(buffer, room_bytes));) {
        va_list args;

        va_start(args, format);
        int length = vsnprintf((char *)room, room_bytes, format, args);
        va_end(args);
        if (length < 0) {
            buffer->failed = true;
            return;
        }
        if ((size_t)length < room_bytes) {
            buffer->size += (size_t)length;
            return;
        }
        room_bytes = (size_t)length + 1;
    }
}
