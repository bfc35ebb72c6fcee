#include "readers/tracedat/prepare.h"

#include <unistd.h>

#include "readers/common/input/input.h"
#include "readers/common/subprocess/bytes.h"
#include "readers/common/subprocess/subprocess.h"
#include "readers/tracedat/salvage.h"

static bool is_plain(int fd)
{
    char head[16];
    ssize_t size = pread(fd, head, sizeof head, 0);

    return size > 0 && tw_str_starts((struct tw_str){ head, (size_t)size }, TW_DAT_MAGIC);
}

/* Replaces `*fd` with a scratch file that holds the source's plain bytes. */
static bool make_copy(const struct tw_source *source, int *fd, struct tw_notes *notes,
                      struct tw_error *err)
{
    close(*fd);
    *fd = tw_input_copy(source, notes, err);
    return *fd >= 0;
}

/* The library refuses a file unless all the data that its tables list is there. */
static bool rewrite_sizes(int copy, const struct tw_dat_layout *layout, struct tw_error *err)
{
    for (size_t i = 0; i < layout->extents.count; i++) {
        const struct tw_dat_extent *extent = &layout->extents.items[i];
        uint64_t size = tw_stored_u64(extent->size, layout->big_endian);

        if (pwrite(copy, &size, sizeof size, (off_t)extent->size_at) != sizeof size)
            return tw_fail_errno(err, TW_ERR_IO, "cannot write to a scratch file");
    }
    return true;
}

static void note_machine(const struct tw_dat_layout *layout, struct tw_notes *notes)
{
    static const char *const keys[] = { "sysname", TW_PROPERTY_HOST, TW_PROPERTY_KERNEL,
                                        TW_PROPERTY_ARCHITECTURE };
    struct tw_str uname = tw_str_trim(tw_str_of(layout->uname));

    for (size_t i = 0; i < TW_ARRAY_LEN(keys) && uname.size; i++)
        tw_notes_set(notes, tw_str_of(keys[i]), tw_str_take_until(&uname, ' '));
    tw_notes_set(notes, TW_STR("file_version"), layout->version == 6 ? TW_STR("6") : TW_STR("7"));
    if (layout->clock[0])
        tw_notes_set(notes, TW_STR("trace_clock"), tw_str_of(layout->clock));
    if (layout->tick_clock && !layout->clock_is_scaled)
        tw_notes_warn_with(notes, TW_WARN_CLOCK_UNIT, 1, TW_BYTE(0), "the clock is '%s'",
                           layout->tick_clock);
}

static bool measure_data(const struct tw_dat_layout *layout, uint64_t *data_bytes,
                         struct tw_error *err)
{
    uint64_t most = TW_MAX(TW_INPUT_FREE_BYTES, layout->file_size * TW_INPUT_MAX_RATIO);

    *data_bytes = 0;
    for (size_t i = 0; i < layout->extents.count; i++) {
        if (layout->extents.items[i].plain_size > most - *data_bytes)
            return tw_fail(err, TW_ERR_LIMIT, "its data would expand to over %d times its size",
                           TW_INPUT_MAX_RATIO);
        *data_bytes += layout->extents.items[i].plain_size;
    }
    return true;
}

static bool salvage(int copy, struct tw_dat_layout *layout, struct tw_notes *notes,
                    struct tw_error *err)
{
    tw_notes_warn_with(
        notes, TW_WARN_CUT_SHORT, 1, TW_BYTE(layout->file_size),
        "the file ends before the table of its data; events may be missing, and CPUs "
        "were numbered by their order in it");
    if (!tw_dat_salvage(copy, layout, err))
        return false;
    bool had_table = layout->extents.count;

    free(layout->extents.items);
    if (!tw_dat_layout_read(copy, layout, err))
        return false;
    if (!had_table && layout->extents.count)
        tw_array_last(&layout->extents)->is_cut = true;
    return true;
}

static bool blame(const struct tw_source *source, struct tw_error *err)
{
    return tw_fail(err, err->code, "cannot read '%.300s': %s", source->path, err->message);
}

int tw_dat_prepare(const struct tw_source *source, uint64_t *data_bytes,
                   struct tw_buffer *cut_offsets, struct tw_notes *notes, struct tw_error *err)
{
    struct tw_dat_layout layout = { 0 };
    int fd = tw_open_regular(source->path, err);
    bool is_copy = fd >= 0 && !is_plain(fd);
    bool ok = fd >= 0 && (!is_copy || make_copy(source, &fd, notes, err));

    ok = ok && (tw_dat_layout_read(fd, &layout, err) || blame(source, err));
    if (ok && layout.broken_link_at) {
        ok = (is_copy || make_copy(source, &fd, notes, err)) &&
             (salvage(fd, &layout, notes, err) || blame(source, err));
        is_copy = true;
    }
    ok = ok && (measure_data(&layout, data_bytes, err) || blame(source, err));
    if (ok && layout.is_cut) {
        tw_notes_warn_with(notes, TW_WARN_CUT_SHORT, 1, TW_BYTE(layout.file_size),
                           "the file ends before its data does, so some CPUs' events are missing");
        ok = (is_copy || make_copy(source, &fd, notes, err)) && rewrite_sizes(fd, &layout, err);
    }
    for (size_t i = 0; i < layout.extents.count; i++) {
        if (layout.extents.items[i].is_cut)
            tw_buffer_add(cut_offsets, &layout.extents.items[i].offset, sizeof(uint64_t));
    }
    ok = ok && tw_buffer_check(cut_offsets, err);
    note_machine(&layout, notes);
    free(layout.extents.items);
    if (ok)
        return fd;
    tw_close(fd);
    return -1;
}
