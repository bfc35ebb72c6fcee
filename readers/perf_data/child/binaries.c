#if TW_HAVE_UNWIND

#include "readers/perf_data/child/binaries.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/os/child_main.h"
#include "base/os/confinement.h"
#include "readers/common/input/input.h"

enum { MAX_SEGMENTS = 256 };

struct binary {
    bool was_sought, has_opened_dwarf;
    Elf *elf; /* Any of these three may be NULL. */
    Dwarf_CFI *eh_frame, *debug_frame;
};

struct given_file {
    const char *path;
    bool was_opened;
    Elf *elf;
};

static const char *trace_path, *scratch_folder;
static TW_ARRAY(struct given_file) given;
static TW_ARRAY(struct binary) binaries; /* By object. */

/* Each ends with its NUL. */
static const char *decode_path(struct tw_decoder *in)
{
    struct tw_str text = tw_decode_sized(in);

    return text.size ? text.data : "";
}

bool tw_pd_binaries_begin(const struct tw_buffer *request, struct tw_error *err)
{
    struct tw_decoder in = tw_buffer_decoder(request);

    elf_version(EV_CURRENT);
    if (!tw_confinement_adopt(&in, err))
        return false;
    trace_path = decode_path(&in);
    scratch_folder = decode_path(&in);
    while (tw_decoder_left(&in)) {
        if (!tw_array_push(&given, (struct given_file){ decode_path(&in) }))
            return tw_fail_memory(err);
    }
    return true;
}

/* Closes the file. NULL unless it is ELF. */
static Elf *map_elf(int fd)
{
    Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);

    if (elf && (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0)) {
        elf_end(elf);
        elf = NULL;
    }
    tw_close(fd);
    return elf;
}

static Elf *open_elf(const char *path)
{
    const struct tw_source source = { path, scratch_folder };
    struct tw_error ignored;
    struct tw_notes damage = { 0 };
    struct tw_str head;
    Elf *elf = map_elf(tw_open_regular(path, &ignored));
    struct tw_input *input = elf ? NULL : tw_input_open(&source, &ignored);

    if (input && tw_input_peek(input, SELFMAG, &head, &ignored) &&
        tw_str_starts(head, TW_STR(ELFMAG)))
        elf = map_elf(tw_input_copy(&source, &damage, &ignored));
    tw_input_close(input);
    tw_notes_free(&damage);
    tw_parent_keep_alive();
    return elf;
}

static bool has_build_id(Elf *elf, struct tw_str wanted)
{
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    struct tw_names names = { 0 };
    bool is_same =
        size > 0 &&
        tw_str_equal(
            wanted,
            tw_names_text(&names, tw_pd_build_id((struct tw_str){ bytes, (size_t)size }, &names)));

    tw_names_free(&names);
    return is_same;
}

/* A separate debug file has the right build id, but neither code nor .eh_frame. */
static bool has_code(Elf *elf)
{
    GElf_Phdr header;

    for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type == PT_LOAD && header.p_flags & PF_X)
            return header.p_filesz == header.p_memsz;
    }
    return false;
}

static bool fits(Elf *elf, struct tw_str build_id)
{
    return elf && has_code(elf) && (!build_id.size || has_build_id(elf, build_id));
}

static Elf *keep_if_fits(Elf *elf, struct tw_str build_id)
{
    if (fits(elf, build_id))
        return elf;
    elf_end(elf);
    return NULL;
}

static Elf *find_given(struct tw_str name, struct tw_str build_id)
{
    for (size_t i = 0; i < given.count; i++) {
        struct given_file *file = &given.items[i];
        struct tw_str rest = tw_path_base(file->path);

        if (!build_id.size && !(tw_str_take(&rest, name) && (!rest.size || rest.data[0] == '.')))
            continue;
        if (!file->was_opened)
            file->elf = open_elf(file->path);
        file->was_opened = true;
        if (fits(file->elf, build_id))
            return file->elf;
    }
    return NULL;
}

