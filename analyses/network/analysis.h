/* The bytes that each network interface received and sent. The result is a struct tw_meters, whose
 * groups are the interfaces, with an amount for each packet. */
#pragma once

#include "analyses/engine/analysis.h"

extern const struct tw_analysis_class tw_network_analysis;
