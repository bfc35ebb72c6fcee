/* The file is sparse: the texts, the ends, and then the generations, each at a fixed offset. */
#include "base/name_spill.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/hash.h"

#define ENDS_OFFSET TW_MOST_SPILLED_BYTES
#define MAPPED_BYTES (ENDS_OFFSET + (size_t)TW_MOST_GENERATIONS * TW_GENERATION_SLOTS * 2)
#define GENERATION_BYTES (TW_GENERATION_SLOTS * sizeof(struct tw_name_slot))
#define STEP_BYTES TW_MIB(4)

enum { FILTER_WORDS = 1 << 18, SLOTS_READ_AT_ONCE = 16, READS_BETWEEN_RELEASES = 256 };
enum { RECENT_SLOTS = 1 << 16 };

struct tw_name_spill {
    int fd;
    uint8_t *mapped;
    uint64_t *filters[TW_MOST_GENERATIONS];
    size_t generations, reads;
    struct tw_name_slot recent[RECENT_SLOTS]; /* Frozen names that are still in use, by hash. */
};

static int (*_Atomic open_scratch)(void);

void tw_names_spill_with(int (*open)(void))
{
    open_scratch = open;
}

bool tw_name_spill_is_possible(void)
{
    return open_scratch;
}

void tw_names_release_pages(const struct tw_names *names)
{
    if (names->spill)
        madvise(names->spill->mapped, MAPPED_BYTES, MADV_DONTNEED);
}

/* A write to a page that the disk has no room for would be a SIGBUS, so room is taken first. */
static bool allocate(int fd, size_t offset, size_t size)
{
    errno = posix_fallocate(fd, (off_t)offset, (off_t)size);
    return errno == 0;
}

