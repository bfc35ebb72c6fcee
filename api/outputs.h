/* The routes that list an experiment's outputs, and what all requests for one output share. */
#pragma once

#include "analyses/engine/outputs.h"
#include "api/call.h"

bool tw_get_outputs(struct tw_call *call, struct tw_error *err);
bool tw_get_output(struct tw_call *call, struct tw_error *err);
bool tw_get_marker_sets(struct tw_call *call, struct tw_error *err);

/* Opens the experiment and finds the output that the path names; it need not be indexed yet. */
const struct tw_output_class *tw_call_output_class(struct tw_call *call, struct tw_error *err);

/* One trace's part in an answer. */
struct tw_part {
    struct tw_view view;
    uint32_t number, count; /* The trace's place in the experiment, and how many that has. */
};

/* An entry's id in the protocol interleaves the traces, so each can have any number of entries. */
static inline int64_t tw_part_public_id(const struct tw_part *part, int64_t entry)
{
    return entry < 0 ? entry : entry * part->count + part->number;
}

/* False if the id is not of this trace. */
static inline bool tw_part_own_id(const struct tw_part *part, int64_t id, uint32_t *entry)
{
    *entry = (uint32_t)(id / part->count);
    return id >= 0 && id <= INT32_MAX && id % part->count == part->number;
}

/* Calls `visit` for each trace that has the output. Fails with TW_ERR_PENDING during indexing,
 * and with the reason if indexing failed and left no trace with anything to show. */
TW_NODISCARD bool tw_call_each_part(struct tw_call *call, const struct tw_output_class *output,
                                    bool (*visit)(void *context, const struct tw_part *part,
                                                  struct tw_error *err),
                                    void *context, struct tw_error *err);
