#include "storage/store/btree_writer.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/assert.h"
#include "base/os/files.h"
#include "storage/store/pages.h"

/* Pages that are written at once. Larger writes need larger blocks of the kernel's memory, which a
 * virtual machine must often fault in. */
enum { STAGED_PAGES = 2 };

/* Titles in quotes are sections of SQLite's file format document: see pages.h. */
enum {
    PAGE_COUNT_AT = 28,      /* "The Database Header": the in-header database size. */
    LOCK_BYTES_AT = 1 << 30, /* "The Lock-Byte Page": the page at this offset must stay unused. */
    LOCK_PAGE = LOCK_BYTES_AT / TW_PAGE_BYTES + 1,
    /* "Record Format": the header's own size, and the types of `id` and `checksum`, a byte each. */
    FIXED_HEADER_BYTES = 3,
    ID_VARINT_BYTES = 5, /* Enough for 32 bits. */
    MOST_CHILDREN = (TW_PAGE_BYTES - TW_INTERIOR_OFFSETS_AT) /
                    (TW_CELL_POINTER_BYTES + TW_PAGE_NUMBER_BYTES + ID_VARINT_BYTES),
};

enum {
    MAX_RECORD_BYTES = 1000 * 1000 * 1000, /* The default of SQLITE_MAX_LENGTH. */
    RECORD_OVERHEAD_BYTES = 64,            /* More than a record's header and checksum. */
    LARGEST_BLOCK_BYTES = MAX_RECORD_BYTES - RECORD_OVERHEAD_BYTES,
};

struct child {
    uint32_t page, highest_id;
};

/* A page of the tree that is being filled: offsets from the front, and cells from the back. */
struct node {
    uint8_t page[TW_PAGE_BYTES];
    size_t offsets_at, cell_count, cells_at;
    uint32_t highest_id;
};

struct tw_btree_writer {
    int fd, failure;
    struct node open;
    TW_ARRAY(struct child) children; /* The leaves; while finishing, each level in turn. */
    uint32_t page_count, written_count;
    uint32_t read_number; /* Of `read_page`. */
    uint8_t read_page[TW_PAGE_BYTES];
    uint8_t staged[STAGED_PAGES]
                  [TW_PAGE_BYTES]; /* Indexed by page number, so that writes are aligned. */
};

static uint8_t *put_number(uint8_t *to, uint64_t value, size_t size)
{
    for (size_t i = size; i-- > 0; value >>= CHAR_BIT)
        to[i] = (uint8_t)value;
    return to + size;
}

static size_t varint_size(uint64_t value)
{
    size_t highest_bit = sizeof value * CHAR_BIT - 1 - (size_t)__builtin_clzll(value | 1);

    return highest_bit / TW_PAGE_VARINT_BITS + 1;
}

static uint8_t *put_varint(uint8_t *to, uint64_t value)
{
    for (size_t further = varint_size(value) - 1; further; further--)
        *to++ = (uint8_t)(value >> TW_PAGE_VARINT_BITS * further | TW_PAGE_VARINT_MORE);
    *to++ = value & TW_PAGE_VARINT_MASK;
    return to;
}

static void fail(struct tw_btree_writer *writer, int cause)
{
    if (!writer->failure)
        writer->failure = cause;
}

static bool check(const struct tw_btree_writer *writer)
{
    if (writer->failure)
        errno = writer->failure;
    return !writer->failure;
}

static void write_at(struct tw_btree_writer *writer, const uint8_t *bytes, size_t size, off_t start)
{
    if (!writer->failure &&
        !tw_write_all_at(writer->fd, (struct tw_str){ (const char *)bytes, size }, start))
        fail(writer, errno);
}

static void write_staged(struct tw_btree_writer *writer)
{
    TW_ASSERT(writer->written_count % STAGED_PAGES + (writer->page_count - writer->written_count) <=
              STAGED_PAGES);
    write_at(writer, writer->staged[writer->written_count % STAGED_PAGES],
             (size_t)(writer->page_count - writer->written_count) * TW_PAGE_BYTES,
             tw_page_start(writer->written_count + 1));
    writer->written_count = writer->page_count;
}

static uint32_t next_page_number(const struct tw_btree_writer *writer)
{
    return writer->page_count + 1 + (writer->page_count + 1 == LOCK_PAGE);
}

