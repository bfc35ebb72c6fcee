/* The rows of a time graph, with the request's filters applied to their states. */
#pragma once

#include "api/response/sink.h"

/* Writes the rows of every part, as the request's "filter_query_parameters" say, if it has any. */
TW_NODISCARD bool tw_write_filtered_rows(const struct tw_data_request *request,
                                         struct tw_json_sink *writer, struct tw_error *err);
