#include "readers/perf/lines.h"

#include "readers/ftrace/prefix.h"

enum { MAX_PREFIX_BYTES = 512 };

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* Takes the last word of `*text`. */
static struct tw_str drop_word(struct tw_str *text)
{
    while (text->size && is_blank(text->data[text->size - 1]))
        text->size--;
    const char *end = tw_str_end(*text);

    while (text->size && !is_blank(text->data[text->size - 1]))
        text->size--;
    return tw_str_between(tw_str_end(*text), end);
}

static bool consists_of(struct tw_str text, const char *letters)
{
    for (size_t i = 0; i < text.size; i++) {
        if (!text.data[i] || !strchr(letters, text.data[i]))
            return false;
    }
    return true;
}

/* "255" or "250/255". perf prints -1 for a thread that has gone. */
static bool read_ids(struct tw_str word, struct tw_perf_record *record)
{
    int64_t pid = -1;
    int64_t tid;

    if (!tw_str_take_int(&word, &tid))
        return false;
    if (tw_str_take_char(&word, '/')) {
        pid = tid;
        if (!tw_str_take_int(&word, &tid))
            return false;
    }
    record->pid = pid < 0 ? TW_NO_ID : pid;
    record->tid = tid < 0 ? TW_NO_ID : tid;
    return !word.size;
}

/* All before the time, read from the right. */
static bool read_columns(struct tw_str text, struct tw_perf_record *record)
{
    struct tw_str word = drop_word(&text);
    int64_t number = -1;

    if (consists_of(word, "KUHGgMESp")) /* The `misc` column. */
        word = drop_word(&text);
    if (tw_str_take_char(&word, '[')) {
        if (!tw_str_take_int(&word, &number) || !tw_str_equal(word, TW_STR("]")))
            return false;
        word = drop_word(&text);
    }
    record->cpu = (int16_t)(number >= 0 && number < TW_MAX_CPUS ? number : TW_NO_CPU);
    struct tw_str comm = record->comm = tw_str_trim(text);

    if (tw_str_take_char(&comm, ':') && tw_str_to_int(comm, &number))
        record->comm.size = 0;
    return read_ids(word, record);
}

/* "sched:sched_switch" is a tracepoint; "cycles:ppp" and "mem:0x1000:rw" are not. */
static void split_name(struct tw_perf_record *record)
{
    struct tw_str rest = record->name;
    struct tw_str subsystem = tw_str_take_until(&rest, ':');

    if (consists_of(rest, "ukhIGHpPSDWebRX") || tw_is_digit(rest.data[0]) ||
        memchr(subsystem.data, '/', subsystem.size))
        return;
    record->subsystem = subsystem;
    record->name = rest;
}

static void read_event(struct tw_str text, struct tw_perf_record *record)
{
    struct tw_str rest = record->text = tw_str_trim(text);
    struct tw_str word = tw_str_take_until(&rest, ' ');
    int64_t period = 0;

    record->subsystem = TW_STR("");
    record->is_side_band = tw_str_starts(word, TW_STR("PERF_RECORD_"));
    if (record->is_side_band) {
        size_t length = 0;

        while (length < word.size && word.data[length] != '(' && word.data[length] != ':')
            length++;
        record->name = (struct tw_str){ word.data, length };
        record->text = tw_str_skip(record->text, length);
        record->period = 0;
        return;
    }
    if (tw_str_to_int(word, &period)) {
        tw_str_take_blanks(&rest);
        record->text = rest;
        word = tw_str_take_until(&rest, ' ');
    }
    record->period = TW_MAX(period, 0);
    record->name = TW_STR("");
    if (word.size > 1 && tw_str_ends(word, TW_STR(":"))) {
        record->name = (struct tw_str){ word.data, word.size - 1 };
        record->text = tw_str_trim(rest);
        split_name(record);
    }
}

bool tw_perf_record_parse(struct tw_str line, struct tw_perf_record *record)
{
    for (size_t at = 1; at < TW_MIN(line.size, MAX_PREFIX_BYTES); at++) {
        if (line.data[at] != ':' || !tw_is_digit(line.data[at - 1]))
            continue;
        struct tw_str columns = { line.data, at };
        struct tw_str time = drop_word(&columns);

        if (tw_take_seconds(&time, &record->ts_ns) && !time.size && read_columns(columns, record)) {
            read_event(tw_str_skip(line, at + 1), record);
            return true;
        }
    }
    return false;
}

bool tw_perf_untimed_record_parse(struct tw_str line, struct tw_perf_record *record)
{
    struct tw_str columns = line;
    struct tw_str event = drop_word(&columns);
    struct tw_str before_period = columns;
    struct tw_str period = drop_word(&before_period);
    int64_t number;

    if (event.size < 2 || !tw_str_ends(event, TW_STR(":")))
        return false;
    /* Of two numbers, the second is taken for the period, though a name could end with the first.
     */
    if (tw_str_to_int(period, &number) && read_columns(before_period, record) && record->comm.size)
        event = tw_str_between(period.data, tw_str_end(event));
    else if (!read_columns(columns, record))
        return false;
    record->ts_ns = 0;
    read_event(event, record);
    return true;
}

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
        if (at && !is_blank(text->data[at - 1]))
            break;
        struct tw_str file = { text->data + at + 1, text->size - at - 2 };

        text->size = at;
        return file;
    }
    return TW_STR("");
}

static struct tw_str if_known(struct tw_str text)
{
    return tw_str_equal(text, TW_STR("[unknown]")) ? TW_STR("") : text;
}

bool tw_perf_frame_parse(struct tw_str line, struct tw_perf_frame *frame)
{
    line = tw_str_trim(line);
    if (!tw_str_take_hex(&line, &frame->address) || (line.size && !tw_str_take_blanks(&line)))
        return false;
    frame->file = if_known(drop_file(&line));
    line = tw_str_trim(line);
    const char *plus = line.size ? memrchr(line.data, '+', line.size) : NULL;

    if (plus && tw_str_starts(tw_str_between(plus, tw_str_end(line)), TW_STR("+0x")))
        line = tw_str_between(line.data, plus);
    frame->symbol = if_known(line);
    return true;
}
