/* Puts binder's events together into calls: the streaming half of the analysis. */
#pragma once

#include "analyses/engine/analysis.h"

void *tw_binder_begin(const struct tw_build *build, struct tw_error *err);
bool tw_binder_consume(void *builder, const struct tw_feed *feed, struct tw_error *err);
bool tw_binder_finish(void *builder, struct tw_range span, struct tw_error *err);
void tw_binder_discard(void *builder);
