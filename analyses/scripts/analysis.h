#pragma once

#include "analyses/engine/analysis.h"

extern const struct tw_analysis_class tw_scripts_analysis;
