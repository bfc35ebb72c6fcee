#include "readers/perf_data/header.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "readers/common/linux/task_state.h"

enum { PIPE_HEADER_BYTES = 16, OLD_HEADER_BYTES = 72, FILE_HEADER_BYTES = 104, SECTION_BYTES = 16 };
enum { MAX_SECTION_BYTES = 64 << 20, MAX_ATTR_BYTES = 4096, MAX_BUILD_IDS = 1 << 20 };
enum { BUILD_ID_BYTES = 20, UPDATE_NAME = 2 };

enum feature {
    TRACING_DATA = 1,
    BUILD_IDS = 2,
    HOSTNAME = 3,
    RELEASE = 4,
    VERSION = 5,
    ARCHITECTURE = 6,
    COMMAND_LINE = 11,
    EVENT_NAMES = 12,
    FOLDER_FORMAT = 24,
    FEATURE_LIMIT = 32, /* Of those that are looked at. */
};

struct section {
    uint64_t offset, size;
};

struct file {
    struct tw_pd_header *header;
    int fd;
    uint64_t size;
    struct tw_notes *notes;
    struct tw_buffer table, contents;
};

void tw_pd_header_free(struct tw_pd_header *header)
{
    tw_pd_attrs_free(&header->attrs);
    tw_buffer_free(&header->tracing_data);
    tw_names_free(&header->texts);
    tw_map_free(&header->build_ids);
}

