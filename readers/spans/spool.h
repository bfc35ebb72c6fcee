/* A queue of the parts that wait for their context. Past a few MiB it goes to a scratch file. */
#pragma once

#include <stdio.h>

#include "readers/spans/parts.h"

/* Start with `folder` set. Add parts, take them all, and then it can be used again. */
struct tw_spool {
    const char *folder;
    struct tw_buffer memory; /* The first parts; later, the one last read from the file. */
    size_t taken_bytes;
    FILE *file;
    uint64_t filed_count; /* Of the parts in the file that have not been taken. */
    bool reads_file;
};

void tw_spool_free(struct tw_spool *spool);
TW_NODISCARD bool tw_spool_add(struct tw_spool *spool, const struct tw_part *part,
                               struct tw_error *err);

/* The part's bytes are valid until the next call, and can be scanned as JSON. */
enum tw_step tw_spool_take(struct tw_spool *spool, struct tw_part *part, struct tw_error *err);
