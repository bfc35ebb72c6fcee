/* Checks JSON against the part of JSON Schema that configurations need: type (one word), enum,
 * anyOf, properties, required, additionalProperties (false), items, minItems, maxItems, minimum,
 * maximum, minLength, maxLength and pattern. Other keywords, such as description, are ignored. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* Fails with TW_ERR_INVALID, naming the place of the first fault. `name` is that of `value`. */
TW_NODISCARD bool tw_schema_check(const json_t *schema, const json_t *value, const char *name,
                                  struct tw_error *err);

/* Null may stand for an absent property. The first widens a schema to say so of each property that
 * is not required, for others to check by; it is false if memory ran out. The second removes, at
 * any depth, the null members of `value` that the schema names. */
TW_NODISCARD bool tw_schema_allow_nulls(json_t *schema);
void tw_schema_drop_nulls(const json_t *schema, json_t *value);