tw_name tw_pd_build_id(struct tw_str bytes, struct tw_names *names)
{
    char digits[2 * BUILD_ID_BYTES];
    size_t size = TW_MIN(bytes.size, BUILD_ID_BYTES);

    for (size_t i = 0; i < 2 * size; i++)
        digits[i] = "0123456789abcdef"[(uint8_t)bytes.data[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return tw_names_intern(names, (struct tw_str){ digits, 2 * size });
}

static bool add_build_id(struct tw_pd_header *header, uint16_t misc, struct tw_str body)
{
    struct tw_pd_cursor in = tw_pd_cursor_of(body, header->big_endian);

    tw_pd_u32(&in); /* pid */
    struct tw_str id = tw_pd_bytes(&in, BUILD_ID_BYTES);
    struct tw_str size = tw_pd_bytes(&in, 4);

    if (in.in.failed || (misc & TW_PD_MODE_MASK) >= TW_PD_MODE_OTHER ||
        header->build_ids.count == MAX_BUILD_IDS)
        return true;
    if (misc & TW_PD_BUILD_ID_SIZE)
        id.size = (uint8_t)size.data[0];
    /* Older versions pad a short id with zeros. */
    while (!(misc & TW_PD_BUILD_ID_SIZE) && tw_str_ends(id, TW_STR("\0\0\0\0")))
        id.size -= 4;
    tw_name path = tw_names_intern(&header->texts, tw_pd_text(tw_pd_rest(&in)));

    return tw_map_put(&header->build_ids, path, 0, tw_pd_build_id(id, &header->texts));
}

static bool read_build_ids(struct tw_pd_header *header, struct tw_pd_cursor *in)
{
    while (tw_decoder_left(&in->in)) {
        tw_pd_u32(in); /* type */
        uint16_t misc = (uint16_t)tw_pd_number(in, 2);
        uint64_t size = tw_pd_number(in, 2);

        if (!add_build_id(header, misc, tw_pd_bytes(in, size - TW_PD_RECORD_HEADER_BYTES)))
            return false;
    }
    return true;
}

static struct tw_str read_string(struct tw_pd_cursor *in)
{
    return tw_pd_text(tw_pd_bytes(in, tw_pd_u32(in)));
}

static void set_name(struct tw_pd_attrs *attrs, struct tw_pd_attr *attr, struct tw_str name)
{
    if (attr && name.size)
        attr->name = tw_names_intern(&attrs->names, name);
}

static void read_event_names(struct tw_pd_attrs *attrs, struct tw_pd_cursor *in)
{
    uint32_t count = tw_pd_u32(in);
    uint32_t attr_bytes = tw_pd_u32(in);

    for (uint32_t i = 0; i < count && !in->in.failed; i++) {
        tw_pd_bytes(in, attr_bytes);
        uint32_t id_count = tw_pd_u32(in);
        struct tw_str name = read_string(in);
        struct tw_pd_cursor ids = tw_pd_cursor_of(tw_pd_array(in, id_count, 8), in->big_endian);

        if (id_count)
            set_name(attrs, tw_pd_attr_with_id(attrs, tw_pd_u64(&ids)), name);
        else if (i < attrs->list.count)
            set_name(attrs, &attrs->list.items[i], name);
    }
}

static void read_command_line(struct tw_pd_cursor *in, struct tw_notes *notes)
{
    struct tw_buffer line = { 0 };

    for (uint32_t left = tw_pd_u32(in); left && !in->in.failed; left--) {
        tw_buffer_add_str(&line, read_string(in));
        tw_buffer_add_byte(&line, ' ');
    }
    tw_notes_set(notes, TW_STR("command_line"), tw_str_trim(tw_buffer_str(&line)));
    tw_buffer_free(&line);
}

static void read_property(struct tw_pd_header *header, uint64_t feature, struct tw_str value,
                          struct tw_notes *notes)
{
    static const char *const keys[] = { [HOSTNAME] = TW_PROPERTY_HOST,
                                        [RELEASE] = TW_PROPERTY_KERNEL,
                                        [VERSION] = "perf_version",
                                        [ARCHITECTURE] = TW_PROPERTY_ARCHITECTURE };

    if (value.size)
        tw_notes_set(notes, tw_str_of(keys[feature]), value);
    if (feature == RELEASE)
        header->kernel_version = tw_kernel_version(value);
    if (feature == ARCHITECTURE)
        snprintf(header->architecture, sizeof header->architecture, "%.*s", TW_STR_ARG(value));
}

static bool read_feature(struct tw_pd_header *header, uint64_t feature, struct tw_pd_cursor in,
                         struct tw_place place, struct tw_notes *notes, struct tw_error *err)
{
    if (feature == FOLDER_FORMAT)
        return tw_fail(err, TW_ERR_UNSUPPORTED,
                       "it was recorded with --threads, which keeps the samples in other files; "
                       "open the output of `perf script`");
    if (feature == BUILD_IDS && !read_build_ids(header, &in))
        return tw_fail_memory(err);
    if (feature == TRACING_DATA && !header->tracing_data.size)
        tw_buffer_add_str(&header->tracing_data, tw_pd_rest(&in));
    else if (feature >= HOSTNAME && feature <= ARCHITECTURE && tw_decoder_left(&in.in))
        read_property(header, feature, read_string(&in), notes);
    else if (feature == COMMAND_LINE)
        read_command_line(&in, notes);
    else if (feature == EVENT_NAMES)
        read_event_names(&header->attrs, &in);
    if (in.in.failed)
        tw_notes_warn_with(notes, TW_WARN_DAMAGED_DATA, 1, place, "part %u of its header",
                           (unsigned)feature);
    return tw_buffer_check(&header->tracing_data, err);
}

bool tw_pd_header_add(struct tw_pd_header *header, const struct tw_pd_record *record,
                      struct tw_notes *notes, struct tw_error *err)
{
    struct tw_pd_cursor in = tw_pd_cursor_of(record->body, header->big_endian);
    struct tw_pd_cursor ahead = in;
    uint64_t number;

    switch (record->type) {
    case TW_PD_ATTR:
        tw_pd_u32(&ahead); /* The type, and then the size. */
        ahead = tw_pd_cursor_of(tw_pd_bytes(&in, tw_pd_u32(&ahead)), in.big_endian);
        return tw_pd_attrs_add(&header->attrs, ahead, in, err);
    case TW_PD_TRACING_DATA:
        return read_feature(header, TRACING_DATA, in, TW_BYTE(record->offset), notes, err);
    case TW_PD_FEATURE:
        number = tw_pd_u64(&in);
        return read_feature(header, number, in, TW_BYTE(record->offset), notes, err);
    case TW_PD_BUILD_ID:
        return add_build_id(header, record->misc, record->body) || tw_fail_memory(err);
    case TW_PD_EVENT_UPDATE:
        if (tw_pd_u64(&in) == UPDATE_NAME) {
            struct tw_pd_attr *attr = tw_pd_attr_with_id(&header->attrs, tw_pd_u64(&in));

            set_name(&header->attrs, attr, tw_pd_text(tw_pd_rest(&in)));
        }
        return true;
    default:
        return true;
    }
}

static struct section read_section(struct tw_pd_cursor *in)
{
    uint64_t offset = tw_pd_u64(in);

    return (struct section){ offset, tw_pd_u64(in) };
}

/* The cursor has failed already unless all of the section was read into `buffer`. */
static struct tw_pd_cursor load(const struct file *file, struct section section,
                                struct tw_buffer *buffer)
{
    tw_buffer_clear(buffer);
    uint8_t *room = section.size <= TW_MIN(file->size, MAX_SECTION_BYTES) &&
                            section.offset <= file->size - section.size
                        ? tw_buffer_room(buffer, section.size)
                        : NULL;
    bool ok =
        room && pread(file->fd, room, section.size, (off_t)section.offset) == (ssize_t)section.size;

    buffer->size = ok ? section.size : 0;
    struct tw_pd_cursor in = tw_pd_cursor_of(tw_buffer_str(buffer), file->header->big_endian);

    in.in.failed = !ok;
    return in;
}

static bool read_attrs(struct file *file, struct section section, uint64_t entry_bytes,
                       struct tw_error *err)
{
    struct tw_pd_cursor in = load(file, section, &file->table);
    bool ok = !in.in.failed && section.size && entry_bytes > SECTION_BYTES &&
              entry_bytes <= MAX_ATTR_BYTES;

    for (uint64_t id_bytes = 0; ok && tw_decoder_left(&in.in);) {
        struct tw_str attr = tw_pd_bytes(&in, entry_bytes - SECTION_BYTES);
        struct tw_pd_cursor ids = load(file, read_section(&in), &file->contents);

        id_bytes += file->contents.size;
        ok = !in.in.failed && !ids.in.failed && id_bytes <= file->size;
        if (ok &&
            !tw_pd_attrs_add(&file->header->attrs, tw_pd_cursor_of(attr, in.big_endian), ids, err))
            return false;
    }
    return ok || tw_fail(err, TW_ERR_UNREADABLE, "its list of recorded events is cut or damaged");
}

/* A table after the data has a section for each feature. */
static bool read_features(struct file *file, uint32_t features, struct tw_error *err)
{
    struct tw_pd_header *header = file->header;
    struct section all = { header->data_end,
                           (uint64_t)__builtin_popcount(features) * SECTION_BYTES };
    struct tw_pd_cursor table = load(file, all, &file->table);
    bool is_whole = !table.in.failed;

    for (unsigned feature = 0; feature < FEATURE_LIMIT && !table.in.failed; feature++) {
        if (!(features >> feature & 1))
            continue;
        struct section section = read_section(&table);
        struct tw_pd_cursor in = load(file, section, &file->contents);

        is_whole &= !in.in.failed;
        if (!in.in.failed &&
            !read_feature(header, feature, in, TW_BYTE(section.offset), file->notes, err))
            return false;
    }
    if (!is_whole)
        tw_notes_warn_with(file->notes, TW_WARN_CUT_SHORT, 1, TW_BYTE(header->data_end),
                           "the build ids, names and formats after the data are cut or damaged");
    return true;
}

/* The bits are in an array of longs, which a big-endian machine of 32 bits lays out otherwise. */
static uint32_t first_features(struct tw_pd_cursor *in)
{
    uint64_t word = tw_pd_u64(in);
    bool has_short_longs = in->big_endian && !(word >> HOSTNAME & 1) && word >> (32 + HOSTNAME) & 1;

    return (uint32_t)(has_short_longs ? word >> 32 : word);
}

static bool read_file_header(struct file *file, uint64_t size, struct tw_error *err)
{
    struct tw_pd_header *header = file->header;
    struct tw_pd_cursor in = load(file, (struct section){ 0, size }, &file->table);

    tw_pd_bytes(&in, PIPE_HEADER_BYTES);
    uint64_t entry_bytes = tw_pd_u64(&in);
    struct section attrs = read_section(&in);
    struct section data = read_section(&in);

    read_section(&in); /* The event types, which are no longer written. */
    if (in.in.failed || data.offset > file->size)
        return tw_fail(err, TW_ERR_UNREADABLE, "it ends before its data begins");
    uint32_t features = first_features(&in);

    if (!read_attrs(file, attrs, entry_bytes, err))
        return false;
    header->data_offset = data.offset;
    if (data.size && data.size <= file->size - data.offset) {
        header->data_end = data.offset + data.size;
        return read_features(file, features, err);
    }
    tw_notes_warn_with(file->notes, TW_WARN_CUT_SHORT, 1, TW_BYTE(file->size), "%s",
                       data.size ? "the file ends before its data does"
                                 : "perf did not finish the file");
    return true;
}

static bool read_header(struct file *file, struct tw_error *err)
{
    struct tw_pd_header *header = file->header;
    struct tw_pd_cursor in = load(file, (struct section){ 0, PIPE_HEADER_BYTES }, &file->table);

    header->big_endian = in.big_endian = tw_str_equal(tw_pd_bytes(&in, 8), TW_PD_MAGIC_BIG_ENDIAN);
    uint64_t size = tw_pd_u64(&in);

    header->data_offset = PIPE_HEADER_BYTES;
    header->data_end = file->size;
    if (size == PIPE_HEADER_BYTES)
        return true;
    if (size != OLD_HEADER_BYTES && size != FILE_HEADER_BYTES)
        return tw_fail(err, TW_ERR_UNREADABLE, "its perf.data header is cut or damaged");
    return read_file_header(file, size, err);
}

bool tw_pd_header_read(struct tw_pd_header *header, int fd, struct tw_notes *notes,
                       struct tw_error *err)
{
    struct stat status;

    if (fstat(fd, &status) != 0)
        return tw_fail_errno(err, TW_ERR_IO, "cannot tell its size");
    struct file file = { header, fd, (uint64_t)status.st_size, notes };
    uint64_t failures = tw_buffer_failures();
    bool ok = read_header(&file, err);

    tw_buffer_free(&file.table);
    tw_buffer_free(&file.contents);
    return failures == tw_buffer_failures() ? ok : tw_fail_memory(err);
}
