/* The streaming half of the futex analysis. */
#pragma once

#include "analyses/engine/analysis.h"

void *tw_futex_recorder_begin(const struct tw_build *build, struct tw_error *err);
bool tw_futex_recorder_consume(void *builder, const struct tw_feed *feed, struct tw_error *err);
bool tw_futex_recorder_finish(void *builder, struct tw_range span, struct tw_error *err);
void tw_futex_recorder_discard(void *builder);
