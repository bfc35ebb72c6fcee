/* POST E/slow_calls: of each name the longest call, ranked by how far it exceeds the others. Unlike
 * findings, it judges nothing, so every trace with calls has some. */
#pragma once

#include "analyses/engine/output.h"

extern const struct tw_query_class tw_slow_calls_query;
