/* The members of a JSON trace other than its events. */
#pragma once

#include "base/event/notes.h"

/* What the times in a file's documents count from. Zeroed, it is ready. */
struct tw_time_bases {
    int64_t present_ns; /* Of the document being read; 0 unless it tells. */
    int64_t first_ns;
    bool has_first, is_set;
};

/* Makes properties of a member that describes the trace, and warns of one that holds data.
 * `value` is its start, padded for a scanner. */
void tw_note_document_member(struct tw_notes *notes, struct tw_time_bases *bases, struct tw_str key,
                             struct tw_str value, struct tw_place place);

/* Call it after each document that had events. */
void tw_note_document_end(struct tw_notes *notes, struct tw_time_bases *bases,
                          struct tw_place place);
