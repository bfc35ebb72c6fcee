#include "readers/perf/text.h"

#include "base/event/fields.h"
#include "readers/common/input/lines.h"
#include "readers/ftrace/body.h"
#include "readers/ftrace/key_values.h"
#include "readers/ftrace/text.h"
#include "readers/perf/frames.h"
#include "readers/perf/measures.h"

enum { LINE_BITS = 11, HASHED_BYTES = 25 };

struct frame {
    struct tw_perf_frame place;
    size_t name_at, name_size; /* In the parser's `names`. */
};

/* A line of a stack, with its line end. A few of them make up nearly all of the text. */
struct known_line {
    struct tw_str text;
    struct frame frame;
};

struct parser {
    struct tw_ftrace_bodies bodies;
    struct tw_batch *batch;
    const struct tw_chunk *chunk;
    struct tw_perf_columns columns;
    struct tw_str counter;
    struct tw_perf_record record;
    bool in_record;                /* The batch's last event may still get frames. */
    bool has_tabs;                 /* Its frames are indented with tabs, as perf does. */
    TW_ARRAY(struct frame) frames; /* Innermost first. */
    struct tw_buffer names;
    TW_ARRAY(struct known_line) lines;
    uint32_t cells[1 << LINE_BITS]; /* By a hash: a place in `lines`, plus one. */
    struct tw_buffer stack;
    struct tw_buffer continued; /* Its further lines that are no frames. */
};

static void add_frame(struct parser *parser, struct tw_perf_frame place)
{
    const size_t at = parser->names.size;

    tw_perf_frame_name(&place, &parser->names);
    parser->batch->fields.failed |=
        !tw_array_push(&parser->frames, (struct frame){ place, at, parser->names.size - at });
}

static struct tw_str join_stack(struct parser *parser)
{
    parser->stack.size = 0;
    for (size_t i = parser->frames.count; i-- > 0;) {
        const struct frame *frame = &parser->frames.items[i];

        tw_buffer_add(&parser->stack, tw_buffer_str(&parser->names).data + frame->name_at,
                      frame->name_size);
        if (i)
            tw_buffer_add_byte(&parser->stack, '\n');
    }
    parser->batch->fields.failed |= parser->stack.failed || parser->names.failed;
    return tw_buffer_str(&parser->stack);
}

static void end_tracepoint(struct parser *parser)
{
    const struct tw_perf_record *record = &parser->record;
    struct tw_batch *batch = parser->batch;

    if (!parser->frames.count)
        return;
    struct tw_str stack = join_stack(parser);

    tw_fields_add_text(batch, TW_STR("stack"), stack);
    struct tw_event *sample = tw_batch_add_derived(batch, TW_EVENT_SAMPLE);

    sample->sample.stack = tw_batch_intern(batch, stack);
    tw_perf_weigh_tracepoint(batch, sample, record->subsystem, record->name, record->period);
    tw_perf_give_thread(batch, sample, record->has_exited);
}

static void end_sample(struct parser *parser)
{
    const struct tw_perf_record *record = &parser->record;
    struct tw_batch *batch = parser->batch;
    struct tw_event *event = tw_array_last(&batch->events);
    struct tw_perf_place place = { .before = record->text };

    /* With no stack, the sampled place is on the record's own line. */
    if (!parser->frames.count) {
        tw_perf_place_find(record->text, &place);
        add_frame(parser, place.frame);
    }
    if (!parser->frames.count)
        return;
    tw_add_key_values(batch, place.before);
    if (place.after.size)
        tw_fields_add_text(batch, TW_STR("after"), place.after);
    struct tw_perf_frame top = parser->frames.items[0].place;

    event->sample.stack = tw_batch_intern(batch, join_stack(parser));
    event->layout = tw_batch_constant(batch, record->period ? "period=n0 stack=s0" : "stack=s0");
    if (top.address)
        tw_fields_add(batch, &(struct tw_field){ TW_STR("ip"), TW_FIELD_HEX, .bits = top.address });
    if (top.file.size)
        tw_fields_add_text(batch, TW_STR("dso"), top.file);
    tw_perf_weigh_sample(batch, event, record->name.size ? record->name : parser->counter,
                         record->period);
    tw_perf_give_thread(batch, event, record->has_exited);
}

static void end_record(struct parser *parser)
{
    if (parser->in_record && parser->batch->events.count) {
        if (parser->continued.size)
            tw_fields_add_text(parser->batch, TW_STR("continued"),
                               tw_buffer_str(&parser->continued));
        if (parser->record.is_tracepoint)
            end_tracepoint(parser);
        else
            end_sample(parser);
    }
    parser->batch->fields.failed |= parser->continued.failed;
    parser->in_record = parser->has_tabs = false;
    parser->frames.count = parser->continued.size = 0;
}

