/* The critical path across the network: from a wakeup in NET_RX, through the packet, to its sender.
 */
#pragma once

#include "analyses/common/causes/source.h"

extern const struct tw_cause_source tw_packet_causes;
