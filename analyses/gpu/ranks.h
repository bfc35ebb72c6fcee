/* The ranks of an experiment: which trace is which rank of which job, and who met in a collective.
 * Nothing is paired ahead of time: each question costs a binary search in each rank. */
#pragma once

#include "analyses/gpu/result.h"
#include "analyses/workspace/experiment.h"

struct tw_rank {
    const struct tw_gpu *gpu; /* NULL if the trace has no activities. The rest is then zero. */
    const struct tw_notes *notes;
    struct tw_clock_map clock;
    int32_t number;
    int32_t world_size; /* Or 0. */
    bool is_given;      /* The file says its number. Those that do not are numbered in order. */
    /* The first trace of its job. A number that occurs again belongs to another run. */
    uint32_t job;
    uint32_t run;
};

/* One for each trace, in their order. Zeroed, it is empty, and it needs no freeing. */
struct tw_ranks {
    size_t count;
    struct tw_rank items[TW_MAX_EXPERIMENT_TRACES];
};

/* Adds the next trace. `gpu` may be NULL. `notes` are those of its events. */
void tw_ranks_add(struct tw_ranks *ranks, const struct tw_gpu *gpu, const struct tw_notes *notes,
                  struct tw_clock_map clock);

/* Adds all of a settled experiment. */
TW_NODISCARD bool tw_ranks_of(struct tw_ranks *ranks, const struct tw_experiment *experiment,
                              struct tw_error *err);

static inline bool tw_ranks_are_peers(const struct tw_ranks *ranks, size_t a, size_t b)
{
    return a != b && ranks->items[a].gpu && ranks->items[b].gpu &&
           ranks->items[a].job == ranks->items[b].job;
}

/* Whether the trace is one of several ranks, open or not, so that its number is worth saying. */
bool tw_rank_has_peers(const struct tw_ranks *ranks, size_t trace);

struct tw_part {
    uint32_t trace;
    const struct tw_collective *collective;
    int64_t start_ns; /* On the experiment's axis. */
};

/* The parts of one collective. */
struct tw_meeting {
    size_t count;
    struct tw_part parts[TW_MAX_EXPERIMENT_TRACES]; /* The one that was asked about is first. */
    size_t last;                                    /* The place of the last to start. */
};

void tw_ranks_meet(const struct tw_ranks *ranks, size_t trace,
                   const struct tw_collective *collective, struct tw_meeting *meeting);

/* How many ranks take part in it, open or not; 0 if the trace does not tell. */
size_t tw_group_size(const struct tw_rank *rank, const struct tw_collective *collective);
