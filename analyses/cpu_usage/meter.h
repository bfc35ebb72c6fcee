/* The CPU usage analysis while it is built. */
#pragma once

#include "analyses/cpu_usage/analysis.h"

void *tw_meter_begin(const struct tw_build *build, struct tw_error *err);
bool tw_meter_consume(void *builder, const struct tw_feed *feed, struct tw_error *err);
bool tw_meter_finish(void *builder, struct tw_range span, struct tw_error *err);
void tw_meter_discard(void *builder);
