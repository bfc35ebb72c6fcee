#include "readers/ftrace/prefix.h"

enum {
    COMM_COLUMNS = 16,      /* The kernel right-aligns the name, at most 15 bytes, in this many. */
    SHORT_COMM_COLUMNS = 8, /* In the latency format, it cuts the name to this many. */
    MAX_COMM_BYTES = 512,   /* Android's tools put whole package names there. */
    MAX_FLAGS = 12,
    USUAL_FLAGS = 4,
    NS_DIGITS = 9,
    NS_PER_US = 1000,
};

bool tw_take_seconds(struct tw_str *text, int64_t *ts_ns)
{
    static const int64_t scale[] = { 1000000000, 100000000, 10000000, 1000000, 100000,
                                     10000,      1000,      100,      10,      1 };
    struct tw_str rest = *text;
    int64_t seconds;
    int64_t fraction = 0;
    size_t digits = 0;

    if (!tw_str_take_digits(&rest, &seconds) || !tw_str_take_char(&rest, '.') ||
        seconds >= TW_TIME_MAX / scale[0])
        return false;
    for (; digits < rest.size && tw_is_digit(rest.data[digits]); digits++) {
        if (digits < NS_DIGITS)
            fraction = fraction * 10 + (rest.data[digits] - '0');
    }
    if (!digits)
        return false;
    *ts_ns = seconds * scale[0] + fraction * scale[TW_MIN(digits, NS_DIGITS)];
    *text = tw_str_skip(rest, digits);
    return true;
}

/* "118us+" in the latency format, where the mark tells how long it is until the next line. */
static bool take_whole_time(struct tw_str *text, struct tw_ftrace_prefix *prefix)
{
    if (!tw_str_take_digits(text, &prefix->ts_ns) || !tw_time_is_valid(prefix->ts_ns))
        return false;
    prefix->in_ticks = !tw_str_take(text, TW_STR("us"));
    if (prefix->in_ticks)
        return true;
    if (prefix->ts_ns >= TW_TIME_MAX / NS_PER_US)
        return false;
    prefix->ts_ns *= NS_PER_US;
    if (text->size && text->data[0] && strchr(" +!#*@$", text->data[0]))
        *text = tw_str_skip(*text, 1);
    return true;
}

static bool take_time(struct tw_str *text, struct tw_ftrace_prefix *prefix)
{
    struct tw_str rest = *text;

    prefix->in_ticks = false;
    if (!(tw_take_seconds(&rest, &prefix->ts_ns) || take_whole_time(&rest, prefix)) ||
        !tw_str_take_char(&rest, ':'))
        return false;
    *text = rest;
    return true;
}

/* The interrupt context is the only flag that is printed with these letters. */
uint8_t tw_ftrace_context(struct tw_str column)
{
    static const uint8_t context[256] = {
        ['h'] = TW_EVENT_IN_HARDIRQ, ['z'] = TW_EVENT_IN_HARDIRQ,
        ['Z'] = TW_EVENT_IN_HARDIRQ, ['H'] = TW_EVENT_IN_HARDIRQ | TW_EVENT_IN_SOFTIRQ,
        ['s'] = TW_EVENT_IN_SOFTIRQ,
    };
    uint8_t flags = 0;

    for (size_t i = 0; i < column.size; i++)
        flags |= context[(uint8_t)column.data[i]];
    /* Perfetto's converter prints four dots for any event. The kernel never does for a wakeup,
     * which runs with interrupts off. */
    if (flags || column.size < USUAL_FLAGS || tw_str_equal(column, TW_STR("....")))
        return flags;
    return TW_EVENT_IN_TASK;
}

static void take_flags(struct tw_str *text, struct tw_ftrace_prefix *prefix)
{
    size_t count = 0;

    while (count < text->size && count < MAX_FLAGS && text->data[count] != ' ')
        count++;
    /* Some of Android's tools leave no blank before the time: "d...316.196740:". */
    if (count < text->size && text->data[count] != ' ')
        count = USUAL_FLAGS;
    prefix->flags = tw_ftrace_context((struct tw_str){ text->data, count });
    *text = tw_str_skip(*text, count);
    tw_str_take_blanks(text);
}

/* "(  178)", or dashes if it is not known. */
static bool take_tgid(struct tw_str *text, int64_t *pid)
{
    *pid = TW_NO_ID;
    if (!tw_str_take_char(text, '('))
        return true;
    tw_str_take_blanks(text);
    if (!tw_str_take_digits(text, pid)) {
        while (tw_str_take_char(text, '-')) {
        }
    }
    if (!tw_str_take_char(text, ')'))
        return false;
    tw_str_take_blanks(text);
    return true;
}

/* "(+23)", the time since the line before, from `trace-cmd report --ts-diff`. */
static void skip_time_difference(struct tw_str *text)
{
    struct tw_str rest = *text;
    int64_t difference;

    if (tw_str_take(&rest, TW_STR("(+")) && tw_str_take_int(&rest, &difference) &&
        tw_str_take_char(&rest, ')')) {
        tw_str_take_blanks(&rest);
        *text = rest;
    }
}

static void set_comm(struct tw_str comm, struct tw_ftrace_prefix *prefix)
{
    tw_str_take_blanks(&comm);
    if (tw_str_equal(comm, TW_STR("<...>")) || tw_str_equal(comm, TW_STR("<idle>")))
        comm.size = 0;
    prefix->comm = comm;
}

