/* The layers for zlib, gzip and zstd. Members or frames that follow one another read as one. */
#define ZLIB_CONST
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/budget.h"
#include "readers/common/input/layer.h"

enum { ZLIB_WINDOW_BITS = 15, GZIP_WINDOW_BITS = 15 + 16 };

enum { ZSTD_LONGEST_WINDOW_BITS = sizeof(size_t) > 4 ? 31 : 30 }; /* Of `zstd --long`. */

#define MOST_PADDING_BYTES TW_MIB(256)
#define ZSTD_FREE_BYTES TW_MIB(130) /* For the largest window that zstd picks unasked. */

/* The memory that all zstd windows together may take beyond ZSTD_FREE_BYTES each. It lets two
 * readers have the longest window at once. */
static struct tw_budget long_windows = { (size_t)4000 << 20 };

struct inflate_layer {
    struct tw_layer layer;
    z_stream stream;
    bool gzip, between_members;
};

struct zstd_layer {
    struct tw_layer layer;
    ZSTD_DCtx *stream;
    bool inside_frame;
    uint64_t decoded_bytes;
    size_t charged_bytes;
};

bool tw_starts_gzip(struct tw_str head)
{
    return tw_str_starts(head, TW_STR("\x1f\x8b"));
}

bool tw_starts_zstd(struct tw_str head)
{
    /* Parallel compressors begin with a skippable frame. */
    bool skippable = head.size >= 4 && (head.data[0] & 0xf0) == 0x50 &&
                     tw_str_starts(tw_str_skip(head, 1), TW_STR("\x2a\x4d\x18"));

    return skippable || tw_str_starts(head, TW_STR("\x28\xb5\x2f\xfd"));
}

/* After a member or frame: moves past any padding to the next, or ends the layer. `starts` is NULL
 * where none may follow. */
static bool find_next_stream(struct tw_layer *layer, bool (*starts)(struct tw_str head),
                             struct tw_error *err)
{
    enum { MAGIC_BYTES = 4 };
    struct tw_str bytes;
    size_t size;
    bool is_padded = false;

    do {
        if (!tw_layer_peek(layer->below, MAGIC_BYTES, &bytes, err))
            return false;
        size = tw_padding_bytes(bytes);
        tw_layer_consume(layer->below, size);
        layer->damage->padding_bytes += size;
        is_padded |= size > 0;
    } while (size && layer->damage->padding_bytes <= MOST_PADDING_BYTES);
    if (!bytes.size)
        layer->ended = true;
    else if (starts && starts(bytes))
        layer->damage->has_padding |= is_padded;
    else
        tw_layer_end_early(layer, TW_WARN_DAMAGED_COMPRESSION,
                           "bytes after the compressed data were not read");
    return true;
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

        if (self->between_members) {
            if (!find_next_stream(layer, self->gzip ? tw_starts_gzip : NULL, err))
                return -1;
            if (layer->ended)
                break;
            inflateReset(stream);
        }
        if (!tw_layer_peek(layer->below, 1, &bytes, err))
            return -1;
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
            tw_layer_end_early(layer, TW_WARN_CUT_SHORT, "the compressed data is cut short");
        else if (result != Z_OK && result != Z_STREAM_END)
            tw_layer_end_early(layer, TW_WARN_DAMAGED_COMPRESSION,
                               "the compressed data is damaged (%s)",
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

/* A window takes memory only as it fills, so a short trace costs little whatever it asks for. */
static bool charge_window(struct zstd_layer *self, struct tw_error *err)
{
    size_t held = (size_t)TW_MIN(ZSTD_sizeof_DCtx(self->stream), self->decoded_bytes);

    if (held <= ZSTD_FREE_BYTES + self->charged_bytes)
        return true;
    tw_budget_charge(&long_windows, held - ZSTD_FREE_BYTES - self->charged_bytes);
    self->charged_bytes = held - ZSTD_FREE_BYTES;
    return !tw_budget_is_exceeded(&long_windows) ||
           tw_fail(
               err, TW_ERR_BUSY,
               "too many files from 'zstd --long' are being read; try again when they are done");
}

/* NOLINTNEXTLINE(readability-non-const-parameter): zstd writes through `out`. */
static ssize_t fill_from_zstd(struct tw_layer *layer, uint8_t *to, size_t size,
                              struct tw_error *err)
{
    struct zstd_layer *self = (struct zstd_layer *)layer;
    ZSTD_outBuffer out = { to, size, 0 };

    while (out.pos == 0 && !layer->ended) {
        struct tw_str bytes;

        if ((!self->inside_frame && !find_next_stream(layer, tw_starts_zstd, err)) ||
            !tw_layer_peek(layer->below, 1, &bytes, err))
            return -1;
        if (layer->ended)
            break;
        ZSTD_inBuffer in = { bytes.data, bytes.size, 0 };
        size_t result = ZSTD_decompressStream(self->stream, &out, &in);

        tw_layer_consume(layer->below, in.pos);
        self->inside_frame = result != 0;
        if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) {
            tw_fail_memory(err);
            return -1;
        }
        if (ZSTD_isError(result))
            tw_layer_end_early(layer, TW_WARN_DAMAGED_COMPRESSION,
                               "the compressed data is damaged (%s)", ZSTD_getErrorName(result));
        else if (!bytes.size && out.pos == 0 && self->inside_frame)
            tw_layer_end_early(layer, TW_WARN_CUT_SHORT, "the compressed data is cut short");
    }
    self->decoded_bytes += out.pos;
    return charge_window(self, err) ? (ssize_t)out.pos : -1;
}

static void release_zstd(struct tw_layer *layer)
{
    struct zstd_layer *self = (struct zstd_layer *)layer;

    tw_budget_refund(&long_windows, self->charged_bytes);
    ZSTD_freeDCtx(self->stream);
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
    ZSTD_DCtx_setParameter(self->stream, ZSTD_d_windowLogMax, ZSTD_LONGEST_WINDOW_BITS);
    self->layer.fill = fill_from_zstd;
    self->layer.release = release_zstd;
    return &self->layer;
}
