/* Finds the stacks that a <callstack> describes. Each is the child "CallStack" of an attribute that
 * the levels of a group lead to. The last level stands for a thread, and the one before for its
 * process. */
#pragma once

#include <jansson.h>

#include "analyses/query/scripts/writer.h"

/* Reads the groups, and from now on follows which threads the stacks belong to. */
void tw_xml_call_stacks_compile(const json_t *callstack);

/* Once all events are through, marks the stacks for their views. */
void tw_xml_call_stacks_finish(struct tw_script_writer *writer);
