#include "readers/perf/lines.h"

#include "readers/ftrace/prefix.h"
#include "readers/perf/frames.h"
#include "readers/perf/words.h"

enum {
    MAX_PREFIX_BYTES = 512,
    MAX_COMM_BYTES = 15,
    SHORT_CPU_WIDTH = 4, /* These count the blank before the column. */
    TID_WIDTH = 6,
    PERIOD_WIDTH = 11,
};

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
    record->has_exited = tid == -1;
    return !word.size;
}

/* "2024-05-06 09:10:11.250000", and then the `misc` column. */
static void drop_unused_columns(struct tw_str *text)
{
    struct tw_str rest = *text;
    struct tw_str word = tw_perf_drop_word(&rest).text;

    if (word.size > 2 && word.data[2] == ':' && tw_consists_of(word, "0123456789:.") &&
        tw_consists_of(tw_perf_drop_word(&rest).text, "0123456789-")) {
        *text = rest;
        word = tw_perf_drop_word(&rest).text;
    }
    if (tw_consists_of(word, "KUHGgMESp"))
        *text = rest;
}

/* "[002]", or with --Latency "  2" after the tid. */
static int16_t drop_cpu(struct tw_str *text)
{
    struct tw_str rest = *text;
    struct tw_perf_word word = tw_perf_drop_word(&rest);
    int64_t cpu;

    if (tw_str_take_char(&word.text, '[')) {
        if (!tw_str_take_int(&word.text, &cpu) || !tw_str_equal(word.text, TW_STR("]")))
            return TW_NO_CPU;
    } else {
        struct tw_perf_word ids = tw_perf_drop_word(&(struct tw_str){ rest.data, rest.size });

        if (word.width != SHORT_CPU_WIDTH || !tw_str_to_int(word.text, &cpu) ||
            ids.width < TID_WIDTH || !tw_consists_of(ids.text, "0123456789/-"))
            return TW_NO_CPU;
    }
    *text = rest;
    return (int16_t)(cpu >= 0 && cpu < TW_MAX_CPUS ? cpu : TW_NO_CPU);
}

/* All before the time, read from the right. */
static bool read_task(struct tw_str text, bool has_tid, struct tw_perf_record *record)
{
    int64_t number;

    *record = (struct tw_perf_record){
        .subsystem = TW_STR_INIT(""), .name = TW_STR_INIT(""), .tid = TW_NO_ID, .pid = TW_NO_ID
    };
    drop_unused_columns(&text);
    record->cpu = drop_cpu(&text);
    if (has_tid && !read_ids(tw_perf_drop_word(&text).text, record))
        return false;
    struct tw_str comm = record->comm = tw_str_trim(text);

    if (tw_str_take_char(&comm, ':') && tw_str_to_int(comm, &number))
        record->comm.size = 0;
    return has_tid || record->comm.size <= MAX_COMM_BYTES;
}

/* Whether it is an event's modifiers, such as "upp". Only 'p' may be repeated. */
static bool is_modifiers(struct tw_str text)
{
    for (size_t i = 1; i < text.size; i++) {
        if (text.data[i] != 'p' && memchr(text.data, text.data[i], i))
            return false;
    }
    return tw_consists_of(text, "ukhIGHpPSDWebRX");
}

/* For a name that could be either, the text decides: a sample's is its place, or nothing. */
static bool is_tracepoint(struct tw_str first, struct tw_str second, struct tw_str text)
{
    static const char *const counters[] = { "cycles", "instructions", "branches", "faults" };
    struct tw_perf_place place;

    if (memchr(first.data, '/', first.size) ||
        (tw_str_equal(first, TW_STR("mem")) && tw_str_starts(second, TW_STR("0x"))))
        return false;
    if (second.size && (!is_modifiers(second) || tw_str_starts(first, TW_STR("probe")) ||
                        tw_str_starts(first, TW_STR("sdt_"))))
        return true;
    if (!tw_str_trim(text).size || memchr(first.data, '-', first.size))
        return false;
    for (size_t i = 0; i < TW_ARRAY_LEN(counters); i++) {
        if (tw_str_equal(first, tw_str_of(counters[i])))
            return false;
    }
    return !tw_perf_place_find(text, &place) || tw_str_find(place.before, TW_STR("="));
}

/* "sched:sched_switch" is a tracepoint, which may have terms or modifiers after it. */
static void split_name(struct tw_perf_record *record)
{
    struct tw_str rest = record->name;
    struct tw_str first = tw_str_take_until(&rest, ':');
    struct tw_str second = tw_str_take_until(&rest, ':');

    record->is_tracepoint = is_tracepoint(first, second, record->text);
    if (record->is_tracepoint && second.size) {
        record->subsystem = first;
        record->name = tw_str_take_until(&second, '/');
    }
}

