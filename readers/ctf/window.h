/* Runs programs on the files of streams, of which it holds a little at a time. */
#pragma once

#include "readers/common/reader.h"
#include "readers/ctf/decoder/decoder.h"

#define TW_CTF_MAX_RECORD_BYTES TW_MIB(16)
enum { TW_CTF_MAX_COST_PER_BYTE = 1024 };

struct tw_ctf_file {
    char *path;
    const char *name; /* For warnings: the part of the path that is below the opened folder. */
    uint64_t size;
    int fd; /* -1 while it is closed. */
};

/* What all the streams of a source share. They are read by one thread at a time. */
struct tw_ctf_reading {
    const struct tw_source *source;
    struct tw_notes *notes;
    size_t open_files;
    size_t window_bytes; /* How much is read at once. */
    /* Fields may take no bits, and names may be long. So that a small trace cannot make endless
     * work, its size buys this, and each run pays with its cost and its bytes. */
    uint64_t allowance;
    uint64_t last_cost;     /* Of the last run. */
    uint64_t entered_bytes; /* Of the packets so far. */
    struct tw_ctf_decoder decoder;
};

/* A zeroed one is empty. */
struct tw_ctf_window {
    const struct tw_ctf_file *file;
    uint64_t offset;
    struct tw_buffer bytes;
};

/* Bits of the packet at `offset`. They end within the file. */
struct tw_ctf_span {
    struct tw_ctf_file *file;
    uint64_t offset;
    uint64_t at, end;
};

void tw_ctf_file_close(struct tw_ctf_reading *reading, struct tw_ctf_file *file);

/* Gives the file's bytes from `offset` on: at least `least` of them, or all that are left. */
TW_NODISCARD bool tw_ctf_window_view(struct tw_ctf_window *window, struct tw_ctf_reading *reading,
                                     struct tw_ctf_file *file, uint64_t offset, size_t least,
                                     struct tw_str *bytes, struct tw_error *err);

/* Runs `program` from the start of `span`, with the cursor's clock and slots. The result is
 * TW_STEP_END if the bits cannot be decoded, and the cursor then has the fault. */
enum tw_step tw_ctf_window_run(struct tw_ctf_window *window, struct tw_ctf_reading *reading,
                               const struct tw_ctf_span *span, const struct tw_ctf_program *program,
                               struct tw_error *err);

/* Gives back the memory that a large record took. Any number of streams may each have had one. */
static inline void tw_ctf_window_trim(struct tw_ctf_window *window,
                                      const struct tw_ctf_reading *reading)
{
    if (TW_UNLIKELY(window->bytes.capacity > 3 * reading->window_bytes))
        tw_buffer_free(&window->bytes);
}
