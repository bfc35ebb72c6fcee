/* The views of a configuration whose `build` gives a struct tw_script_result. */
#pragma once

#include "analyses/engine/config.h"

/* For the members `outputs` and `shows` of its type. */
extern const struct tw_output_class *const tw_script_outputs[];
bool tw_script_shows(const void *built, const struct tw_output_class *child);
