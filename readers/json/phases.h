/* Says what a record means in the vocabulary of base/event/event.h. */
#pragma once

#include "readers/json/parser.h"

/* Whether it is what PyTorch's profiler calls work on a GPU. */
bool tw_json_is_gpu_category(struct tw_str category);

/* Adds the events of the parser's record to its batch. A record that has a phase other than M
 * always gives exactly one that is counted, however little of it can be used. */
void tw_json_add_record(struct tw_json_parser *parser);
