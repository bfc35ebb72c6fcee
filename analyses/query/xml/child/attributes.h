/* The state system as Trace Compass's analyses know it, on top of the writer of scripts.
 *
 * Setting the value that an attribute has is no change. A stack is an attribute that holds its
 * depth, and whose children "1", "2" and so on are its levels. `line` is for failures. */
#pragma once

#include "analyses/query/scripts/writer.h"
#include "analyses/query/xml/child/value.h"

enum { TW_XML_ROOT = 0 };

/* Borrows the writer for the rest of the program. */
void tw_xml_attributes_open(struct tw_script_writer *writer, struct tw_range span);

/* Finds or makes a child. `name` must not be null. */
tw_handle tw_xml_child_named(tw_handle parent, struct tw_value name, int line);
tw_handle tw_xml_find_child(tw_handle parent, tw_name name); /* Or TW_XML_ROOT. */

/* Handles are given in rising order, up to just below this. */
tw_handle tw_xml_attribute_limit(void);
tw_handle tw_xml_parent_of(tw_handle attribute);
tw_name tw_xml_name_of(tw_handle attribute);
struct tw_value tw_xml_get(tw_handle attribute);

void tw_xml_set(tw_handle attribute, int64_t ts_ns, struct tw_value value, int line);

/* Replaces the value since the attribute's last change. */
void tw_xml_update(tw_handle attribute, struct tw_value value, int line);

/* Sets it, and all under it, to null. */
void tw_xml_clear(tw_handle attribute, int64_t ts_ns, int line);

uint32_t tw_xml_depth(tw_handle stack, int line);
struct tw_value tw_xml_peek(tw_handle stack, int line);
void tw_xml_push(tw_handle stack, int64_t ts_ns, struct tw_value value, int line);
void tw_xml_pop(tw_handle stack, int64_t ts_ns, int line); /* An empty one stays so. */

/* Lends out the children "0", "1" and so on of an attribute. Of those that were given back, and so
 * cleared, it takes the lowest or else the one that has waited longest. */
tw_handle tw_xml_borrow_child(tw_handle parent, bool lowest, int line);
void tw_xml_return_child(tw_handle child, int64_t ts_ns, int line);

/* Has `watch` called after each push and before each pop. */
void tw_xml_watch_stacks(void (*watch)(tw_handle stack));
