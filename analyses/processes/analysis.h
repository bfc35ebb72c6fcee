/* Stores the process model. Its result is a `struct tw_processes`. */
#pragma once

#include "analyses/engine/analysis.h"
#include "analyses/processes/model.h"

extern const struct tw_analysis_class tw_processes_analysis;
