#include "analyses/symbols/analysis.h"

const struct tw_analysis_class tw_symbols_analysis = { .id = "symbols" };
