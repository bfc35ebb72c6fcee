/* docs/storage-format.md describes an image. */
#include <endian.h>

#include "base/encoding/checksum.h"
#include "storage/store/state.h"

bool tw_image_append(struct tw_store *store, struct tw_str bytes, struct tw_error *err)
{
    tw_buffer_add_str(&store->blocks, bytes);
    return tw_buffer_check(&store->blocks, err) &&
           (tw_array_push(&store->ends, (uint32_t)store->blocks.size) || tw_fail_memory(err));
}

struct tw_str tw_image_block(const struct tw_store *store, tw_block_id id)
{
    const char *blocks = tw_buffer_str(&store->blocks).data;

    return tw_str_between(blocks + (id > 1 ? store->ends.items[id - 2] : 0),
                          blocks + store->ends.items[id - 1]);
}

void tw_image_encode(const struct tw_store *store, struct tw_buffer *image)
{
    tw_buffer_add_str(image, TW_IMAGE_MAGIC);
    tw_buffer_add_varint(image, store->ends.count);
    for (tw_block_id id = 1; id <= store->ends.count; id++)
        tw_buffer_add_varint(image, tw_image_block(store, id).size);
    tw_buffer_add_sized(image, tw_buffer_str(&store->blocks));
    tw_buffer_add_sized(image, tw_buffer_str(&store->parts));
    uint64_t checksum = htole64(tw_checksum(tw_buffer_str(image)));

    tw_buffer_add(image, &checksum, sizeof checksum);
}

/* With no room to grow, since thousands of them are kept. */
static bool copy_exactly(struct tw_buffer *copy, struct tw_str bytes)
{
    uint8_t *data = bytes.size ? malloc(bytes.size) : NULL;

    if (data)
        *copy = (struct tw_buffer){ memcpy(data, bytes.data, bytes.size), bytes.size, bytes.size };
    return data || !bytes.size;
}

static bool take_frame(struct tw_str *image)
{
    uint64_t checksum;

    if (image->size < sizeof checksum)
        return false;
    image->size -= sizeof checksum;
    memcpy(&checksum, tw_str_end(*image), sizeof checksum);
    return le64toh(checksum) == tw_checksum(*image) && tw_str_take(image, TW_IMAGE_MAGIC);
}

bool tw_image_decode(struct tw_store *store, struct tw_str image, struct tw_error *err)
{
    if (!take_frame(&image) || image.size > UINT32_MAX)
        return tw_store_fail_damaged(store, err);
    struct tw_decoder in = tw_decoder_of(image);
    uint32_t count = (uint32_t)tw_decode_below(&in, image.size + 1);
    uint64_t end = 0;

    store->is_in_memory = true;
    store->ends.items = tw_alloc(count, sizeof *store->ends.items, err);
    if (!store->ends.items)
        return false;
    store->ends.count = store->ends.capacity = store->last_id = count;
    for (uint32_t i = 0; i < count; i++) {
        end += tw_decode_below(&in, image.size + 1);
        store->ends.items[i] = (uint32_t)end;
    }
    struct tw_str blocks = tw_decode_sized(&in);
    struct tw_str parts = tw_decode_sized(&in);

    if (in.failed || end != blocks.size)
        return tw_store_fail_damaged(store, err);
    return (copy_exactly(&store->blocks, blocks) && copy_exactly(&store->parts, parts)) ||
           tw_fail_memory(err);
}
