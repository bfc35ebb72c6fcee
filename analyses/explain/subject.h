/* What to explain: from a user's words to a place and a range on the experiment's axis. */
#pragma once

#include "analyses/common/causes/sources.h"

/* It borrows its texts. */
struct tw_subject_choice {
    struct tw_subject_request request; /* A range of TW_ALL_TIME stands for a thread's life. */
    const char *trace;                 /* A name or UUID, or NULL for any. */
    bool has_tid;
    int64_t tid;
};

/* Reads all parameters but the range, which it leaves alone. */
TW_NODISCARD bool tw_subject_choice_read(struct tw_subject_choice *choice, const json_t *params,
                                         struct tw_error *err);

/* Whether it asks for a thread over the range, and not for a call or a span. */
bool tw_subject_choice_is_thread(const struct tw_subject_choice *choice);

/* Fails with TW_ERR_NOT_FOUND, or with TW_ERR_INVALID if a name fits several threads. */
TW_NODISCARD bool tw_subject_find(struct tw_cause_sources *sources,
                                  const struct tw_subject_choice *choice,
                                  struct tw_subject *subject, struct tw_error *err);

/* Of a subject that was found, and is a thread. */
struct tw_range tw_subject_life(const struct tw_cause_sources *sources,
                                const struct tw_subject *subject);
const struct tw_processes *tw_subject_processes(const struct tw_cause_sources *sources,
                                                const struct tw_subject *subject);
