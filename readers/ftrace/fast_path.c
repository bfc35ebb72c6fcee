/* A trace repeats a few phrases without end:
 *
 *   "     worker-1-1001    (   1000) "  "[002] d..2.  5001."  685633  ": sched_switch: "
 *    the task                            the place                     the name
 *
 * Each is parsed the general way once, and from then on recognised by comparing its bytes. A phrase
 * is learned only from within one line, so a match never runs over a line's end. The bodies of
 * switches and wakeups are then read field by field, and all others through known_bodies.h. */
#include "readers/ftrace/fast_path.h"

#ifdef __x86_64__

#include "base/event/fields.h"
#include "readers/common/input/digits.h"
#include "readers/common/input/lines.h"
#include "readers/common/linux/task_state.h"
#include "readers/ftrace/known_bodies.h"
#include "readers/ftrace/phrases.h"
#include "readers/ftrace/prefix.h"
#include "readers/ftrace/sched.h"

enum {
    LANES = 32,
    MANY_BITS = TW_MOST_CELL_BITS,
    SOME_BITS = 9,
    TID_COLUMN = 17,
    SHORTEST_SWITCH_BYTES = 84, /* Of the text after the event's name. */
    SHORTEST_WAKEUP_BYTES = 31,
    LOOKAHEAD_BYTES = 512, /* No attempt reads further from a line's start. */
};

struct tw_ftrace_fast_path {
    struct tw_ftrace_bodies *bodies;
    struct tw_batch *batch;
    struct tw_digit_constants digit_constants;
    tw_name switch_layout, wakeup_layout; /* Once they have been used. */
    struct tw_phrases tasks, words, places, names, states;
    struct tw_known_bodies known_bodies;
};

/* The distance to the first `byte` among the next LANES, or else LANES. */
TW_INLINED size_t find(const char *at, char byte)
{
    return _tzcnt_u32(tw_vector_where(tw_vector_at(at), byte));
}

TW_INLINED bool take_number(const struct tw_ftrace_fast_path *fast, const char **at, int64_t *value)
{
    return tw_take_digits(fast->digit_constants, at, 8, value);
}

/* Up to eight bytes of a literal, as a constant. Through memcpy(), GCC 12 builds it on the stack
 * each time, and the load then waits for the stores. */
TW_INLINED uint64_t word_of(const char *text, size_t size)
{
    uint64_t word = 0;

#pragma GCC unroll 8
    for (size_t i = 0; i < size; i++)
        word |= (uint64_t)(uint8_t)text[i] << 8 * i;
    return word;
}

/* Compares up to 16 bytes. memcmp() would become a real call on any branch that the compiler thinks
 * is rare. */
TW_INLINED bool has_text(const char *at, struct tw_str text)
{
    if (text.size <= 8)
        return _bzhi_u64(tw_load64(at), 8 * text.size) == word_of(text.data, text.size);
    return tw_load64(at) == word_of(text.data, 8) &&
           tw_load64(at + text.size - 8) == word_of(tw_str_end(text) - 8, 8);
}

TW_INLINED bool take_text(const char **at, struct tw_str text)
{
    *at += text.size;
    return has_text(*at - text.size, text);
}

/* NULL if the word runs over a line's end. */
TW_RARE static struct tw_phrase *learn_word(struct tw_batch *batch, struct tw_phrases *phrases,
                                            size_t cell, struct tw_str word)
{
    if (memchr(word.data, '\n', word.size))
        return NULL;
    struct tw_phrase *phrase = tw_phrase_learn(phrases, cell, word);

    phrase->name = tw_batch_intern(batch, word);
    return phrase;
}

