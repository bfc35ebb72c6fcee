/* What all requests for the data of one output share: finding it, reading the range and the items,
 * and splitting the work among the experiment's traces. */
#pragma once

#include "analyses/workspace/outputs.h"
#include "api/request/fit.h"
#include "api/request/handler_context.h"

enum { TW_MAX_SAMPLES = 65536 };

/* One trace's part in an answer. */
struct tw_part {
    struct tw_view view;
    uint32_t number, count;    /* The trace's place in the experiment, and how many that has. */
    struct tw_clock_map clock; /* From the output's axis to the one that clients see. */
    struct tw_fit fit;         /* The same, for a GANTT_CHART. */
    struct tw_window window;
    const uint32_t *entries; /* Its share of the requested items, rising. */
    size_t entry_count;
};

typedef TW_ARRAY(struct tw_part) tw_parts;

/* An entry's id in the protocol interleaves the traces, so each can have any number of entries. */
static inline int64_t tw_part_public_id(const struct tw_part *part, int64_t entry)
{
    return entry < 0 ? entry
                     : entry * part->count + part->number + (part->fit.weight ? TW_FITTED_IDS : 0);
}

/* An exclusive end may lie one past the last valid time, so the identity must not clamp. */
static inline int64_t tw_part_public_time(const struct tw_part *part, int64_t ts_ns)
{
    if (part->fit.weight)
        return tw_fit_to_axis(part->fit, ts_ns);
    return tw_clock_is_identity(&part->clock)
               ? ts_ns
               : tw_clock_to_axis(&part->clock, tw_time_clamp(ts_ns));
}

static inline int64_t tw_part_own_time(const struct tw_part *part, int64_t ts_ns)
{
    return tw_clock_to_own(&part->clock, ts_ns);
}

struct tw_data_request {
    struct tw_handler_context *handler;
    struct tw_output output;
    bool has_range, is_filtered;
    bool wants_fit;          /* See fit.h. Ids of a fitted chart set it too. */
    struct tw_window window; /* As the client sees it. */
    int64_t asked_samples;   /* 0 if it did not say. */
    tw_integers times;       /* Rising, if it named instants and no range. */
    TW_ARRAY(uint32_t) items;
    TW_ARRAY(uint32_t) own_items;
    tw_parts parts;
};

/* Sets of output types. */
#define TW_TYPE(type) (1U << (type))
#define TW_TIME_GRAPHS (TW_TYPE(TW_OUTPUT_TIME_GRAPH) | TW_TYPE(TW_OUTPUT_GANTT_CHART))
#define TW_ANY_TYPE (~0U)

/* Opens the experiment, and finds the output that the path names, which must be of one of `types`.
 * It need not be indexed yet. Call tw_data_end() whatever the result. */
TW_NODISCARD bool tw_data_begin(struct tw_data_request *request, struct tw_handler_context *handler,
                                unsigned types, struct tw_error *err);
bool tw_data_end(struct tw_data_request *request, bool ok); /* Returns `ok`. */

/* Reads "requested_timerange", or else "requested_times". */
TW_NODISCARD bool tw_data_read_window(struct tw_data_request *request, bool required,
                                      struct tw_error *err);

/* Reads "requested_times" alone, which is required. */
TW_NODISCARD bool tw_data_read_times(struct tw_data_request *request, struct tw_error *err);

/* Reads "requested_items". Each id counts once, so an answer is never larger than the trace. */
TW_NODISCARD bool tw_data_read_items(struct tw_data_request *request, bool required,
                                     struct tw_error *err);

/* Sets `parts`, from what has been read. Fails with TW_ERR_PENDING during indexing, and with the
 * reason if no trace has anything to show. */
TW_NODISCARD bool tw_data_split(struct tw_data_request *request, struct tw_error *err);

/* Appends the parts of another output, which may be none. They have no entries. */
TW_NODISCARD bool tw_data_split_other(const struct tw_data_request *request,
                                      const struct tw_output *output, tw_parts *parts,
                                      struct tw_error *err);
