/* In memory and on disk alike, a record is a struct header and then its bytes. */
#include "storage/sort/record_sorter.h"

#include <unistd.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/os/files.h"

#define WRITE_BYTES TW_KIB(256)
#define LEAST_READ_BYTES TW_KIB(4)

struct header {
    struct tw_sort_key key;
    uint64_t size;
};

/* A record that waits in memory, or the next one of a run. */
struct entry {
    struct tw_sort_key key;
    size_t place; /* In `held`, or among the runs. It breaks ties. */
};

struct run {
    off_t at, end; /* What is left of it in the file. */
    struct tw_buffer window;
    size_t taken; /* Of the window. */
};

struct tw_record_sorter {
    const char *folder;
    size_t run_bytes;
    int fd;
    off_t file_bytes;
    struct tw_buffer held;
    TW_ARRAY(struct entry) entries; /* Of `held`; while merging, a heap of the runs. */
    TW_ARRAY(struct run) runs;
    bool is_reading;
    size_t given;
};

struct tw_record_sorter *tw_record_sorter_create(const char *folder, size_t run_bytes,
                                                 struct tw_error *err)
{
    struct tw_record_sorter *sorter = tw_alloc(1, sizeof *sorter, err);

    if (sorter)
        *sorter = (struct tw_record_sorter){ folder, run_bytes, .fd = -1 };
    return sorter;
}

void tw_record_sorter_destroy(struct tw_record_sorter *sorter)
{
    if (!sorter)
        return;
    for (size_t i = 0; i < sorter->runs.count; i++)
        tw_buffer_free(&sorter->runs.items[i].window);
    tw_close(sorter->fd);
    tw_buffer_free(&sorter->held);
    free(sorter->entries.items);
    free(sorter->runs.items);
    free(sorter);
}

static int by_key(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;

    if (a->key.high != b->key.high)
        return TW_COMPARE(a->key.high, b->key.high);
    return a->key.low != b->key.low ? TW_COMPARE(a->key.low, b->key.low)
                                    : TW_COMPARE(a->place, b->place);
}

static struct tw_sorted_record record_at(const struct tw_buffer *buffer, size_t at)
{
    struct header header;

    memcpy(&header, buffer->data + at, sizeof header);
    return (struct tw_sorted_record){
        header.key, { (const char *)buffer->data + at + sizeof header, header.size }
    };
}

static bool flush(struct tw_record_sorter *sorter, struct tw_buffer *out, struct tw_error *err)
{
    if (!tw_buffer_check(out, err))
        return false;
    if (!tw_write_all(sorter->fd, tw_buffer_str(out)))
        return tw_fail_errno(err, TW_ERR_IO, "cannot write a scratch file in '%s'", sorter->folder);
    sorter->file_bytes += (off_t)out->size;
    tw_buffer_clear(out);
    return true;
}

static bool write_run(struct tw_record_sorter *sorter, struct tw_error *err)
{
    struct run run = { .at = sorter->file_bytes };
    struct tw_buffer out = { 0 };

    if (sorter->fd < 0)
        sorter->fd = tw_open_scratch(sorter->folder, err);
    bool ok = sorter->fd >= 0;

    tw_array_sort(&sorter->entries, by_key);
    for (size_t i = 0; ok && i < sorter->entries.count; i++) {
        size_t at = sorter->entries.items[i].place;

        tw_buffer_add(&out, sorter->held.data + at,
                      sizeof(struct header) + record_at(&sorter->held, at).bytes.size);
        ok = out.size < WRITE_BYTES || flush(sorter, &out, err);
    }
    ok = ok && flush(sorter, &out, err);
    tw_buffer_free(&out);
    run.end = sorter->file_bytes;
    sorter->held.size = sorter->entries.count = 0;
    return ok && (tw_array_push(&sorter->runs, run) || tw_fail_memory(err));
}

bool tw_record_sorter_add(struct tw_record_sorter *sorter, struct tw_sort_key key,
                          struct tw_str bytes, struct tw_error *err)
{
    const struct header header = { key, bytes.size };
    size_t used_bytes = sorter->held.size + sorter->entries.count * sizeof(struct entry);

