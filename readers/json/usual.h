/* A shortcut, in AVX2, through the elements that make up nearly all of a large trace: calls whose
 * members all fit in an event's slots. It gives exactly what record.h and phases.h would, and
 * leaves any other element to them. */
#pragma once

#include "readers/json/parser.h"

struct tw_usual_calls;

/* For one chunk. NULL, which is no failure, if this processor cannot run it or memory is short.
 * Release it with free(). */
struct tw_usual_calls *tw_usual_calls_create(struct tw_json_parser *parser);

/* Takes elements from the scanner, which stands between two, for as long as they are usual, and
 * adds their events to the parser's batch. */
void tw_usual_calls_take(struct tw_usual_calls *usual, struct tw_scanner *scanner);
