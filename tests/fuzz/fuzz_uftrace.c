/* The input is the files of one folder, in the order below, with "\n--8<--\n" between them. */
#include <fcntl.h>
#include <stdlib.h>

#include "base/os/files.h"
#include "readers/uftrace/reader.h"
#include "tests/fuzz/harness.h"

static const char *const files[] = { "info",     "task.txt",      "sid-1.map", "demo.sym",  "7.dat",
                                     "demo.dbg", "perf-cpu0.dat", "8.dat",     "events.txt" };

static void write_file(const char *folder, const char *name, struct tw_str contents)
{
    struct tw_path path;
    struct tw_error err;

    if (!tw_path_format(&path, &err, "%s/%s", folder, name))
        abort();
    int fd = open(path.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    if (fd < 0 || !tw_write_all(fd, contents))
        abort();
    tw_close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct tw_str cut = TW_STR("\n--8<--\n");
    struct tw_str rest = { (const char *)data, size };
    const struct tw_path made = tw_fuzz_folder();
    const char *folder = made.text;

    for (size_t i = 0; i < TW_ARRAY_LEN(files) && rest.size; i++) {
        const char *found = tw_str_find(rest, cut);

        write_file(folder, files[i], found ? tw_str_between(rest.data, found) : rest);
        rest = found ? tw_str_between(found + cut.size, tw_str_end(rest)) : TW_STR("");
    }
    tw_uftrace_reader.probe(&(struct tw_probe){ .path = folder, .is_folder = true });
    tw_fuzz_path(&tw_uftrace_reader, folder);
    tw_remove_tree(folder);
    return 0;
}
