#define ZLIB_CONST
#include "readers/perfetto/unpacker.h"

#include <zlib.h>
#include <zstd.h>

#include "readers/perfetto/packets.h"

enum { ZLIB_OR_GZIP_WINDOW_BITS = 15 + 32, STEP_BYTES = 1 << 18 };

#define SMALLEST_AHEAD_BYTES TW_KIB(8)
/* A packet that holds more, which the recorder's never do, is unpacked again in its turn. */
#define MOST_AHEAD_BYTES TW_MIB(8)

static uint8_t *room_to_unpack(struct tw_buffer *out, size_t most)
{
    return out->size < most ? tw_buffer_room(out, STEP_BYTES) : NULL;
}

/* These two keep what comes before any damage, and tell whether there was none. */
static bool inflate_all(struct tw_str packed, size_t most, struct tw_buffer *out)
{
    z_stream stream = { .next_in = (const Bytef *)packed.data, .avail_in = (uInt)packed.size };
    int status = inflateInit2(&stream, ZLIB_OR_GZIP_WINDOW_BITS);

    out->failed |= status != Z_OK;
    while (status == Z_OK && (stream.next_out = room_to_unpack(out, most))) {
        stream.avail_out = STEP_BYTES;
        status = inflate(&stream, Z_NO_FLUSH);
        tw_buffer_wrote(out, stream.next_out);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END;
}

static bool unzstd_all(struct tw_str packed, size_t most, struct tw_buffer *out)
{
    ZSTD_DCtx *stream = ZSTD_createDCtx();
    ZSTD_inBuffer from = { packed.data, packed.size, 0 };
    size_t status = 1;

    out->failed |= !stream;
    for (uint8_t *room; stream && (room = room_to_unpack(out, most));) {
        ZSTD_outBuffer to = { room, STEP_BYTES, 0 };

        status = ZSTD_decompressStream(stream, &to, &from);
        out->size += to.pos;
        if (ZSTD_isError(status) || (from.pos == from.size && (!status || to.pos < to.size)))
            break;
    }
    ZSTD_freeDCtx(stream);
    return !status && from.pos == from.size;
}

static bool unpack(struct tw_str packed, bool is_zstd, size_t most, struct tw_buffer *out)
{
    tw_buffer_clear(out);
    return is_zstd ? unzstd_all(packed, most, out) : inflate_all(packed, most, out);
}

static void *run_job(void *argument)
{
    struct tw_unpacking *job = argument;

    job->is_whole =
        unpack(tw_buffer_str(&job->packed), job->is_zstd, MOST_AHEAD_BYTES, &job->unpacked);
    return NULL;
}

static struct tw_unpacking *finish_job(struct tw_unpacker *unpacker)
{
    struct tw_unpacking *job = &unpacker->jobs[unpacker->finished++ % TW_UNPACKED_AHEAD];

    pthread_join(job->thread, NULL);
    return job;
}

void tw_unpacker_free(struct tw_unpacker *unpacker)
{
    while (unpacker->finished < unpacker->started)
        finish_job(unpacker);
    for (size_t i = 0; i < TW_UNPACKED_AHEAD; i++) {
        tw_buffer_free(&unpacker->jobs[i].packed);
        tw_buffer_free(&unpacker->jobs[i].unpacked);
    }
}

void tw_unpack_ahead(struct tw_unpacker *unpacker, const struct tw_envelope *packet,
                     uint64_t offset)
{
    struct tw_unpacking *job = &unpacker->jobs[unpacker->started % TW_UNPACKED_AHEAD];

    if (!tw_unpacker_has_room(unpacker) || packet->compressed.size < SMALLEST_AHEAD_BYTES)
        return;
    job->offset = offset;
    job->is_zstd = packet->is_zstd;
    tw_buffer_clear(&job->packed);
    tw_buffer_add_str(&job->packed, packet->compressed);
    if (!job->packed.failed && pthread_create(&job->thread, NULL, run_job, job) == 0)
        unpacker->started++;
}

bool tw_unpack_packet(struct tw_unpacker *unpacker, const struct tw_envelope *packet,
                      uint64_t offset, struct tw_buffer *out)
{
    while (unpacker->finished < unpacker->started &&
           unpacker->jobs[unpacker->finished % TW_UNPACKED_AHEAD].offset <= offset) {
        struct tw_unpacking *job = finish_job(unpacker);

        if (job->offset == offset && job->is_whole) {
            const struct tw_buffer spare = *out;

            *out = job->unpacked;
            job->unpacked = spare;
            return true;
        }
    }
    return unpack(packet->compressed, packet->is_zstd, TW_MAX_PACKET_BYTES, out);
}
