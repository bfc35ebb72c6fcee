/* The alignment of an experiment's clocks: when it is worked out, and what users are told of it.
 *
 * It depends only on the traces' indexes, so the versions of an experiment share it for as long as
 * they share those. It is worked out once, whatever the mode: with alignment off, the evidence
 * still tells whether the times are wrong. Thread-safe. */
#pragma once

#include "analyses/workspace/experiment.h"

struct tw_alignment *tw_alignment_create(size_t trace_count, struct tw_error *err);
struct tw_alignment *tw_alignment_retain(struct tw_alignment *alignment);
void tw_alignment_release(struct tw_alignment *alignment); /* Accepts NULL. */

/* Starts the work if the indexes are ready, and fails with TW_ERR_PENDING until it has ended. An
 * experiment without builders does it in this call. If the work met a damaged index, one call fails
 * with TW_ERR_CORRUPT, so that the index is mended. */
TW_NODISCARD bool tw_alignment_settle(struct tw_experiment *experiment, struct tw_error *err);

/* Only starts it. */
void tw_alignment_start(struct tw_experiment *experiment);

/* Starts it, waits if it has only just begun, and tells whether the trace's clock map is final. */
bool tw_trace_await_alignment(const struct tw_trace *trace);

/* The map of a trace before the offsets of users. Until the alignment has ended, it moves none. */
struct tw_clock_map tw_trace_aligned_clock(const struct tw_trace *trace);

/* The time base that the axis leaves out of the trace's times: that of the trace it is aligned to.
 */
int64_t tw_trace_omitted_ns(const struct tw_trace *trace);

/* What alignment did to a trace. */
struct tw_clock_report {
    const char *source; /* An aligner's, "starts", or NULL if nothing was known of the clock. */
    const struct tw_trace *against;
    bool is_stated; /* As in struct tw_aligner. */
    uint64_t evidence_count;
    int64_t offset_ns; /* At the trace's start. */
    double drift_ppm;
    int64_t error_ns, worst_error_ns; /* As in struct tw_placement, or negative if unknown. */
};

struct tw_clock_report tw_trace_clock_report(const struct tw_trace *trace);

/* Appends a sentence about the correction, or nothing if the trace was not moved, or only to
 * where it says that it belongs. */
void tw_trace_describe_alignment(const struct tw_trace *trace, struct tw_buffer *text);

/* Adds the properties and warnings of a ready trace: those of its clock, and of its index. */
void tw_trace_notes(const struct tw_trace *trace, struct tw_notes *notes);

/* Views ask once for each trace, so the answer is kept from when the alignment has ended. */
struct tw_spans tw_experiment_spans(const struct tw_experiment *experiment);
