#include "readers/funcgraph/columns.h"

#include "base/hash.h"
#include "readers/ftrace/graph.h"
#include "readers/ftrace/prefix.h"

enum { MAX_COLUMN_BYTES = 48, MAX_FLAGS = 8, MAX_COMM_BYTES = 15 };

/* All before the next bar, trimmed, and what follows the bar. */
static bool next_column(struct tw_str text, struct tw_str *column, struct tw_str *rest)
{
    const char *bar =
        text.size ? memchr(text.data, '|', TW_MIN(text.size, MAX_COLUMN_BYTES)) : NULL;

    if (!bar)
        return false;
    *column = tw_str_trim(tw_str_between(text.data, bar));
    *rest = tw_str_between(bar + 1, tw_str_end(text));
    return !tw_str_starts(*column, TW_STR("/*"));
}

static bool take_cpu(struct tw_str *text, int16_t *cpu)
{
    struct tw_str rest = *text;
    int64_t number;

    tw_str_take_blanks(&rest);
    if (!tw_str_take_digits(&rest, &number) || number >= TW_MAX_CPUS ||
        !tw_str_take_char(&rest, ')'))
        return false;
    *cpu = (int16_t)number;
    *text = rest;
    return true;
}

static bool read_task(struct tw_str column, struct tw_graph_task *task)
{
    const char *dash = column.size ? memrchr(column.data, '-', column.size) : NULL;
    int64_t tid;

    if (!dash || !tw_str_to_int(tw_str_between(dash + 1, tw_str_end(column)), &tid))
        return false;
    *task = (struct tw_graph_task){ tw_str_between(column.data, dash), tid };
    if (tw_str_equal(task->comm, TW_STR("<...>")) || tw_str_equal(task->comm, TW_STR("<idle>")))
        task->comm.size = 0;
    return true;
}

/* A name may hold bars, so the column ends at the first that follows a tid. */
static void take_task(struct tw_graph_line *line)
{
    struct tw_str text = line->text;
    struct tw_str column;
    struct tw_graph_task task;

    for (struct tw_str rest = text; next_column(rest, &column, &rest);) {
        struct tw_str whole = tw_str_trim(tw_str_between(text.data, rest.data - 1));
        bool holds_bar = whole.size > column.size;

        if (read_task(whole, &task) && (!rest.size || rest.data[0] == ' ') &&
            (!holds_bar || task.comm.size <= MAX_COMM_BYTES)) {
            line->task = task;
            line->text = rest;
            return;
        }
        /* The duration's bar has two blanks after it, and the text follows. */
        if (tw_str_starts(rest, TW_STR("  ")) || whole.size > MAX_COMM_BYTES)
            return;
    }
}

/* Of the two clocks, the absolute one is preferred. */
static void take_times(struct tw_graph_line *line)
{
    struct tw_str column;
    struct tw_str rest;
    int64_t relative_ns;

    if (next_column(line->text, &column, &rest) && tw_take_seconds(&column, &line->ts_ns) &&
        !column.size) {
        line->has_time = true;
        line->text = rest;
    }
    /* A duration comes first too if the columns between are off, but it has a fraction. */
    if (next_column(line->text, &column, &rest) && !memchr(column.data, '.', column.size) &&
        tw_graph_duration(column, &relative_ns) &&
        (memchr(rest.data, '|', rest.size) ||
         take_cpu(&(struct tw_str){ rest.data, rest.size }, &line->cpu))) {
        line->ts_ns = line->has_time ? line->ts_ns : relative_ns;
        line->has_time = true;
        line->text = rest;
    }
}

static bool is_interrupt_arrow(struct tw_str text)
{
    return tw_str_starts(text, TW_STR("=====")) || tw_str_starts(text, TW_STR("<===="));
}

/* `*duration` becomes where that column begins, if the line has one. */
static struct tw_graph_line split(struct tw_str text, const char **duration)
{
    struct tw_graph_line line = { .task = { TW_STR_INIT(""), TW_NO_ID },
                                  .duration_ns = TW_GRAPH_NO_DURATION,
                                  .cpu = TW_NO_CPU,
                                  .text = text };
    struct tw_str column;
    struct tw_str rest;

