#include "api/response/gzip.h"

#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

#include "base/os/files.h"

enum { SMALLEST_BYTES = 4096, PIECE_BYTES = 1 << 16, GZIP_WINDOW_BITS = 15 + 16, MEMORY_LEVEL = 8 };

/* Appends what comes of `piece` to `out`. An empty piece ends the stream. */
static bool squeeze(z_stream *stream, struct tw_str piece, struct tw_buffer *out)
{
    bool ok = true;

    stream->next_in = (const Bytef *)piece.data;
    stream->avail_in = (uInt)piece.size;
    do {
        stream->next_out = tw_buffer_room(out, PIECE_BYTES);
        stream->avail_out = PIECE_BYTES;
        ok = stream->next_out &&
             deflate(stream, piece.size ? Z_NO_FLUSH : Z_FINISH) != Z_STREAM_ERROR;
        if (ok)
            tw_buffer_wrote(out, stream->next_out);
    } while (ok && !stream->avail_out);
    stream->next_in = NULL;
    return ok;
}

static bool squeeze_file(z_stream *stream, int file, const char *scratch_folder,
                         struct tw_response *packed)
{
    struct tw_buffer *out = &packed->json.out;
    char piece[PIECE_BYTES];
    struct tw_error err;
    ssize_t size = 1;

    packed->file = tw_open_scratch(scratch_folder, &err);
    for (off_t at = 0; packed->file >= 0 && size; at += size) {
        size = pread(file, piece, sizeof piece, at);
        if (size < 0 || !squeeze(stream, (struct tw_str){ piece, (size_t)size }, out) ||
            !tw_write_all(packed->file, tw_buffer_str(out)))
            return false;
        packed->file_bytes += out->size;
        out->size = 0;
    }
    return packed->file >= 0;
}

void tw_response_gzip(struct tw_response *response, const char *scratch_folder)
{
    struct tw_response packed = { .status = response->status,
                                  .file = -1,
                                  .is_gzip = true,
                                  .content_type = response->content_type };
    struct tw_str text = tw_buffer_str(&response->json.out);
    z_stream stream = { 0 };

    /* Of downloads, only text is worth it. */
    if (response->content_type &&
        !tw_str_starts(tw_str_of(response->content_type), TW_STR("text/")))
        return;
    if ((response->file < 0 && text.size < SMALLEST_BYTES) ||
        deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return;
    bool ok = response->file >= 0 ? squeeze_file(&stream, response->file, scratch_folder, &packed)
                                  : squeeze(&stream, text, &packed.json.out) &&
                                        squeeze(&stream, TW_STR(""), &packed.json.out);

    deflateEnd(&stream);
    tw_response_free(ok ? response : &packed);
    if (ok)
        *response = packed;
}