static struct tw_event *add_event(struct parser *parser)
{
    const struct tw_perf_record *record = &parser->record;
    struct tw_batch *batch = parser->batch;
    struct tw_event *event =
        tw_batch_add(batch, record->ts_ns,
                     tw_batch_intern(batch, record->name.size ? record->name : TW_STR("sample")));

    event->tid = record->tid;
    event->pid = record->pid;
    event->cpu = record->cpu;
    event->comm = tw_batch_intern(batch, record->comm);
    return event;
}

static void read_side_band(struct parser *parser)
{
    const struct tw_perf_record *record = &parser->record;
    struct tw_batch *batch = parser->batch;
    struct tw_str text = tw_str_trim(record->text);
    int64_t count = 0;

    if (tw_str_starts(record->name, TW_STR("PERF_RECORD_LOST"))) {
        tw_str_take(&text, TW_STR("lost "));
        tw_str_take_digits(&text, &count);
        tw_add_lost_events(batch, record->cpu, count, TW_LINE(batch->lines));
        return;
    }
    struct tw_event *event = add_event(parser);

    /* At time 0, perf describes the tasks and mappings that were there before it began. */
    if (!record->ts_ns) {
        event->ts_ns = TW_TIME_MIN;
        event->flags = TW_EVENT_DERIVED | TW_EVENT_UNTIMED;
    }
    tw_str_take_char(&text, ':');
    tw_fields_add_text(batch, TW_STR("text"), tw_str_trim(text));
}

/* `-F +ip,+sym` puts the place after a tracepoint's fields. */
static struct tw_str without_place(struct parser *parser, struct tw_str body)
{
    struct tw_perf_place place;

    if (!tw_str_ends(body, TW_STR(")")) || !tw_perf_place_find(body, &place) || place.after.size ||
        !(tw_str_starts(place.frame.file, TW_STR("/")) ||
          tw_str_starts(place.frame.file, TW_STR("["))))
        return body;
    add_frame(parser, place.frame);
    return place.before;
}

static void begin_record(struct parser *parser)
{
    const struct tw_perf_record *record = &parser->record;
    struct tw_batch *batch = parser->batch;
    struct tw_event *event = add_event(parser);

    parser->in_record = true;
    if (!record->name.size && !parser->counter.size)
        tw_notes_warn(&batch->notes, TW_WARN_UNNAMED_COUNTER, 1, TW_LINE(batch->lines));
    if (!record->is_tracepoint)
        return;
    struct tw_str body = without_place(parser, tw_str_trim(record->text));

    if (tw_ftrace_body_parse(&parser->bodies, event, body) == TW_BODY_MALFORMED)
        tw_notes_warn(&batch->notes, TW_WARN_MALFORMED_EVENT, 1, TW_LINE(batch->lines));
    if (record->subsystem.size)
        tw_fields_add_text(batch, TW_STR("subsystem"), record->subsystem);
    if (event->kind == TW_EVENT_SWITCH && event->tid == TW_NO_ID)
        event->tid = event->sched_switch.prev_tid;
}

/* "# hostname : shop", from `perf script --header`. */
static void read_comment(struct tw_batch *batch, struct tw_str line)
{
    static const struct {
        const char *label, *property;
    } known[] = {
        { "hostname", TW_PROPERTY_HOST },     { "os release", TW_PROPERTY_KERNEL },
        { "arch", TW_PROPERTY_ARCHITECTURE }, { "cmdline", "command_line" },
        { "perf version", "perf_version" },
    };
    struct tw_str label = tw_str_trim(tw_str_take_until(&line, ':'));

    for (size_t i = 0; i < TW_ARRAY_LEN(known); i++) {
        if (tw_str_equal(label, tw_str_of(known[i].label)))
            tw_notes_set(&batch->notes, tw_str_of(known[i].property), tw_str_trim(line));
    }
}

static void start(struct parser *parser, struct tw_str line, struct tw_perf_record record)
{
    const struct tw_chunk *chunk = parser->chunk;

    end_record(parser);
    if (!parser->columns.has_time) {
        record.ts_ns = (int64_t)chunk->offset + (line.data - tw_buffer_str(&chunk->bytes).data);
        tw_notes_warn_with(&parser->batch->notes, TW_WARN_INVENTED_TIMES, 1,
                           TW_LINE(parser->batch->lines),
                           "records are placed in the file's order; record with -T");
    }
    parser->record = record;
    if (record.is_side_band)
        read_side_band(parser);
    else
        begin_record(parser);
}

