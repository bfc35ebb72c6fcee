/* What a workqueue's tracepoints say of an item, however a tracer wrote it down. */
#pragma once

#include "base/event/subscription.h"

/* The `fields` of a topic of workqueue_queue_work or workqueue_execute_* events. */
#define TW_WORK_FIELDS                                                                             \
    {                                                                                              \
        "work", "struct", "function", "workqueue", "text"                                          \
    }

/* Its texts borrow from the match, or from itself. */
struct tw_work_event {
    uint64_t work;           /* Its address, or the kernel's hash of that. Items reuse them. */
    struct tw_str function;  /* A symbol or an address in hexadecimal; or empty. */
    struct tw_str workqueue; /* Empty unless the event has its name. */
    struct tw_label address;
};

/* False if it names no item. */
bool tw_work_event_read(const struct tw_match *match, struct tw_work_event *item);
