#include "readers/perf/text.h"

#include "base/fields.h"
#include "readers/ftrace/body.h"
#include "readers/ftrace/key_values.h"
#include "readers/ftrace/text.h"
#include "readers/input/lines.h"
#include "readers/perf/lines.h"
#include "readers/perf/measures.h"

struct parser {
    struct tw_ftrace_bodies bodies;
    struct tw_batch *batch;
    const struct tw_chunk *chunk;
    bool is_untimed;
    struct tw_perf_record record;
    bool in_record;                        /* The batch's last event may still get frames. */
    TW_ARRAY(struct tw_perf_frame) frames; /* Innermost first. */
    struct tw_buffer stack;
};

/* A frame with no symbol is named after its file, so that its samples add up. */
static void add_frame_name(struct tw_buffer *out, const struct tw_perf_frame *frame)
{
    const char *slash = frame->file.size ? memrchr(frame->file.data, '/', frame->file.size) : NULL;
    struct tw_str file = slash ? tw_str_between(slash + 1, tw_str_end(frame->file)) : frame->file;

    if (frame->symbol.size || tw_str_starts(file, TW_STR("[")))
        tw_buffer_add_str(out, frame->symbol.size ? frame->symbol : file);
    else if (file.size)
        tw_buffer_printf(out, "[%.*s]", TW_STR_ARG(file));
    else
        tw_buffer_add_str(out, TW_STR("[unknown]"));
}

static struct tw_str join_stack(struct parser *parser)
{
    parser->stack.size = 0;
    for (size_t i = parser->frames.count; i-- > 0;) {
        add_frame_name(&parser->stack, &parser->frames.items[i]);
        if (i)
            tw_buffer_add_byte(&parser->stack, '\n');
    }
    parser->batch->fields.failed |= parser->stack.failed;
    return tw_buffer_str(&parser->stack);
}

static void end_tracepoint(struct parser *parser)
{
    struct tw_batch *batch = parser->batch;

    if (!parser->frames.count)
        return;
    struct tw_str stack = join_stack(parser);

    tw_fields_add_text(batch, TW_STR("stack"), stack);
    if (parser->record.tid == TW_NO_ID)
        return;
    struct tw_event *sample = tw_batch_add_derived(batch, TW_EVENT_SAMPLE);

    sample->sample.stack = tw_batch_intern(batch, stack);
    tw_perf_weigh_tracepoint(batch, sample, parser->record.subsystem, parser->record.name,
                             parser->record.period);
}

static void end_sample(struct parser *parser)
{
    const struct tw_perf_record *record = &parser->record;
    struct tw_batch *batch = parser->batch;
    struct tw_event *event = tw_array_last(&batch->events);
    struct tw_perf_frame top = { 0 };

    /* With no stack, the sampled place is on the record's own line. */
    if (parser->frames.count || !tw_perf_frame_parse(record->text, &top))
        tw_add_key_values(batch, record->text);
    if (!parser->frames.count && !tw_array_push(&parser->frames, top)) {
        batch->fields.failed = true;
        return;
    }
    top = parser->frames.items[0];
    event->sample.stack = tw_batch_intern(batch, join_stack(parser));
    event->layout = tw_batch_constant(batch, record->period ? "period=n0 stack=s0" : "stack=s0");
    if (top.address)
        tw_fields_add(batch, &(struct tw_field){ TW_STR("ip"), TW_FIELD_HEX, .bits = top.address });
    if (top.file.size)
        tw_fields_add_text(batch, TW_STR("dso"), top.file);
    tw_perf_weigh_sample(batch, event, record->name, record->period);
}

static void end_record(struct parser *parser)
{
    if (parser->in_record && parser->batch->events.count) {
        if (parser->record.subsystem.size)
            end_tracepoint(parser);
        else
            end_sample(parser);
    }
    parser->in_record = false;
    parser->frames.count = 0;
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

static void begin_record(struct parser *parser)
{
    struct tw_batch *batch = parser->batch;
    struct tw_event *event = add_event(parser);

    parser->in_record = true;
    if (!parser->record.subsystem.size)
        return;
    if (tw_ftrace_body_parse(&parser->bodies, event, parser->record.text) == TW_BODY_MALFORMED)
        tw_warn_malformed_event(batch, TW_LINE(batch->lines));
    tw_fields_add_text(batch, TW_STR("subsystem"), parser->record.subsystem);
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

static bool read_frame(struct parser *parser, struct tw_str line)
{
    struct tw_perf_frame frame;

    if (!parser->in_record || !tw_perf_frame_parse(line, &frame))
        return false;
    parser->batch->fields.failed |= !tw_array_push(&parser->frames, frame);
    return true;
}

/* `-F +srcline` follows each frame with a line such as "  file.c:12". */
static bool is_source_line(const struct parser *parser, struct tw_str line)
{
    return parser->in_record && line.size > 2 && tw_str_starts(line, TW_STR("  ")) &&
           line.data[2] != ' ';
}

static bool parse_record(struct parser *parser, struct tw_str line, struct tw_perf_record *record)
{
    const struct tw_chunk *chunk = parser->chunk;

    if (!parser->is_untimed)
        return tw_perf_record_parse(line, record);
    if (!tw_perf_untimed_record_parse(line, record))
        return false;
    record->ts_ns = (int64_t)chunk->offset + (line.data - tw_buffer_str(&chunk->bytes).data);
    tw_notes_warn(&parser->batch->notes, "invented_times", 1, TW_LINE(parser->batch->lines),
                  "records with no time were placed in the file's order; record with -T");
    return true;
}

static void read_line(struct parser *parser, struct tw_str line)
{
    struct tw_perf_record record;

    if (tw_str_starts(line, TW_STR("\t")) && read_frame(parser, line))
        return;
    if (tw_str_take(&line, TW_STR("# "))) {
        read_comment(parser->batch, line);
    } else if (parse_record(parser, line, &record)) {
        end_record(parser);
        parser->record = record;
        if (record.is_side_band)
            read_side_band(parser);
        else
            begin_record(parser);
    } else if (!tw_str_trim(line).size) {
        end_record(parser);
    } else if (line.data[0] != '#' && !read_frame(parser, line) && !is_source_line(parser, line)) {
        end_record(parser);
        tw_warn_unparsed_line(parser->batch);
    }
}

void tw_perf_text_parse(const struct tw_chunk *chunk, bool is_untimed, struct tw_batch *batch)
{
    struct parser parser = {
        .bodies.batch = batch, .batch = batch, .chunk = chunk, .is_untimed = is_untimed
    };
    struct tw_str text = tw_buffer_str(&chunk->bytes);

    for (struct tw_str rest = text; rest.size;) {
        batch->lines++;
        read_line(&parser, tw_take_line(&rest));
    }
    end_record(&parser);
    tw_warn_if_cut(batch, text);
    tw_ftrace_bodies_free(&parser.bodies);
    tw_buffer_free(&parser.stack);
    free(parser.frames.items);
}
