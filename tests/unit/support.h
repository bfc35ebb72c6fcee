/* What the unit tests share. It includes cmocka. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/os/files.h"

/* cmocka does not tell the analyzer that a failed assertion ends the test. */
#ifdef __clang_analyzer__
#undef assert_true
#undef assert_non_null
#define assert_true(condition) ((condition) ? (void)0 : __builtin_abort())
#define assert_non_null(pointer) assert_true(pointer)
#endif

/* Fails the test with the message in `err` unless `ok`. */
#define assert_ok(ok, err)                                                                         \
    do {                                                                                           \
        if (!(ok))                                                                                 \
            tw_test_fail(#ok, (err), __FILE__, __LINE__);                                          \
    } while (0)

_Noreturn void tw_test_fail(const char *what, const struct tw_error *err, const char *file,
                            int line);

/* A path in a folder that is removed when the program ends. Nothing has that path yet. */
struct tw_path tw_test_path(const char *name);

/* The same, for a new file with these contents. */
struct tw_path tw_test_file(const char *name, struct tw_str contents);

/* The next number below `limit` from a seeded sequence, the same on every machine. */
uint64_t tw_test_random(uint64_t *seed, uint64_t limit);
