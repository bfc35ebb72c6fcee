/* The events analysis while it is built. */
#pragma once

#include "analyses/events/analysis.h"

void *tw_census_begin(const struct tw_build *build, struct tw_error *err);
bool tw_census_consume(void *builder, const struct tw_feed *feed, struct tw_error *err);
bool tw_census_finish(void *builder, struct tw_range span, struct tw_error *err);
void tw_census_discard(void *builder);
