/* A line of JSON for each request. It never waits for a reader: a line that cannot be written at
 * once is dropped, and counted. Thread-safe. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Any text may be NULL, or hostile. */
struct tw_access {
    const char *client, *forwarded_for, *user, *method, *path;
    unsigned status;
    uint64_t received_bytes, sent_bytes;
    int64_t duration_us;
};

struct tw_access_log;

/* "-" is standard output. `path` must outlive it. */
struct tw_access_log *tw_access_log_open(const char *path, struct tw_error *err);
void tw_access_log_close(struct tw_access_log *log); /* Accepts NULL. */

/* After the file was rotated. If that fails, the old file stays in use. */
void tw_access_log_reopen(struct tw_access_log *log);

void tw_access_log_write(struct tw_access_log *log, const struct tw_access *access);
uint64_t tw_access_log_dropped(struct tw_access_log *log);
