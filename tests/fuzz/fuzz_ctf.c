/* A folder of CTF traces. The input is its files, with a separator between them. */
#include <fcntl.h>
#include <unistd.h>

#include "readers/ctf/reader.h"
#include "tests/fuzz/harness.h"

#define SEPARATOR TW_STR("\n--8<--\n")

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = { "metadata", "0", "1", "inner/metadata", "inner/0" };
    struct tw_str rest = { (const char *)data, size };
    struct tw_path folder = tw_fuzz_folder();
    struct tw_path path;
    struct tw_error err;

    tw_require(tw_path_format(&path, &err, "%s/inner", folder.text) &&
               tw_make_folders(path.text, &err));
    for (size_t i = 0; i < TW_ARRAY_LEN(names) && rest.size; i++) {
        const char *end = tw_str_find(rest, SEPARATOR);
        struct tw_str contents = end ? tw_str_between(rest.data, end) : rest;

        tw_require(tw_path_format(&path, &err, "%s/%s", folder.text, names[i]));
        int fd = open(path.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

        tw_require(fd >= 0 && tw_write_all(fd, contents));
        close(fd);
        rest = tw_str_skip(rest, contents.size + (end ? SEPARATOR.size : 0));
    }
    tw_fuzz_path(&tw_ctf_reader, folder.text);
    tw_remove_tree(folder.text);
    return 0;
}
