/* Puts records in order of time, so that each sample meets the mappings and names of its instant.
 *
 * perf empties each CPU's buffer in turn, and marks the end of each such round. No record is older
 * than the newest of the round before the last, so all up to that time can be let out. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "readers/perf_data/format.h"

/* Past this, the older half is let out early. */
enum { TW_PD_QUEUE_BYTES = 64 << 20 };

struct tw_pd_queued {
    uint64_t time, offset;
    uint32_t at; /* Of its body in `bodies`. */
    uint16_t size, misc;
    uint8_t type;
};

typedef TW_ARRAY(struct tw_pd_queued) tw_pd_queued_list;

/* Zeroed, it is empty. */
struct tw_pd_queue {
    tw_pd_queued_list records;
    tw_pd_queued_list spare; /* Room to sort them in. */
    struct tw_buffer bodies;
    size_t taken, ready; /* The records between these are in order, and may be taken. */
    uint64_t newest, newest_of_last_round;
    uint64_t forced_until; /* The latest time that was let out early. */
};

void tw_pd_queue_free(struct tw_pd_queue *queue);

/* These three may be called only when nothing can be taken. False if memory ran out. */
TW_NODISCARD bool tw_pd_queue_add(struct tw_pd_queue *queue, const struct tw_pd_record *record,
                                  uint64_t time);
void tw_pd_queue_end_round(struct tw_pd_queue *queue);
void tw_pd_queue_end(struct tw_pd_queue *queue);

/* False if no record is ready. The record is valid until the next call. */
bool tw_pd_queue_take(struct tw_pd_queue *queue, struct tw_pd_record *record, uint64_t *time);