static bool is_event_name(struct tw_str word)
{
    return word.size > 1 && tw_str_ends(word, TW_STR(":"));
}

static bool read_side_band(struct tw_str text, struct tw_perf_record *record)
{
    size_t length = 0;

    tw_str_take_blanks(&text);
    if (!tw_str_starts(text, TW_STR("PERF_RECORD_")))
        return false;
    while (length < text.size && !strchr("(: ", text.data[length]))
        length++;
    record->name = (struct tw_str){ text.data, length };
    record->text = tw_str_skip(text, length);
    record->is_side_band = true;
    return true;
}

/* All after the time. With no event, an address may look like a period. */
static void read_event(struct tw_str text, struct tw_perf_record *record)
{
    if (read_side_band(text, record))
        return;
    struct tw_str rest = text;
    struct tw_perf_word word = tw_perf_take_word(&rest);
    int64_t period;

    if (tw_str_to_int(word.text, &period)) {
        struct tw_str after = rest;
        struct tw_perf_word next = tw_perf_take_word(&after);

        if (is_event_name(next.text) ||
            (!tw_perf_is_address(word) && (!next.text.size || tw_perf_is_hex(next)))) {
            record->period = TW_MAX(period, 0);
            text = rest;
            rest = after;
            word = next;
        }
    }
    record->text = text;
    if (is_event_name(word.text)) {
        record->name = (struct tw_str){ word.text.data, word.text.size - 1 };
        record->text = rest;
        split_name(record);
    }
}

static bool parse_timed(struct tw_str line, bool has_tid, struct tw_perf_record *record)
{
    for (size_t at = 1; at < TW_MIN(line.size, MAX_PREFIX_BYTES); at++) {
        if (line.data[at] != ':' || !tw_is_digit(line.data[at - 1]))
            continue;
        struct tw_str columns = { line.data, at };
        struct tw_str time = tw_perf_drop_word(&columns).text;
        int64_t ts_ns;

        if (tw_take_seconds(&time, &ts_ns) && !time.size && read_task(columns, has_tid, record)) {
            record->ts_ns = ts_ns;
            read_event(tw_str_skip(line, at + 1), record);
            return true;
        }
    }
    return false;
}

/* Reads a line with no time whose task and period end where `rest` begins. */
static bool split_untimed(struct tw_str line, struct tw_str rest, bool has_tid,
                          struct tw_perf_record *record)
{
    struct tw_str columns = tw_str_between(line.data, rest.data);
    struct tw_str task = columns;
    struct tw_perf_word last = tw_perf_drop_word(&task);
    int64_t period;
    /* A name may end with a number, so a number that is as wide as a tid is one. */
    bool has_period = tw_str_to_int(last.text, &period) &&
                      (last.width + !task.size >= PERIOD_WIDTH ||
                       (has_tid && last.width < TID_WIDTH && read_task(task, true, record)));

    if (!read_task(has_period ? task : columns, has_tid, record))
        return false;
    read_event(rest, record);
    record->period = has_period ? TW_MAX(period, 0) : 0;
    return true;
}

static bool parse_untimed(struct tw_str line, bool has_tid, struct tw_perf_record *record)
{
    struct tw_str rest = line;

    /* These lines follow a stack, and their last number could be taken for a tid. */
    if (tw_str_starts(line, TW_STR(" ilen: ")) || tw_str_starts(line, TW_STR(" insn: ")))
        return false;
    while (rest.size && line.size - rest.size < MAX_PREFIX_BYTES) {
        struct tw_str from = rest;
        struct tw_perf_word word = tw_perf_take_word(&rest);

        if (tw_perf_is_address(word) || tw_str_starts(word.text, TW_STR("PERF_RECORD_")))
            return split_untimed(line, from, has_tid, record);
        /* With no tid to tell, the "tmux:" of "tmux: server" could pass for an event. */
        if (is_event_name(word.text) && split_untimed(line, from, has_tid, record) &&
            (has_tid || record->subsystem.size || !tw_str_trim(rest).size ||
             tw_perf_begins_with_address(rest)))
            return true;
    }
    /* A line that is only a name comes before a stack, and is then not indented. */
    return !rest.size && split_untimed(line, rest, has_tid, record) &&
           (has_tid || record->period || (line.size && line.data[0] != ' '));
}

bool tw_perf_record_parse(struct tw_str line, struct tw_perf_columns columns,
                          struct tw_perf_record *record)
{
    if (!line.size || line.data[0] == '#')
        return false;
    return columns.has_time ? parse_timed(line, columns.has_tid, record)
                            : line.data[0] != '\t' && parse_untimed(line, columns.has_tid, record);
}
