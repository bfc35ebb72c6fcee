/* Compiles values, paths and conditions, in the scope that is open. */
#pragma once

#include "analyses/query/xml/child/model.h"
#include "analyses/query/xml/element.h"

struct tw_xml_term *tw_xml_term_create(const json_t *element); /* The constant null. */
struct tw_xml_term *tw_xml_compile_value(const json_t *element);

/* Of the element's children <stateAttribute>, which it must have. */
struct tw_xml_term *tw_xml_compile_path(const json_t *holder);

/* Defines the provider's <definedValue>, <location> and <mappingGroup> elements. */
void tw_xml_compile_definitions(const json_t *provider);

struct tw_xml_condition *tw_xml_condition_create(const struct tw_xml_condition *like);

/* Of the one child of an <if>. */
struct tw_xml_condition *tw_xml_compile_if(const json_t *element);

/* Of the names of events in an attribute, in which '*' stands for anything. */
struct tw_xml_condition *tw_xml_compile_names(const json_t *element, const char *attribute);
