/* Inside an input: a stack of decoders, each pulling bytes from the one below. */
#pragma once

#include <sys/types.h>

#include "base/assert.h"
#include "base/buffer.h"
#include "base/event/notes.h"

/* The first damage that any layer of a stack met. */
struct tw_damage {
    enum tw_warning_kind kind; /* TW_WARN_NONE if there is none. */
    char meaning[200];
    bool has_padding; /* Between compressed streams, which were all read. */
    uint64_t padding_bytes;
};

void tw_damage_warn(const struct tw_damage *damage, uint64_t offset, struct tw_notes *notes);

/* How many of the first bytes are zeros or white space, with which tools pad compressed data. */
static inline size_t tw_padding_bytes(struct tw_str bytes)
{
    size_t count = 0;

    /* strchr() also matches '\0'. */
    while (count < bytes.size && strchr(" \t\r\n", bytes.data[count]))
        count++;
    return count;
}

struct tw_layer {
    /* Decodes 1 to `size` bytes, where `size` is at least 4. Gives 0 at the end, or -1. */
    ssize_t (*fill)(struct tw_layer *layer, uint8_t *to, size_t size, struct tw_error *err);
    void (*release)(struct tw_layer *layer); /* Optional: frees what the layer's struct holds. */
    struct tw_layer *below;
    struct tw_damage *damage;
    struct tw_buffer ahead; /* Decoded, and consumed up to `ahead_at`. */
    size_t ahead_at;
    bool ended;
};

/* Gives all bytes decoded and not consumed: at least `size` of them, unless the end comes first. */
TW_NODISCARD bool tw_layer_peek(struct tw_layer *layer, size_t size, struct tw_str *bytes,
                                struct tw_error *err);

/* Consumes up to `size` bytes into `to`, and gives how many: 0 at the end, or -1. */
ssize_t tw_layer_take(struct tw_layer *layer, uint8_t *to, size_t size, struct tw_error *err);

static inline void tw_layer_consume(struct tw_layer *layer, size_t size)
{
    TW_ASSERT(size <= layer->ahead.size - layer->ahead_at);
    layer->ahead_at += size;
}

/* Ends the layer after what it has decoded so far. */
void tw_layer_end_early(struct tw_layer *layer, enum tw_warning_kind kind, const char *format, ...)
    TW_PRINTF(3, 4);

bool tw_starts_gzip(struct tw_str head);
bool tw_starts_zstd(struct tw_str head);

/* Each makes a layer for the caller to link and to free(), or gives NULL. */
struct tw_layer *tw_inflate_layer(bool gzip, struct tw_error *err);
struct tw_layer *tw_zstd_layer(struct tw_error *err);
struct tw_layer *tw_libarchive_layer(const atomic_bool *cancel, struct tw_error *err);
struct tw_layer *tw_background_layer(struct tw_error *err); /* Only as the top one. */
struct tw_layer *tw_utf16_layer(bool big_endian, struct tw_error *err);
struct tw_layer *tw_returns_layer(struct tw_error *err);  /* Turns "\r" into "\n". */
struct tw_layer *tw_terminal_layer(struct tw_error *err); /* Turns "\r\n" back into "\n". */