/* Takes a thread's name and the `key` after it, which ends with the first '='. */
TW_INLINED bool take_comm(struct tw_ftrace_fast_path *fast, const char **at, struct tw_str key,
                          tw_name *name)
{
    struct tw_str word = { *at, find(*at, '=') + 1 - key.size };

    if (word.size > LANES - key.size)
        return false;
    size_t cell = tw_word_cell(word, MANY_BITS);
    const struct tw_phrase *phrase = tw_phrase_in(&fast->words, cell);

    *at += word.size;
    if (!take_text(at, key))
        return false;
    if (TW_UNLIKELY(!tw_phrase_is(phrase, word)))
        phrase = learn_word(fast->batch, &fast->words, cell, word);
    if (phrase)
        *name = phrase->name;
    return phrase;
}

TW_INLINED bool take_state(struct tw_ftrace_fast_path *fast, const char **at,
                           struct tw_event *event)
{
    struct tw_str letters = { *at, find(*at, ' ') };
    size_t cell = tw_word_cell(letters, SOME_BITS);
    struct tw_phrase *phrase = tw_phrase_in(&fast->states, cell);

    if (TW_UNLIKELY(!tw_phrase_is(phrase, letters))) {
        phrase =
            letters.data[0] < 'A' ? NULL : learn_word(fast->batch, &fast->states, cell, letters);
        if (!phrase)
            return false;
        tw_switch_set_letters(fast->batch, event, letters);
        phrase->meaning.variant = event->variant;
    }
    event->sched_switch.prev_state = phrase->name;
    event->variant = phrase->meaning.variant;
    *at += letters.size;
    return true;
}

TW_INLINED tw_name layout_named(struct tw_ftrace_fast_path *fast, tw_name *known, const char *text)
{
    if (TW_UNLIKELY(!*known))
        *known = tw_batch_constant(fast->batch, text);
    return *known;
}

/* Guesses that the next line starts after the first '\n' within two vectors of `at`. Parsing the
 * fields finds the same place, but only one field after another; the guess lets the processor start
 * on the next line meanwhile. */
TW_INLINED const char *guess_next_line(const char *at)
{
    uint64_t further = tw_vector_where(tw_vector_at(at + LANES), '\n');

    return at + 1 + _tzcnt_u64(further << LANES | tw_vector_where(tw_vector_at(at), '\n'));
}

/* Checks the guess. Without the empty asm, the compiler would see that the two are equal and go on
 * from `at`, which would bring the wait back. */
TW_INLINED bool ends_before(const char *at, const char *next_line)
{
    __asm__("" : "+r"(next_line));
    return *at == '\n' && at + 1 == next_line;
}

/* take_switch() and take_wakeup() return the start of the next line, or NULL with the event half
 * filled in. */
TW_INLINED const char *take_switch(struct tw_ftrace_fast_path *fast, const char *at,
                                   struct tw_event *event)
{
    const char *next = guess_next_line(at + SHORTEST_SWITCH_BYTES);

    if (!take_text(&at, TW_STR("prev_comm=")) ||
        !take_comm(fast, &at, TW_STR(" prev_pid="), &event->sched_switch.prev_comm) ||
        !take_number(fast, &at, &event->sched_switch.prev_tid) ||
        !take_text(&at, TW_STR(" prev_prio=")) ||
        !take_number(fast, &at, &event->sched_switch.prev_prio) ||
        !take_text(&at, TW_STR(" prev_state=")) || !take_state(fast, &at, event) ||
        !take_text(&at, TW_STR(" ==> next_comm=")) ||
        !take_comm(fast, &at, TW_STR(" next_pid="), &event->sched_switch.next_comm) ||
        !take_number(fast, &at, &event->sched_switch.next_tid) ||
        !take_text(&at, TW_STR(" next_prio=")) ||
        !take_number(fast, &at, &event->sched_switch.next_prio) || !ends_before(at, next))
        return NULL;
    event->kind = TW_EVENT_SWITCH;
    event->layout = layout_named(fast, &fast->switch_layout, tw_switch_layout);
    return next;
}

TW_INLINED const char *take_wakeup(struct tw_ftrace_fast_path *fast, const char *at,
                                   struct tw_event *event)
{
    const char *next = guess_next_line(at + SHORTEST_WAKEUP_BYTES);

