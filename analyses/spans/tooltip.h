#pragma once

#include "analyses/engine/output.h"

/* Sends the lines that describe the span of this number, in the view's struct tw_span_result. */
TW_NODISCARD bool tw_span_tooltip(const struct tw_view *view, uint32_t number,
                                  struct tw_event_cursor *events, struct tw_sink *sink,
                                  struct tw_error *err);
