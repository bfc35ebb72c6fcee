/* TCP packets. Each trace's file has what it sent and received; which send goes with which receive
 * depends on the experiment, and is found when asked: see matcher.h. */
#pragma once

#include "analyses/engine/analysis.h"
#include "analyses/packets/table.h"

enum tw_packet_table_name {
    TW_PACKET_LOG, /* Every record, by time. */
    TW_PACKET_SENDS,
    TW_PACKET_RECEIVES,
    TW_PACKET_TABLES
};

#define TW_PACKETS_PART "packets"

/* The result. */
struct tw_packets_result {
    struct tw_cached_store source;
    struct tw_packet_table tables[TW_PACKET_TABLES];
};

extern const struct tw_analysis_class tw_packets_analysis;

bool tw_has_packets(const void *packets);