static Elf *find_beside(struct tw_str name, struct tw_str build_id)
{
    static const char *const endings[] = { "", ".elf", ".elf.gz", ".debug", ".debug.gz" };
    struct tw_str folder = tw_str_between(trace_path, tw_path_base(trace_path).data);
    struct tw_error too_long;
    struct tw_path path;
    Elf *elf = NULL;

    for (size_t i = 0; !elf && i < TW_ARRAY_LEN(endings); i++) {
        if (tw_path_format(&path, &too_long, "%.*s%.*s%s", TW_STR_ARG(folder), TW_STR_ARG(name),
                           endings[i]))
            elf = keep_if_fits(open_elf(path.text), build_id);
    }
    return elf;
}

static Elf *find_recorded(const char *recorded, struct tw_str build_id, uint64_t inode)
{
    struct tw_error ignored;
    struct stat status;
    int fd = recorded[0] == '/' ? tw_open_regular(recorded, &ignored) : -1;

    if (fd >= 0 && !build_id.size && inode &&
        (fstat(fd, &status) != 0 || !tw_file_was_mapped(&status, inode, trace_path))) {
        tw_close(fd);
        return NULL;
    }
    return keep_if_fits(map_elf(fd), build_id);
}

/* It is in no file, but this process has the same one if the kernel is the same. */
static Elf *find_vdso(struct tw_str build_id)
{
    char *image = (char *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)
    Elf64_Ehdr header;

    if (!image || !build_id.size || image[EI_CLASS] != ELFCLASS64)
        return NULL;
    memcpy(&header, image, sizeof header);
    return keep_if_fits(
        elf_memory(image, header.e_shoff + (size_t)header.e_shnum * header.e_shentsize), build_id);
}

static Elf *find(const struct tw_pd_machine *machine, const struct tw_pd_object *object)
{
    const char *path = tw_pd_object_path(machine, object).data;
    struct tw_str build_id = tw_pd_object_build_id(machine, object);
    Elf *elf = find_given(tw_path_base(path), build_id);

    if (!elf && strcmp(path, "[vdso]") == 0)
        return find_vdso(build_id);
    elf = elf ? elf : find_beside(tw_path_base(path), build_id);
    return elf ? elf : find_recorded(path, build_id, object->inode);
}

bool tw_pd_binary_exists(const struct tw_pd_machine *machine, uint32_t object)
{
    if (!tw_array_extend(&binaries, (size_t)object + 1))
        return false;
    struct binary *binary = &binaries.items[object];

    if (!binary->was_sought) {
        binary->was_sought = true;
        binary->elf = find(machine, &machine->objects.items[object]);
        binary->eh_frame = binary->elf ? dwarf_getcfi_elf(binary->elf) : NULL;
    }
    return binary->elf;
}

void tw_pd_binary_give_up(uint32_t object)
{
    if (object < binaries.count)
        binaries.items[object].elf = NULL;
}

static bool address_of(Elf *elf, uint64_t offset, uint64_t *address)
{
    GElf_Phdr header;

    for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type == PT_LOAD && offset - header.p_offset < header.p_filesz) {
            *address = offset - header.p_offset + header.p_vaddr;
            return true;
        }
    }
    return false;
}

Dwarf_Frame *tw_pd_binary_rules(uint32_t object, uint64_t offset)
{
    struct binary *binary = &binaries.items[object];
    Dwarf_Frame *rules;
    uint64_t address;

    if (!address_of(binary->elf, offset, &address))
        return NULL;
    if (dwarf_cfi_addrframe(binary->eh_frame, address, &rules) == 0)
        return rules;
    if (!binary->has_opened_dwarf) /* It may unpack all the debug sections, so only if needed. */
        binary->debug_frame = dwarf_getcfi(dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL));
    binary->has_opened_dwarf = true;
    return dwarf_cfi_addrframe(binary->debug_frame, address, &rules) == 0 ? rules : NULL;
}

#else

typedef int tw_pd_no_binaries; /* C forbids an empty file. */

#endif
