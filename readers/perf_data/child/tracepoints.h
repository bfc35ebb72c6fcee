/* Decodes tracepoints with libtraceevent, by the formats that the recording carries. */
#pragma once

#include "readers/common/subprocess/sender.h"
#include "readers/perf_data/decoder.h"

/* The function adds to the sender's batch. NULL in a build without the library. */
tw_pd_tracepoint_adder *tw_pd_tracepoints_begin(struct tw_sender *sender);
