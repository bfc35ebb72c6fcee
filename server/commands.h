/* The subcommands. */
#pragma once

#include "server/options.h"

TW_NODISCARD bool tw_serve(const struct tw_options *options, struct tw_error *err);
TW_NODISCARD bool tw_index_traces(const struct tw_options *options, struct tw_error *err);
TW_NODISCARD bool tw_print_callgraph(const struct tw_options *options, struct tw_error *err);
