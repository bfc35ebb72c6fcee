#include "readers/folded/reader.h"

#include "readers/common/input/lines.h"
#include "readers/common/profile/file.h"

/* Takes blanks and a number from the end of a line, if that leaves some text. */
static bool take_weight(struct tw_str *line, struct tw_amount *weight)
{
    size_t size = line->size;

    while (size && line->data[size - 1] != ' ' && line->data[size - 1] != '\t')
        size--;
    if (!size || !tw_amount_read(tw_str_skip(*line, size), 1, weight))
        return false;
    *line = tw_str_trim((struct tw_str){ line->data, size });
    return true;
}

/* The next line that is neither empty nor a comment; it is empty at the end. `*number` counts. */
static struct tw_str next_line(struct tw_str *text, uint64_t *number)
{
    while (text->size) {
        struct tw_str line = tw_str_trim(tw_take_line(text));
        struct tw_str stack = line;
        struct tw_amount weight;

        ++*number;
        /* A frame's name may begin with '#' too. */
        if (line.size && (line.data[0] != '#' ||
                          (line.size > 1 && line.data[1] != ' ' && tw_str_find(line, TW_STR(";")) &&
                           take_weight(&stack, &weight))))
            return line;
    }
    return TW_STR("");
}

/* Recognising. */

/* Whether `text` has a run of this form, in which '0' stands for any digit. */
static bool has_form(struct tw_str text, struct tw_str form)
{
    for (size_t at = 0; at + form.size <= text.size; at++) {
        size_t same = 0;

        while (same < form.size &&
               (form.data[same] == '0' ? tw_is_digit(text.data[at + same])
                                       : text.data[at + same] == form.data[same]))
            same++;
        if (same == form.size)
            return true;
    }
    return false;
}

static bool is_number(struct tw_str text)
{
    struct tw_amount number;

    return tw_amount_read(text, 1, &number);
}

/* A log's line begins with a time, and its prose has a space after a semicolon. A row of a table
 * has numbers between its semicolons, where a stack has at most a thread's id at its root. */
static bool reads_like_a_stack(struct tw_str stack)
{
    struct tw_str rest = stack;
    struct tw_str root = tw_str_take_until(&rest, ';');
    struct tw_str words = root;
    bool is_nested = rest.size;

    if (is_number(tw_str_take_until(&words, ' ')) &&
        (words.size || !is_nested || is_number(tw_str_take_until(&rest, ';'))))
        return false;
    return !has_form(root, TW_STR("00:00:00")) && !has_form(root, TW_STR("0000-00-00")) &&
           !tw_str_find(stack, TW_STR("; ")) && !tw_str_ends(stack, TW_STR("=")) &&
           !tw_str_ends(stack, TW_STR(",")) && (is_nested || !tw_str_ends(stack, TW_STR(":")));
}

struct evidence {
    size_t lines, stacks, nested, with_spaces;
    bool continues; /* Some line's stack is that of the line before it, and more. */
    bool rises;     /* Some line repeats the one before it, or weighs more. */
};

static struct evidence weigh(struct tw_str text)
{
    struct evidence evidence = { 0 };
    struct tw_str previous = TW_STR("");
    int64_t previous_weight = INT64_MAX;
    uint64_t number = 0;

    for (struct tw_str line; (line = next_line(&text, &number)).size; evidence.lines++) {
        struct tw_amount weight;

        if (!take_weight(&line, &weight) || !reads_like_a_stack(line))
            continue;
        evidence.stacks++;
        evidence.nested += tw_str_find(line, TW_STR(";")) != NULL;
        evidence.with_spaces += tw_str_find(line, TW_STR(" ")) != NULL;
        evidence.continues |= previous.size && line.size > previous.size &&
                              tw_str_starts(line, previous) && line.data[previous.size] == ';';
        evidence.rises |= weight.whole > previous_weight || tw_str_equal(line, previous);
        previous = line;
        previous_weight = weight.whole;
    }
    return evidence;
}

