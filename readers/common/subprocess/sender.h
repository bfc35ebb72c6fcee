/* The child's side of readers/common/subprocess/subprocess.h: merges a library's streams by time,
 * and sends their events. A stream that fails, even by a crash in the library, ends alone, with a
 * warning. */
#pragma once

#include "base/event/batch_codec.h"
#include "readers/common/subprocess/subprocess.h"

/* A zeroed one is ready. It lives as long as the program. */
struct tw_sender {
    struct tw_batch batch;
    uint64_t batches_sent;
    uint64_t done, total; /* Progress, which the format updates. */
    struct tw_subprocess_trailer trailer;
    struct tw_codec *codec;
    struct tw_buffer message;
};

/* Text that many events share, interned once for each batch. */
struct tw_shared_name {
    struct tw_str text;
    uint64_t batch; /* From 1. */
    tw_name name;
};

static inline tw_name tw_sender_name(struct tw_sender *sender, struct tw_shared_name *shared)
{
    if (TW_UNLIKELY(shared->batch != sender->batches_sent + 1)) {
        shared->batch = sender->batches_sent + 1;
        shared->name = tw_batch_intern(&sender->batch, shared->text);
    }
    return shared->name;
}

/* Streams are numbered from 0, and at equal times the lower number goes first. */
struct tw_streams {
    void *context;
    size_t count;
    /* Moves to the stream's next item and gives its time. A failure is damage to this stream. */
    enum tw_step (*advance)(void *context, size_t stream, int64_t *ts_ns, struct tw_error *err);
    /* Adds that item to the sender's batch. A failure ends the whole reading. */
    bool (*add)(void *context, size_t stream, int64_t ts_ns, struct tw_error *err);
    const char *(*name)(void *context, size_t stream); /* For warnings. */
};

/* Sends all their events, and the notes of the sender's batch. */
TW_NODISCARD bool tw_sender_merge(struct tw_sender *sender, const struct tw_streams *streams,
                                  struct tw_error *err);

/* Runs `work`. A fault or an abort in it is a failure with TW_ERR_UNREADABLE, after which whatever
 * it was using must be left alone. Calls may nest. */
TW_NODISCARD bool tw_survive_crash(bool (*work)(void *context, struct tw_error *err), void *context,
                                   struct tw_error *err);

/* The libraries map their files, and would keep all that they have read of them resident. */
void tw_release_mapped_pages(void);
