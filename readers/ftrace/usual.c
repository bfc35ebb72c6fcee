/* A trace repeats a few phrases without end:
 *
 *   "     worker-1-1001    (   1000) "  "[002] d..2.  5001."  685633  ": sched_switch: "
 *    the task                            the place                     the name
 *
 * Each is parsed the general way once, and from then on recognised by comparing its bytes. A phrase
 * is learned only from within one line, so the line's end need not be looked for beforehand. */
#include "readers/ftrace/usual.h"

#ifdef __x86_64__

#include "base/hash.h"
#include "readers/ftrace/prefix.h"
#include "readers/ftrace/sched.h"
#include "readers/input/digits.h"
#include "readers/input/lines.h"
#include "readers/linux/task_state.h"

enum {
    LANES = 32,
    MANY_BITS = 12,
    SOME_BITS = 9,
    TID_COLUMN = 17,
    LOOKAHEAD_BYTES = 512, /* No attempt reads further from a line's start. */
};

struct phrase {
    const char *text; /* Where it was first seen. */
    uint32_t size;
    tw_name name; /* Of a task, an event, or a word. */
    union {
        struct {
            int64_t tid, pid;
        } task;
        struct {
            int64_t second_ns;
            int16_t cpu;
            uint8_t flags;
        } place;
        struct {
            bool is_switch, is_wakeup;
            uint8_t variant;
        } meaning; /* Of an event's name, or of a state's letters. */
    };
};

struct tw_usual_lines {
    struct tw_ftrace_bodies *bodies;
    struct tw_batch *batch;
    struct tw_digit_constants digit_constants;
    tw_name switch_layout, wakeup_layout; /* Once they have been used. */
    struct phrase tasks[1 << MANY_BITS], words[1 << MANY_BITS];
    struct phrase places[1 << SOME_BITS], names[1 << SOME_BITS], states[1 << SOME_BITS];
};

/* The distance to the first `byte` among the next LANES, or else LANES. */
TW_INLINED size_t find(const char *at, char byte)
{
    return _tzcnt_u32(tw_vector_where(tw_vector_at(at), byte));
}

/* `size` is at most two vectors. */
TW_INLINED bool is_phrase(const struct phrase *phrase, const char *at, size_t size)
{
    if (phrase->size != size || !phrase->text)
        return false;
    uint64_t differing = tw_vector_differences(phrase->text, at);

    if (size > LANES)
        differing |= (uint64_t)tw_vector_differences(phrase->text + LANES, at + LANES) << LANES;
    return !_bzhi_u64(differing, (unsigned)size);
}

/* Chooses the one place for a phrase in its table, by two words of it that tell it from others. */
TW_INLINED size_t spread(uint64_t one, uint64_t other, unsigned bits)
{
    return (one * TW_HASH_STABLE + other) * TW_HASH_STABLE >> (64 - bits);
}

/* It may look at the eight bytes before a short word. */
TW_INLINED size_t spread_word(const char *at, size_t size, unsigned bits)
{
    uint64_t last = tw_load64(at + size - 8);

    return spread(size < 8 ? last >> (63 - 8 * size) >> 1 : last, size, bits);
}

TW_INLINED bool take_number(const struct tw_usual_lines *usual, const char **at, int64_t *value)
{
    return tw_take_digits(usual->digit_constants, at, 8, value);
}

/* Not by memcmp(), which the compiler calls wherever it takes a branch for rare. */
TW_INLINED bool take_text(const char **at, struct tw_str text)
{
    const char *start = *at;
    char padded[2 * sizeof(uint64_t)] = { 0 };

    memcpy(padded, text.data, text.size);
    *at += text.size;
    if (text.size <= 8)
        return _bzhi_u64(tw_load64(start), 8 * text.size) == tw_load64(padded);
    return tw_load64(start) == tw_load64(padded) &&
           tw_load64(*at - 8) == tw_load64(padded + text.size - 8);
}

