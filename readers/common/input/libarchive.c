#include "readers/common/input/libarchive.h"

#include <stdlib.h>

#include "readers/common/input/layer.h"

struct libarchive_layer {
    struct tw_layer layer;
    struct tw_child *child;
    struct tw_buffer message;
    struct tw_str data; /* What is left of it. */
};

struct tw_child *tw_libarchive_start(enum tw_archive_job job, int file, const atomic_bool *cancel,
                                     struct tw_error *err)
{
    const struct tw_child_options options = {
        .program = "tracewell-archive",
        .subject = "the archive reader",
        .limits = { .memory_bytes = TW_MIB(512),
                    .message_bytes = 1 + TW_ARCHIVE_PIECE_BYTES,
                    .silence_ms = 120000,
                    .silence_cpu_ms = 20000 },
        .cancel = cancel,
        .files = { file },
        .file_count = file >= 0,
    };

    if (!TW_HAVE_ARCHIVE) {
        tw_error_set(err, TW_ERR_UNSUPPORTED,
                     "Trace type not supported: for xz, bzip2, lz4, zip and tar, install "
                     "libarchive-dev and build again");
        return NULL;
    }
    struct tw_child *child = tw_child_start(&options, err);

    if (child && tw_child_send(child, (struct tw_str){ &(char){ (char)job }, 1 }, err))
        return child;
    tw_child_destroy(child);
    return NULL;
}

enum tw_step tw_libarchive_receive(struct tw_child *child, tw_archive_feed *feed, void *context,
                                   struct tw_buffer *message, struct tw_error *err)
{
    for (;;) {
        enum tw_step step = tw_child_receive(child, message, err);
        struct tw_str piece;

        if (step != TW_STEP_ITEM || !message->size || message->data[0] != TW_ARCHIVE_WANT)
            return step;
        if (!feed(context, &piece, err) || !tw_child_send(child, piece, err))
            return TW_STEP_FAILED;
    }
}

static bool feed_from_layer(void *layer, struct tw_str *piece, struct tw_error *err)
{
    if (!tw_layer_peek(layer, TW_ARCHIVE_PIECE_BYTES, piece, err))
        return false;
    piece->size = TW_MIN(piece->size, TW_ARCHIVE_PIECE_BYTES);
    tw_layer_consume(layer, piece->size);
    return true;
}

static ssize_t fill_from_child(struct tw_layer *layer, uint8_t *to, size_t size,
                               struct tw_error *err)
{
    struct libarchive_layer *self = (struct libarchive_layer *)layer;

    while (!self->data.size) {
        enum tw_step step =
            tw_libarchive_receive(self->child, feed_from_layer, layer->below, &self->message, err);
        struct tw_str message = tw_buffer_str(&self->message);

        if (step != TW_STEP_ITEM)
            return step == TW_STEP_END ? 0 : -1;
        if (tw_str_take_char(&message, TW_ARCHIVE_DATA))
            self->data = message;
        else if (tw_str_take_char(&message, TW_ARCHIVE_PADDING))
            layer->damage->has_padding = true;
        else if (tw_str_take_char(&message, TW_ARCHIVE_CUT))
            tw_layer_end_early(layer, TW_WARN_CUT_SHORT, "the compressed data is cut short");
        else
            tw_layer_end_early(layer, TW_WARN_DAMAGED_COMPRESSION,
                               "the compressed data is damaged (%.*s)",
                               TW_STR_ARG(tw_str_skip(message, 1)));
    }
    size = TW_MIN(size, self->data.size);
    memcpy(to, self->data.data, size);
    self->data = tw_str_skip(self->data, size);
    return (ssize_t)size;
}

static void release_child(struct tw_layer *layer)
{
    struct libarchive_layer *self = (struct libarchive_layer *)layer;

    tw_child_destroy(self->child);
    tw_buffer_free(&self->message);
}

struct tw_layer *tw_libarchive_layer(const atomic_bool *cancel, struct tw_error *err)
{
    struct libarchive_layer *self = tw_alloc(1, sizeof *self, err);

    if (self)
        self->child = tw_libarchive_start(TW_ARCHIVE_DECOMPRESS, -1, cancel, err);
    if (!self || !self->child) {
        free(self);
        return NULL;
    }
    self->layer.fill = fill_from_child;
    self->layer.release = release_child;
    return &self->layer;
}
