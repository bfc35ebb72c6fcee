/* A source file as a stream of plain bytes. It undoes gzip, zstd, xz, bzip2, lz4, `atrace -z`,
 * UTF-16 and a byte order mark, found by content. The file is read, never mapped, and only up to
 * the size that it had when opened. Use from one thread at a time; past its first MiB, a file that
 * must be decoded gets a thread of its own for that. */
#pragma once

#include "readers/common/reader.h"

/* Compressed data may expand to the larger of these. Real traces stay under 50 to 1. */
enum { TW_INPUT_MAX_RATIO = 500 };
#define TW_INPUT_FREE_BYTES TW_MIB(256)

struct tw_damage;
struct tw_input;

struct tw_input *tw_input_open(const struct tw_source *source, struct tw_error *err);
void tw_input_close(struct tw_input *input); /* Accepts NULL. */

/* Appends the next `size` bytes to `out`: fewer only at the end, which damage may bring early. */
TW_NODISCARD bool tw_input_read(struct tw_input *input, size_t size, struct tw_buffer *out,
                                struct tw_error *err);

/* The same bytes without consuming them, valid until the next call. */
TW_NODISCARD bool tw_input_peek(struct tw_input *input, size_t size, struct tw_str *bytes,
                                struct tw_error *err);

/* Consumes `size` bytes of those that the last peek gave. */
void tw_input_skip(struct tw_input *input, size_t size);

/* Puts back the last bytes that were read, from the caller's copy of them. */
TW_NODISCARD bool tw_input_unread(struct tw_input *input, struct tw_str bytes,
                                  struct tw_error *err);

/* How many plain bytes have been consumed. */
uint64_t tw_input_offset(const struct tw_input *input);

/* Why the stream ended early, or NULL. */
const char *tw_input_damage(const struct tw_input *input);

/* All that is known of the damage. */
const struct tw_damage *tw_input_flaws(const struct tw_input *input);

/* Warns of any damage. A reader calls it once, when it meets the end. */
void tw_input_warn(const struct tw_input *input, struct tw_notes *notes);

/* For a reader that seeks: a scratch file with all the source's plain bytes, or -1. Any damage goes
 * to `notes`. */
int tw_input_copy(const struct tw_source *source, struct tw_notes *notes, struct tw_error *err);
