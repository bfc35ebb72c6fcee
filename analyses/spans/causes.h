/* Spans as a source for the walker. The path of the span that was asked about, the subject, is
 * worked out once, and each instant is then a lookup in it. */
#pragma once

#include "analyses/common/causes/source.h"

/* The place of a stored span, as the subject of a path. */
struct tw_path_place tw_span_place(const struct tw_experiment *experiment,
                                   const struct tw_trace *trace, uint32_t number);
