/* Where packets are not laid out as LTTng's, only the library can tell which of them are whole. */
#pragma once

#include "base/os/files.h"

/* Writes to `copy` the longest start of the stream `original` that is found to be one that
 * `opens`, and gives its size, or else 0. `opens` reads `copy`. */
uint64_t tw_ctf_salvage(const char *original, const char *copy, bool (*opens)(const char *folder),
                        const char *folder);
