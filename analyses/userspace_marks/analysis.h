/* The events of an experiment's traces that have no kernel events, as marks on the rows of their
 * threads in a view whose entries are the kernel analysis's attributes. */
#pragma once

#include "analyses/engine/analysis.h"

extern const struct tw_analysis_class tw_userspace_marks_analysis;
