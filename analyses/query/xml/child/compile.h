#pragma once

#include "analyses/query/xml/child/model.h"
#include "analyses/query/xml/element.h"

/* Compiles a <stateProvider> or a <pattern> that has passed grammar.h. It fails at a name that is
 * not defined, and at children that make no sense together. */
struct tw_xml_model tw_xml_compile(const json_t *provider);
