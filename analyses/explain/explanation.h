/* The answer to "why was it slow?": how a thread spent a range, and its critical path with the
 * calls that were open on it. All times are the experiment's. */
#pragma once

#include "analyses/explain/path.h"
#include "analyses/kernel/syscalls.h"
#include "analyses/workspace/experiment.h"

enum { TW_DEFAULT_PATH_STEPS = 100000, TW_MAX_PATH_STEPS = 1000000 };

#define TW_NO_SCHEDULER_EVENTS "No scheduler events: record sched_switch and sched_waking too"

struct tw_subject {
    const struct tw_trace *trace;
    const struct tw_kernel_result *kernel;
    tw_thread_number thread;
    struct tw_range range;
};

/* Finds the thread of a tid in the given trace, or with NULL in any. A `range` of TW_ALL_TIME
 * stands for the thread's life. Fails with TW_ERR_NOT_FOUND. The experiment must have settled. */
TW_NODISCARD bool tw_subject_find(struct tw_subject *subject, struct tw_experiment *experiment,
                                  const struct tw_trace *trace, int64_t tid, struct tw_range range,
                                  struct tw_error *err);

struct tw_range tw_subject_life(const struct tw_subject *subject);

/* What steps have in common that differ only in their times. */
struct tw_step_kind {
    tw_thread_number thread;
    enum tw_activity activity;
    struct tw_waker waker;
    struct tw_syscall syscall;
    bool is_inferred;
    int64_t total_ns, count;
};

struct tw_explained_step {
    struct tw_range times;
    uint32_t kind;
};

/* Zeroed, it can be freed. It borrows from the subject's index. */
struct tw_explanation {
    struct tw_subject subject;
    struct tw_time_split split;
    TW_ARRAY(struct tw_explained_step) steps;
    TW_ARRAY(struct tw_step_kind) kinds;
    TW_ARRAY(uint32_t) longest_kinds; /* All of them, by falling total. */
    bool is_truncated; /* The last step, of unknown activity, stands for the rest of the path. */
    struct tw_syscall_namer syscalls;
    struct tw_names keys; /* Of each kind, plus one. */
};

/* Free it whatever the result. */
TW_NODISCARD bool tw_explain(struct tw_explanation *explanation, struct tw_experiment *experiment,
                             const struct tw_subject *subject, size_t max_steps,
                             const atomic_bool *cancel, struct tw_error *err);
void tw_explanation_free(struct tw_explanation *explanation);

/* A kind in words. What it lacks is empty. */
struct tw_step_text {
    int64_t tid;
    struct tw_str name, state, cause, device, syscall;
    struct tw_decoder calls; /* Sized names, from the outermost. */
    bool is_inferred;
};

struct tw_step_text tw_explanation_text(const struct tw_explanation *explanation, uint32_t kind);

/* Appends the calls with " > " between them. */
void tw_step_text_join_calls(const struct tw_step_text *text, struct tw_buffer *out);
