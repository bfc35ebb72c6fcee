/* POST E/explain. */
#pragma once

#include "analyses/explain/explanation.h"

extern const struct tw_query_class tw_explain_query;

/* Writes the query's model. */
void tw_explanation_write(const struct tw_explanation *explanation, struct tw_json *json);
