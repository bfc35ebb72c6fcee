/* `perf record --call-graph dwarf` stores the registers and the top of the stack in each sample.
 * libdw gives the rules for each address, and this applies them to find the callers. */
#pragma once

#include "readers/perf_data/stack.h"

/* Sets `stack->unwind`, unless the build lacks the library. `request` is the parent's message, and
 * must outlive all else. */
TW_NODISCARD bool tw_pd_unwind_begin(struct tw_pd_stack *stack, const struct tw_buffer *request,
                                     struct tw_error *err);
