/* Stores the process model. Its result is a `struct tw_processes`. */
#pragma once

#include "analyses/common/processes/model.h"
#include "analyses/engine/analysis.h"

extern const struct tw_analysis_class tw_processes_analysis;
