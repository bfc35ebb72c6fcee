#include "readers/perf/frames.h"

#include <inttypes.h>

#include "readers/perf/words.h"

/* Takes " (file)" off the end. Symbols and paths may both hold brackets. */
static struct tw_str drop_file(struct tw_str *text)
{
    size_t open = 0;

    if (!tw_str_ends(*text, TW_STR(")")))
        return TW_STR("");
    for (size_t at = text->size; at-- > 0;) {
        open += text->data[at] == ')';
        if (text->data[at] != '(' || --open)
            continue;
        if (at && text->data[at - 1] != ' ')
            break;
        struct tw_str file = { text->data + at + 1, text->size - at - 2 };

        text->size = at;
        return file;
    }
    return TW_STR("");
}

/* Without its offset, and empty if it is not known. */
static struct tw_str plain_name(struct tw_str text)
{
    const char *plus = text.size ? memrchr(text.data, '+', text.size) : NULL;

    if (plus && tw_str_starts(tw_str_between(plus, tw_str_end(text)), TW_STR("+0x")))
        text = tw_str_between(text.data, plus);
    return tw_str_equal(text, TW_STR("[unknown]")) ? TW_STR("") : text;
}

bool tw_perf_frame_parse(struct tw_str line, struct tw_perf_frame *frame)
{
    line = tw_str_trim(line);
    if (!tw_str_take_hex(&line, &frame->address) || (line.size && !tw_str_take_blanks(&line)))
        return false;
    frame->is_bare = !line.size;
    frame->file = plain_name(drop_file(&line));
    frame->symbol = plain_name(tw_str_trim(line));
    return true;
}

/* The last address is the instruction's: those of data come before it. */
static const char *find_instruction(struct tw_str text)
{
    const char *found = NULL;
    bool may_begin = true;

    while (text.size) {
        struct tw_perf_word word = tw_perf_take_word(&text);

        if (tw_perf_is_address(word) || (may_begin && tw_perf_is_hex(word)))
            found = word.text.data;
        may_begin = tw_str_ends(word.text, TW_STR(")")) && tw_str_ends(text, TW_STR(")"));
    }
    return found;
}

/* Where the first file that has a path or is in square brackets ends, or NULL. */
static const char *end_of_file(struct tw_str text)
{
    size_t open = 0;

    for (size_t at = 1; at + 1 < text.size + (open > 0); at++) {
        if (open)
            open += (text.data[at] == '(') - (size_t)(text.data[at] == ')');
        else if (text.data[at - 1] == ' ' && text.data[at] == '(' &&
                 (text.data[at + 1] == '/' || text.data[at + 1] == '['))
            open = 1;
        else
            continue;
        if (!open)
            return text.data + at + 1;
    }
    return NULL;
}

static struct tw_str before(struct tw_str text, const char *mark)
{
    const char *found = tw_str_find(text, tw_str_of(mark));

    return found ? tw_str_between(text.data, found) : text;
}

bool tw_perf_place_find(struct tw_str text, struct tw_perf_place *place)
{
    /* A branch's target, registers, a branch stack, and the instruction. */
    static const char *const followers[] = { " =>", " ABI:", " 0x", " ilen:", " insn:", "\t" };
    struct tw_str own = tw_str_trim(text);

    own = tw_str_between(text.data, own.size ? tw_str_end(own) : text.data);
    for (size_t i = 0; i < TW_ARRAY_LEN(followers); i++)
        own = before(own, followers[i]);
    const char *start = find_instruction(own);

    if (!start)
        return false;
    own = tw_str_between(start, tw_str_end(own));
    const char *end = end_of_file(own);

    if (end)
        own = tw_str_between(start, end);
    place->before = tw_str_trim(tw_str_between(text.data, start));
    place->after = tw_str_trim(tw_str_between(tw_str_end(own), tw_str_end(text)));
    return tw_perf_frame_parse(own, &place->frame);
}

void tw_perf_frame_name(const struct tw_perf_frame *frame, struct tw_buffer *out)
{
    const char *slash = frame->file.size ? memrchr(frame->file.data, '/', frame->file.size) : NULL;
    struct tw_str file = slash ? tw_str_between(slash + 1, tw_str_end(frame->file)) : frame->file;

    if (frame->symbol.size || tw_str_starts(file, TW_STR("[")))
        tw_buffer_add_str(out, frame->symbol.size ? frame->symbol : file);
    else if (file.size)
        tw_buffer_printf(out, "[%.*s]", TW_STR_ARG(file));
    else if (frame->is_bare)
        tw_buffer_printf(out, "0x%" PRIx64, frame->address);
    else
        tw_buffer_add_str(out, TW_STR("[unknown]"));
}
