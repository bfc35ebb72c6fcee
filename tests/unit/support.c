#include "tests/unit/support.h"

#include <fcntl.h>
#include <stdlib.h>

static struct tw_path scratch;

void tw_test_fail(const char *what, const struct tw_error *err, const char *file, int line)
{
    print_error("%s failed: %s\n", what, err->message);
    _fail(file, line);
    abort();
}

static void remove_scratch(void)
{
    tw_remove_tree(scratch.text);
}

struct tw_path tw_test_path(const char *name)
{
    static unsigned made;
    const char *temporary = getenv("TMPDIR");
    struct tw_error err;
    struct tw_path path;

    if (!made) {
        assert_ok(tw_path_format(&scratch, &err, "%s/tracewell-test-XXXXXX",
                                 temporary ? temporary : "/tmp"),
                  &err);
        assert_non_null(mkdtemp(scratch.text));
        atexit(remove_scratch);
    }
    assert_ok(tw_path_format(&path, &err, "%s/%u-%s", scratch.text, ++made, name), &err);
    return path;
}

struct tw_path tw_test_file(const char *name, struct tw_str contents)
{
    struct tw_path path = tw_test_path(name);
    int fd = open(path.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    assert_true(fd >= 0);
    assert_true(tw_write_all(fd, contents));
    tw_close(fd);
    return path;
}

/* SplitMix64. */
uint64_t tw_test_random(uint64_t *seed, uint64_t limit)
{
    uint64_t mixed = *seed += UINT64_C(0x9e3779b97f4a7c15);

    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return (mixed ^ mixed >> 31) % limit;
}
