#include "readers/ftrace/text.h"

#include "base/event/fields.h"
#include "readers/common/input/lines.h"
#include "readers/ftrace/body.h"
#include "readers/ftrace/fast_path.h"
#include "readers/ftrace/prefix.h"

struct parser {
    struct tw_ftrace_bodies bodies;
    struct tw_batch *batch;
    struct tw_str continuation; /* The lines that continue the last event, so far. */
    bool may_continue;
};

static void end_event(struct parser *parser)
{
    if (parser->continuation.size)
        tw_fields_add_text(parser->batch, TW_STR("continued"), parser->continuation);
    parser->continuation.size = 0;
    parser->may_continue = false;
}

static void add_event(struct parser *parser, const struct tw_ftrace_prefix *prefix)
{
    struct tw_batch *batch = parser->batch;
    struct tw_event *event = tw_batch_add(batch, prefix->ts_ns, TW_NO_NAME);

    event->tid = prefix->tid;
    event->pid = prefix->pid;
    event->cpu = prefix->cpu;
    event->flags = prefix->flags;
    event->comm = tw_batch_intern(batch, prefix->comm);
    enum tw_body_result result = tw_ftrace_event_parse(&parser->bodies, event, prefix->rest);

    if (prefix->instance.size)
        tw_fields_add_text(batch, TW_STR("instance"), prefix->instance);
    parser->may_continue = result == TW_BODY_FREE_TEXT;
    if (result == TW_BODY_MALFORMED)
        tw_notes_warn(&batch->notes, TW_WARN_MALFORMED_EVENT, 1, TW_LINE(batch->lines));
    if (prefix->in_ticks)
        tw_notes_warn_with(&batch->notes, TW_WARN_UNKNOWN_CLOCK, 1, TW_LINE(batch->lines),
                           "they count ticks of unknown length, not nanoseconds");
}

/* "CPU:1 [LOST 418 EVENTS]", "CPU:3 [311 EVENTS DROPPED]", and both without the number. */
static bool is_loss(struct tw_str line, int64_t *cpu, int64_t *count)
{
    const char *notice = tw_str_find(line, TW_STR("CPU:"));

    if (!notice)
        return false;
    line = tw_str_between(notice + strlen("CPU:"), tw_str_end(line));
    if (!tw_str_take_digits(&line, cpu) || !tw_str_take(&line, TW_STR(" [")))
        return false;
    tw_str_take(&line, TW_STR("LOST "));
    *count = 0;
    tw_str_take_digits(&line, count);
    tw_str_take_blanks(&line);
    return tw_str_starts(line, TW_STR("EVENTS"));
}

/* "2 buffer started ####", which the kernel prints only after it has overwritten events. */
static void read_late_start(struct tw_batch *batch, struct tw_str text)
{
    int64_t cpu;

    if (tw_str_take_digits(&text, &cpu) && cpu < TW_MAX_CPUS)
        tw_batch_add_untimed(batch, TW_EVENT_LOST)->cpu = (int16_t)cpu;
    tw_notes_warn(&batch->notes, TW_WARN_LATE_CPU, 1, TW_LINE(batch->lines));
}

/* The header tells how many events were kept of those written, as "140/250". */
static bool take_counts_label(struct tw_str *line)
{
    if (!tw_str_take(line, TW_STR("# latency: ")))
        return tw_str_take(line, TW_STR("# entries-in-buffer/entries-written: "));
    tw_str_take_until(line, '#');
    return true;
}

static void read_comment(struct tw_batch *batch, struct tw_str line)
{
    int64_t kept;
    int64_t written;

    if (take_counts_label(&line) && tw_str_take_digits(&line, &kept) &&
        tw_str_take_char(&line, '/') && tw_str_take_digits(&line, &written) && written > kept)
        tw_notes_warn(&batch->notes, TW_WARN_OVERWRITTEN_EVENTS, (uint64_t)(written - kept),
                      TW_LINE(batch->lines));
    else if (tw_str_take(&line, TW_STR("##### CPU ")))
        read_late_start(batch, line);
}

