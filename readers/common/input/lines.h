/* Cuts a text source into chunks of whole records, for formats that are parsed in parallel. */
#pragma once

#include "readers/common/input/input.h"

/* A longer line is left out, with a warning. */
#define TW_MAX_LINE_BYTES TW_MIB(1)

struct tw_lines;

/* `starts_record` tells a record's first line from the lines that continue one. It is NULL
 * if each line is a record. */
struct tw_lines *tw_lines_open(const struct tw_source *source,
                               bool (*starts_record)(struct tw_str line), struct tw_error *err);

/* Like tw_input_read(), for text that is embedded in another format: it gives `size` bytes of the
 * text or a few more, and fewer only at the text's end, which it never passes. */
typedef bool tw_take_text(struct tw_input *input, size_t size, struct tw_buffer *out,
                          struct tw_error *err);

/* The lines of such text, which begins where `input` stands. The caller keeps the input. */
struct tw_lines *tw_lines_within(struct tw_input *input, tw_take_text *take,
                                 bool (*starts_record)(struct tw_str line), struct tw_error *err);

void tw_lines_close(struct tw_lines *lines); /* Accepts NULL. */

/* A reader's `read`. Every chunk ends with '\n', except a last one whose line was cut. */
enum tw_step tw_lines_read(struct tw_lines *lines, struct tw_chunk *chunk, struct tw_batch *batch,
                           struct tw_error *err);

/* Whether the last chunk has been read. */
bool tw_lines_ended(const struct tw_lines *lines);

/* Warns if `text`, whose lines the batch has counted, has no last line end. */
void tw_warn_if_cut(struct tw_batch *batch, struct tw_str text);

/* Takes one line from `*text`, without its "\n", "\r\n" or "\r\r\n". */
static inline struct tw_str tw_take_line(struct tw_str *text)
{
    struct tw_str line = tw_str_take_until(text, '\n');

    while (line.size && line.data[line.size - 1] == '\r')
        line.size--;
    return line;
}
