/* What alignment.c works out, and alignment_report.c tells. */
#pragma once

#include "analyses/workspace/alignment.h"
#include "analyses/workspace/clocks/join.h"
#include "base/os/pool.h"

enum tw_alignment_state { TW_ALIGNMENT_UNSTARTED, TW_ALIGNMENT_RUNNING, TW_ALIGNMENT_ENDED };

struct tw_alignment {
    atomic_uint references;
    _Atomic enum tw_alignment_state state;
    atomic_bool met_damage; /* Until a caller has been told. */
    _Atomic int64_t started_ms;
    pthread_mutex_t lock; /* Only for `ended`, and for setting a version's spans. */
    pthread_cond_t ended;
    struct tw_job job;

    /* The work writes the rest, which is read only once it has ended. */
    struct tw_error failure; /* Its code is 0 if all went well. */
    struct tw_clock_evidence evidence;
    struct tw_clock_fit *fits; /* One for each pair of the evidence. */
    struct tw_placement traces[];
};

/* The alignment of the trace's experiment if it has ended, or else NULL. */
const struct tw_alignment *tw_trace_alignment(const struct tw_trace *trace);