/* Makes `phrase` stand for this text, unless that runs over a line's end. */
static bool learn_word(struct tw_batch *batch, struct phrase *phrase, struct tw_str word)
{
    if (memchr(word.data, '\n', word.size))
        return false;
    *phrase =
        (struct phrase){ word.data, (uint32_t)word.size, .name = tw_batch_intern(batch, word) };
    return true;
}

/* Takes a thread's name and the `key` after it, which ends with the first '='. */
TW_INLINED bool take_comm(struct tw_usual_lines *usual, const char **at, struct tw_str key,
                          tw_name *name)
{
    const char *start = *at;
    size_t size = find(start, '=') + 1 - key.size;

    if (size > LANES - key.size)
        return false;
    struct phrase *phrase = &usual->words[spread_word(start, size, MANY_BITS)];

    *at += size;
    if (!take_text(at, key) || (!is_phrase(phrase, start, size) &&
                                !learn_word(usual->batch, phrase, (struct tw_str){ start, size })))
        return false;
    *name = phrase->name;
    return true;
}

TW_INLINED bool take_state(struct tw_usual_lines *usual, const char **at, struct tw_event *event)
{
    struct tw_str letters = { *at, find(*at, ' ') };
    struct phrase *phrase = &usual->states[spread_word(letters.data, letters.size, SOME_BITS)];

    if (!is_phrase(phrase, letters.data, letters.size)) {
        if (letters.data[0] < 'A' || !learn_word(usual->batch, phrase, letters))
            return false;
        tw_switch_set_letters(usual->batch, event, letters);
        phrase->meaning.variant = event->variant;
    }
    event->sched_switch.prev_state = phrase->name;
    event->variant = phrase->meaning.variant;
    *at += letters.size;
    return true;
}

TW_INLINED tw_name layout_named(struct tw_usual_lines *usual, tw_name *known, const char *text)
{
    if (TW_UNLIKELY(!*known))
        *known = tw_batch_constant(usual->batch, text);
    return *known;
}

/* This and the next return the start of the next line, or NULL with the event half filled in. */
TW_INLINED const char *take_switch(struct tw_usual_lines *usual, const char *at,
                                   struct tw_event *event)
{
    if (!take_text(&at, TW_STR("prev_comm=")) ||
        !take_comm(usual, &at, TW_STR(" prev_pid="), &event->sched_switch.prev_comm) ||
        !take_number(usual, &at, &event->sched_switch.prev_tid) ||
        !take_text(&at, TW_STR(" prev_prio=")) ||
        !take_number(usual, &at, &event->sched_switch.prev_prio) ||
        !take_text(&at, TW_STR(" prev_state=")) || !take_state(usual, &at, event) ||
        !take_text(&at, TW_STR(" ==> next_comm=")) ||
        !take_comm(usual, &at, TW_STR(" next_pid="), &event->sched_switch.next_comm) ||
        !take_number(usual, &at, &event->sched_switch.next_tid) ||
        !take_text(&at, TW_STR(" next_prio=")) ||
        !take_number(usual, &at, &event->sched_switch.next_prio) || *at != '\n')
        return NULL;
    event->kind = TW_EVENT_SWITCH;
    event->layout = layout_named(usual, &usual->switch_layout, tw_switch_layout);
    return at + 1;
}

TW_INLINED const char *take_wakeup(struct tw_usual_lines *usual, const char *at,
                                   struct tw_event *event)
{
    if (!take_text(&at, TW_STR("comm=")) ||
        !take_comm(usual, &at, TW_STR(" pid="), &event->task.comm) ||
        !take_number(usual, &at, &event->task.tid) || !take_text(&at, TW_STR(" prio=")) ||
        !take_number(usual, &at, &event->task.prio) || !take_text(&at, TW_STR(" target_cpu=")) ||
        !take_number(usual, &at, &event->task.target_cpu) || *at != '\n')
        return NULL;
    event->kind = TW_EVENT_WAKEUP;
    event->layout = layout_named(usual, &usual->wakeup_layout, tw_wakeup_layout);
    return at + 1;
}

