/* The Flame Chart's tooltips, which fetch a call's details from the event that began it. */
#pragma once

#include "analyses/engine/output.h"

TW_NODISCARD bool tw_flame_chart_tooltip(const struct tw_view *view, struct tw_element element,
                                         struct tw_sink *sink, struct tw_error *err);