/* Returns the page, for the caller to fill whole. */
static uint8_t *add_page(struct tw_btree_writer *writer)
{
    if (writer->page_count % STAGED_PAGES == 0)
        write_staged(writer);
    uint8_t *page = writer->staged[writer->page_count++ % STAGED_PAGES];

    if (writer->page_count != LOCK_PAGE)
        return page;
    memset(page, 0, TW_PAGE_BYTES);
    return add_page(writer);
}

static void begin_node(struct node *node, uint8_t type)
{
    node->offsets_at = type == TW_LEAF_PAGE ? TW_LEAF_OFFSETS_AT : TW_INTERIOR_OFFSETS_AT;
    node->cell_count = 0;
    node->cells_at = TW_PAGE_BYTES;
    memset(node->page, 0, node->offsets_at);
    node->page[TW_PAGE_TYPE_AT] = type;
}

static size_t free_bytes(const struct node *node)
{
    return node->cells_at - node->offsets_at - TW_CELL_POINTER_BYTES * node->cell_count;
}

static uint8_t *add_cell(struct node *node, size_t size)
{
    TW_ASSERT(size + TW_CELL_POINTER_BYTES <= free_bytes(node));
    node->cells_at -= size;
    put_number(node->page + node->offsets_at + TW_CELL_POINTER_BYTES * node->cell_count++,
               node->cells_at, TW_CELL_POINTER_BYTES);
    return node->page + node->cells_at;
}

static const uint8_t *end_node(struct node *node)
{
    put_number(node->page + TW_CELL_COUNT_AT, node->cell_count, TW_HEADER_FIELD_BYTES);
    put_number(node->page + TW_CELLS_START_AT, node->cells_at, TW_HEADER_FIELD_BYTES);
    memset(node->page + node->cells_at - free_bytes(node), 0, free_bytes(node));
    return node->page;
}

static struct child write_node(struct tw_btree_writer *writer)
{
    memcpy(add_page(writer), end_node(&writer->open), TW_PAGE_BYTES);
    return (struct child){ writer->page_count, writer->open.highest_id };
}

static void write_leaf(struct tw_btree_writer *writer)
{
    if (!tw_array_push(&writer->children, write_node(writer)))
        fail(writer, ENOMEM);
    begin_node(&writer->open, TW_LEAF_PAGE);
}

struct tw_btree_writer *tw_btree_writer_create(int fd)
{
    struct stat status;
    struct tw_btree_writer *writer = fstat(fd, &status) == 0 ? malloc(sizeof *writer) : NULL;

    if (!writer)
        return NULL;
    memset(writer, 0, offsetof(struct tw_btree_writer, read_page));
    writer->fd = fd;
    writer->page_count = writer->written_count = (uint32_t)(status.st_size / TW_PAGE_BYTES);
    begin_node(&writer->open, TW_LEAF_PAGE);
    return writer;
}

void tw_btree_writer_destroy(struct tw_btree_writer *writer)
{
    if (writer)
        free(writer->children.items);
    free(writer);
}

static void add_overflow(struct tw_btree_writer *writer, struct tw_str rest)
{
    while (rest.size) {
        size_t size = TW_MIN(rest.size, TW_OVERFLOW_BYTES);
        uint8_t *to = add_page(writer);

        to = put_number(to, size < rest.size ? next_page_number(writer) : 0, TW_PAGE_NUMBER_BYTES);
        memset(mempcpy(to, rest.data, size), 0, TW_OVERFLOW_BYTES - size);
        rest = tw_str_skip(rest, size);
    }
}

bool tw_btree_writer_add(struct tw_btree_writer *writer, uint32_t id, int64_t checksum,
                         struct tw_str bytes)
{
    uint64_t blob_type = TW_EMPTY_BLOB_TYPE + TW_TYPES_PER_BLOB_BYTE * (uint64_t)bytes.size;
    size_t header_bytes = FIXED_HEADER_BYTES + varint_size(blob_type);
    size_t record_bytes = header_bytes + sizeof checksum + bytes.size;
    size_t local_bytes = tw_page_local_bytes(record_bytes);
    size_t spilled_bytes = record_bytes - local_bytes;
    size_t cell_bytes = varint_size(record_bytes) + varint_size(id) + local_bytes +
                        (spilled_bytes ? TW_PAGE_NUMBER_BYTES : 0);

    if (bytes.size > LARGEST_BLOCK_BYTES)
        fail(writer, EFBIG);
    if (!check(writer))
        return false;
    TW_ASSERT(id == writer->open.highest_id + 1);
    if (cell_bytes + TW_CELL_POINTER_BYTES > free_bytes(&writer->open))
        write_leaf(writer);
    uint8_t *to = put_varint(put_varint(add_cell(&writer->open, cell_bytes), record_bytes), id);

