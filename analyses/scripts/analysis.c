#include "analyses/scripts/analysis.h"

const struct tw_analysis_class tw_scripts_analysis = { .id = "scripts" };
