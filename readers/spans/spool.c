#include "readers/spans/spool.h"

#include "base/os/files.h"
#include "base/text/json_scanner.h"

#define MEMORY_BYTES TW_MIB(4)

struct header {
    uint64_t offset;
    uint32_t size, kind;
};

void tw_spool_free(struct tw_spool *spool)
{
    tw_buffer_free(&spool->memory);
    if (spool->file)
        fclose(spool->file);
}

static bool fail_file(const struct tw_spool *spool, struct tw_error *err)
{
    return tw_fail_errno(err, TW_ERR_IO, "cannot use a scratch file in '%s'", spool->folder);
}

static bool open_file(struct tw_spool *spool, struct tw_error *err)
{
    int fd = tw_open_scratch(spool->folder, err);

    if (fd < 0)
        return false;
    spool->file = fdopen(fd, "w+");
    if (!spool->file)
        tw_close(fd);
    return spool->file || tw_fail_memory(err);
}

bool tw_spool_add(struct tw_spool *spool, const struct tw_part *part, struct tw_error *err)
{
    const struct header header = { part->offset, (uint32_t)part->bytes.size, part->kind };

    if (spool->memory.size < MEMORY_BYTES) {
        tw_buffer_add(&spool->memory, &header, sizeof header);
        tw_buffer_add_str(&spool->memory, part->bytes);
        return tw_scanner_pad(&spool->memory, err);
    }
    if (!spool->file && !open_file(spool, err))
        return false;
    spool->filed_count++;
    return (fwrite(&header, sizeof header, 1, spool->file) == 1 &&
            fwrite(part->bytes.data, 1, header.size, spool->file) == header.size) ||
           fail_file(spool, err);
}

static bool rewind_file(struct tw_spool *spool, bool for_reading, struct tw_error *err)
{
    spool->reads_file = for_reading;
    return fseek(spool->file, 0, SEEK_SET) == 0 || fail_file(spool, err);
}

/* Makes the file's next part the only one in memory. */
static bool read_back(struct tw_spool *spool, struct tw_error *err)
{
    struct header header;

    if (!spool->reads_file && !rewind_file(spool, true, err))
        return false;
    if (fread(&header, sizeof header, 1, spool->file) != 1)
        return fail_file(spool, err);
    tw_buffer_add(&spool->memory, &header, sizeof header);
    uint8_t *room = tw_buffer_room(&spool->memory, header.size);

    if (!room)
        return tw_fail_memory(err);
    if (fread(room, 1, header.size, spool->file) != header.size)
        return fail_file(spool, err);
    spool->memory.size += header.size;
    spool->filed_count--;
    return tw_scanner_pad(&spool->memory, err);
}

enum tw_step tw_spool_take(struct tw_spool *spool, struct tw_part *part, struct tw_error *err)
{
    struct header header;

    if (spool->taken_bytes == spool->memory.size) {
        spool->taken_bytes = spool->memory.size = 0;
        if (!spool->filed_count)
            return !spool->reads_file || rewind_file(spool, false, err) ? TW_STEP_END
                                                                        : TW_STEP_FAILED;
        if (!read_back(spool, err))
            return TW_STEP_FAILED;
    }
    const char *at = (const char *)spool->memory.data + spool->taken_bytes;

    memcpy(&header, at, sizeof header);
    *part = (struct tw_part){ header.kind, { at + sizeof header, header.size }, header.offset };
    spool->taken_bytes += sizeof header + header.size;
    return TW_STEP_ITEM;
}
