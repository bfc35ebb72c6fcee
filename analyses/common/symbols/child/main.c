/* tracewell-symbols: reads one symbol file, or demangles names, where a crash harms nothing. */
#include <sys/mman.h>
#include <unistd.h>

#include "analyses/common/symbols/child/demangle.h"
#include "analyses/common/symbols/child/elf.h"
#include "analyses/common/symbols/wire.h"
#include "base/os/child_main.h"
#include "base/os/files.h"

#define ELF_MAGIC "\177ELF"
#define MAX_UNPACKED_BYTES TW_MIB(2048)

_Static_assert(TW_CHILD_FIRST_FILE == 4, "the path below names it");
static const struct tw_source given_file = { .path = "/proc/self/fd/4" };

static bool is_plain_elf(int fd)
{
    char head[sizeof ELF_MAGIC] = "";

    return pread(fd, head, strlen(ELF_MAGIC), 0) > 0 && strcmp(head, ELF_MAGIC) == 0;
}

/* libelf seeks, so it needs the whole file. */
static bool read_compressed_elf(struct tw_input *input, struct tw_symbol_table *table,
                                struct tw_error *err)
{
    struct tw_buffer piece = { 0 };
    int fd = memfd_create("elf", MFD_CLOEXEC);
    bool ok = fd >= 0 || tw_fail_errno(err, TW_ERR_IO, "cannot decompress it");

    for (bool more = true; ok && more; more = piece.size) {
        tw_buffer_clear(&piece);
        ok = tw_input_read(input, TW_MIB(1), &piece, err) &&
             (tw_input_offset(input) <= MAX_UNPACKED_BYTES ||
              tw_fail(err, TW_ERR_LIMIT, "it is over 2 GiB; decompress it first")) &&
             (tw_write_all(fd, tw_buffer_str(&piece)) ||
              tw_fail_errno(err, TW_ERR_IO, "cannot decompress it"));
    }
    ok = ok && (tw_input_damage(input) || tw_read_elf(fd, table, err));
    tw_close(fd);
    tw_buffer_free(&piece);
    return ok;
}

static bool read_table(struct tw_symbol_table *table, struct tw_error *err)
{
    if (is_plain_elf(TW_CHILD_FIRST_FILE))
        return tw_read_elf(TW_CHILD_FIRST_FILE, table, err);
    struct tw_input *input = tw_input_open(&given_file, err);
    struct tw_str head;
    bool ok = input && tw_input_peek(input, strlen(ELF_MAGIC), &head, err) &&
              (tw_str_starts(head, TW_STR(ELF_MAGIC)) ? read_compressed_elf(input, table, err)
                                                      : tw_read_listing(input, table, err));

    /* In a listing that is cut short, addresses would get the names of their neighbours. */
    if (input && tw_input_damage(input))
        ok = tw_fail(err, TW_ERR_UNREADABLE, "%s", tw_input_damage(input));
    tw_input_close(input);
    return ok;
}

static bool look_up(struct tw_decoder *in, struct tw_buffer *answer, struct tw_error *err)
{
    struct tw_symbol_table table = { .is_jit_map = tw_decode_byte(in) };

    table.chooses_as_perf = tw_decode_byte(in);
    uint64_t kernel_start = tw_decode_varint(in);
    bool ok = read_table(&table, err);

    tw_symbol_table_sort(&table);
    tw_buffer_add_sized(answer, tw_buffer_str(&table.build_id));
    tw_buffer_add_byte(answer, !table.is_elf && !table.text && !table.stext);
    while (ok && tw_decoder_left(in)) {
        enum tw_place_kind kind = tw_decode_byte(in);
        uint64_t address = kind == TW_PLACE_NONE ? 0 : tw_decode_varint(in);
        const struct tw_symbol *symbol = NULL;

        if (kind == TW_PLACE_ADDRESS)
            symbol = tw_symbol_table_find(&table, address);
        else if (kind == TW_PLACE_FILE_OFFSET)
            symbol = tw_symbol_table_find_offset(&table, &address);
        else if (kind == TW_PLACE_KERNEL_ADDRESS)
            symbol = tw_symbol_table_find_in_kernel(&table, kernel_start, &address);
        tw_buffer_add_sized(answer, tw_names_text(&table.names, symbol ? symbol->name : 0));
        tw_buffer_add_varint(answer, symbol ? address - symbol->address : 0);
    }
    tw_symbol_table_free(&table);
    return ok;
}

static bool demangle(struct tw_decoder *in, struct tw_buffer *answer, struct tw_error *err)
{
    struct tw_buffer name = { 0 };
    struct tw_buffer text = { 0 };
    bool ok = true;

    while (ok && tw_decoder_left(in)) {
        tw_buffer_clear(&name);
        tw_buffer_add_str(&name, tw_decode_sized(in));
        tw_buffer_add_byte(&name, '\0');
        ok = tw_buffer_check(&name, err);
        if (ok)
            tw_demangle(tw_buffer_str(&name).data, &text);
        tw_buffer_add_sized(answer, tw_buffer_str(&text));
    }
    tw_buffer_free(&name);
    tw_buffer_free(&text);
    return ok;
}

/* The parent ends it, once it has its answers. */
static bool work(struct tw_error *err)
{
    struct tw_buffer request = { 0 };
    struct tw_buffer answer = { 0 };

    while (tw_parent_receive(&request, err)) {
        struct tw_decoder in = tw_buffer_decoder(&request);

        tw_buffer_clear(&answer);
        if (!(tw_decode_byte(&in) == TW_SYMBOLS_LOOK_UP ? look_up : demangle)(&in, &answer, err) ||
            !tw_buffer_check(&answer, err))
            break;
        tw_parent_send(tw_buffer_str(&answer));
    }
    tw_buffer_free(&request);
    tw_buffer_free(&answer);
    return false;
}

int main(int argc, char **argv)
{
    tw_child_main(argc, argv, work);
}