    take_times(&line);
    take_cpu(&line.text, &line.cpu);
    take_task(&line);
    if (next_column(line.text, &column, &rest) && column.size && column.size <= MAX_FLAGS &&
        !tw_str_ends(column, TW_STR("us"))) {
        line.flags = tw_ftrace_context(column);
        line.text = rest;
    }
    if (next_column(line.text, &column, &rest) &&
        (!column.size || tw_graph_duration(column, &line.duration_ns))) {
        *duration = line.text.data;
        line.text = rest;
    }
    line.has_columns = line.text.size < text.size;
    if (is_interrupt_arrow(tw_str_trim(line.text)))
        line.text.size = 0;
    return line;
}

struct tw_graph_line tw_graph_split(struct tw_str text)
{
    return split(text, &(const char *){ NULL });
}

static inline void take_spaces(struct tw_str *text)
{
    while (tw_str_take(text, TW_STR("    "))) {
    }
    while (tw_str_take_char(text, ' ')) {
    }
}

/* "  30.658462 |" */
static inline bool take_usual_time(struct tw_str *text, int64_t *ts_ns)
{
    struct tw_str rest = *text;

    take_spaces(&rest);
    if (!tw_take_seconds(&rest, ts_ns) || !tw_str_take(&rest, TW_STR(" |")) ||
        text->size - rest.size > MAX_COLUMN_BYTES)
        return false;
    *text = rest;
    return true;
}

/* " + 15.764 us   |" or only blanks, before text that is indented and no interrupt's arrow. */
static inline bool take_usual_duration(struct tw_str *text, int64_t *duration_ns)
{
    enum { NS_PER_US = 1000 };
    struct tw_str rest = *text;
    int64_t micros, ns;

    if (!tw_str_take_char(&rest, ' '))
        return false;
    bool has_mark = tw_str_take_char(&rest, '+') || tw_str_take_char(&rest, '!');

    take_spaces(&rest);
    *duration_ns = TW_GRAPH_NO_DURATION;
    if (tw_str_take_digits(&rest, &micros)) {
        const char *point = rest.data;

        if (micros > INT32_MAX || !tw_str_take_char(&rest, '.') ||
            !tw_str_take_digits(&rest, &ns) || rest.data != point + strlen(".000") ||
            !tw_str_take(&rest, TW_STR(" us")))
            return false;
        *duration_ns = micros * NS_PER_US + ns;
        take_spaces(&rest);
    } else if (has_mark) {
        return false;
    }
    if (text->size - rest.size >= MAX_COLUMN_BYTES || !tw_str_starts(rest, TW_STR("|  ")))
        return false;
    *text = rest = tw_str_skip(rest, 1);
    take_spaces(&rest);
    return rest.size && rest.data[0] > '=';
}

void tw_graph_split_usual(struct tw_graph_middles *middles, struct tw_str text,
                          struct tw_graph_line *line)
{
    enum { CPU_BYTES = 8 };
    struct tw_str rest = text;
    const char *duration = NULL;

    line->ts_ns = 0;
    line->has_time = take_usual_time(&rest, &line->ts_ns);
    if (rest.size < CPU_BYTES) {
        *line = tw_graph_split(text);
        return;
    }
    const struct tw_str start = rest;
    /* With no time the CPU comes after one blank, and with it after about three. */
    struct tw_graph_middle *middle =
        &middles->cells[(tw_load32(rest.data + (line->has_time ? 1 : 0)) << 40) * TW_HASH_STABLE >>
                        58];

    if (middle->text.size && tw_str_take(&rest, middle->text) &&
        take_usual_duration(&rest, &line->duration_ns)) {
        line->task = middle->task;
        line->cpu = middle->cpu;
        line->flags = middle->flags;
        line->has_columns = true;
        line->text = rest;
        return;
    }
    *line = split(text, &duration);
    rest = start;
    int16_t cpu;
    int64_t duration_ns;
    struct tw_str last = duration ? tw_str_between(duration, tw_str_end(text)) : TW_STR("");

    if (take_cpu(&rest, &cpu) && take_usual_duration(&last, &duration_ns))
        *middle = (struct tw_graph_middle){ tw_str_between(start.data, duration), line->task,
                                            line->cpu, line->flags };
}

bool tw_graph_switch_parse(struct tw_str line, struct tw_graph_switch *change)
{
    const struct tw_str arrow = TW_STR(" => ");

    if (!take_cpu(&line, &change->cpu))
        return false;
    const char *found = tw_str_find(line, arrow);

    return found && read_task(tw_str_trim(tw_str_between(line.data, found)), &change->prev) &&
           read_task(tw_str_trim(tw_str_between(found + arrow.size, tw_str_end(line))),
                     &change->next);
}
