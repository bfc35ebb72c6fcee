/* Checks JSON against the part of JSON Schema that configurations need: type (one word), enum,
 * anyOf, properties, required, additionalProperties (false), items, minItems, maxItems, minimum,
 * maximum, minLength, maxLength and pattern. Other keywords, such as description, are ignored. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* Fails with TW_ERR_INVALID, naming the place of the first fault. `name` is that of `value`. */
TW_NODISCARD bool tw_schema_check(const json_t *schema, const json_t *value, const char *name,
                                  struct tw_error *err);
