/* Unpacks compressed packets, the next few on threads of their own while the reader decodes one. */
#pragma once

#include <pthread.h>

#include "base/buffer.h"
#include "readers/perfetto/envelope.h"

enum { TW_UNPACKED_AHEAD = 3 };

/* A zeroed one is ready. Use from one thread at a time. */
struct tw_unpacker {
    struct tw_unpacking {
        uint64_t offset; /* Of its packet in the file. */
        struct tw_buffer packed, unpacked;
        bool is_zstd, is_whole;
        pthread_t thread;
    } jobs[TW_UNPACKED_AHEAD];
    size_t started, finished;
};

void tw_unpacker_free(struct tw_unpacker *unpacker);

static inline bool tw_unpacker_has_room(const struct tw_unpacker *unpacker)
{
    return unpacker->started - unpacker->finished < TW_UNPACKED_AHEAD;
}

/* Starts on a packet that will be asked for, if there is room and it is worth a thread. */
void tw_unpack_ahead(struct tw_unpacker *unpacker, const struct tw_envelope *packet,
                     uint64_t offset);

/* Replaces the contents of `out` with all that comes before any damage, and tells whether there was
 * none. Packets must be asked for in the file's order. */
bool tw_unpack_packet(struct tw_unpacker *unpacker, const struct tw_envelope *packet,
                      uint64_t offset, struct tw_buffer *out);
