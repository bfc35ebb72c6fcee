#include "readers/common/input/lines.h"

struct tw_lines {
    struct tw_input *input;
    tw_take_text *take;
    bool (*starts_record)(struct tw_str line);
    struct tw_buffer carried; /* The start of the next chunk. */
    bool owns_input, ended;
};

struct tw_lines *tw_lines_within(struct tw_input *input, tw_take_text *take,
                                 bool (*starts_record)(struct tw_str line), struct tw_error *err)
{
    struct tw_lines *lines = tw_alloc(1, sizeof *lines, err);

    if (lines)
        *lines = (struct tw_lines){ .input = input, .take = take, .starts_record = starts_record };
    return lines;
}

struct tw_lines *tw_lines_open(const struct tw_source *source,
                               bool (*starts_record)(struct tw_str line), struct tw_error *err)
{
    struct tw_input *input = tw_input_open(source, err);
    struct tw_lines *lines =
        input ? tw_lines_within(input, tw_input_read, starts_record, err) : NULL;

    if (lines)
        lines->owns_input = true;
    else
        tw_input_close(input);
    return lines;
}

bool tw_lines_ended(const struct tw_lines *lines)
{
    return lines->ended;
}

void tw_lines_close(struct tw_lines *lines)
{
    if (!lines)
        return;
    if (lines->owns_input)
        tw_input_close(lines->input);
    tw_buffer_free(&lines->carried);
    free(lines);
}

/* Where the line that holds the byte before `end` begins. */
static size_t line_start(const struct tw_buffer *bytes, size_t end)
{
    const uint8_t *newline = end ? memrchr(bytes->data, '\n', end) : NULL;

    return newline ? (size_t)(newline - bytes->data) + 1 : 0;
}

/* The last record may go on in the bytes not read yet, so the cut comes before it. */
static size_t find_cut(const struct tw_lines *lines, const struct tw_buffer *bytes)
{
    size_t whole_lines_end = line_start(bytes, bytes->size);

    for (size_t end = whole_lines_end, start; lines->starts_record && end > 0; end = start) {
        start = line_start(bytes, end - 1);
        struct tw_str text = { (const char *)bytes->data + start, end - start };

        if (start > 0 && lines->starts_record(tw_take_line(&text)))
            return start;
    }
    return whole_lines_end;
}

/* Drops the unfinished last line of `bytes`, and reads on to the line end that closes it. */
static bool skip_long_line(struct tw_lines *lines, struct tw_buffer *bytes, struct tw_notes *notes,
                           struct tw_error *err)
{
    size_t start = line_start(bytes, bytes->size);
    const uint8_t *newline = NULL;

    tw_notes_warn(notes, TW_WARN_LONG_LINE, 1,
                  TW_BYTE(tw_input_offset(lines->input) - (bytes->size - start)));
    do {
        bytes->size = start;
        if (!lines->take(lines->input, TW_MAX_LINE_BYTES, bytes, err))
            return false;
        newline = memchr(bytes->data + start, '\n', bytes->size - start);
    } while (!newline && bytes->size > start);
    if (newline) {
        size_t kept = (size_t)(bytes->data + bytes->size - newline);

        memmove(bytes->data + start, newline, kept);
        bytes->size = start + kept;
    }
    return true;
}

enum tw_step tw_lines_read(struct tw_lines *lines, struct tw_chunk *chunk, struct tw_batch *batch,
                           struct tw_error *err)
{
    struct tw_buffer *bytes = &chunk->bytes;
    size_t carried = lines->carried.size;

    if (lines->ended)
        return TW_STEP_END;
    chunk->offset = tw_input_offset(lines->input) - carried;
    tw_buffer_add_str(bytes, tw_buffer_str(&lines->carried));
    if (!tw_buffer_check(bytes, err) || !lines->take(lines->input, TW_MAX_LINE_BYTES, bytes, err))
        return TW_STEP_FAILED;
    if (bytes->size - carried < TW_MAX_LINE_BYTES) {
        lines->ended = true;
        if (lines->owns_input)
            tw_input_warn(lines->input, &batch->notes);
        return TW_STEP_ITEM;
    }
    if (line_start(bytes, bytes->size) <= carried &&
        !skip_long_line(lines, bytes, &batch->notes, err))
        return TW_STEP_FAILED;
    size_t cut = find_cut(lines, bytes);

    tw_buffer_clear(&lines->carried);
    tw_buffer_add(&lines->carried, bytes->data + cut, bytes->size - cut);
    bytes->size = cut;
    return tw_buffer_check(&lines->carried, err) ? TW_STEP_ITEM : TW_STEP_FAILED;
}

void tw_warn_if_cut(struct tw_batch *batch, struct tw_str text)
{
    if (text.size && !tw_str_ends(text, TW_STR("\n")))
        tw_notes_warn(&batch->notes, TW_WARN_CUT_LAST_LINE, 1, TW_LINE(batch->lines));
}
