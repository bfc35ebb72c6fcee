#include "storage/store/btree_reader.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "storage/store/pages.h"

enum { MAX_HEIGHT = 8 }; /* Far above any real tree. It ends a loop in a damaged one. */

/* A leaf's cell pointers are read this far past the one wanted, which usually gets them all. */
enum { HEAD_BYTES = 256 };

struct interior {
    uint8_t page[TW_PAGE_BYTES];
    size_t cell_count, child_count; /* No children are kept if they are leaves. */
    _Atomic(struct interior *) children[];
};

struct tw_btree_reader {
    unsigned height; /* Levels above the leaves. */
    uint64_t serial;
    _Atomic(struct interior *) root;
};

/* The page that a search has reached, and the lowest id under it. */
struct place {
    uint32_t page;
    uint64_t first_id;
};

/* What this thread has read of the last leaf that it used. */
static _Thread_local struct {
    uint64_t serial;
    uint32_t number;
    size_t head_bytes;
    uint8_t page[TW_PAGE_BYTES];
} leaf;

static bool read_part(int fd, uint32_t number, uint8_t *page, size_t from, size_t to)
{
    off_t start = tw_page_start(number) + (off_t)from;

    return pread(fd, page + from, to - from, start) == (ssize_t)(to - from);
}

struct tw_btree_reader *tw_btree_reader_create(int fd)
{
    static atomic_uint_fast64_t last_serial;
    uint8_t head[TW_INTERIOR_OFFSETS_AT];
    uint32_t number = TW_BLOCKS_ROOT_PAGE;

    for (unsigned height = 0; height < MAX_HEIGHT && read_part(fd, number, head, 0, sizeof head);
         height++) {
        if (head[TW_PAGE_TYPE_AT] == TW_INTERIOR_PAGE) {
            number = (uint32_t)tw_page_number_at(head + TW_LAST_CHILD_AT, TW_PAGE_NUMBER_BYTES);
            continue;
        }
        struct tw_btree_reader *reader =
            head[TW_PAGE_TYPE_AT] == TW_LEAF_PAGE ? malloc(sizeof *reader) : NULL;

        if (reader)
            *reader = (struct tw_btree_reader){ height, atomic_fetch_add(&last_serial, 1) + 1 };
        return reader;
    }
    return NULL;
}

static void free_interior(struct interior *interior)
{
    for (size_t i = 0; interior && i < interior->child_count; i++)
        free_interior(interior->children[i]);
    free(interior);
}

void tw_btree_reader_destroy(struct tw_btree_reader *reader)
{
    if (reader)
        free_interior(reader->root);
    free(reader);
}

static struct interior *read_interior(int fd, uint32_t number, bool keeps_children)
{
    uint8_t head[TW_INTERIOR_OFFSETS_AT];

    if (!read_part(fd, number, head, 0, sizeof head) || head[TW_PAGE_TYPE_AT] != TW_INTERIOR_PAGE)
        return NULL;
    size_t cell_count = tw_page_number_at(head + TW_CELL_COUNT_AT, TW_HEADER_FIELD_BYTES);
    size_t child_count = keeps_children ? cell_count + 1 : 0;
    struct interior *interior =
        calloc(1, sizeof *interior + child_count * sizeof *interior->children);

    if (!interior || TW_INTERIOR_OFFSETS_AT + TW_CELL_POINTER_BYTES * cell_count > TW_PAGE_BYTES ||
        !read_part(fd, number, interior->page, 0, TW_PAGE_BYTES)) {
        free(interior);
        return NULL;
    }
    interior->cell_count = cell_count;
    interior->child_count = child_count;
    return interior;
}

/* The cached page in `slot`, read if it is not there yet. If two threads read it at once, the
 * second frees its copy. */
static struct interior *interior_in(_Atomic(struct interior *) *slot, int fd, uint32_t number,
                                    bool keeps_children)
{
    struct interior *kept = atomic_load(slot);

    if (kept)
        return kept;
    struct interior *fresh = read_interior(fd, number, keeps_children);

    if (atomic_compare_exchange_strong(slot, &kept, fresh))
        return fresh;
    free(fresh);
    return kept;
}

