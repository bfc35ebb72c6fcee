#pragma once

#include "base/buffer.h"

/* Replaces `out` with the readable form of a C++ or Rust name, or leaves it empty. It gives up on
 * a name that takes too long or grows too large. It uses a signal, so only for one thread. */
void tw_demangle(const char *name, struct tw_buffer *out);
