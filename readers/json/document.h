/* Walks the outside of a JSON trace, and hands out its events and its ftrace text in chunks. */
#pragma once

#include "readers/common/reader.h"

/* A file may hold this many documents, lists and texts, counting each restart after damage. */
enum { TW_MAX_DOCUMENT_PARTS = 10000 };

/* A chunk's `form`. Events are elements of the list, and the last two forms are the values of
 * those members. Both are padded for a scanner. */
enum tw_json_form {
    TW_FORM_NOTHING,
    TW_FORM_EVENTS,
    TW_FORM_LAST_EVENTS,
    TW_FORM_FTRACE,
    TW_FORM_STACK_FRAMES,
    TW_FORM_SAMPLES,
};

struct tw_document;

struct tw_document *tw_document_open(const struct tw_source *source, struct tw_error *err);
void tw_document_close(struct tw_document *document); /* Accepts NULL. */

/* A reader's `read`. The chunk's `shift_ns` is to be added to the times in it. */
enum tw_step tw_document_read(struct tw_document *document, struct tw_chunk *chunk,
                              struct tw_batch *batch, struct tw_error *err);
