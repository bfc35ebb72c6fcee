/* Blocks are copied into a ring buffer, so the oldest are overwritten. A direct-mapped table says
 * where each lies; when two blocks share a slot of it, the earlier one becomes a miss. */
#include "storage/store/block_cache.h"

#include <pthread.h>
#include <sys/mman.h>

enum { SLOT_COUNT = 1 << 16, LARGEST_BLOCK_BYTES = TW_BLOCK_CACHE_BYTES / 64 };

static struct {
    uint64_t written; /* All bytes so far. The ring holds the last of them. */
    struct slot {
        uint64_t serial, at;
        tw_block_id id;
        uint32_t size;
    } slots[SLOT_COUNT];
    uint8_t *ring; /* Within `room`, once a block has been kept. */
    uint8_t room[TW_BLOCK_CACHE_BYTES + TW_HUGE_PAGE_BYTES];
} cache;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct tw_cached_store tw_cached_store_of(struct tw_store *store)
{
    static atomic_uint_fast64_t last_serial;

    return (struct tw_cached_store){ store, atomic_fetch_add(&last_serial, 1) + 1 };
}

/* The blocks of one store take neighbouring slots, and so do not clash with each other. */
static struct slot *slot_of(uint64_t serial, tw_block_id id)
{
    return &cache.slots[(serial * 40503 + id) % SLOT_COUNT];
}

static bool find(uint64_t serial, tw_block_id id, struct tw_buffer *bytes)
{
    const struct slot *slot = slot_of(serial, id);

    tw_buffer_clear(bytes);
    pthread_mutex_lock(&lock);
    bool found = slot->serial == serial && slot->id == id &&
                 cache.written - slot->at <= TW_BLOCK_CACHE_BYTES;

    if (found)
        tw_buffer_add(bytes, cache.ring + slot->at % TW_BLOCK_CACHE_BYTES, slot->size);
    pthread_mutex_unlock(&lock);
    return found;
}

/* Aligns the ring for huge pages. With small ones, the page faults of first touching it cost more
 * than reading the blocks that go in it. */
static void place_ring(void)
{
    cache.ring = cache.room + -(uintptr_t)cache.room % TW_HUGE_PAGE_BYTES;
    madvise(cache.ring, TW_BLOCK_CACHE_BYTES, MADV_HUGEPAGE);
}

static void keep(uint64_t serial, tw_block_id id, struct tw_str bytes)
{
    pthread_mutex_lock(&lock);
    if (!cache.ring)
        place_ring();
    size_t left = TW_BLOCK_CACHE_BYTES - cache.written % TW_BLOCK_CACHE_BYTES;

    if (left < bytes.size)
        cache.written += left;
    *slot_of(serial, id) = (struct slot){ serial, cache.written, id, (uint32_t)bytes.size };
    memcpy(cache.ring + cache.written % TW_BLOCK_CACHE_BYTES, bytes.data, bytes.size);
    cache.written += bytes.size;
    pthread_mutex_unlock(&lock);
}

bool tw_cached_read(struct tw_cached_store source, tw_block_id id, struct tw_buffer *bytes,
                    struct tw_error *err)
{
    if (source.serial && find(source.serial, id, bytes))
        return tw_buffer_check(bytes, err);
    if (!tw_store_read(source.store, id, bytes, err))
        return false;
    if (source.serial && bytes->size <= LARGEST_BLOCK_BYTES)
        keep(source.serial, id, tw_buffer_str(bytes));
    return true;
}
