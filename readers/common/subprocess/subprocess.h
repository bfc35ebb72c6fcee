/* The daemon's side of a reader whose library runs in a child program (see sender.h). A format's
 * `open` returns a subprocess, and the functions below serve as its `close`, `read` and `parse`. If
 * the child crashes or hangs, the events that it had sent are kept, with a warning. */
#pragma once

#include "base/os/child.h"
#include "base/os/files.h"
#include "readers/common/reader.h"

struct tw_subprocess {
    const struct tw_source *source;
    struct tw_notes notes; /* The format's own, found before the child starts. */
    struct tw_child *child;
    uint64_t records;
    int64_t last_ns;
    bool ended;
};

struct tw_subprocess *tw_subprocess_create(const struct tw_source *source, struct tw_error *err);

/* Starts the program of `options`, with limits that suit a source of this size, and sends it
 * `request` unless that is NULL. */
TW_NODISCARD bool tw_subprocess_start(struct tw_subprocess *subprocess,
                                      struct tw_child_options options, uint64_t source_bytes,
                                      const struct tw_buffer *request, struct tw_error *err);

void tw_subprocess_close(void *reader);
enum tw_step tw_subprocess_read(void *reader, struct tw_chunk *chunk, struct tw_batch *batch,
                                struct tw_error *err);
bool tw_subprocess_parse(const void *reader, const struct tw_chunk *chunk, struct tw_batch *batch,
                         struct tw_error *err);

/* A message is a block of events, the batch's notes, and then this. */
struct tw_subprocess_trailer {
    uint64_t block_bytes;
    uint64_t records; /* So far. */
    int64_t last_ns;
    uint64_t done, total; /* Progress, in any unit. */
};
