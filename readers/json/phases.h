/* Says what a record means in the vocabulary of base/event.h. */
#pragma once

#include "readers/json/parser.h"

#define TW_UNNAMED_END "exit"

/* Makes the record's category the parser's latest. */
void tw_json_follow_category(struct tw_json_parser *parser);

/* Adds the events of the parser's record to its batch. A record that has a phase other than M
 * always gives exactly one that is counted, however little of it can be used. */
void tw_json_add_record(struct tw_json_parser *parser);
