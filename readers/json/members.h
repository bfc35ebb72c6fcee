/* Keeps a record's members as the fields of its event. */
#pragma once

#include "readers/json/parser.h"

enum { TW_CATEGORY_SLOT = 1 };

/* Gives `event`, the batch's last, its fields. Call it once the event's kind is settled, since the
 * slots that the kind leaves free are used too. */
void tw_json_add_fields(struct tw_json_parser *parser, struct tw_event *event);

/* An argument goes by its own name, or by "args.NAME" if events have a member of that name. The
 * text may be in the parser's `key`. */
struct tw_str tw_json_field_name(struct tw_json_parser *parser, const struct tw_json_field *field);

/* Adds a field to the batch's last event, in no slot. */
void tw_json_add_field(struct tw_json_parser *parser, struct tw_str name,
                       const struct tw_token *value);

/* Whether the member tells what kind of event it is, as an instant's scope does. */
static inline bool tw_json_is_qualifier(const struct tw_json_field *field)
{
    return field->key && !field->is_arg &&
           (tw_token_is(field->key, TW_STR("s")) || tw_token_is(field->key, TW_STR("bp")));
}
