#include "analyses/explorer/analysis.h"

const struct tw_analysis_class tw_explorer_analysis = { .id = "explorer" };
