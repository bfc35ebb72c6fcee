#include "analyses/common/symbols/child/elf.h"

#if TW_HAVE_ELF

#include <gelf.h>
#include <limits.h>

static enum tw_symbol_rank rank_of(const GElf_Sym *symbol)
{
    if (GELF_ST_BIND(symbol->st_info) == STB_LOCAL)
        return TW_SYMBOL_LOCAL;
    return GELF_ST_BIND(symbol->st_info) == STB_WEAK ? TW_SYMBOL_WEAK : TW_SYMBOL_GLOBAL;
}

static bool read_symbols(Elf *elf, Elf_Data *data, size_t strings, struct tw_symbol_table *table,
                         struct tw_error *err)
{
    GElf_Ehdr header;
    GElf_Sym found;
    /* The lowest bit of an ARM function's address only says that it is Thumb code. */
    uint64_t mask =
        gelf_getehdr(elf, &header) && header.e_machine == EM_ARM ? ~UINT64_C(1) : UINT64_MAX;

    for (int i = 0; data && i < INT_MAX && gelf_getsym(data, i, &found); i++) {
        int type = GELF_ST_TYPE(found.st_info);
        const char *name = elf_strptr(elf, strings, found.st_name);
        struct tw_symbol symbol = { found.st_value & mask, found.st_size, .rank = rank_of(&found) };

        if (type == STT_NOTYPE && name)
            tw_symbol_table_note_start(table, tw_str_of(name), found.st_value);
        if ((type == STT_FUNC || type == STT_GNU_IFUNC) && found.st_shndx != SHN_UNDEF && name &&
            !tw_symbol_table_add(table, symbol, tw_str_of(name), err))
            return false;
    }
    return true;
}

static void read_build_id(Elf_Data *data, struct tw_buffer *build_id)
{
    GElf_Nhdr note;
    size_t name_at;
    size_t value_at;

    for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name_at, &value_at));) {
        const uint8_t *bytes = data->d_buf;

        if (build_id->size || note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof "GNU" ||
            memcmp(bytes + name_at, "GNU", sizeof "GNU") != 0)
            continue;
        for (size_t i = 0; i < TW_MIN(note.n_descsz, 64); i++)
            tw_buffer_printf(build_id, "%02x", bytes[value_at + i]);
    }
}

/* A separate debug file keeps the addresses of the segments, but not their bytes or offsets. A
 * linker puts each at the first offset, after the one before, that is aligned like its address. */
static bool read_segments(Elf *elf, struct tw_symbol_table *table)
{
    enum { MAX_SEGMENTS = 256 };
    GElf_Phdr header;
    uint64_t end = 0;

    for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(elf, i, &header); i++) {
        struct tw_code_segment segment = { header.p_offset, header.p_vaddr, header.p_memsz };

        if (header.p_type != PT_LOAD)
            continue;
        if (header.p_filesz < header.p_memsz && !(header.p_flags & PF_W))
            segment.offset = end + (header.p_vaddr - end) % TW_MAX(header.p_align, 1);
        end = segment.offset + segment.size;
        if (header.p_flags & PF_X && !tw_array_push(&table->segments, segment))
            return false;
    }
    return true;
}

bool tw_read_elf(int fd, struct tw_symbol_table *table, struct tw_error *err)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    bool ok = (elf && elf_kind(elf) == ELF_K_ELF) ||
              tw_fail(err, TW_ERR_UNREADABLE, "it is a damaged ELF file");

    table->is_elf = true;
    ok = ok && (read_segments(elf, table) || tw_fail_memory(err));
    for (Elf_Scn *section = NULL; ok && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;

        if (!gelf_getshdr(section, &header))
            continue;
        if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
            ok = read_symbols(elf, elf_getdata(section, NULL), header.sh_link, table, err);
        else if (header.sh_type == SHT_NOTE)
            read_build_id(elf_getdata(section, NULL), &table->build_id);
    }
    elf_end(elf);
    return ok && (table->function_count ||
                  tw_fail(err, TW_ERR_UNREADABLE,
                          "it is an ELF file that names no function; it may be stripped or cut"));
}

#else

bool tw_read_elf(int fd, struct tw_symbol_table *table, struct tw_error *err)
{
    (void)fd;
    (void)table;
    return tw_fail(err, TW_ERR_UNSUPPORTED,
                   "this build reads no ELF files; install libelf-dev and build again, or give "
                   "the output of nm");
}

#endif
