#include <stdio.h>
#include <sys/mman.h>

#include "readers/common/subprocess/sender.h"

struct mapping {
    uint64_t start, end;
    bool is_read_only_file;
};

/* "7f2c4e000000-7f2c4f000000 r--p 00003000 fe:01 1234 /path" */
static void read_heading(struct tw_str line, struct mapping *mapping)
{
    uint64_t start;

    if (!tw_str_take_hex(&line, &start) || !tw_str_take_char(&line, '-'))
        return;
    mapping->start = start;
    mapping->is_read_only_file = tw_str_take_hex(&line, &mapping->end) &&
                                 tw_str_take(&line, TW_STR(" r--p ")) &&
                                 memchr(line.data, '/', line.size);
}

void tw_release_mapped_pages(void)
{
    FILE *maps = fopen("/proc/self/smaps", "re");
    struct mapping mapping = { 0 };
    size_t capacity = 0;
    char *text = NULL;

    if (!maps)
        return;
    while (getline(&text, &capacity, maps) > 0) {
        struct tw_str line = tw_str_of(text);

        read_heading(line, &mapping);
        /* Pages that were once written, as a library's relocations are, must stay. */
        if (mapping.is_read_only_file && tw_str_take(&line, TW_STR("Anonymous:")) &&
            tw_str_equal(tw_str_trim(line), TW_STR("0 kB")))
            /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
            madvise((void *)(uintptr_t)mapping.start, mapping.end - mapping.start, MADV_DONTNEED);
    }
    free(text);
    fclose(maps);
}
