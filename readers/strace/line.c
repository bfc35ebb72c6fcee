#include "readers/strace/line.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/macros.h"

#define SECOND_NS INT64_C(1000000000)

/* In about the year 2096, which leaves room to add a duration. */
#define MAX_SECONDS INT64_C(4000000000)

enum { LAST_ERRNO = 133, FIRST_RESTART_ERRNO = 512 };

static bool take_seconds(struct tw_str *text, int64_t *ts_ns)
{
    if (!tw_str_take_digits(text, ts_ns) || *ts_ns > MAX_SECONDS)
        return false;
    *ts_ns *= SECOND_NS;
    if (!tw_str_take_char(text, '.'))
        return true;
    for (int64_t unit_ns = SECOND_NS / 10; text->size && tw_is_digit(text->data[0]);
         unit_ns /= 10) {
        *ts_ns += (text->data[0] - '0') * unit_ns;
        *text = tw_str_skip(*text, 1);
    }
    return true;
}

/* "812" or "812<name>". */
static bool take_tid(struct tw_str *text, struct tw_strace_line *line)
{
    if (!tw_str_take_digits(text, &line->tid) || !line->tid || line->tid > INT32_MAX)
        return false;
    if (tw_str_take_char(text, '<'))
        line->comm = tw_str_take_until(text, '>');
    return true;
}

static void take_thread(struct tw_str *text, struct tw_strace_line *line)
{
    enum { LARGEST_TID = 1 << 22 }; /* A larger number is a time in whole seconds. */
    struct tw_str rest = *text;
    bool in_brackets = tw_str_take(&rest, TW_STR("[pid "));

    tw_str_take_blanks(&rest);
    if (take_tid(&rest, line) &&
        (in_brackets ? tw_str_take_char(&rest, ']') : line->tid <= LARGEST_TID) &&
        tw_str_take_blanks(&rest))
        *text = rest;
    else
        *line = (struct tw_strace_line){ 0 };
}

static void take_time(struct tw_str *text, struct tw_strace_line *line)
{
    struct tw_str rest = tw_str_trim(*text);
    int64_t hours;
    int64_t minutes;

    if (tw_str_take_digits(&rest, &hours) && hours < 24 && tw_str_take_char(&rest, ':') &&
        tw_str_take_digits(&rest, &minutes) && minutes < 60 && tw_str_take_char(&rest, ':') &&
        take_seconds(&rest, &line->ts_ns) && line->ts_ns <= 61 * SECOND_NS) {
        line->ts_ns += (hours * 60 + minutes) * 60 * SECOND_NS;
        line->clock = TW_STRACE_TIME_OF_DAY;
    } else {
        rest = tw_str_trim(*text);
        line->clock = take_seconds(&rest, &line->ts_ns) ? TW_STRACE_SECONDS : TW_STRACE_NO_TIME;
    }
    *text = tw_str_trim(line->clock ? rest : *text);
}

/* "(+ 0.000012)" from -r beside -t, and the numbers in brackets from -n and -i. */
static void skip_columns(struct tw_str *text)
{
    while (tw_str_starts(*text, TW_STR("(+")) || tw_str_starts(*text, TW_STR("["))) {
        tw_str_take_until(text, text->data[0] == '(' ? ')' : ']');
        tw_str_take_blanks(text);
    }
}

static struct tw_str take_word(struct tw_str *text)
{
    struct tw_str word = { text->data, 0 };

    while (word.size < text->size &&
           (isalnum((uint8_t)word.data[word.size]) || word.data[word.size] == '_'))
        word.size++;
    *text = tw_str_skip(*text, word.size);
    return word;
}

static bool cut_suffix(struct tw_str *text, struct tw_str suffix)
{
    bool has = tw_str_ends(*text, suffix);

    text->size -= has ? suffix.size : 0;
    return has;
}

/* 0 if the name is unknown. The kernel's own, for calls that it restarts, are in no header. */
static int64_t number_of_error(struct tw_str name)
{
    static const char *const restarts[] = { "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
                                            "ENOIOCTLCMD", "ERESTART_RESTARTBLOCK" };

    for (int number = 1; number <= LAST_ERRNO; number++) {
        if (strerrorname_np(number) && tw_str_equal(name, tw_str_of(strerrorname_np(number))))
            return number;
    }
    for (size_t i = 0; i < TW_ARRAY_LEN(restarts); i++) {
        if (tw_str_equal(name, tw_str_of(restarts[i])))
            return FIRST_RESTART_ERRNO + (int64_t)i;
    }
    return 0;
}