/* Takes the name, which ends at `dash`, and the ids. */
static bool take_task(struct tw_str *text, size_t dash, struct tw_ftrace_prefix *prefix)
{
    struct tw_str comm = { text->data, dash };

    *text = tw_str_skip(*text, dash + 1);
    if (!tw_str_take_digits(text, &prefix->tid) || !tw_str_take_blanks(text) ||
        !take_tgid(text, &prefix->pid))
        return false;
    set_comm(comm, prefix);
    prefix->instance = TW_STR("");
    return true;
}

/* trace-cmd puts "instance: " or "file: " before the name's columns. A name may hold ": " too, but
 * then fits in those columns. */
static void split_instance(struct tw_ftrace_prefix *prefix, size_t columns)
{
    struct tw_str all = prefix->comm;

    if (all.size <= columns)
        return;
    const char *end = tw_str_find(all, TW_STR(": "));

    /* The name of a file may be followed by that of an instance. */
    for (const char *next = end; next && next < tw_str_end(all) - columns;
         next = tw_str_find(tw_str_between(next + 1, tw_str_end(all)), TW_STR(": ")))
        end = next;
    if (!end)
        return;
    prefix->instance = tw_str_between(all.data, end);
    set_comm(tw_str_between(end + 1, tw_str_end(all)), prefix);
}

/* All that follows the task. */
static bool parse_columns(struct tw_str text, struct tw_ftrace_prefix *prefix)
{
    int64_t cpu;
    /* The latency format runs the CPU and the flags together: "2d..2.". */
    bool bracketed = tw_str_take_char(&text, '[');

    if (!tw_str_take_digits(&text, &cpu) || cpu >= TW_MAX_CPUS ||
        (bracketed && !tw_str_take_char(&text, ']')))
        return false;
    prefix->cpu = (int16_t)cpu;
    prefix->flags = 0;
    if (tw_str_take_blanks(&text) != bracketed)
        return false;
    if (!bracketed || !take_time(&text, prefix)) {
        take_flags(&text, prefix);
        if (!take_time(&text, prefix))
            return false;
    }
    tw_str_take_blanks(&text);
    skip_time_difference(&text);
    split_instance(prefix, bracketed ? COMM_COLUMNS : SHORT_COMM_COLUMNS);
    prefix->rest = text;
    return true;
}

static bool parse_at_dash(struct tw_str line, size_t dash, struct tw_ftrace_prefix *prefix)
{
    return take_task(&line, dash, prefix) && parse_columns(line, prefix);
}

static bool has_usual_dash(struct tw_str line)
{
    return line.size > COMM_COLUMNS && line.data[COMM_COLUMNS] == '-';
}

bool tw_ftrace_task_parse(struct tw_str text, struct tw_ftrace_prefix *prefix)
{
    return has_usual_dash(text) && take_task(&text, COMM_COLUMNS, prefix) && !text.size;
}

static bool take_number(struct tw_str *text, int64_t *value)
{
    return tw_str_take_blanks(text) && tw_str_take_digits(text, value);
}

static bool skip_hex(struct tw_str *text, struct tw_str before)
{
    uint64_t ignored;

    return tw_str_take(text, before) && tw_str_take_hex(text, &ignored);
}

/* The latency format with the option `verbose`, in which the flags are a number:
 * "comm  tid  cpu flags preemption index [clock] 1.250ms (+0.003ms): ". */
static bool parse_verbose(struct tw_str line, struct tw_ftrace_prefix *prefix)
{
    struct tw_str text = tw_str_skip(line, TW_MIN(line.size, COMM_COLUMNS));
    int64_t cpu;
    int64_t bits;

    if (!take_number(&text, &prefix->tid) || !take_number(&text, &cpu) || cpu >= TW_MAX_CPUS ||
        !take_number(&text, &bits) || !skip_hex(&text, TW_STR(" ")) ||
        !skip_hex(&text, TW_STR(" ")) || !skip_hex(&text, TW_STR(" [")) ||
        !tw_str_take(&text, TW_STR("] ")))
        return false;
    prefix->in_ticks = !tw_take_seconds(&text, &prefix->ts_ns);
    if (prefix->in_ticks ? !take_whole_time(&text, prefix) : !tw_str_take(&text, TW_STR("ms")))
        return false;
    prefix->ts_ns /= prefix->in_ticks ? 1 : 1000;
    if (!tw_str_take(&text, TW_STR(" (+")))
        return false;
    tw_str_take_until(&text, ':');
    tw_str_take_blanks(&text);
    set_comm((struct tw_str){ line.data, COMM_COLUMNS }, prefix);
    prefix->instance = TW_STR("");
    prefix->pid = TW_NO_ID;
    prefix->cpu = (int16_t)cpu;
    prefix->flags = tw_ftrace_context_of_bits((uint64_t)bits);
    prefix->rest = text;
    return true;
}

bool tw_ftrace_prefix_parse(struct tw_str line, struct tw_ftrace_prefix *prefix)
{
    /* The usual column comes first: it is fastest, and no name can then pass for the columns. */
    if (has_usual_dash(line) && parse_at_dash(line, COMM_COLUMNS, prefix))
        return true;
    for (size_t at = 0; at < TW_MIN(line.size, MAX_COMM_BYTES); at++) {
        if (line.data[at] == '-' && parse_at_dash(line, at, prefix))
            return true;
    }
    return parse_verbose(line, prefix);
}
