/* The events of an experiment's traces that have no kernel events, as marks on the rows of their
 * threads in a view whose entries are the kernel analysis's attributes. */
#pragma once

#include "analyses/engine/output.h"

extern const struct tw_foreign_marks_class tw_userspace_marks;
