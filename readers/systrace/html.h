/* Finds the blocks of data in a systrace page. The page also holds the whole viewer, whose code
 * mentions the same tags, so only a tag that begins a line counts. */
#pragma once

#include "readers/common/input/input.h"

enum tw_opening {
    TW_OPENS_NOTHING,
    TW_OPENS_DATA,   /* <script class="trace-data" ...> */
    TW_OPENS_STRING, /* var linuxPerfData = "\   from before 2015. */
};

/* Takes the opening that `*line` begins with, if any. */
enum tw_opening tw_html_take_opening(struct tw_str *line);

/* Passes all up to the next block's text, or to the end, and counts the lines passed. */
TW_NODISCARD bool tw_html_find_block(struct tw_input *input, enum tw_opening *opening,
                                     uint64_t *lines, struct tw_error *err);

/* A tw_take_text for a block. It stops before the closing tag. */
TW_NODISCARD bool tw_html_take_block(struct tw_input *input, size_t size, struct tw_buffer *out,
                                     struct tw_error *err);

/* Turns whole lines of a TW_OPENS_STRING block back into plain ones. */
void tw_html_unquote_lines(struct tw_buffer *text);
