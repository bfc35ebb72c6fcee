/* Where a trace.dat file keeps each CPU's data, and what it says of its machine. libtracecmd tells
 * neither, and cannot be trusted to notice that a file is cut. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/event/event.h"
#include "base/str.h"

#define TW_DAT_MAGIC TW_STR("\x17\x08\x44tracing")

enum { TW_DAT_MAX_EXTENTS = 1 << 16 };
enum { TW_DAT_BUFFER = 3 /* The id of its option and its section. */, TW_DAT_IS_COMPRESSED = 1 };

struct tw_dat_extent {
    int instance; /* The library's number for it, or -1 for the top buffer. */
    int cpu;
    uint32_t page_bytes;
    uint64_t offset, size;
    uint64_t size_at;    /* Where the file states `size`. */
    uint64_t plain_size; /* Once decompressed. */
    bool is_cut;
};

struct tw_dat_layout {
    uint64_t file_size;
    /* If version 7's chain of options breaks off: where its last whole section names the next. */
    uint64_t broken_link_at;
    uint32_t page_bytes;
    unsigned version;
    bool big_endian;
    bool is_compressed;
    bool is_cut;          /* Some data lies beyond the end; the extents are what is there. */
    bool clock_is_scaled; /* The file says how its clock's ticks become nanoseconds. */
    char compression[16]; /* Empty in version 6. */
    char uname[256];      /* "Linux host 6.1.0 x86_64", or empty. */
    char clock[32];
    const char *tick_clock; /* The clock of a buffer whose times are not nanoseconds, or NULL. */
    bool cpu_is_empty[TW_MAX_CPUS]; /* In the top buffer, as far as the file's statistics tell. */
    TW_ARRAY(struct tw_dat_extent) extents;
};

/* Fails with a message that says what is wrong, but not with which file. Either way, the caller
 * frees `layout->extents.items`. */
TW_NODISCARD bool tw_dat_layout_read(int fd, struct tw_dat_layout *layout, struct tw_error *err);