static bool read_frame(struct parser *parser, struct tw_str line)
{
    bool has_tab = tw_str_starts(line, TW_STR("\t"));
    struct tw_perf_frame frame;

    if ((parser->has_tabs && !has_tab) || !tw_perf_frame_parse(line, &frame))
        return false;
    /* `-F ip,sym` prints nothing but stacks. */
    if (!parser->in_record && has_tab && !parser->columns.has_time && !parser->columns.has_tid)
        start(parser, line,
              (struct tw_perf_record){
                  .text = TW_STR_INIT(""), .tid = TW_NO_ID, .pid = TW_NO_ID, .cpu = TW_NO_CPU });
    if (!parser->in_record)
        return false;
    parser->has_tabs = has_tab;
    add_frame(parser, frame);
    return true;
}

/* Source lines and code follow a frame; registers and the like follow the whole stack. */
static bool read_continuation(struct parser *parser, struct tw_str line)
{
    if (!parser->in_record || !(line.data[0] == '|' || (line.data[0] == ' ' && parser->has_tabs) ||
                                (tw_str_starts(line, TW_STR("  ")) && line.data[2] != ' ')))
        return false;
    if (parser->continued.size)
        tw_buffer_add_byte(&parser->continued, '\n');
    tw_buffer_add_str(&parser->continued, tw_str_trim(line));
    return true;
}

static void read_other_line(struct parser *parser, struct tw_str line)
{
    struct tw_perf_record record;
    /* With no time or tid, such a line could pass for a record. */
    bool follows_stack = parser->has_tabs && !parser->columns.has_time && !parser->columns.has_tid;

    if (!tw_str_trim(line).size) {
        end_record(parser);
    } else if (tw_str_take(&line, TW_STR("#"))) {
        read_comment(parser->batch, line);
    } else if (follows_stack && read_continuation(parser, line)) {
        return;
    } else if (tw_perf_record_parse(line, parser->columns, &record)) {
        start(parser, line, record);
    } else if (!read_frame(parser, line) && !read_continuation(parser, line)) {
        end_record(parser);
        tw_notes_warn(&parser->batch->notes, TW_WARN_UNPARSED_LINE, 1,
                      TW_LINE(parser->batch->lines));
    }
}

/* By the end of the line's address, and the start of its symbol. */
static uint32_t *cell_of(struct parser *parser, const char *line)
{
    uint64_t hash =
        tw_load64(line + HASHED_BYTES - 16) * TW_HASH_STABLE + tw_load64(line + HASHED_BYTES - 8);

    return &parser->cells[hash * TW_HASH_STABLE >> (64 - LINE_BITS)];
}

static void learn_line(struct parser *parser, uint32_t *cell, struct tw_str text)
{
    if (!*cell && tw_array_extend(&parser->lines, parser->lines.count + 1))
        *cell = (uint32_t)parser->lines.count;
    if (*cell)
        parser->lines.items[*cell - 1] =
            (struct known_line){ text, *tw_array_last(&parser->frames) };
}

static void read_line(struct parser *parser, struct tw_str *rest)
{
    const char *start = rest->data;
    uint32_t *cell = *start == '\t' && parser->in_record && rest->size >= HASHED_BYTES
                         ? cell_of(parser, start)
                         : NULL;

    if (cell && *cell && tw_str_take(rest, parser->lines.items[*cell - 1].text)) {
        parser->has_tabs = true;
        parser->batch->fields.failed |=
            !tw_array_push(&parser->frames, parser->lines.items[*cell - 1].frame);
        return;
    }
    struct tw_str line = tw_take_line(rest);

    if (*start != '\t' || !read_frame(parser, line))
        read_other_line(parser, line);
    else if (cell && rest->size && parser->frames.count)
        learn_line(parser, cell, tw_str_between(start, rest->data));
}

void tw_perf_text_parse(const struct tw_chunk *chunk, struct tw_perf_columns columns,
                        struct tw_str counter, struct tw_batch *batch)
{
    struct parser parser = { .bodies.batch = batch,
                             .batch = batch,
                             .chunk = chunk,
                             .columns = columns,
                             .counter = counter };
    struct tw_str text = tw_buffer_str(&chunk->bytes);

    for (struct tw_str rest = text; rest.size;) {
        batch->lines++;
        read_line(&parser, &rest);
    }
    end_record(&parser);
    tw_warn_if_cut(batch, text);
    tw_ftrace_bodies_free(&parser.bodies);
    tw_buffer_free(&parser.stack);
    tw_buffer_free(&parser.continued);
    tw_buffer_free(&parser.names);
    free(parser.lines.items);
    free(parser.frames.items);
}