    if (!take_text(&at, TW_STR("comm=")) ||
        !take_comm(fast, &at, TW_STR(" pid="), &event->task.comm) ||
        !take_number(fast, &at, &event->task.tid) || !take_text(&at, TW_STR(" prio=")) ||
        !take_number(fast, &at, &event->task.prio))
        return NULL;
    const bool has_success = has_text(at, TW_STR(" success=1")); /* Before Linux 4.3. */

    at += has_success ? strlen(" success=1") : 0;
    if (!take_text(&at, TW_STR(" target_cpu=")) ||
        !take_number(fast, &at, &event->task.target_cpu) || !ends_before(at, next))
        return NULL;
    if (has_success)
        tw_fields_add_integer(fast->batch, TW_STR("success"), 1);
    event->kind = TW_EVENT_WAKEUP;
    event->layout = layout_named(fast, &fast->wakeup_layout, tw_wakeup_layout);
    return next;
}

/* Where a line's phrases begin. Most lines have them where the line before did. */
struct ruler {
    size_t bracket, fraction, name;
};

/* Where a line's phrases lie, if it is a usual one. */
struct columns {
    const char *line, *bracket, *fraction, *name, *body;
    int64_t fraction_ns;
};

struct meanings {
    const struct tw_phrase *task, *place, *event;
};

TW_INLINED struct ruler measure(const char *line)
{
    size_t bracket = TID_COLUMN + find(line + TID_COLUMN, '[');
    size_t colon = bracket + 8 + find(line + bracket + 8, ':');

    return (struct ruler){ bracket, colon - (line[colon - 7] == '.' ? 6 : 9), colon + 2 };
}

TW_INLINED bool take_fraction(const struct tw_ftrace_fast_path *fast, const char **at,
                              size_t digits, int64_t *fraction_ns)
{
    const char *start = *at;

    /* take_number() converts at most 8 digits, so the first 2 of 9 are added below. */
    *at += digits == 6 ? 0 : 2;
    if (!take_number(fast, at, fraction_ns) || *at != start + digits)
        return false;
    if (digits == 6) {
        *fraction_ns *= 1000;
        return true;
    }
    *fraction_ns += ((start[0] - '0') * 10 + (start[1] - '0')) * INT64_C(10000000);
    return tw_is_digit(start[0]) && tw_is_digit(start[1]);
}

TW_INLINED bool find_columns(struct tw_ftrace_fast_path *fast, const char *line, struct ruler ruler,
                             struct columns *columns)
{
    const char *name = line + ruler.name;
    const char *at = line + ruler.fraction;

    *columns = (struct columns){ line, line + ruler.bracket, at, name, name + find(name, ':') + 1 };
    return take_fraction(fast, &at, ruler.name - 2 - ruler.fraction, &columns->fraction_ns) &&
           has_text(name - 2, TW_STR(": "));
}

static inline size_t task_cell(const char *line)
{
    return tw_phrase_cell(tw_load64(line + TID_COLUMN), tw_load64(line + TID_COLUMN - 8),
                          MANY_BITS);
}

static inline size_t place_cell(const struct columns *at)
{
    return tw_phrase_cell(tw_load64(at->bracket), tw_load32(at->bracket + 8), SOME_BITS);
}

static inline size_t name_cell(const struct columns *at)
{
    return tw_word_cell(tw_str_between(at->name, at->body - 1), SOME_BITS);
}

static const struct tw_phrase *keep_task(struct tw_ftrace_fast_path *fast, struct tw_str text,
                                         const struct tw_ftrace_prefix *prefix)
{
    struct tw_phrase *phrase = tw_phrase_learn(&fast->tasks, task_cell(text.data), text);

    phrase->name = tw_batch_intern(fast->batch, prefix->comm);
    phrase->task.tid = prefix->tid;
    phrase->task.pid = prefix->pid;
    return phrase;
}

