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

/* For tw_json_find_layout(). Names a layout, and keeps only the arguments that suit one. */
void tw_json_spell_layout(struct tw_json_parser *parser, struct tw_json_layout *layout);

/* The named layout that is like `wanted`, but perhaps for its last arguments. */
static inline const struct tw_json_layout *tw_json_find_layout(struct tw_json_parser *parser,
                                                               const struct tw_json_layout *wanted)
{
    size_t place = (uint8_t)wanted->phase;

    for (size_t i = 0; i < wanted->arg_count; i++)
        place += wanted->arg_keys[i].size * 5;
    struct tw_json_layout *known = &parser->layouts[place % TW_KNOWN_LAYOUTS];
    bool same = known->phase == wanted->phase && known->has_category == wanted->has_category &&
                known->has_duration == wanted->has_duration &&
                known->arg_count == wanted->arg_count;

    for (size_t i = 0; same && i < wanted->arg_count; i++)
        same = tw_same_short_text(known->arg_keys[i], wanted->arg_keys[i]);
    if (TW_UNLIKELY(!same)) {
        *known = *wanted;
        tw_json_spell_layout(parser, known);
    }
    return known;
}
