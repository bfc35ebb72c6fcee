#pragma once

#include <jansson.h>

#include "analyses/query/scripts/writer.h"

/* Runs the specifiers of an InAndOut configuration over all events. */
void tw_in_and_out_run(const json_t *specifiers, struct tw_script_writer *writer);
