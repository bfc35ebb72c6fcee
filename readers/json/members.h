/* Keeps a record's members as the fields of its event. */
#pragma once

#include "readers/json/parser.h"

/* A call's `address` and `gpu` are free unless its variant says so. No other kind has them. */
enum { TW_CATEGORY_SLOT = 1, TW_FIRST_ARG_SLOT = 2 };

/* Gives `event`, the batch's last, its fields. Call it once the event's kind is settled, since the
 * slots that the kind leaves free are used too.
 *
 * An argument goes by its own name, or by "args.NAME" if events have a member of that name. */
void tw_json_add_fields(struct tw_json_parser *parser, struct tw_event *event);
