/* What tracewell-archive sends: a byte for the kind of message, and then a path or data. It reads
 * the archive from TW_CHILD_FIRST_FILE, and sends nothing if that is not one. */
#pragma once

enum {
    TW_ARCHIVE_FOLDER = 'd',
    TW_ARCHIVE_FILE = 'f',
    TW_ARCHIVE_OTHER = 'o', /* A link, a device or the like. */
    TW_ARCHIVE_DATA = '+',  /* More of the last file. */
};

enum { TW_ARCHIVE_PIECE_BYTES = 1 << 18 };
