#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/os/confinement.h"
#include "tests/unit/support.h"

enum { FEWEST_OF_EACH = 10000 };

struct swapper {
    struct tw_path real, link;
    atomic_bool stop;
};

static struct tw_path top;

static struct tw_path in_top(const char *name)
{
    struct tw_error err;
    struct tw_path path;

    assert_ok(tw_path_format(&path, &err, "%s/%s", top.text, name), &err);
    return path;
}

static void *swap_for_ever(void *context)
{
    struct swapper *swapper = context;

    while (!swapper->stop)
        renameat2(AT_FDCWD, swapper->real.text, AT_FDCWD, swapper->link.text, RENAME_EXCHANGE);
    return NULL;
}

/* Reads root/folder/file while `real`, a part of that path, keeps changing places with a link. */
static void read_while_swapping(const char *real, const char *target)
{
    struct swapper swapper = { in_top(real), in_top("root/link") };
    struct tw_path file = in_top("root/folder/file");
    unsigned opened = 0;
    unsigned refused = 0;
    unsigned leaks = 0;
    struct tw_error err;
    pthread_t thread;

    assert_int_equal(symlink(in_top(target).text, swapper.link.text), 0);
    if (renameat2(AT_FDCWD, swapper.real.text, AT_FDCWD, swapper.link.text, RENAME_EXCHANGE) != 0)
        skip();
    assert_int_equal(pthread_create(&thread, NULL, swap_for_ever, &swapper), 0);
    while (!leaks && (opened < FEWEST_OF_EACH || refused < FEWEST_OF_EACH)) {
        int fd = tw_open_regular(file.text, &err);
        char first = 0;

        opened += fd >= 0;
        refused += fd < 0;
        leaks += fd >= 0 && (read(fd, &first, 1) != 1 || first != 'i');
        tw_close(fd);
    }
    swapper.stop = true;
    pthread_join(thread, NULL);
    assert_int_equal(leaks, 0);
}

static int confine(void **state)
{
    struct tw_path resolved;
    struct tw_error err;

    (void)state;
    top = tw_test_path("top");
    assert_ok(tw_make_folders(in_top("root/folder").text, &err), &err);
    assert_ok(tw_make_folders(in_top("outside").text, &err), &err);
    assert_int_equal(
        rename(tw_test_file("in", TW_STR("inside")).text, in_top("root/folder/file").text), 0);
    assert_int_equal(
        rename(tw_test_file("out", TW_STR("outside")).text, in_top("outside/file").text), 0);
    assert_ok(tw_confine_to(in_top("root").text, &resolved, &err), &err);
    return 0;
}

static void a_folder_that_turns_into_a_link_meanwhile_is_not_followed(void **state)
{
    (void)state;
    read_while_swapping("root/folder", "outside");
}

static void a_file_that_turns_into_a_link_meanwhile_is_not_followed(void **state)
{
    (void)state;
    read_while_swapping("root/folder/file", "outside/file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_folder_that_turns_into_a_link_meanwhile_is_not_followed, confine),
        cmocka_unit_test_setup(a_file_that_turns_into_a_link_meanwhile_is_not_followed, confine),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
