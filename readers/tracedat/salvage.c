/* A section is an id (2 bytes), flags (2), a description (4) and a size (8), and then its content.
 * In a section of data, each CPU that has any begins on a page boundary with a count of chunks (4),
 * and each chunk with its stored size (4) and its plain size (4). */
#include "readers/tracedat/salvage.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/buffer.h"
#include "readers/common/subprocess/bytes.h"

enum { SECTION_SIZE_AT = 8, SECTION_HEADER_BYTES = 16, CHUNK_HEADER_BYTES = 8 };

struct salvage {
    int fd;
    const struct tw_dat_layout *layout;
    uint64_t end; /* Of what is kept. */
    struct tw_buffer table;
    uint32_t cpus;
    bool failed; /* A write has failed. */
};

/* 0 past the end. */
static uint64_t number_at(const struct salvage *file, uint64_t at, size_t size)
{
    uint8_t bytes[8];

    if (pread(file->fd, bytes, size, (off_t)at) != (ssize_t)size)
        return 0;
    return tw_load_unsigned(bytes, size, file->layout->big_endian);
}

static void add_number(const struct salvage *file, struct tw_buffer *out, uint64_t value,
                       size_t size)
{
    for (size_t i = 0; i < size; i++)
        tw_buffer_add_byte(out,
                           (uint8_t)(value >> 8 * (file->layout->big_endian ? size - 1 - i : i)));
}

static void write_at(struct salvage *file, uint64_t at, struct tw_buffer *bytes)
{
    file->failed |= bytes->failed ||
                    pwrite(file->fd, bytes->data, bytes->size, (off_t)at) != (ssize_t)bytes->size;
    tw_buffer_free(bytes);
}

static void write_number(struct salvage *file, uint64_t at, uint64_t value, size_t size)
{
    struct tw_buffer bytes = { 0 };

    add_number(file, &bytes, value, size);
    write_at(file, at, &bytes);
}

/* Lists the whole chunks of the CPU at `start`. False if no other CPU can follow it. */
static bool keep_cpu(struct salvage *file, int cpu, uint64_t start, uint64_t limit)
{
    uint64_t count = start + 4 <= limit ? number_at(file, start, 4) : 0;
    uint64_t at = start + 4;
    uint64_t whole = 0;

    for (; whole < count; whole++) {
        uint64_t stored = number_at(file, at, 4);

        if (!stored || at + CHUNK_HEADER_BYTES + stored > limit)
            break;
        at += CHUNK_HEADER_BYTES + stored;
    }
    if (!whole)
        return false;
    write_number(file, start, whole, 4);
    add_number(file, &file->table, (uint64_t)cpu, 4);
    add_number(file, &file->table, start, 8);
    add_number(file, &file->table, at - start - 4, 8);
    file->cpus++;
    file->end = at;
    return whole == count;
}

static void keep_data(struct salvage *file, uint64_t section)
{
    const struct tw_dat_layout *layout = file->layout;
    uint64_t content = section + SECTION_HEADER_BYTES;
    uint64_t size = number_at(file, section + SECTION_SIZE_AT, 8);
    uint64_t page = layout->page_bytes;

    if (!page || content > layout->file_size || number_at(file, section, 2) != TW_DAT_BUFFER ||
        !(number_at(file, section + 2, 2) & TW_DAT_IS_COMPRESSED))
        return;
    /* A writer that was stopped has left the size at 0. */
    uint64_t limit =
        size && size < layout->file_size - content ? content + size : layout->file_size;

    file->end = content;
    for (int cpu = 0; cpu < TW_MAX_CPUS; cpu++) {
        if (!layout->cpu_is_empty[cpu] &&
            !keep_cpu(file, cpu, (file->end + page - 1) / page * page, limit))
            break;
    }
    write_number(file, section + SECTION_SIZE_AT, file->end - content, 8);
}

/* A section of two options: the top buffer's table, and the end of the chain. */
static void append_table(struct salvage *file, uint64_t data_section)
{
    const char *clock = file->layout->clock[0] ? file->layout->clock : "local";
    uint64_t table_bytes = 8 + 1 + strlen(clock) + 1 + 4 + 4 + file->table.size;
    struct tw_buffer out = { .failed = file->table.failed };

    add_number(file, &out, 0, SECTION_SIZE_AT);
    add_number(file, &out, 2 + 4 + table_bytes + 2 + 4 + 8, 8);
    add_number(file, &out, TW_DAT_BUFFER, 2);
    add_number(file, &out, table_bytes, 4);
    add_number(file, &out, data_section, 8);
    tw_buffer_add_byte(&out, 0); /* Its name. */
    tw_buffer_add(&out, clock, strlen(clock) + 1);
    add_number(file, &out, file->layout->page_bytes, 4);
    add_number(file, &out, file->cpus, 4);
    tw_buffer_add_str(&out, tw_buffer_str(&file->table));
    add_number(file, &out, 0, 2);
    add_number(file, &out, 8, 4);
    add_number(file, &out, 0, 8);
    write_at(file, file->end, &out);
}

bool tw_dat_salvage(int copy, const struct tw_dat_layout *layout, struct tw_error *err)
{
    /* The link is the last thing in its section, and the data is written next. */
    uint64_t next_section = layout->broken_link_at + 8;
    struct salvage file = { copy, layout, next_section };

    if (!layout->extents.count)
        keep_data(&file, next_section);
    file.failed |= ftruncate(copy, (off_t)file.end) != 0;
    if (file.cpus)
        append_table(&file, next_section);
    write_number(&file, layout->broken_link_at, file.cpus ? file.end : 0, 8);
    tw_buffer_free(&file.table);
    if (file.failed)
        return tw_fail_errno(err, TW_ERR_IO, "cannot write to a scratch file");
    return file.cpus || layout->extents.count ||
           tw_fail(err, TW_ERR_UNREADABLE,
                   "it is cut short or damaged: it ends at byte %" PRIu64
                   ", without the table of its data, which version 7 keeps at the end",
                   layout->file_size);
}