/* Where a line's phrases lie, if it is a usual one. */
struct columns {
    const char *line, *bracket, *fraction, *name, *body;
    int64_t fraction_ns;
    struct phrase *task, *place, *event;
};

TW_INLINED bool take_fraction(const struct tw_usual_lines *usual, const char **at,
                              struct columns *columns)
{
    const char *colon = columns->bracket + 8 + find(columns->bracket + 8, ':');
    int64_t leading = 0;

    if (colon[-7] == '.') {
        *at = columns->fraction = colon - 6;
    } else if (tw_is_digit(colon[-9]) && tw_is_digit(colon[-8])) { /* Nine are too many at once. */
        columns->fraction = colon - 9;
        leading = (colon[-9] - '0') * 10 + (colon[-8] - '0');
        *at = colon - 7;
    } else {
        return false;
    }
    if (!take_number(usual, at, &columns->fraction_ns) || *at != colon)
        return false;
    columns->fraction_ns = colon - columns->fraction == 6
                               ? columns->fraction_ns * 1000
                               : columns->fraction_ns + leading * 10000000;
    return true;
}

TW_INLINED bool find_columns(struct tw_usual_lines *usual, const char *line,
                             struct columns *columns)
{
    const char *at;

    columns->line = line;
    columns->bracket = line + TID_COLUMN + find(line + TID_COLUMN, '[');
    if (!take_fraction(usual, &at, columns) || columns->fraction <= columns->bracket ||
        !take_text(&at, TW_STR(": ")))
        return false;
    size_t name_size = find(at, ':');

    columns->name = at;
    columns->body = at + name_size + 1;
    columns->task = &usual->tasks[spread(tw_load64(line + TID_COLUMN),
                                         tw_load64(line + TID_COLUMN - 8), MANY_BITS)];
    columns->place = &usual->places[spread(tw_load64(columns->bracket),
                                           tw_load32(columns->bracket + 8), SOME_BITS)];
    columns->event = &usual->names[spread_word(at, name_size, SOME_BITS)];
    return true;
}

static void learn_name(struct tw_batch *batch, struct phrase *phrase, struct tw_str name)
{
    static const char *const wakeups[] = { [TW_WAKEUP_WAKING] = "sched_waking",
                                           [TW_WAKEUP_WOKEN] = "sched_wakeup",
                                           [TW_WAKEUP_NEW] = "sched_wakeup_new" };

    *phrase = (struct phrase){ name.data, (uint32_t)name.size + 1, tw_batch_intern(batch, name),
                               .meaning.is_switch = tw_str_equal(name, TW_STR("sched_switch")) };
    for (size_t i = 0; i < TW_ARRAY_LEN(wakeups); i++) {
        if (tw_str_equal(name, tw_str_of(wakeups[i]))) {
            phrase->meaning.is_wakeup = true;
            phrase->meaning.variant = (uint8_t)i;
        }
    }
}

static void keep_task(struct tw_batch *batch, const struct tw_ftrace_prefix *prefix,
                      const struct columns *at)
{
    *at->task = (struct phrase){ at->line, (uint32_t)(at->bracket - at->line),
                                 tw_batch_intern(batch, prefix->comm),
                                 .task = { prefix->tid, prefix->pid } };
}

/* For a line whose other phrases are known. Where threads are many, most lines are such. */
TW_RARE static bool learn_task(struct tw_batch *batch, const struct columns *at)
{
    struct tw_str text = tw_str_between(at->line, at->bracket);
    struct tw_ftrace_prefix prefix;

    if (at->bracket[-1] != ' ' || memchr(text.data, '\n', text.size) ||
        !tw_ftrace_task_parse(text, &prefix))
        return false;
    keep_task(batch, &prefix, at);
    return true;
}

