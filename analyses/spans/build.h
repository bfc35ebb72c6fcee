/* Builds the analysis's file in bounded memory. Spans come in the order of time, and are sorted
 * through the disk three times: by trace id, to assemble each request; by the requests' starts, to
 * store them; and, only their ids, for the index. */
#pragma once

#include "analyses/spans/analysis.h"

void *tw_spans_begin(const struct tw_build *build, struct tw_error *err);
bool tw_spans_consume(void *state, const struct tw_feed *feed, struct tw_error *err);
bool tw_spans_finish(void *state, struct tw_range span, struct tw_error *err);
void tw_spans_discard(void *state);

/* The result of a file that those wrote. */
void *tw_spans_open(struct tw_store *store, const void *const *sources, struct tw_error *err);
void tw_spans_close(void *result);
