/* Invariants, checked in all but release builds, and always under a sanitizer or the linter.
 *
 * Assert only what our own code guarantees. Bytes from a trace, a request or a stored file may be
 * anything, and get an error. The condition must have no effects, since it may not be evaluated. */
#pragma once

#include "base/macros.h"

#if TW_ASSERTIONS || defined(__clang_analyzer__)
#define TW_ASSERT(condition)                                                                       \
    (TW_UNLIKELY(!(condition)) ? tw_assertion_failed(#condition, __FILE__, __LINE__) : (void)0)
#else
#define TW_ASSERT(condition) ((void)sizeof(!(condition)))
#endif

/* Prints it and aborts. */
_Noreturn void tw_assertion_failed(const char *condition, const char *file, int line);