/* Any text may end its lines with numbers, so stacks must show. A graph without callees has none,
 * and is known only by the order in which Tracewell writes it: the heaviest first. */
static bool probe_folded(const struct tw_probe *probe)
{
    enum { ENOUGH_TO_SHOW_AN_ORDER = 5 };
    struct tw_str text = probe->head;
    const char *last_end = text.size ? memrchr(text.data, '\n', text.size) : NULL;

    if (!text.size || memchr(text.data, '\0', TW_MIN(text.size, 256)))
        return false;
    struct evidence seen = weigh(text);
    /* The last line may be cut. */
    size_t excused = last_end != tw_str_end(text) - 1 && seen.nested;

    if (!seen.stacks || (seen.stacks + excused) * 5 < seen.lines * 4)
        return false;
    if (seen.nested * 2 >= seen.stacks || seen.continues || (seen.nested && !seen.with_spaces))
        return true;
    return seen.stacks == seen.lines && text.data[0] != '#' && !seen.rises &&
           (!seen.with_spaces || seen.stacks >= ENOUGH_TO_SHOW_AN_ORDER);
}

/* Reading. */

/* In a difference, each line has the baseline's weight before its own. A name may end with a
 * number too, so all lines must. */
static bool is_difference(struct tw_str text)
{
    uint64_t number = 0;
    size_t pairs = 0;

    for (struct tw_str line; (line = next_line(&text, &number)).size;) {
        struct tw_amount weight;

        if (!take_weight(&line, &weight))
            continue;
        if (!take_weight(&line, &weight))
            return pairs && !text.size && tw_str_end(text)[-1] != '\n';
        pairs++;
    }
    return true;
}

static tw_stack_id stack_of(struct tw_profile *profile, struct tw_str frames)
{
    tw_stack_id stack = TW_NO_STACK;

    while (frames.size)
        stack = tw_profile_push(profile, stack,
                                tw_profile_name(profile, tw_str_take_until(&frames, ';')));
    return stack;
}

static void add(struct tw_profile *profile, uint32_t measure, tw_stack_id stack,
                struct tw_amount weight)
{
    uint32_t series =
        tw_profile_series(profile, tw_profile_sole_thread(profile), measure, TW_SERIES_COUNTED);

    tw_profile_add(profile,
                   (struct tw_profile_sample){ 0, weight.whole, weight.millionths, series, stack });
}

static void parse_folded(struct tw_profile *profile, struct tw_str text)
{
    uint32_t samples = tw_profile_measure(profile, TW_STR("samples"), TW_UNIT_COUNT, -1);
    uint32_t baseline = tw_profile_measure(profile, TW_STR("baseline"), TW_UNIT_COUNT, 1);
    bool has_baseline = is_difference(text);
    uint64_t number = 0;

    for (struct tw_str line;
         tw_profile_goes_on(profile) && (line = next_line(&text, &number)).size;) {
        struct tw_amount weight;
        struct tw_amount before = { 0 };
        bool lacks_end = !text.size && tw_str_end(text)[-1] != '\n';

        if (!take_weight(&line, &weight) || (has_baseline && !take_weight(&line, &before))) {
            tw_notes_warn(&profile->notes,
                          lacks_end ? TW_WARN_CUT_LAST_LINE : TW_WARN_UNPARSED_LINE, 1,
                          TW_LINE(number));
            continue;
        }
        tw_notes_warn(&profile->notes, TW_WARN_NO_LAST_LINE_END, lacks_end, TW_LINE(number));
        tw_stack_id stack = stack_of(profile, line);

        add(profile, samples, stack, weight);
        add(profile, baseline, stack, before);
    }
}

static void *open_folded(const struct tw_source *source, struct tw_error *err)
{
    return tw_profile_file_open(source, parse_folded, err);
}

const struct tw_reader_class tw_folded_reader = {
    .id = "folded",
    .name = "folded stacks",
    .probe = probe_folded,
    .open = open_folded,
    TW_PROFILE_FILE_READER,
};
