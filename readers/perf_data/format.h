/* The numbers of the perf.data format, from Linux's include/uapi/linux/perf_event.h and
 * tools/perf/Documentation/perf.data-file-format.txt, and a cursor for its bytes. The system's
 * header is not used, since a file may come from a newer kernel. */
#pragma once

#include "base/varint.h"
#include "readers/common/subprocess/bytes.h"

#define TW_PD_MAGIC TW_STR("PERFILE2")
#define TW_PD_MAGIC_BIG_ENDIAN TW_STR("2ELIFREP")

enum tw_pd_record_type {
    TW_PD_MMAP = 1,
    TW_PD_LOST = 2,
    TW_PD_COMM = 3,
    TW_PD_EXIT = 4,
    TW_PD_FORK = 7,
    TW_PD_SAMPLE = 9,
    TW_PD_MMAP2 = 10,
    TW_PD_LOST_SAMPLES = 13,
    TW_PD_SWITCH = 14,
    TW_PD_SWITCH_CPU_WIDE = 15,
    TW_PD_KSYMBOL = 17,
    TW_PD_CALLCHAIN_DEFERRED = 22,
    TW_PD_ATTR = 64, /* From here on, perf itself writes them, and they have no time. */
    TW_PD_TRACING_DATA = 66,
    TW_PD_BUILD_ID = 67,
    TW_PD_FINISHED_ROUND = 68,
    TW_PD_AUXTRACE = 71,
    TW_PD_STAT = 76,
    TW_PD_EVENT_UPDATE = 78,
    TW_PD_FEATURE = 80,
    TW_PD_COMPRESSED = 81,
    TW_PD_COMPRESSED2 = 83,
    TW_PD_TYPE_LIMIT = 128, /* No version comes near it, so a higher type is damage. */
};

/* A record's `misc`. What its high bits mean depends on its type. */
enum {
    TW_PD_MODE_MASK = 7,
    TW_PD_MODE_KERNEL = 1,
    TW_PD_MODE_USER = 2,
    TW_PD_MODE_OTHER = 3, /* From here on: a hypervisor or a guest. */
    TW_PD_MMAP_DATA = 1 << 13,
    TW_PD_COMM_EXEC = 1 << 13,
    TW_PD_FORK_EXEC = 1 << 13,
    TW_PD_SWITCH_OUT = 1 << 13,
    TW_PD_MMAP_BUILD_ID = 1 << 14,
    TW_PD_BUILD_ID_SIZE = 1 << 15,
    TW_PD_LOST_BY_FILTER = 1 << 15,
};

/* An attribute's `sample_type`. */
enum {
    TW_PD_HAS_IP = 1 << 0,
    TW_PD_HAS_TID = 1 << 1,
    TW_PD_HAS_TIME = 1 << 2,
    TW_PD_HAS_ADDR = 1 << 3,
    TW_PD_HAS_READ = 1 << 4,
    TW_PD_HAS_CALLCHAIN = 1 << 5,
    TW_PD_HAS_ID = 1 << 6,
    TW_PD_HAS_CPU = 1 << 7,
    TW_PD_HAS_PERIOD = 1 << 8,
    TW_PD_HAS_STREAM_ID = 1 << 9,
    TW_PD_HAS_RAW = 1 << 10,
    TW_PD_HAS_BRANCHES = 1 << 11,
    TW_PD_HAS_USER_REGS = 1 << 12,
    TW_PD_HAS_USER_STACK = 1 << 13,
    TW_PD_HAS_WEIGHT = 1 << 14,
    TW_PD_HAS_DATA_SRC = 1 << 15,
    TW_PD_HAS_IDENTIFIER = 1 << 16,
    TW_PD_HAS_WEIGHT_STRUCT = 1 << 24,
};

/* Its `read_format`. */
enum {
    TW_PD_READ_TIMES = 1 << 0 | 1 << 1,
    TW_PD_READ_ID = 1 << 2,
    TW_PD_READ_GROUP = 1 << 3,
    TW_PD_READ_LOST = 1 << 4,
};

/* Its `branch_sample_type`. */
enum {
    TW_PD_BRANCH_CALL_STACK = 1 << 11,
    TW_PD_BRANCH_HW_INDEX = 1 << 17,
    TW_PD_BRANCH_COUNTERS = 1 << 19,
};

enum { TW_PD_RECORD_HEADER_BYTES = 8, TW_PD_BRANCH_BYTES = 24 };

/* Reading past the end gives zeros and sets `in.failed`. */
struct tw_pd_cursor {
    struct tw_decoder in;
    bool big_endian;
};

struct tw_pd_record {
    uint32_t type;
    uint16_t misc;
    struct tw_str body;
    uint64_t offset; /* In the file: its own, or that of the compressed record that ends it. */
};

static inline struct tw_pd_cursor tw_pd_cursor_of(struct tw_str bytes, bool big_endian)
{
    return (struct tw_pd_cursor){ tw_decoder_of(bytes), big_endian };
}

static inline struct tw_str tw_pd_bytes(struct tw_pd_cursor *cursor, uint64_t size)
{
    return tw_decode_bytes(&cursor->in, size);
}

/* `count` comes from the file, so the product must not wrap. */
static inline struct tw_str tw_pd_array(struct tw_pd_cursor *cursor, uint64_t count, size_t size)
{
    return tw_pd_bytes(cursor, count > UINT32_MAX ? UINT64_MAX : count * size);
}

static inline struct tw_str tw_pd_rest(struct tw_pd_cursor *cursor)
{
    return tw_pd_bytes(cursor, tw_decoder_left(&cursor->in));
}

static inline uint64_t tw_pd_number(struct tw_pd_cursor *cursor, size_t size)
{
    struct tw_str bytes = tw_pd_bytes(cursor, size);

    return bytes.size ? tw_load_unsigned(bytes.data, size, cursor->big_endian) : 0;
}

static inline uint64_t tw_pd_u64(struct tw_pd_cursor *cursor)
{
    return tw_pd_number(cursor, 8);
}

static inline uint32_t tw_pd_u32(struct tw_pd_cursor *cursor)
{
    return (uint32_t)tw_pd_number(cursor, 4);
}

/* Text without the NULs that pad it. */
static inline struct tw_str tw_pd_text(struct tw_str bytes)
{
    return tw_str_take_until(&bytes, '\0');
}

/* How many bytes the fields of `wanted` take, of those in `present`. Each has eight. */
static inline size_t tw_pd_size_of(uint64_t present, uint64_t wanted)
{
    return 8 * (size_t)__builtin_popcountll(present & wanted);
}
