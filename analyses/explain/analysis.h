/* "Why was it slow?" It stores nothing: the kernel analysis has recorded who woke whom. */
#pragma once

#include "analyses/engine/analysis.h"

extern const struct tw_analysis_class tw_explain_analysis;
