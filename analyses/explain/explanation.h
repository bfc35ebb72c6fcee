/* The answer to "why was it slow?": how a subject spent a range, and its critical path. All times
 * are the experiment's. */
#pragma once

#include "analyses/common/causes/walk.h"
#include "analyses/explain/subject.h"
#include "analyses/kernel/split.h"

/* Zeroed, it can be freed. It borrows from the experiment. */
struct tw_explanation {
    struct tw_subject subject;
    struct tw_cell tid; /* Null unless the subject is on a thread. */
    struct tw_str name; /* Of that thread or other place. It may be in `subject`. */
    bool is_scheduled;  /* Otherwise all of `split` is unknown. */
    struct tw_time_split split;
    struct tw_critical_path path;
};

/* Explains the `subject` that the caller has set. Free it whatever the result. */
TW_NODISCARD bool tw_explain_subject(struct tw_explanation *explanation,
                                     struct tw_cause_sources *sources, size_t max_steps,
                                     struct tw_error *err);

/* The same after finding the subject. */
TW_NODISCARD bool tw_explain(struct tw_explanation *explanation, struct tw_experiment *experiment,
                             const struct tw_subject_choice *choice, size_t max_steps,
                             struct tw_error *err);
void tw_explanation_free(struct tw_explanation *explanation);
