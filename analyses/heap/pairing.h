/* Pairs frees with allocations, and writes the heap analysis's file.
 *
 * Any number of allocations may be live, so they are not kept in a table. The calls are sorted by
 * address, which brings each free next to its allocation, and the pairs are sorted back by time. */
#pragma once

#include "analyses/common/processes/model.h"
#include "storage/sort/record_sorter.h"

struct tw_heap_call {
    int64_t ts_ns;
    int64_t bytes;
    tw_thread_number thread;
    uint32_t function; /* enum tw_heap_function */
};

enum tw_heap_function {
    TW_HEAP_MALLOC,
    TW_HEAP_CALLOC,
    TW_HEAP_REALLOC,
    TW_HEAP_MEMALIGN,
    TW_HEAP_POSIX_MEMALIGN,
    TW_HEAP_FREE,
    TW_HEAP_FUNCTIONS
};

/* Zeroed, it is empty, and it takes no memory until it is used. */
struct tw_heap_pairing {
    struct tw_record_sorter *by_address;
    uint64_t calls, allocations;
    uint64_t clashes; /* Allocations of an address that another thread was known to hold. */
    struct tw_live_address *recent;
};

void tw_heap_pairing_free(struct tw_heap_pairing *pairing);

/* Calls must come in time order. */
TW_NODISCARD bool tw_heap_pairing_add(struct tw_heap_pairing *pairing, const struct tw_build *build,
                                      uint64_t address, const struct tw_heap_call *call,
                                      struct tw_error *err);

TW_NODISCARD bool tw_heap_pairing_finish(struct tw_heap_pairing *pairing,
                                         const struct tw_build *build, struct tw_range span,
                                         struct tw_error *err);