    if (used_bytes >= sorter->run_bytes && !write_run(sorter, err))
        return false;
    if (!tw_array_push(&sorter->entries, (struct entry){ key, sorter->held.size }))
        return tw_fail_memory(err);
    tw_buffer_add(&sorter->held, &header, sizeof header);
    tw_buffer_add_str(&sorter->held, bytes);
    return tw_buffer_check(&sorter->held, err);
}

/* Makes the run's window hold `size` bytes that have not been taken. */
static bool fill(struct tw_record_sorter *sorter, struct run *run, size_t size,
                 struct tw_error *err)
{
    size_t left = run->window.size - run->taken;

    if (left >= size)
        return true;
    size_t share = TW_MAX(sorter->run_bytes / 2 / sorter->runs.count, LEAST_READ_BYTES);
    size_t wanted = TW_MIN(TW_MAX(size - left, share), (size_t)(run->end - run->at));

    if (left)
        memmove(run->window.data, run->window.data + run->taken, left);
    run->window.size = left;
    run->taken = 0;
    if (!tw_buffer_room(&run->window, wanted))
        return tw_fail_memory(err);
    while (run->window.size < size) {
        ssize_t got = pread(sorter->fd, run->window.data + run->window.size,
                            left + wanted - run->window.size, run->at);

        if (got <= 0)
            return tw_fail_errno(err, TW_ERR_IO, "cannot read a scratch file in '%s'",
                                 sorter->folder);
        run->at += got;
        run->window.size += (size_t)got;
    }
    return true;
}

/* Brings the next record of the entry's run into its window, and gives the entry its key. */
static bool load(struct tw_record_sorter *sorter, struct entry *entry, struct tw_error *err)
{
    struct run *run = &sorter->runs.items[entry->place];

    if (!fill(sorter, run, sizeof(struct header), err))
        return false;
    struct tw_sorted_record record = record_at(&run->window, run->taken);

    entry->key = record.key;
    return fill(sorter, run, sizeof(struct header) + record.bytes.size, err);
}

static void sift_down(struct entry *heap, size_t count)
{
    for (size_t at = 0, child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && by_key(&heap[child + 1], &heap[child]) < 0;
        if (by_key(&heap[at], &heap[child]) < 0)
            return;
        struct entry parent = heap[at];

        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static bool begin_reading(struct tw_record_sorter *sorter, struct tw_error *err)
{
    sorter->is_reading = true;
    if (sorter->runs.count) {
        if (!write_run(sorter, err))
            return false;
        tw_buffer_free(&sorter->held);
    }
    for (size_t i = 0; i < sorter->runs.count; i++) {
        struct entry entry = { .place = i };

        if (!load(sorter, &entry, err))
            return false;
        if (!tw_array_push(&sorter->entries, entry))
            return tw_fail_memory(err);
    }
    tw_array_sort(&sorter->entries, by_key); /* A sorted array is a heap. */
    return true;
}

/* Moves past the record that the merge gave last. */
static bool advance(struct tw_record_sorter *sorter, struct tw_error *err)
{
    struct entry *top = sorter->entries.items;
    struct run *run = &sorter->runs.items[top->place];

    run->taken += sizeof(struct header) + record_at(&run->window, run->taken).bytes.size;
    if (run->taken == run->window.size && run->at == run->end)
        *top = top[--sorter->entries.count];
    else if (!load(sorter, top, err))
        return false;
    sift_down(top, sorter->entries.count);
    return true;
}

enum tw_step tw_record_sorter_next(struct tw_record_sorter *sorter, struct tw_sorted_record *record,
                                   struct tw_error *err)
{
    if (!sorter->is_reading && !begin_reading(sorter, err))
        return TW_STEP_FAILED;
    if (!sorter->runs.count) {
        if (sorter->given == sorter->entries.count)
            return TW_STEP_END;
        *record = record_at(&sorter->held, sorter->entries.items[sorter->given++].place);
        return TW_STEP_ITEM;
    }
    if (sorter->given++ && sorter->entries.count && !advance(sorter, err))
        return TW_STEP_FAILED;
    if (!sorter->entries.count)
        return TW_STEP_END;
    const struct run *run = &sorter->runs.items[sorter->entries.items[0].place];

    *record = record_at(&run->window, run->taken);
    return TW_STEP_ITEM;
}
