#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Formats aside first, so that the old message may be one of the arguments. */
TW_PRINTF(3, 0)
static void set_message(struct tw_error *err, enum tw_errc code, const char *format, va_list args)
{
    char message[sizeof err->message];

    vsnprintf(message, sizeof message, format, args);
    memcpy(err->message, message, strlen(message) + 1);
    err->code = code;
}

void tw_error_set(struct tw_error *err, enum tw_errc code, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    set_message(err, code, format, args);
    va_end(args);
}

void tw_error_set_errno(struct tw_error *err, enum tw_errc code, const char *format, ...)
{
    char scratch[128];
    const char *cause = strerror_r(errno, scratch, sizeof scratch);
    va_list args;

    va_start(args, format);
    set_message(err, code, format, args);
    va_end(args);
    tw_error_set(err, code, "%.400s: %s", err->message, cause);
}

void *tw_alloc(size_t count, size_t item_bytes, struct tw_error *err)
{
    void *memory = calloc(count ? count : 1, item_bytes);

    if (!memory)
        tw_fail_memory(err);
    return memory;
}
