/* Finds slow starts of Android apps. The system marks each with an async span "launching: PACKAGE",
 * which lasts until the app's first frame. It has no file of its own. */
#pragma once

#include "analyses/engine/analysis.h"

extern const struct tw_analysis_class tw_startups_analysis;
