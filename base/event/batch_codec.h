/* A batch's events, names and fields as one block of bytes. Its notes are not included. */
#pragma once

#include "base/event/batch.h"

/* Scratch memory that is kept between blocks. Use from one thread at a time. */
struct tw_codec;

struct tw_codec *tw_codec_create(struct tw_error *err);
void tw_codec_destroy(struct tw_codec *codec); /* Accepts NULL. */

/* Replaces the contents of `block`. Blocks that are read only once need no `compress`. */
TW_NODISCARD bool tw_codec_encode(struct tw_codec *codec, const struct tw_batch *batch,
                                  bool compress, struct tw_buffer *block, struct tw_error *err);

/* Replaces the contents of `compressed` with a sound block as `compress` would have made it. */
TW_NODISCARD bool tw_codec_compress(struct tw_codec *codec, struct tw_str block,
                                    struct tw_buffer *compressed, struct tw_error *err);

struct tw_batch_extent {
    struct tw_range span; /* Of timed events, to the ends of complete calls; reversed if none. */
    size_t derived_count;
};

/* Of the batch that the codec has just encoded or decoded, which must be sorted. */
struct tw_batch_extent tw_codec_extent(const struct tw_codec *codec, const struct tw_batch *batch);

/* Replaces the contents of `batch`, to which nothing may then be added until it is cleared.
 * Any bytes are safe to decode: it yields valid events, or fails with TW_ERR_CORRUPT. */
TW_NODISCARD bool tw_codec_decode(struct tw_codec *codec, struct tw_str block,
                                  struct tw_batch *batch, struct tw_error *err);
