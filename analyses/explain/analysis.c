#include "analyses/explain/analysis.h"

const struct tw_analysis_class tw_explain_analysis = { .id = "explain" };
