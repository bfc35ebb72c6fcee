/* Tells whether a source still begins with the bytes that it once had.
 *
 * A fingerprint is text, with a word "NAME:SIZE:EDGES:CONTENT" for each file of the source, in
 * hexadecimal. NAME, EDGES and CONTENT are hashes: of the file's path within a folder, of its first
 * and last 4 KiB, and of its bytes. Those of a large source are sampled. Times of modification play
 * no part, so a copy has the fingerprint of its original. Fingerprints are stored with user data,
 * so none of this may change. */
#pragma once

#include "base/error.h"

/* A source up to this size is hashed whole, and of a larger one this much, evenly spread. */
#define TW_FINGERPRINT_BYTES TW_MIB(32)

/* The caller frees it. */
char *tw_fingerprint_take(const char *path, struct tw_error *err);

enum tw_likeness { TW_LIKE_AT_EDGES, TW_LIKE_THROUGHOUT };

/* Sets `*continues` if each file of the fingerprint is still there, and has at most grown. */
TW_NODISCARD bool tw_fingerprint_compare(const char *fingerprint, const char *path,
                                         enum tw_likeness likeness, bool *continues,
                                         struct tw_error *err);
