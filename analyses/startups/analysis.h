/* Finds slow starts of Android apps. The system marks each with an async span that lasts until the
 * app's first frame: "launching: PACKAGE", or in newer versions "launchingActivity#NUMBER", whose
 * package is in an instant at its end. It has no file of its own. */
#pragma once

#include "analyses/engine/analysis.h"

extern const struct tw_analysis_class tw_startups_analysis;
