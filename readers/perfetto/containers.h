/* A program in a container writes the ids of its own pid namespace. These give the host's. */
#pragma once

#include "base/array.h"
#include "base/event/event.h"
#include "base/map.h"
#include "readers/common/protobuf.h"

struct tw_perfetto;

/* A thread or a process. What it lacks is TW_NO_ID. */
struct tw_task {
    int64_t pid, tid;
    bool has_inner_tid; /* The trace does not tell the host's id for the thread. */
};

#define TW_NO_TASK ((struct tw_task){ TW_NO_ID, TW_NO_ID })

/* A zeroed set is empty. The survey fills it. */
struct tw_containers {
    struct tw_map facts;
};

void tw_survey_process_tree(struct tw_perfetto *in, const struct tw_message *tree);
void tw_survey_described_pid(struct tw_perfetto *in, int32_t trusted_pid, int64_t pid);

/* For ids that the process `trusted_pid` wrote, which is 0 if it is not known. */
struct tw_task tw_host_task(struct tw_perfetto *in, int32_t trusted_pid, struct tw_task task);

/* The pid that the process has for itself, which is the same outside a container. */
int64_t tw_inner_pid(const struct tw_perfetto *in, int32_t trusted_pid);

/* For the pid in a marker that the host's thread `tid` wrote. */
int64_t tw_host_marker_pid(struct tw_perfetto *in, int64_t tid, int64_t pid);

/* Sets the event's ids, and the flags that go with them. */
void tw_place_event(struct tw_perfetto *in, struct tw_event *event, struct tw_task task);
