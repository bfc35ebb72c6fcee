/* InAndOut: call stacks from pairs of events, which regular expressions pick. */
#pragma once

#include "analyses/engine/output.h"

extern const struct tw_output_class tw_in_and_out_output;
