/* Values as analyses compute with them. All text is interned in one table, so a value is small and
 * lives as long as the program. */
#pragma once

#include "base/text/cell.h"
#include "storage/state/state_types.h"

/* `text` must not be interned text itself. */
tw_name tw_xml_intern(struct tw_str text);

static inline tw_name tw_xml_name(const char *text)
{
    return tw_xml_intern(tw_str_of(text));
}

/* These two borrow until the next interning. */
struct tw_str tw_xml_text(tw_name name);
struct tw_cell tw_xml_cell(struct tw_value value);

static inline bool tw_xml_is_number(struct tw_value value)
{
    return value.type == TW_VALUE_INTEGER || value.type == TW_VALUE_REAL;
}

static inline bool tw_xml_same(struct tw_value a, struct tw_value b)
{
    return a.type == b.type && tw_value_pack(a) == tw_value_pack(b);
}

/* Null gives "null", as in Java. */
tw_name tw_xml_to_text(struct tw_value value);

/* Numbers are ordered as numbers, and any other pair by its text. */
int tw_xml_compare(struct tw_value a, struct tw_value b);

enum tw_xml_type { TW_XML_ANY, TW_XML_INT, TW_XML_LONG, TW_XML_DOUBLE, TW_XML_STRING };

/* By its name in XML; any other name is TW_XML_ANY. */
enum tw_xml_type tw_xml_type_named(const char *name);

/* As a cast in Java, but null stays null. False for text that is no such number. */
bool tw_xml_convert(struct tw_value *value, enum tw_xml_type type);

/* The same, but it fails. */
struct tw_value tw_xml_force(struct tw_value value, enum tw_xml_type type, int line);