/* "0", "0x7f00", "022", "3</etc/passwd>", "-1 ENOENT (No such file…)", "? ERESTARTSYS (…)" or "?".
 */
static void parse_result(struct tw_str text, struct tw_strace_line *line)
{
    char number[32] = "";
    bool is_unknown = tw_str_take_char(&text, '?');

    memcpy(number, text.data, TW_MIN(text.size, sizeof number - 1));
    line->result = (int64_t)strtoull(number, NULL, 0);
    line->has_result = !is_unknown;
    if ((is_unknown || tw_str_take(&text, TW_STR("-1"))) && tw_str_take_blanks(&text) &&
        tw_str_starts(text, TW_STR("E"))) {
        line->error = take_word(&text);
        line->result = -TW_MAX(number_of_error(line->error), 1);
        line->has_result = true;
    }
}

static void cut_duration(struct tw_str *text, struct tw_strace_line *line)
{
    const char *open = memrchr(text->data, '<', text->size);
    struct tw_str inside = open ? tw_str_between(open + 1, tw_str_end(*text)) : TW_STR("");
    int64_t duration_ns;

    if (open && open > text->data && open[-1] == ' ' && take_seconds(&inside, &duration_ns) &&
        tw_str_equal(inside, TW_STR(">"))) {
        line->duration_ns = duration_ns;
        *text = tw_str_between(text->data, open - 1);
    }
}

/* The arguments end at the first ") = " that is in no string. */
static bool parse_return(struct tw_str text, struct tw_strace_line *line)
{
    bool in_string = false;

    cut_duration(&text, line);
    for (size_t at = 0; at < text.size; at++) {
        if (text.data[at] == '\\') {
            at++;
        } else if (text.data[at] == '"') {
            in_string = !in_string;
        } else if (text.data[at] == ')' && !in_string) {
            struct tw_str rest = tw_str_skip(text, at + 1);

            if (!tw_str_take_blanks(&rest) || !tw_str_take(&rest, TW_STR("= ")))
                continue;
            line->text = (struct tw_str){ text.data, at };
            parse_result(rest, line);
            return true;
        }
    }
    return false;
}

static bool parse_call(struct tw_str text, struct tw_strace_line *line)
{
    bool is_resumed = tw_str_take(&text, TW_STR("<... "));

    line->form = is_resumed ? TW_STRACE_RESUMED : TW_STRACE_CALL;
    line->name = take_word(&text);
    if (!line->name.size || !tw_str_take(&text, is_resumed ? TW_STR(" resumed>") : TW_STR("(")))
        return false;
    if (!cut_suffix(&text, TW_STR(" <unfinished ...>")) &&
        !cut_suffix(&text, TW_STR(" <detached ...>")))
        return parse_return(text, line);
    line->form = is_resumed ? TW_STRACE_RESUMED : TW_STRACE_UNFINISHED;
    line->text = text;
    return true;
}

bool tw_strace_parse(struct tw_str text, struct tw_strace_line *line)
{
    *line = (struct tw_strace_line){ 0 };
    take_thread(&text, line);
    take_time(&text, line);
    skip_columns(&text);
    line->duration_ns = -1;
    if (tw_str_take(&text, TW_STR("+++ "))) {
        line->form = TW_STRACE_EXIT;
        line->name = TW_STR("exited");
        line->text = text;
        return cut_suffix(&line->text, TW_STR(" +++"));
    }
    if (!tw_str_take(&text, TW_STR("--- ")))
        return parse_call(text, line);
    line->form = TW_STRACE_SIGNAL;
    line->text = text;
    line->name = take_word(&text);
    return line->name.size && cut_suffix(&line->text, TW_STR(" ---"));
}

int64_t tw_strace_take_notice(struct tw_str *text)
{
    const struct tw_str start = TW_STR("strace: Process ");
    const char *found = tw_str_find(*text, start);
    struct tw_str rest = found ? tw_str_between(found + start.size, tw_str_end(*text)) : TW_STR("");
    int64_t tid;

    if (!tw_str_take_digits(&rest, &tid) || !tid || tid > INT32_MAX ||
        memchr(rest.data, '"', rest.size) ||
        !(tw_str_take(&rest, TW_STR(" attached")) || tw_str_take(&rest, TW_STR(" detached"))))
        return 0;
    *text = tw_str_between(text->data, found);
    return tid;
}
