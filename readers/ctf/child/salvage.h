/* Where packets are not laid out as LTTng's, only the library can tell which of them are whole. */
#pragma once

#include "base/os/files.h"

/* Cuts the stream `original` at likely packet boundaries, writing each try to `copy`, until `opens`
 * accepts one. Returns its size, or 0. */
uint64_t tw_ctf_salvage(const char *original, const char *copy, bool (*opens)(const char *folder),
                        const char *folder);
