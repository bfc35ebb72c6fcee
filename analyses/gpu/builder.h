/* Builds the analysis's file from the events of PyTorch's profiler, Kineto, in one pass. */
#pragma once

#include "analyses/engine/analysis.h"

void *tw_gpu_begin(const struct tw_build *build, struct tw_error *err);
bool tw_gpu_consume(void *data, const struct tw_feed *feed, struct tw_error *err);
bool tw_gpu_finish(void *data, struct tw_range span, struct tw_error *err);
void tw_gpu_discard(void *data);
