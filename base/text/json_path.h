/* Finds a member of nested JSON objects, without parsing the others. */
#pragma once

#include "base/text/json_scanner.h"

/* Follows a path such as "a.b" into an object. A member's own name may hold dots too. */
bool tw_json_find_path(struct tw_scanner scanner, struct tw_str path, struct tw_token *value);
