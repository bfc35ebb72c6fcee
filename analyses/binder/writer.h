/* Writes the binder analysis's file, from the calls that matcher.c puts together. The first failure
 * is kept for tw_binder_writer_check(). */
#pragma once

#include "analyses/binder/analysis.h"
#include "storage/state/state_builder.h"

struct tw_binder_writer {
    struct tw_build build;
    struct tw_binder_result built; /* Only its threads, methods, log, list and losses. */
    struct tw_map method_numbers;
    struct tw_state_builder *state;
    struct tw_segment_list_writer *segments;
    struct tw_link_writer *links;
    struct tw_error err;
};

/* `writer` must be zeroed. Free it whatever the result. */
TW_NODISCARD bool tw_binder_writer_begin(struct tw_binder_writer *writer,
                                         const struct tw_build *build, struct tw_error *err);
void tw_binder_writer_free(struct tw_binder_writer *writer);

TW_NODISCARD bool tw_binder_writer_check(const struct tw_binder_writer *writer,
                                         struct tw_error *err);
TW_NODISCARD bool tw_binder_writer_finish(struct tw_binder_writer *writer, struct tw_range span,
                                          struct tw_error *err);

/* The number of a method, which is added if it is new. */
uint32_t tw_binder_write_method(struct tw_binder_writer *writer, struct tw_binder_method method);

/* Returns the call's number. */
uint32_t tw_binder_write_call(struct tw_binder_writer *writer, const struct tw_binder_call *call,
                              bool is_completed);

/* A frame must not start before the last at its depth ended. */
void tw_binder_write_frame(struct tw_binder_writer *writer, tw_thread_number thread, size_t depth,
                           const struct tw_interval *frame);

/* A stretch in which events were lost. */
void tw_binder_write_gap(struct tw_binder_writer *writer, struct tw_range gap);

/* Call it at the receipt. `times` run from the sending. */
void tw_binder_write_link(struct tw_binder_writer *writer, enum tw_binder_message message,
                          const struct tw_binder_call *call, struct tw_range times);
