/* An XML element as the child program hands it over, once it has checked the whole file:
 *
 *   {"tag": "entry", "line": 7, "attributes": {"path": "CPUs"}, "children": [...]}
 *
 * The catalog stores files in this form, so it must not change. Every function accepts NULL. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <string.h>

static inline const char *tw_xml_tag(const json_t *element)
{
    const char *tag = json_string_value(json_object_get(element, "tag"));

    return tag ? tag : "";
}

static inline bool tw_xml_is(const json_t *element, const char *tag)
{
    return strcmp(tw_xml_tag(element), tag) == 0;
}

static inline int tw_xml_line(const json_t *element)
{
    return (int)json_integer_value(json_object_get(element, "line"));
}

/* Empty if it is absent, which Trace Compass does not tell apart either. */
static inline const char *tw_xml_attribute(const json_t *element, const char *name)
{
    const char *text =
        json_string_value(json_object_get(json_object_get(element, "attributes"), name));

    return text ? text : "";
}

static inline bool tw_xml_says(const json_t *element, const char *name, const char *text)
{
    return strcmp(tw_xml_attribute(element, name), text) == 0;
}

/* Iterates over the children with this tag, or for NULL all. Start with `*at` 0. NULL at the end.
 */
static inline const json_t *tw_xml_next(const json_t *element, const char *tag, size_t *at)
{
    const json_t *child;

    do
        child = json_array_get(json_object_get(element, "children"), (*at)++);
    while (child && tag && !tw_xml_is(child, tag));
    return child;
}

/* The first such child, or NULL. */
static inline const json_t *tw_xml_child(const json_t *element, const char *tag)
{
    return tw_xml_next(element, tag, &(size_t){ 0 });
}

/* The label in its head, or else its id. */
static inline const char *tw_xml_label(const json_t *element)
{
    const char *label =
        tw_xml_attribute(tw_xml_child(tw_xml_child(element, "head"), "label"), "value");

    return *label ? label : tw_xml_attribute(element, "id");
}
