#include "tests/fuzz/blocks.h"

#include <stdio.h>

#include "base/hash.h"
#include "base/os/files.h"

enum { MOST_BLOCKS = 256, MOST_EDITS = 4, EDIT_HEAD_BYTES = 4, REMOVE_THE_REST = 15 };

/* The blocks that the target reads when nothing is edited, known by the hash of their bytes. */
static uint64_t hashes[MOST_BLOCKS];
static size_t block_count;
static bool is_listing;

static struct tw_str edits = { "", 0 };

uint32_t tw_fuzz_random(uint32_t limit)
{
    static uint64_t count;

    return (uint32_t)(tw_hash_pair(++count, 0, TW_HASH_STABLE) % limit);
}

/* The new bytes get memory of just their size, so that the sanitizer sees any read past them. */
static void splice(struct tw_buffer *bytes, size_t offset, size_t removed, struct tw_str inserted)
{
    size_t kept = bytes->size - offset - removed;
    size_t size = offset + inserted.size + kept;
    uint8_t *data = malloc(TW_MAX(size, 1));

    tw_require(data);
    memcpy(mempcpy(mempcpy(data, bytes->data, offset), inserted.data, inserted.size),
           bytes->data + offset + removed, kept);
    tw_buffer_free(bytes);
    *bytes = (struct tw_buffer){ .data = data, .size = size, .capacity = size };
}

static bool edit(struct tw_buffer *bytes)
{
    uint64_t hash = tw_hash(tw_buffer_str(bytes), TW_HASH_STABLE);
    struct tw_decoder in = tw_decoder_of(edits);
    size_t block = 0;

    while (block < block_count && hashes[block] != hash)
        block++;
    if (is_listing && block == block_count && block < MOST_BLOCKS)
        hashes[block_count++] = hash;
    if (block == block_count || !bytes->data)
        return true;
    for (size_t done = 0; done < MOST_EDITS && tw_decoder_left(&in) >= EDIT_HEAD_BYTES; done++) {
        const uint8_t *head = (const uint8_t *)tw_decode_bytes(&in, EDIT_HEAD_BYTES).data;
        struct tw_str inserted = tw_decode_bytes(&in, TW_MIN(head[3] >> 4, tw_decoder_left(&in)));
        /* Half of all edits go near the start, where the counts and sizes are. */
        size_t offset = head[2] & 1 ? head[1] | (head[2] >> 1) << 8 : head[1] % 32;
        size_t removed = head[3] % 16 == REMOVE_THE_REST ? SIZE_MAX : head[3] % 16;

        if (offset > bytes->size)
            offset %= TW_MAX(bytes->size, 1);
        if (head[0] % TW_MAX(block_count, 1) == block)
            splice(bytes, offset, TW_MIN(removed, bytes->size - offset), inserted);
    }
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names. */
__typeof__(tw_store_read) __real_tw_store_read, __wrap_tw_store_read;
__typeof__(tw_store_get) __real_tw_store_get, __wrap_tw_store_get;

bool __wrap_tw_store_read(struct tw_store *store, tw_block_id id, struct tw_buffer *bytes,
                          struct tw_error *err)
{
    return __real_tw_store_read(store, id, bytes, err) && edit(bytes);
}

bool __wrap_tw_store_get(struct tw_store *store, const char *part, struct tw_buffer *bytes,
                         struct tw_error *err)
{
    return __real_tw_store_get(store, part, bytes, err) && edit(bytes);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void require_ok(bool ok, const struct tw_error *err)
{
    if (!ok)
        fprintf(stderr, "%s\n", err->message);
    tw_require(ok);
}

static struct tw_store *make_store(const struct tw_stored_target *target)
{
    struct tw_path folder = tw_fuzz_folder();
    struct tw_path path;
    struct tw_error err;

    require_ok(tw_path_format(&path, &err, "%s/store", folder.text), &err);
    struct tw_store *store = tw_store_create(path.text, NULL, &err);

    require_ok(store && target->write(store, &err) && tw_store_commit(store, &err), &err);
    tw_store_close(store);
    store = tw_store_open(path.text, &err);
    tw_remove_tree(folder.text);
    is_listing = true;
    require_ok(store && target->read(store, &err), &err);
    is_listing = false;
    tw_require(block_count > 0 && block_count < MOST_BLOCKS);
    return store;
}

void tw_fuzz_blocks(const struct tw_stored_target *target, const uint8_t *data, size_t size)
{
    static struct tw_store *store;
    struct tw_error err = { 0 };

    if (!store)
        store = make_store(target);
    edits = (struct tw_str){ (const char *)data, size };
    require_ok(target->read(store, &err) || err.code == TW_ERR_CORRUPT, &err);
}
