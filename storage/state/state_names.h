/* The names of a state system in its store. They go in pieces, since a trace may have millions. */
#pragma once

#include "base/names.h"
#include "storage/store/store.h"

TW_NODISCARD bool tw_state_names_save(const struct tw_names *names, struct tw_store *store,
                                      struct tw_error *err);

/* `names` must be empty. */
TW_NODISCARD bool tw_state_names_load(struct tw_names *names, struct tw_store *store,
                                      struct tw_error *err);
