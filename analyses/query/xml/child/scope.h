/* The names that one analysis defines, while it is compiled. */
#pragma once

#include "analyses/query/xml/element.h"

/* Forgets all names. */
void tw_xml_scope_begin(void);

/* Defines the element's id among those of `tag`. As in Trace Compass, it replaces an earlier one.
 * `owner` is 0, or tells apart the states of several machines. */
void tw_xml_define(const char *tag, size_t owner, const char *id, void *definition);

void *tw_xml_lookup(const char *tag, size_t owner, const char *id); /* Or NULL. */

/* The same, but it fails at the line of the element that refers to it. */
void *tw_xml_resolve(const char *tag, size_t owner, const char *id, const json_t *user);

/* An attribute's text, or for "$NAME" that of a <definedValue>. */
const char *tw_xml_expand(const json_t *element, const char *attribute);

/* Takes "true" and "1". */
bool tw_xml_flag(const json_t *element, const char *attribute, bool by_default);