static bool move_to_file(struct tw_names *names)
{
    struct tw_name_spill *spill = calloc(1, sizeof *spill);
    size_t ends_bytes = names->ends.count * sizeof *names->ends.items;
    int fd = spill ? open_scratch() : -1;
    uint8_t *mapped = fd >= 0 && allocate(fd, 0, names->bytes.size + 1) &&
                              allocate(fd, ENDS_OFFSET, ends_bytes + 1)
                          ? mmap(NULL, MAPPED_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                          : MAP_FAILED;

    if (mapped == MAP_FAILED) {
        if (fd >= 0)
            close(fd);
        free(spill);
        return false;
    }
    if (names->ends.count) {
        memcpy(mapped, names->bytes.data, names->bytes.size);
        memcpy(mapped + ENDS_OFFSET, names->ends.items, ends_bytes);
    }
    free(names->bytes.data);
    free(names->ends.items);
    spill->fd = fd;
    names->bytes.data = spill->mapped = mapped;
    names->bytes.capacity = names->bytes.size;
    names->ends.items = (uint32_t *)(void *)(mapped + ENDS_OFFSET);
    names->ends.capacity = names->ends.count;
    names->spill = spill;
    return true;
}

bool tw_name_spill_reserve(struct tw_names *names, size_t size)
{
    const size_t end_bytes = sizeof *names->ends.items;

    if (!names->spill && !move_to_file(names))
        return false;
    if (names->bytes.capacity - names->bytes.size <= size) {
        if (!allocate(names->spill->fd, names->bytes.size, size + STEP_BYTES))
            return false;
        names->bytes.capacity = names->bytes.size + size + STEP_BYTES;
        tw_names_release_pages(names);
    }
    if (names->ends.capacity == names->ends.count) {
        if (!allocate(names->spill->fd, ENDS_OFFSET + names->ends.count * end_bytes, STEP_BYTES))
            return false;
        names->ends.capacity += STEP_BYTES / end_bytes;
    }
    return true;
}

/* The word of a filter that a hash has, and its bits in that. */
struct fingerprint {
    size_t word;
    uint64_t bits;
};

static struct fingerprint fingerprint_of(uint32_t hash)
{
    enum { BITS_SET = 5, BIT_NUMBER_BITS = 6 };
    uint64_t mixed = tw_hash_pair(hash, 0, TW_HASH_STABLE);
    uint64_t bits = 0;

    for (size_t i = 0; i < BITS_SET; i++, mixed >>= BIT_NUMBER_BITS)
        bits |= UINT64_C(1) << mixed % 64;
    return (struct fingerprint){ mixed % FILTER_WORDS, bits };
}

static off_t slot_offset(size_t generation, size_t slot)
{
    return (off_t)(MAPPED_BYTES + generation * GENERATION_BYTES +
                   slot * sizeof(struct tw_name_slot));
}

bool tw_name_spill_freeze(struct tw_names *names)
{
    struct tw_name_spill *spill = names->spill;
    off_t offset = slot_offset(spill->generations, 0);
    uint64_t *filter = calloc(FILTER_WORDS, sizeof *filter);

    TW_ASSERT(names->slot_mask + 1 == TW_GENERATION_SLOTS);
    if (!filter || !allocate(spill->fd, (size_t)offset, GENERATION_BYTES) ||
        pwrite(spill->fd, names->slots, GENERATION_BYTES, offset) != (ssize_t)GENERATION_BYTES) {
        free(filter);
        return false;
    }
    for (size_t i = 0; i < TW_GENERATION_SLOTS; i++) {
        struct fingerprint print = fingerprint_of(names->slots[i].hash);

        filter[print.word] |= names->slots[i].name ? print.bits : 0;
    }
    spill->filters[spill->generations++] = filter;
    memset(names->slots, 0, GENERATION_BYTES);
    return true;
}

size_t tw_name_spill_frozen(const struct tw_name_spill *spill)
{
    return spill->generations * TW_GENERATION_NAMES;
}

static bool holds(const struct tw_names *names, struct tw_name_slot slot, uint32_t hash,
                  struct tw_str text)
{
    return slot.name && slot.hash == hash && tw_str_equal(tw_names_text(names, slot.name), text);
}

static bool find_in(const struct tw_names *names, size_t generation, uint32_t hash,
                    struct tw_str text, tw_name *found)
{
    struct tw_name_slot slots[SLOTS_READ_AT_ONCE];

    if (++names->spill->reads % READS_BETWEEN_RELEASES == 0)
        tw_names_release_pages(names);
    for (size_t at = hash % TW_GENERATION_SLOTS;; at %= TW_GENERATION_SLOTS) {
        size_t count = TW_MIN(SLOTS_READ_AT_ONCE, TW_GENERATION_SLOTS - at);

        if (pread(names->spill->fd, slots, count * sizeof *slots, slot_offset(generation, at)) !=
            (ssize_t)(count * sizeof *slots))
            return false;
        for (size_t i = 0; i < count; i++, at++) {
            *found = slots[i].name;
            if (!*found || holds(names, slots[i], hash, text))
                return true;
        }
    }
}

bool tw_name_spill_find(const struct tw_names *names, uint32_t hash, struct tw_str text,
                        tw_name *found)
{
    struct tw_name_spill *spill = names->spill;
    struct tw_name_slot *recent = &spill->recent[hash % RECENT_SLOTS];
    struct fingerprint print = fingerprint_of(hash);

    *found = holds(names, *recent, hash, text) ? recent->name : TW_NO_NAME;
    for (size_t generation = 0; !*found && generation < spill->generations; generation++) {
        if ((spill->filters[generation][print.word] & print.bits) == print.bits &&
            !find_in(names, generation, hash, text, found))
            return false;
    }
    if (*found)
        *recent = (struct tw_name_slot){ hash, *found };
    return true;
}

void tw_name_spill_free(struct tw_names *names)
{
    struct tw_name_spill *spill = names->spill;

    for (size_t i = 0; i < spill->generations; i++)
        free(spill->filters[i]);
    munmap(spill->mapped, MAPPED_BYTES);
    close(spill->fd);
    free(spill);
    names->spill = NULL;
    names->bytes = (struct tw_buffer){ 0 };
    memset(&names->ends, 0, sizeof names->ends);
}