    writer->open.highest_id = id;
    *to++ = (uint8_t)header_bytes;
    *to++ = TW_NULL_TYPE; /* The id is kept only as the key. */
    *to++ = TW_INT64_TYPE;
    to = put_number(put_varint(to, blob_type), (uint64_t)checksum, sizeof checksum);
    to = mempcpy(to, bytes.data, bytes.size - spilled_bytes);
    if (spilled_bytes) {
        put_number(to, next_page_number(writer), TW_PAGE_NUMBER_BYTES);
        add_overflow(writer, tw_str_skip(bytes, bytes.size - spilled_bytes));
    }
    return check(writer);
}

/* The index in `children` of the leaf that holds `id`. One past the last stands for the open leaf.
 */
static size_t find_leaf(const struct tw_btree_writer *writer, uint32_t id)
{
    size_t low = 0;

    for (size_t high = writer->children.count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (writer->children.items[middle].highest_id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* NULL if it cannot be read. */
static const uint8_t *leaf_at(struct tw_btree_writer *writer, size_t place)
{
    if (place == writer->children.count)
        return writer->open.page;
    uint32_t number = writer->children.items[place].page;

    if (number != writer->read_number &&
        pread(writer->fd, writer->read_page, TW_PAGE_BYTES, tw_page_start(number)) != TW_PAGE_BYTES)
        number = 0;
    writer->read_number = number;
    return number ? writer->read_page : NULL;
}

bool tw_btree_writer_read(struct tw_btree_writer *writer, uint32_t id, struct tw_buffer *bytes,
                          int64_t *checksum)
{
    write_staged(writer);
    if (!check(writer))
        return false;
    errno = EIO; /* Unless a call finds a better cause. */
    if (!id || id > writer->open.highest_id)
        return false;
    size_t place = find_leaf(writer, id);
    size_t cell = id - 1 - (place ? writer->children.items[place - 1].highest_id : 0);
    const uint8_t *page = leaf_at(writer, place);

    if (!page)
        return false;
    struct tw_decoder in = { page + tw_page_cell_offset(page + TW_LEAF_OFFSETS_AT, cell),
                             page + TW_PAGE_BYTES };

    return tw_page_read_cell(writer->fd, in, id, bytes, checksum);
}

static void fill_interior(struct node *node, const struct child *children, size_t count)
{
    TW_ASSERT(count > 0 && count <= MOST_CHILDREN);
    begin_node(node, TW_INTERIOR_PAGE);
    for (const struct child *child = children; child + 1 < children + count; child++) {
        uint8_t *to = add_cell(node, TW_PAGE_NUMBER_BYTES + varint_size(child->highest_id));

        put_varint(put_number(to, child->page, TW_PAGE_NUMBER_BYTES), child->highest_id);
    }
    put_number(node->page + TW_LAST_CHILD_AT, children[count - 1].page, TW_PAGE_NUMBER_BYTES);
    node->highest_id = children[count - 1].highest_id;
}

/* Writes one level of interior pages, and replaces `children` with them. They share the children
 * evenly, because SQLite allows no interior page with only one. */
static void write_level(struct tw_btree_writer *writer)
{
    struct child *children = writer->children.items;
    size_t count = writer->children.count;
    size_t parents = (count + MOST_CHILDREN - 1) / MOST_CHILDREN;

    for (size_t i = 0; i < parents; i++) {
        size_t first = i * count / parents;

        fill_interior(&writer->open, children + first, (i + 1) * count / parents - first);
        children[i] = write_node(writer);
    }
    writer->children.count = parents;
}

bool tw_btree_writer_finish(struct tw_btree_writer *writer)
{
    uint8_t page_count[TW_PAGE_NUMBER_BYTES];

    if (writer->children.count) {
        write_leaf(writer);
        while (writer->children.count > MOST_CHILDREN)
            write_level(writer);
        fill_interior(&writer->open, writer->children.items, writer->children.count);
    }
    write_staged(writer);
    write_at(writer, end_node(&writer->open), TW_PAGE_BYTES, tw_page_start(TW_BLOCKS_ROOT_PAGE));
    put_number(page_count, writer->page_count, sizeof page_count);
    write_at(writer, page_count, sizeof page_count, PAGE_COUNT_AT);
    return check(writer);
}