static void keep_place(struct tw_ftrace_fast_path *fast, const struct columns *at,
                       const struct tw_ftrace_prefix *prefix)
{
    struct tw_phrase *phrase =
        tw_phrase_learn(&fast->places, place_cell(at), tw_str_between(at->bracket, at->fraction));

    phrase->place.second_ns = prefix->ts_ns - at->fraction_ns;
    phrase->place.cpu = prefix->cpu;
    phrase->place.flags = prefix->flags;
}

static void keep_name(struct tw_ftrace_fast_path *fast, const struct columns *at)
{
    static const char *const wakeups[] = { [TW_WAKEUP_WAKING] = "sched_waking",
                                           [TW_WAKEUP_WOKEN] = "sched_wakeup",
                                           [TW_WAKEUP_NEW] = "sched_wakeup_new" };
    struct tw_str name = tw_str_between(at->name, at->body - 1);
    struct tw_phrase *phrase =
        tw_phrase_learn(&fast->names, name_cell(at), tw_str_between(at->name, at->body));

    phrase->name = tw_batch_intern(fast->batch, name);
    phrase->meaning = (struct tw_phrase_meaning){ 0 };
    for (size_t i = 0; i < TW_ARRAY_LEN(wakeups); i++) {
        if (tw_str_equal(name, tw_str_of(wakeups[i])))
            phrase->meaning =
                (struct tw_phrase_meaning){ .is_wakeup = true, .variant = (uint8_t)i };
    }
}

/* For a line whose other phrases are known, as most are where threads are many. May give NULL. */
TW_RARE static const struct tw_phrase *learn_task(struct tw_ftrace_fast_path *fast,
                                                  struct tw_str text)
{
    struct tw_ftrace_prefix prefix;

    if (text.size > TW_PHRASE_BYTES || !tw_str_ends(text, TW_STR(" ")) ||
        memchr(text.data, '\n', text.size) || !tw_ftrace_task_parse(text, &prefix))
        return NULL;
    return keep_task(fast, text, &prefix);
}

/* Learns the line's phrases, if the general parser finds them in the same places. */
TW_RARE static bool learn_columns(struct tw_ftrace_fast_path *fast, struct tw_str text,
                                  struct columns at)
{
    struct tw_ftrace_prefix prefix;

    if (at.bracket - at.line > TW_PHRASE_BYTES || at.fraction <= at.bracket ||
        memcmp(at.bracket - 1, " [", 2) != 0 || at.fraction[-1] != '.' ||
        !tw_ftrace_prefix_parse(tw_take_line(&text), &prefix) || prefix.in_ticks ||
        prefix.instance.size || prefix.rest.data != at.name || at.body[-1] != ':' ||
        tw_is_digit(*at.name) || at.name + tw_ftrace_name_length(prefix.rest) != at.body - 1)
        return false;
    keep_task(fast, tw_str_between(at.line, at.bracket), &prefix);
    keep_place(fast, &at, &prefix);
    keep_name(fast, &at);
    return true;
}

TW_INLINED struct meanings look_up(struct tw_ftrace_fast_path *fast, const struct columns *at)
{
    return (struct meanings){ tw_phrase_in(&fast->tasks, task_cell(at->line)),
                              tw_phrase_in(&fast->places, place_cell(at)),
                              tw_phrase_in(&fast->names, name_cell(at)) };
}

TW_INLINED bool recognise(struct tw_ftrace_fast_path *fast, const struct columns *at,
                          struct meanings *meanings)
{
    struct tw_str task = tw_str_between(at->line, at->bracket);

    *meanings = look_up(fast, at);
    if (TW_UNLIKELY(!tw_phrase_is(meanings->place, tw_str_between(at->bracket, at->fraction)) ||
                    !tw_phrase_is(meanings->event, tw_str_between(at->name, at->body))))
        return false;
    if (TW_UNLIKELY(!tw_phrase_is(meanings->task, task)))
        meanings->task = learn_task(fast, task);
    return meanings->task;
}

/* Returns the start of the next line. */
TW_RARE static const char *take_any_body(struct tw_ftrace_fast_path *fast, struct tw_str text,
                                         struct tw_event *event, enum tw_body_result *result)
{
    struct tw_str body = tw_take_line(&text);

