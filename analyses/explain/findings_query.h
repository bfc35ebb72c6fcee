/* POST E/findings. */
#pragma once

#include "analyses/common/causes/findings.h"

extern const struct tw_query_class tw_findings_query;

/* Writes the query's model. */
void tw_findings_write(const struct tw_findings *findings, struct tw_json *json);
