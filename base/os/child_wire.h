/* What the two sides of base/os/child.h agree on. Both come from one build. */
#pragma once

#include <stdint.h>

#include "base/os/child.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define TW_SANITIZED 1
#elif defined(__has_feature)
#define TW_SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define TW_SANITIZED 0
#endif

enum { TW_CHILD_CHANNEL = TW_CHILD_FIRST_FILE - 1, TW_CHILD_TICK_MS = 10 };

/* The arguments: a package may be upgraded under a running daemon, hence the version. */
enum {
    TW_CHILD_ARG_VERSION = 1,
    TW_CHILD_ARG_MEMORY_BYTES,
    TW_CHILD_ARG_CPU_MS,
    TW_CHILD_ARG_SILENCE_CPU_MS,
    TW_CHILD_ARG_COUNT
};

enum tw_child_exit {
    TW_EXIT_VERSION = 90,
    TW_EXIT_MEMORY,
    TW_EXIT_CPU,
    TW_EXIT_SPIN,
    TW_EXIT_ORPHANED,
    TW_EXIT_NOT_LOADED = 127, /* The dynamic loader's. */
};

enum tw_frame_type {
    TW_FRAME_MESSAGE,
    TW_FRAME_ALIVE,
    TW_FRAME_DONE,
    TW_FRAME_ERROR, /* Holds a struct tw_error. */
};

/* `size` bytes follow. */
struct tw_frame {
    uint32_t type, size;
};

/* Starts the program with `channel` as its TW_CHILD_CHANNEL. Gives its pid, or -1. */
int tw_child_spawn(const struct tw_child_options *options, int channel, struct tw_error *err);
