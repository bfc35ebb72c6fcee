/* Failures: a code for programs and a message for people. The callee fills it in. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"

enum tw_errc {
    TW_OK,
    TW_ERR_INVALID,     /* The request is malformed. */
    TW_ERR_NOT_FOUND,   /* It names something that does not exist. */
    TW_ERR_CONFLICT,    /* It clashes with something that does. */
    TW_ERR_UNREADABLE,  /* The trace cannot be read. */
    TW_ERR_UNSUPPORTED, /* The file is of no format that this build reads. */
    TW_ERR_LIMIT,       /* A documented limit was passed. */
    TW_ERR_ORDER,       /* Time ran backwards on an attribute. */
    TW_ERR_PENDING,     /* Not indexed yet: ask again after the engine's next change. */
    TW_ERR_CANCELLED,
    TW_ERR_CORRUPT,   /* Our own stored data is damaged. */
    TW_ERR_FORBIDDEN, /* The caller may not do this, or the path is outside the trace roots. */
    TW_ERR_BUSY,      /* Too much else is going on: try again shortly. */
    TW_ERR_IO,
    TW_ERR_MEMORY,
};

struct tw_error {
    enum tw_errc code;
    char message[512]; /* Names the action, the object and the cause. */
};

/* The result of asking a producer for its next item. */
enum tw_step { TW_STEP_FAILED, TW_STEP_END, TW_STEP_ITEM };

void tw_error_set(struct tw_error *err, enum tw_errc code, const char *format, ...) TW_PRINTF(3, 4);

/* The same, with ": " and the text of `errno` appended. */
void tw_error_set_errno(struct tw_error *err, enum tw_errc code, const char *format, ...)
    TW_PRINTF(3, 4);

/* These set the error and are false, so that a failure is one `return`. */
#define tw_fail(...) (tw_error_set(__VA_ARGS__), false)
#define tw_fail_errno(...) (tw_error_set_errno(__VA_ARGS__), false)

static inline bool tw_fail_memory(struct tw_error *err)
{
    return tw_fail(err, TW_ERR_MEMORY, "out of memory");
}

/* Fails with TW_ERR_CANCELLED once `*cancel` is set. NULL never cancels. */
static inline bool tw_go_on(const atomic_bool *cancel, struct tw_error *err)
{
    if (cancel && atomic_load_explicit(cancel, memory_order_relaxed))
        return tw_fail(err, TW_ERR_CANCELLED, "the work was cancelled");
    return true;
}

/* Zeroed memory for `count` items (which may be 0), or NULL with `err` set. */
void *tw_alloc(size_t count, size_t item_bytes, struct tw_error *err) __attribute__((malloc));
