#include "readers/common/linux/block.h"

enum { DEVICE, SECTOR, SECTORS, RWBS, ERROR, TEXT }; /* As in TW_BLOCK_FIELDS. */
enum { MAJOR_LIMIT = 1 << 12, LOOP_MAJOR = 7, USER_MINOR_BITS = 8 };

/* A leading F before the operation is a flush that precedes it. */
static char operation_of_letters(struct tw_str letters)
{
    const bool has_flush = tw_str_take_char(&letters, 'F');

    if (letters.size && letters.data[0] && strchr("WDR", letters.data[0]))
        return letters.data[0];
    return has_flush ? 'F' : 'N';
}

/* LTTng has bits for the letters, and since 2.13 names for those. */
static char operation_of(const struct tw_match *match)
{
    static const struct {
        int64_t bits;
        const char *name;
        char letter;
    } flags[] = { { 2, "DISCARD", 'D' },
                  { 1, "WRITE", 'W' },
                  { 4, "READ", 'R' },
                  { 8, "RAHEAD", 'R' },
                  { 256 | 1024, "FLUSH", 'F' } };
    struct tw_str text = TW_STR("");
    int64_t bits = 0;

    if (!tw_match_integer(match, RWBS, &bits) && tw_match_text(match, RWBS, &text) &&
        !tw_str_find(text, TW_STR("RWBS_FLAG_")))
        return operation_of_letters(text);
    for (size_t i = 0; i < TW_ARRAY_LEN(flags); i++) {
        if (bits & flags[i].bits || tw_str_find(text, tw_str_of(flags[i].name)))
            return flags[i].letter;
    }
    return 'N';
}

/* Perfetto writes a device as user space does: the minor's low byte, the major, and the rest of the
 * minor. Read in the kernel's way, that is either no disk, or a high minor of a low major, which no
 * driver with a request queue has. */
static uint32_t device_of(uint32_t written)
{
    const uint32_t top = written >> TW_MINOR_BITS;
    const uint32_t middle = written >> USER_MINOR_BITS & (MAJOR_LIMIT - 1);

    if (top >= LOOP_MAJOR || !middle)
        return written;
    return middle << TW_MINOR_BITS | top << USER_MINOR_BITS | (written & UINT8_MAX);
}

/* "8,0 WS 4096 () 5289135 + 8 [comm]". A completion has no size before its command, and its error
 * in the brackets. Newer kernels put a priority before those. */
static bool read_printed(struct tw_str text, struct tw_block_event *block)
{
    int64_t major;
    int64_t minor;
    int64_t number = 0;

    if (!tw_str_take_digits(&text, &major) || !tw_str_take_char(&text, ',') ||
        !tw_str_take_digits(&text, &minor) || !tw_str_take_blanks(&text) || major >= MAJOR_LIMIT ||
        minor >> TW_MINOR_BITS)
        return false;
    block->device = (uint32_t)(major << TW_MINOR_BITS | minor);
    block->operation = operation_of_letters(tw_str_take_until(&text, ' '));
    tw_str_take_until(&text, ')');
    tw_str_take_blanks(&text);
    if (tw_str_to_int(tw_str_take_until(&text, ' '), &number))
        block->sector = (uint64_t)number;
    if (!tw_str_take(&text, TW_STR("+ ")) || !tw_str_take_digits(&text, &number) ||
        number > UINT32_MAX)
        return false;
    block->sectors = (uint32_t)number;
    tw_str_take_until(&text, '[');
    if (tw_str_take_int(&text, &number))
        block->error = (int32_t)number;
    return true;
}

bool tw_block_event_read(const struct tw_match *match, struct tw_block_event *block)
{
    int64_t device;
    int64_t sector = -1;
    int64_t sectors;
    int64_t error = 0;
    struct tw_str text;

    *block = (struct tw_block_event){ .sector = UINT64_MAX };
    if (!tw_match_integer(match, DEVICE, &device) || !tw_match_integer(match, SECTORS, &sectors))
        return tw_match_text(match, TEXT, &text) && read_printed(text, block);
    tw_match_integer(match, SECTOR, &sector);
    tw_match_integer(match, ERROR, &error);
    *block = (struct tw_block_event){ device_of((uint32_t)device), (uint64_t)sector,
                                      (uint32_t)sectors, operation_of(match), (int32_t)error };
    return (uint64_t)device <= UINT32_MAX && (uint64_t)sectors <= UINT32_MAX;
}
