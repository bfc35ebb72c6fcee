/* The segments of a script: named spans of time, each with a content such as "tid=7, ret=0". */
#pragma once

#include "analyses/common/segments/outputs.h"
#include "base/names.h"
#include "base/text/cell.h"

/* Appends a field to a content, unless its value is null. */
void tw_script_content_add(struct tw_buffer *content, struct tw_str name, struct tw_cell value);

/* Start with only `store` set. Use from one thread at a time. */
struct tw_script_segments_writer {
    struct tw_store *store;
    struct tw_segment_list_writer *list;
    struct tw_names names;
    struct tw_buffer page;     /* Of contents, not yet stored. */
    struct tw_buffer page_ids; /* Of those that are. */
    uint32_t page_count;
    uint64_t content_bytes;
    int64_t longest_ns;
};

void tw_script_segments_writer_free(struct tw_script_segments_writer *writer);
TW_NODISCARD bool tw_script_segments_add(struct tw_script_segments_writer *writer,
                                         struct tw_str name, struct tw_range times,
                                         struct tw_str content, struct tw_error *err);
TW_NODISCARD bool tw_script_segments_finish(struct tw_script_segments_writer *writer,
                                            const atomic_bool *cancel, struct tw_error *err);

/* Thread-safe once it is open. A segment's key is its name. */
struct tw_script_segments {
    struct tw_segment_list list;
    struct tw_names names;
    TW_ARRAY(tw_block_id) pages;
    int64_t longest_ns;
    struct tw_segment_index index;
};

/* `segments` must be zeroed, and not move afterwards. Free it whatever the result. */
TW_NODISCARD bool tw_script_segments_open(struct tw_script_segments *segments,
                                          struct tw_store *store, struct tw_error *err);
void tw_script_segments_free(struct tw_script_segments *segments);

/* The page of contents that a reader last needed. Start it zeroed, and free `bytes`. */
struct tw_content_page {
    uint32_t owner;
    struct tw_buffer bytes;
};

/* `content` borrows from the page. */
TW_NODISCARD bool tw_script_segment_content(const struct tw_script_segments *segments,
                                            const struct tw_segment *segment,
                                            struct tw_content_page *page, struct tw_str *content,
                                            struct tw_error *err);

/* These serve any output whose result is a struct tw_script_segments. */
extern const struct tw_segment_class tw_script_segment_class;
extern const struct tw_column tw_script_segment_columns[];
