/* The streaming half of the disk analysis. Its builder is a subscriber. */
#pragma once

#include "analyses/engine/analysis.h"

void *tw_disk_recorder_begin(const struct tw_build *build, struct tw_error *err);
bool tw_disk_recorder_finish(void *builder, struct tw_range span, struct tw_error *err);
void tw_disk_recorder_discard(void *builder);
