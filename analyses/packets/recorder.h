/* Builds the file of the packets analysis. These are the streaming functions of its descriptor. */
#pragma once

#include "analyses/packets/analysis.h"

void *tw_packets_begin(const struct tw_build *build, struct tw_error *err);
bool tw_packets_consume(void *builder, const struct tw_feed *feed, struct tw_error *err);
bool tw_packets_finish(void *builder, struct tw_range span, struct tw_error *err);
void tw_packets_discard(void *builder);
