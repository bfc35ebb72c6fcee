/* The layers for zlib, gzip and zstd. Members or frames that follow one another read as one. */
#define ZLIB_CONST
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#include "readers/input/layer.h"

enum { ZLIB_WINDOW_BITS = 15, GZIP_WINDOW_BITS = 15 + 16 };

struct inflate_layer {
    struct tw_layer layer;
    z_stream stream;
    bool gzip, between_members;
};

struct zstd_layer {
    struct tw_layer layer;
    ZSTD_DCtx *stream;
    bool inside_frame;
};

/* True if another gzip member starts at `bytes`. Tools pad with zeros or a line end, harmlessly. */
static bool begin_next_member(struct inflate_layer *self, struct tw_str bytes)
{
    if (self->gzip && tw_str_starts(bytes, TW_STR("\x1f\x8b")))
        return inflateReset(&self->stream) == Z_OK;
    if (tw_str_trim(bytes).size && bytes.data[0] != '\0')
        tw_layer_end_early(&self->layer, "damaged_compression",
                           "bytes after the compressed data were not read");
    return false;
}

static ssize_t fill_by_inflating(struct tw_layer *layer, uint8_t *to, size_t size,
                                 struct tw_error *err)
{
    struct inflate_layer *self = (struct inflate_layer *)layer;
    z_stream *stream = &self->stream;

    stream->next_out = to;
    stream->avail_out = (uInt)TW_MIN(size, TW_MIB(64));
    while (stream->next_out == to && !layer->ended) {
        struct tw_str bytes;

        if (!tw_layer_peek(layer->below, 2, &bytes, err))
            return -1;
        if (self->between_members && !begin_next_member(self, bytes))
            break;
        stream->next_in = (const Bytef *)bytes.data;
        stream->avail_in = (uInt)bytes.size;
        int result = inflate(stream, Z_NO_FLUSH);

        tw_layer_consume(layer->below, bytes.size - stream->avail_in);
        self->between_members = result == Z_STREAM_END;
        if (result == Z_MEM_ERROR) {
            tw_fail_memory(err);
            return -1;
        }
        if (result == Z_BUF_ERROR)
            tw_layer_end_early(layer, "cut_short", "the compressed data is cut short");
        else if (result != Z_OK && result != Z_STREAM_END)
            tw_layer_end_early(layer, "damaged_compression", "the compressed data is damaged (%s)",
                               stream->msg ? stream->msg : "it needs a dictionary");
    }
    return stream->next_out - to;
}

static void release_inflate(struct tw_layer *layer)
{
    inflateEnd(&((struct inflate_layer *)layer)->stream);
}

struct tw_layer *tw_inflate_layer(bool gzip, struct tw_error *err)
{
    struct inflate_layer *self = calloc(1, sizeof *self);

    if (!self || inflateInit2(&self->stream, gzip ? GZIP_WINDOW_BITS : ZLIB_WINDOW_BITS) != Z_OK) {
        free(self);
        tw_fail_memory(err);
        return NULL;
    }
    self->gzip = gzip;
    self->layer.fill = fill_by_inflating;
    self->layer.release = release_inflate;
    return &self->layer;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): zstd writes through `out`. */
static ssize_t fill_from_zstd(struct tw_layer *layer, uint8_t *to, size_t size,
                              struct tw_error *err)
{
    struct zstd_layer *self = (struct zstd_layer *)layer;
    ZSTD_outBuffer out = { to, size, 0 };

    while (out.pos == 0 && !layer->ended) {
        struct tw_str bytes;

        if (!tw_layer_peek(layer->below, 1, &bytes, err))
            return -1;
        if (!bytes.size && !self->inside_frame)
            break;
        ZSTD_inBuffer in = { bytes.data, bytes.size, 0 };
        size_t result = ZSTD_decompressStream(self->stream, &out, &in);

        tw_layer_consume(layer->below, in.pos);
        self->inside_frame = result != 0;
        if (ZSTD_isError(result))
            tw_layer_end_early(layer, "damaged_compression", "the compressed data is damaged (%s)",
                               ZSTD_getErrorName(result));
        else if (!bytes.size && out.pos == 0 && self->inside_frame)
            tw_layer_end_early(layer, "cut_short", "the compressed data is cut short");
    }
    return (ssize_t)out.pos;
}

static void release_zstd(struct tw_layer *layer)
{
    ZSTD_freeDCtx(((struct zstd_layer *)layer)->stream);
}

struct tw_layer *tw_zstd_layer(struct tw_error *err)
{
    struct zstd_layer *self = calloc(1, sizeof *self);

    if (self)
        self->stream = ZSTD_createDCtx();
    if (!self || !self->stream) {
        free(self);
        tw_fail_memory(err);
        return NULL;
    }
    self->layer.fill = fill_from_zstd;
    self->layer.release = release_zstd;
    return &self->layer;
}