/* What atrace and trace-cmd print before the events. */
static bool is_preamble(struct tw_str line)
{
    const char *after_file = tw_str_find(line, TW_STR(": "));

    if (after_file)
        line = tw_str_between(after_file + strlen(": "), tw_str_end(line));
    return tw_str_equal(line, TW_STR("TRACE:")) || tw_str_starts(line, TW_STR("capturing trace")) ||
           tw_str_equal(line, TW_STR("done")) || tw_str_starts(line, TW_STR("cpus=")) ||
           tw_str_starts(line, TW_STR("version = ")) ||
           (tw_str_starts(line, TW_STR("CPU ")) && tw_str_ends(line, TW_STR(" is empty")));
}

/* A line with control bytes or a timestamp is more likely a damaged event than part of a
 * message. */
static bool looks_damaged(struct tw_str line)
{
    enum { FRACTION_DIGITS = 6 };
    size_t digits = 0;

    for (size_t at = 0; at < line.size; at++) {
        char c = line.data[at];

        if ((uint8_t)c < ' ' && c != '\t')
            return true;
        if (c == ':' && digits >= FRACTION_DIGITS && at > digits &&
            line.data[at - digits - 1] == '.')
            return true;
        digits = tw_is_digit(c) ? digits + 1 : 0;
    }
    return false;
}

void tw_ftrace_read_notice(struct tw_batch *batch, struct tw_str line)
{
    int64_t cpu;
    int64_t count;

    line = tw_str_trim(line);
    if (is_loss(line, &cpu, &count))
        tw_add_lost_events(batch, cpu, count, TW_LINE(batch->lines));
    else if (tw_str_starts(line, TW_STR("#")))
        read_comment(batch, line);
    else if (line.size && !is_preamble(line))
        tw_notes_warn(&batch->notes, TW_WARN_UNPARSED_LINE, 1, TW_LINE(batch->lines));
}

static void read_other_line(struct parser *parser, struct tw_str line)
{
    int64_t cpu;
    int64_t count;

    if (!tw_str_trim(line).size)
        return;
    if (parser->may_continue && !is_loss(line, &cpu, &count) &&
        !tw_str_starts(line, TW_STR("##### CPU ")) && !looks_damaged(line)) {
        const char *start = parser->continuation.size ? parser->continuation.data : line.data;

        parser->continuation = tw_str_between(start, tw_str_end(line));
        return;
    }
    end_event(parser);
    tw_ftrace_read_notice(parser->batch, line);
}

static void parse(struct tw_str text, struct tw_batch *batch, bool with_fast_path)
{
    struct parser parser = { .bodies.batch = batch, .batch = batch };
    struct tw_ftrace_fast_path *fast =
        with_fast_path ? tw_ftrace_fast_path_create(&parser.bodies) : NULL;

    for (struct tw_str rest = text; rest.size;) {
        enum tw_body_result last;

        if (fast && !parser.continuation.size && tw_ftrace_fast_path_take(fast, &rest, &last)) {
            parser.may_continue = last == TW_BODY_FREE_TEXT;
            continue;
        }
        struct tw_str line = tw_take_line(&rest);
        struct tw_ftrace_prefix prefix;

        batch->lines++;
        if (tw_ftrace_prefix_parse(line, &prefix)) {
            end_event(&parser);
            add_event(&parser, &prefix);
        } else {
            read_other_line(&parser, line);
        }
    }
    end_event(&parser);
    tw_warn_if_cut(batch, text);
    tw_ftrace_bodies_free(&parser.bodies);
    free(fast);
}

void tw_ftrace_text_parse(struct tw_str text, struct tw_batch *batch)
{
    parse(text, batch, true);
}

void tw_ftrace_text_parse_portably(struct tw_str text, struct tw_batch *batch)
{
    parse(text, batch, false);
}

bool tw_ftrace_is_event_line(struct tw_str line)
{
    struct tw_ftrace_prefix prefix;

    return tw_ftrace_prefix_parse(line, &prefix);
}
