/* POST E/explain. */
#pragma once

#include "analyses/explain/explanation.h"

extern const struct tw_query_class tw_explain_query;

/* Finds the subject that the parameters "tid" and "trace" name. */
TW_NODISCARD bool tw_subject_read(struct tw_subject *subject, const struct tw_question *question,
                                  struct tw_range range, struct tw_error *err);

/* Writes the query's model. */
void tw_explanation_write(const struct tw_explanation *explanation, struct tw_json *json);
