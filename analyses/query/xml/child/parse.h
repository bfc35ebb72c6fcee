#pragma once

#include <jansson.h>

#include "base/str.h"

/* The root of a well-formed file, in the form of element.h. It reads nothing but `bytes`. */
json_t *tw_xml_parse(struct tw_str bytes);