/* Learns the line's phrases, if the general parser finds them in the same places. */
static bool learn_columns(struct tw_batch *batch, struct tw_str text, const struct columns *at)
{
    struct tw_ftrace_prefix prefix;

    if (memcmp(at->bracket - 1, " [", 2) != 0 || at->fraction[-1] != '.' ||
        !tw_ftrace_prefix_parse(tw_take_line(&text), &prefix) || prefix.in_ticks ||
        prefix.rest.data != at->name || at->body[-1] != ':' ||
        at->name + tw_ftrace_name_length(prefix.rest) != at->body - 1)
        return false;
    keep_task(batch, &prefix, at);
    *at->place =
        (struct phrase){ at->bracket, (uint32_t)(at->fraction - at->bracket),
                         .place = { prefix.ts_ns - at->fraction_ns, prefix.cpu, prefix.flags } };
    learn_name(batch, at->event, tw_str_between(at->name, at->body - 1));
    return true;
}

TW_INLINED bool know_columns(struct tw_batch *batch, const char *end, const struct columns *at)
{
    return (is_phrase(at->place, at->bracket, (size_t)(at->fraction - at->bracket)) &&
            is_phrase(at->event, at->name, (size_t)(at->body - at->name)) &&
            (is_phrase(at->task, at->line, (size_t)(at->bracket - at->line)) ||
             learn_task(batch, at))) ||
           learn_columns(batch, tw_str_between(at->line, end), at);
}

/* Returns the start of the next line. */
static const char *take_any_body(struct tw_usual_lines *usual, struct tw_str text,
                                 struct tw_event *event, enum tw_body_result *result)
{
    struct tw_str body = tw_take_line(&text);

    memset(&event->slot, 0, sizeof event->slot);
    event->variant = 0;
    tw_str_take_blanks(&body);
    *result = tw_ftrace_body_parse(usual->bodies, event, body);
    if (*result == TW_BODY_MALFORMED)
        tw_warn_malformed_event(usual->batch, TW_LINE(usual->batch->lines));
    return text.data;
}

TW_INLINED const char *take_event(struct tw_usual_lines *usual, const struct columns *at,
                                  const char *end, enum tw_body_result *result)
{
    struct tw_event *event =
        tw_batch_add(usual->batch, at->place->place.second_ns + at->fraction_ns, at->event->name);
    const char *next = NULL;

    usual->batch->lines++;
    event->comm = at->task->name;
    event->tid = at->task->task.tid;
    event->pid = at->task->task.pid;
    event->cpu = at->place->place.cpu;
    event->flags = at->place->place.flags;
    event->variant = at->event->meaning.variant;
    *result = TW_BODY_FIXED;
    if (at->event->meaning.is_switch && *at->body == ' ')
        next = take_switch(usual, at->body + 1, event);
    else if (at->event->meaning.is_wakeup && *at->body == ' ')
        next = take_wakeup(usual, at->body + 1, event);
    return next ? next : take_any_body(usual, tw_str_between(at->body, end), event, result);
}

TW_VECTORED bool tw_usual_lines_take(struct tw_usual_lines *usual, struct tw_str *text,
                                     enum tw_body_result *last)
{
    const char *end = tw_str_end(*text);
    const char *line = text->data;
    struct columns columns;

    usual->digit_constants = tw_digit_constants();
    while (end - line >= LOOKAHEAD_BYTES && find_columns(usual, line, &columns) &&
           know_columns(usual->batch, end, &columns))
        line = take_event(usual, &columns, end, last);
    bool took_any = line != text->data;

    *text = tw_str_between(line, end);
    return took_any;
}

struct tw_usual_lines *tw_usual_lines_create(struct tw_ftrace_bodies *bodies)
{
    struct tw_usual_lines *usual = tw_can_run_vectored() ? calloc(1, sizeof *usual) : NULL;

    if (usual) {
        usual->bodies = bodies;
        usual->batch = bodies->batch;
    }
    return usual;
}

#else

struct tw_usual_lines *tw_usual_lines_create(struct tw_ftrace_bodies *bodies)
{
    (void)bodies;
    return NULL;
}

bool tw_usual_lines_take(struct tw_usual_lines *usual, struct tw_str *text,
                         enum tw_body_result *last)
{
    (void)usual;
    (void)text;
    (void)last;
    return false;
}

#endif
