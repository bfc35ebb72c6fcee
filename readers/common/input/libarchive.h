/* Talks to tracewell-archive, the child program that runs libarchive.
 *
 * The parent sends a byte that names the job. Each of the child's messages is a byte for its kind,
 * and then a path or data. The child asks for the bytes to decode as it needs them. */
#pragma once

#include "base/os/child.h"

enum tw_archive_job {
    TW_ARCHIVE_DECOMPRESS = 'c', /* xz, bzip2 or lz4. */
    TW_ARCHIVE_UNPACK = 'u', /* A zip is read from TW_CHILD_FIRST_FILE instead, to seek in it. */
};

enum {
    TW_ARCHIVE_WANT = '?', /* The parent answers with the next piece, which is empty at the end. */
    TW_ARCHIVE_FOLDER = 'd',
    TW_ARCHIVE_FILE = 'f',
    TW_ARCHIVE_OTHER = 'o',   /* A link, a device or the like. */
    TW_ARCHIVE_DATA = '+',    /* More of the last file, or of the decompressed bytes. */
    TW_ARCHIVE_PADDING = 'p', /* It lay between two compressed streams. */
    TW_ARCHIVE_CUT = 'x',     /* These two come last, with a description. */
    TW_ARCHIVE_DAMAGED = '!',
};

enum { TW_ARCHIVE_PIECE_BYTES = 1 << 18 };

/* Gives and consumes the next bytes, up to TW_ARCHIVE_PIECE_BYTES, and none only at the end. */
typedef bool tw_archive_feed(void *context, struct tw_str *piece, struct tw_error *err);

/* `file` may be -1 for TW_ARCHIVE_DECOMPRESS. */
struct tw_child *tw_libarchive_start(enum tw_archive_job job, int file, const atomic_bool *cancel,
                                     struct tw_error *err);

/* Gives the child's next message, and meanwhile feeds it. */
enum tw_step tw_libarchive_receive(struct tw_child *child, tw_archive_feed *feed, void *context,
                                   struct tw_buffer *message, struct tw_error *err);
