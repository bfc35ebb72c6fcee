/* Evidence of how the ranks' clocks differ: the kernels of one barrier end together. */
#pragma once

#include "analyses/workspace/clocks/aligner.h"

extern const struct tw_aligner tw_collectives_aligner;
