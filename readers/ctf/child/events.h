/* Turns the library's events into ours, by a plan that is made once for each class of event. */
#pragma once

#include "base/map.h"
#include "readers/common/linux/plan.h"
#include "readers/common/subprocess/sender.h"
#include "readers/ctf/child/containers.h"
#include "readers/ctf/child/values.h"

/* What an event's stream tells. */
struct tw_ctf_origin {
    bool is_kernel;
    struct tw_kernel kernel;
    int16_t cpu;
    char host[72]; /* May be empty. */
};

struct tw_ctf_class;

/* A zeroed one needs only its sender. It lives as long as the program. */
struct tw_ctf_events {
    struct tw_sender *sender;
    struct tw_map by_class;
    TW_ARRAY(struct tw_ctf_class *) classes;
    /* LTTng's kernel events do not name their thread, unless asked to. The last switch does. */
    struct tw_ctf_cpu running[TW_MAX_CPUS];
    struct tw_ctf_containers containers;
    const struct tw_ctf_origin
        *main; /* Of the trace's own host: the kernel's, or else the first. */
    bool has_other_hosts;
};

/* For each stream, before any event. `origin` must stay in place. */
void tw_ctf_events_begin(struct tw_ctf_events *events, const struct tw_ctf_origin *origin);

TW_NODISCARD bool tw_ctf_events_add(struct tw_ctf_events *events, const bt_event *source,
                                    const struct tw_ctf_origin *origin, int64_t ts_ns,
                                    struct tw_error *err);

void tw_ctf_events_lost(struct tw_ctf_events *events, const struct tw_ctf_origin *origin);
void tw_ctf_events_ended(struct tw_ctf_events *events, const struct tw_ctf_origin *origin);
