/* The members of a JSON trace other than its events. */
#pragma once

#include "base/event/notes.h"

/* A document's "baseTimeNanoseconds". Zeroed, it is that of a document that gives none. */
struct tw_time_base {
    int64_t ns;
    bool is_given;
};

/* Makes properties of a member that describes the trace, and warns of one that holds data.
 * `value` is its start, padded for a scanner. */
void tw_note_document_member(struct tw_notes *notes, struct tw_time_base *base, struct tw_str key,
                             struct tw_str value, struct tw_place place);

/* The same for a member of PyTorch's "distributedInfo": the rank, the world's size, the groups. */
void tw_note_job_member(struct tw_notes *notes, struct tw_str key, struct tw_str value);