    memset(&event->slot, 0, sizeof event->slot);
    event->variant = 0;
    tw_str_take_blanks(&body);
    *result = tw_known_bodies_parse(&fast->known_bodies, fast->bodies, event, body);
    if (*result == TW_BODY_MALFORMED)
        tw_notes_warn(&fast->batch->notes, TW_WARN_MALFORMED_EVENT, 1, TW_LINE(fast->batch->lines));
    return text.data;
}

TW_INLINED const char *take_event(struct tw_ftrace_fast_path *fast, const struct columns *at,
                                  struct meanings is, const char *end, enum tw_body_result *result)
{
    struct tw_event *event =
        tw_batch_add(fast->batch, is.place->place.second_ns + at->fraction_ns, is.event->name);
    const char *next = NULL;

    fast->batch->lines++;
    event->comm = is.task->name;
    event->tid = is.task->task.tid;
    event->pid = is.task->task.pid;
    event->cpu = is.place->place.cpu;
    event->flags = is.place->place.flags;
    event->variant = is.event->meaning.variant;
    *result = TW_BODY_FIXED;
    /* These branches are often mispredicted, and the text settles them sooner than a lookup. */
    if (has_text(at->name, TW_STR("sched_switch: ")))
        next = take_switch(fast, at->name + strlen("sched_switch: "), event);
    else if (has_text(at->name, TW_STR("sched_wa")) && is.event->meaning.is_wakeup &&
             *at->body == ' ')
        next = take_wakeup(fast, at->body + 1, event);
    return next ? next : take_any_body(fast, tw_str_between(at->body, end), event, result);
}

TW_VECTORED bool tw_ftrace_fast_path_take(struct tw_ftrace_fast_path *fast, struct tw_str *text,
                                          enum tw_body_result *last)
{
    const char *end = tw_str_end(*text);
    const char *line = text->data;
    struct columns columns;
    struct meanings meanings;

    if (text->size < LOOKAHEAD_BYTES)
        return false;
    struct ruler ruler = measure(line);

    fast->digit_constants = tw_digit_constants();
    while (end - line >= LOOKAHEAD_BYTES) {
        if (TW_UNLIKELY(!find_columns(fast, line, ruler, &columns) ||
                        !recognise(fast, &columns, &meanings))) {
            ruler = measure(line);
            if (!find_columns(fast, line, ruler, &columns) ||
                (!recognise(fast, &columns, &meanings) &&
                 !learn_columns(fast, tw_str_between(line, end), columns)))
                break;
            meanings = look_up(fast, &columns);
        }
        line = take_event(fast, &columns, meanings, end, last);
    }
    bool took_any = line != text->data;

    *text = tw_str_between(line, end);
    return took_any;
}

struct tw_ftrace_fast_path *tw_ftrace_fast_path_create(struct tw_ftrace_bodies *bodies)
{
    struct tw_ftrace_fast_path *fast = tw_can_run_vectored() ? malloc(sizeof *fast) : NULL;

    if (!fast)
        return NULL;
    fast->bodies = bodies;
    fast->batch = bodies->batch;
    fast->switch_layout = fast->wakeup_layout = TW_NO_NAME;
    tw_phrases_begin(&fast->tasks, MANY_BITS);
    tw_phrases_begin(&fast->words, MANY_BITS);
    tw_phrases_begin(&fast->places, SOME_BITS);
    tw_phrases_begin(&fast->names, SOME_BITS);
    tw_phrases_begin(&fast->states, SOME_BITS);
    tw_known_bodies_begin(&fast->known_bodies);
    return fast;
}

#else

struct tw_ftrace_fast_path *tw_ftrace_fast_path_create(struct tw_ftrace_bodies *bodies)
{
    (void)bodies;
    return NULL;
}

bool tw_ftrace_fast_path_take(struct tw_ftrace_fast_path *fast, struct tw_str *text,
                              enum tw_body_result *last)
{
    (void)fast;
    (void)text;
    (void)last;
    return false;
}

#endif
