/* One request, put together from all the traces of an experiment that have spans of it: a file for
 * each service, say, or the files that a collector rotates. Its times are on the experiment's axis.
 */
#pragma once

#include "analyses/spans/analysis.h"
#include "analyses/spans/assemble.h"
#include "analyses/workspace/experiment.h"

/* Zeroed, it is ready, and it can be used again. */
struct tw_joined_request {
    struct tw_request request;           /* A span's `trace` says whose `operation` it has. */
    TW_ARRAY(struct tw_span_page) pages; /* By trace. They hold the texts and the store. */
    struct tw_assembler assembler;
    struct tw_names services;
};

void tw_joined_request_free(struct tw_joined_request *joined);

/* Joins the request of a stored span, and gives that span's place in it. */
TW_NODISCARD bool tw_request_join(struct tw_joined_request *joined,
                                  struct tw_experiment *experiment, size_t trace, uint32_t number,
                                  uint32_t *place, struct tw_error *err);

static inline const struct tw_span_store *tw_joined_store(const struct tw_joined_request *joined,
                                                          const struct tw_span *span)
{
    return joined->pages.items[span->trace].store;
}