/* Moves `place` to the child that holds `id`, and returns which child that is. */
static size_t descend(const struct interior *interior, uint32_t id, struct place *place)
{
    const uint8_t *page = interior->page;
    size_t low = 0;

    place->page = (uint32_t)tw_page_number_at(page + TW_LAST_CHILD_AT, TW_PAGE_NUMBER_BYTES);
    for (size_t high = interior->cell_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        size_t at = TW_MIN(tw_page_cell_offset(page + TW_INTERIOR_OFFSETS_AT, middle),
                           TW_PAGE_BYTES - TW_PAGE_NUMBER_BYTES);
        struct tw_decoder key = { page + at + TW_PAGE_NUMBER_BYTES, page + TW_PAGE_BYTES };
        uint64_t highest_id = tw_page_take_varint(&key);

        if (highest_id < id) {
            low = middle + 1;
            place->first_id = highest_id + 1;
        } else {
            high = middle;
            place->page = (uint32_t)tw_page_number_at(page + at, TW_PAGE_NUMBER_BYTES);
        }
    }
    return low;
}

static bool find_leaf(struct tw_btree_reader *reader, int fd, uint32_t id, struct place *place)
{
    _Atomic(struct interior *) *slot = &reader->root;

    *place = (struct place){ TW_BLOCKS_ROOT_PAGE, 1 };
    for (unsigned level = reader->height; level; level--) {
        struct interior *interior = interior_in(slot, fd, place->page, level > 1);

        if (!interior)
            return false;
        size_t child = descend(interior, id, place);

        if (level > 1)
            slot = &interior->children[child];
    }
    return true;
}

static size_t cell_count(void)
{
    return TW_MIN(tw_page_number_at(leaf.page + TW_CELL_COUNT_AT, TW_HEADER_FIELD_BYTES),
                  (TW_PAGE_BYTES - TW_LEAF_OFFSETS_AT) / TW_CELL_POINTER_BYTES);
}

/* Leaves in `leaf` at least the offsets up to that of `cell`, if it has that many. */
static bool read_offsets(int fd, uint64_t cell)
{
    size_t needed = TW_MIN(TW_LEAF_OFFSETS_AT + TW_CELL_POINTER_BYTES * (cell + 1), TW_PAGE_BYTES);
    size_t size = TW_MIN(needed + HEAD_BYTES, TW_PAGE_BYTES);

    if (needed > leaf.head_bytes) {
        if (!read_part(fd, leaf.number, leaf.page, leaf.head_bytes, size))
            return false;
        leaf.head_bytes = size;
    }
    return leaf.page[TW_PAGE_TYPE_AT] == TW_LEAF_PAGE && cell < cell_count();
}

static size_t cell_start(size_t cell)
{
    return tw_page_cell_offset(leaf.page + TW_LEAF_OFFSETS_AT, cell);
}

/* Appended cells fill a page from its end, so each reaches to the one before it. */
static size_t cell_end(size_t cell)
{
    return cell && cell_start(cell - 1) > cell_start(cell) ? cell_start(cell - 1) : TW_PAGE_BYTES;
}

bool tw_btree_reader_find(struct tw_btree_reader *reader, int fd, uint32_t id,
                          struct tw_buffer *bytes, int64_t *checksum)
{
    struct place place;

    if (!reader || !find_leaf(reader, fd, id, &place))
        return false;
    uint64_t cell = id - place.first_id;

    if (leaf.serial != reader->serial || leaf.number != place.page) {
        leaf.serial = reader->serial;
        leaf.number = place.page;
        leaf.head_bytes = 0;
    }
    if (cell >= TW_PAGE_BYTES || !read_offsets(fd, cell) ||
        !read_part(fd, leaf.number, leaf.page, cell_start(cell), cell_end(cell)))
        return false;
    struct tw_decoder in = { leaf.page + cell_start(cell), leaf.page + cell_end(cell) };

    return tw_page_read_cell(fd, in, id, bytes, checksum);
}
