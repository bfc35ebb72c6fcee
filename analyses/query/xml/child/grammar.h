#pragma once

#include <jansson.h>

/* Fails at the first element, attribute or value that is unsupported or missing. What the names in
 * a file refer to is left to compile.h. */
void tw_xml_check_grammar(const json_t *root);
