/* The bytes are read as an nm listing, and as a JSON argument of a tooltip. */
#include <sys/mman.h>
#include <unistd.h>

#include "analyses/callstack/details.h"
#include "analyses/common/symbols/table.h"
#include "base/os/files.h"
#include "tests/fuzz/harness.h"

static void read_listing(struct tw_str bytes)
{
    struct tw_symbol_table table = { 0 };
    int fd = memfd_create("listing", MFD_CLOEXEC);
    struct tw_path path;
    struct tw_error err;

    if (!tw_write_all(fd, bytes) || !tw_path_format(&path, &err, "/proc/self/fd/%d", fd))
        abort();
    const struct tw_source source = { .path = path.text };
    struct tw_input *input = tw_input_open(&source, &err);

    if (input && tw_read_listing(input, &table, &err))
        tw_symbol_table_sort(&table);
    else
        table.symbols.count = 0;
    for (size_t i = 0; i < table.symbols.count; i++) {
        uint64_t address = table.symbols.items[i].address;
        const struct tw_symbol *found = tw_symbol_table_find(&table, address);

        if (found && found->address != address)
            abort();
    }
    tw_input_close(input);
    tw_symbol_table_free(&table);
    close(fd);
}

static void check_line(struct tw_sink *sink, struct tw_str key, struct tw_str value)
{
    (void)sink;
    if (key.size > TW_KIB(1) || value.size > TW_KIB(4))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct tw_str bytes = { (const char *)data, size };
    struct tw_details details = { &(struct tw_sink){ .detail = check_line }, " (again)" };
    struct tw_error err;

    read_listing(bytes);
    tw_details_add_field(&details,
                         &(struct tw_field){ TW_STR("arg"), TW_FIELD_JSON, .text = bytes });
    if (!tw_details_finish(&details, &err))
        abort();
    return 0;
}
