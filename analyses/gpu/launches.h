/* The host's latest calls to the GPU's runtime, by correlation id, each with the operator that made
 * it. Any of them may turn out to be a launch: only an activity with its id tells. */
#pragma once

#include "analyses/common/processes/model.h"

/* Far more than a driver queues before it makes the host wait. */
enum { TW_KEPT_LAUNCHES = 1 << 17 };

struct tw_launch {
    int64_t correlation;
    struct tw_range call;
    tw_thread_number thread;
    tw_name operator_name;
    uint8_t operation; /* An enum tw_operation, from an "nccl:" annotation around it. */
};

/* An operator, or such an annotation. */
struct tw_scope {
    struct tw_range call;
    tw_name operator_name;
    uint8_t operation;
};

/* Zeroed, it is empty. Give it calls in the order of their starts. */
struct tw_launches {
    TW_ARRAY(struct tw_launch) ring;
    uint64_t count, settled;
    /* A chained hash table of the ring. Its links are places there, plus one. */
    uint32_t *first_links, *next_links;
    TW_ARRAY(struct tw_open_scopes) open_scopes; /* By thread. */
};

void tw_launches_free(struct tw_launches *launches);

/* These two are false if memory ran out. */
TW_NODISCARD bool tw_launches_add(struct tw_launches *launches, struct tw_launch launch);
TW_NODISCARD bool tw_launches_enter(struct tw_launches *launches, tw_thread_number thread,
                                    struct tw_scope scope);

/* Gives the calls so far their operators. Call it whenever time moves on, and no sooner: of the
 * events of one instant, a launch may come before its operator. */
void tw_launches_settle(struct tw_launches *launches);

/* Valid until the next is added. NULL if there is none. */
const struct tw_launch *tw_launches_find(const struct tw_launches *launches, int64_t correlation);
