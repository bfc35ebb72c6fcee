/* A fast path, in AVX2, through the elements that make up nearly all of a large trace: events of a
 * form that has been seen before. It gives exactly what record.h and phases.h would, and leaves any
 * other element to them. */
#pragma once

#include "readers/json/parser.h"

struct tw_json_fast_path;

/* For one chunk. NULL, which is no failure, if this processor cannot run it or memory is short.
 * Release it with free(). */
struct tw_json_fast_path *tw_json_fast_path_create(struct tw_json_parser *parser);

/* Shows it the element that the parser has just made one event of, from the end of the one before.
 */
void tw_json_fast_path_learn(struct tw_json_fast_path *fast, struct tw_str element);

/* Takes elements from the scanner, which stands at the end of one, for as long as they are of a
 * known form, and adds their events to the parser's batch. */
void tw_json_fast_path_take(struct tw_json_fast_path *fast, struct tw_scanner *scanner);
