/* What the members around the event list say about the recording. */
#pragma once

#include "base/notes.h"

/* `value` is the padded start of the member's value. Plain values, and those directly inside
 * `metadata` and `otherData`, become the properties "metadata.KEY". */
void tw_note_document_member(struct tw_notes *notes, struct tw_str key, struct tw_str value);
