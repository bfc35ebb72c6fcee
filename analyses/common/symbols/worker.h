/* The caller's side of the program tracewell-symbols. See wire.h for the messages. */
#pragma once

#include "analyses/common/symbols/wire.h"
#include "base/os/child.h"

/* Sends a LOOK_UP request about one file. This is the only place where a symbol file is opened. */
TW_NODISCARD bool tw_symbol_file_ask(const char *path, const struct tw_buffer *request,
                                     struct tw_buffer *answer, const atomic_bool *cancel,
                                     struct tw_error *err);

/* Whether it is named perf-PID.map. Its lines alone could pass for those of `nm`. */
bool tw_is_jit_map(const char *path);

/* A child for DEMANGLE requests. */
struct tw_child *tw_demangler_start(const atomic_bool *cancel, struct tw_error *err);

TW_NODISCARD bool tw_symbol_worker_ask(struct tw_child *child, const struct tw_buffer *request,
                                       struct tw_buffer *answer, struct tw_error *err);
