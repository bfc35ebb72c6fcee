/* Version 7 keeps the table of its data at the end, where a cut takes it first. */
#pragma once

#include "readers/tracedat/layout.h"

/* Makes a consistent file of `copy`, whose `layout` has a `broken_link_at`. If no table is left,
 * it writes one for the whole chunks of the first buffer. That needs compressed data: nothing else
 * shows where a CPU's pages end. Fails as tw_dat_layout_read() does. */
TW_NODISCARD bool tw_dat_salvage(int copy, const struct tw_dat_layout *layout,
                                 struct tw_error *err);
