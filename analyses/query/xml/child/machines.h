/* Runs a compiled analysis over all events. */
#pragma once

#include "analyses/query/scripts/writer.h"
#include "analyses/query/xml/child/model.h"

void tw_xml_run_model(struct tw_xml_model model, struct tw_script_writer *writer, int64_t end_ns);
