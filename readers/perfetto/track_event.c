/* Slices on a thread's own track are calls. Those on any other track are async spans. */
#include "readers/perfetto/track_event.h"

#include "base/event/fields.h"
#include "readers/perfetto/annotations.h"
#include "readers/perfetto/stacks.h"

enum {
    DELTA_US = 1,
    CATEGORY_ID = 3,
    ANNOTATION = 4,
    LEGACY = 6,
    TYPE = 9,
    NAME_ID = 10,
    TRACK = 11,
    ABSOLUTE_US = 16,
    CATEGORY = 22,
    NAME = 23,
    LOCATION_ID = 34,
    OLD_FLOW = 36,
    OLD_FLOW_END = 42,
    FLOW = 47,
    FLOW_END = 48,
    STACK = 55,
    STACK_ID = 56,
};
enum type { UNSPECIFIED, BEGIN, END, INSTANT, COUNTER, TYPE_COUNT };
enum { NS_PER_US = 1000 };

#define BIT(number) (UINT64_C(1) << (number))

/* The fields that are not arguments. The unnamed ones are those of counters. */
static const uint64_t understood =
    BIT(DELTA_US) | BIT(CATEGORY_ID) | BIT(LEGACY) | BIT(TYPE) | BIT(NAME_ID) | BIT(TRACK) |
    BIT(ABSOLUTE_US) | BIT(CATEGORY) | BIT(NAME) | BIT(OLD_FLOW) | BIT(OLD_FLOW_END) | BIT(FLOW) |
    BIT(FLOW_END) | BIT(12) | BIT(30) | BIT(31) | BIT(44) | BIT(45) | BIT(46);

static int64_t time_of(const struct tw_track_event *read)
{
    struct tw_perfetto *in = read->in;
    const struct tw_message *message = &read->message;
    uint64_t micros = tw_uint(message, ABSOLUTE_US);

    if (tw_has(message, DELTA_US))
        micros = in->sequence->now_us += tw_uint(message, DELTA_US);
    if (in->lacks_state)
        return TW_TIME_LOST;
    if (tw_has(message, DELTA_US) || micros)
        return tw_perfetto_time(in, (struct tw_reading){ TW_CLOCK_MONOTONIC, micros * NS_PER_US });
    return tw_perfetto_time(
        in, in->has_time ? in->time : (struct tw_reading){ in->clocks.trace_clock, INT64_MAX });
}

static tw_name name_of(const struct tw_track_event *read)
{
    uint64_t id = tw_has(&read->message, NAME_ID) ? tw_uint(&read->message, NAME_ID)
                                                  : tw_uint(&read->legacy, TW_LEGACY_NAME_ID);

    return id ? tw_perfetto_name(read->in, TW_INTERNED_EVENT_NAME, id)
              : tw_batch_intern(read->in->batch, tw_bytes(&read->message, NAME));
}

/* With commas between them. */
static struct tw_str categories_of(const struct tw_track_event *read)
{
    struct tw_perfetto *in = read->in;
    struct tw_numbers ids = tw_numbers_of(&read->message, CATEGORY_ID, false);
    struct tw_wire texts = tw_message_walk(&read->message, CATEGORY);

    in->text.size = 0;
    for (uint64_t id; in->text.size < TW_BATCH_BYTES && tw_numbers_next(&ids, &id);) {
        tw_buffer_add_str(&in->text, tw_perfetto_interned(in, TW_INTERNED_CATEGORY, id));
        tw_buffer_add_byte(&in->text, ',');
    }
    while (tw_wire_find(&texts, CATEGORY)) {
        tw_buffer_add_str(&in->text, texts.bytes);
        tw_buffer_add_byte(&in->text, ',');
    }
    in->text.size -= in->text.size > 0;
    return tw_buffer_str(&in->text);
}

static void add_stack(struct tw_perfetto *in, const struct tw_wire *field)
{
    tw_name stack = field->number == STACK ? tw_inline_stack(in, field->bytes)
                                           : tw_interned_stack(in, field->value);

    tw_fields_add_text(in->batch, TW_STR("callstack"), tw_batch_text(in->batch, stack));
}

/* The first of them may go in the `*free` slots. */
static void add_arguments(const struct tw_track_event *read, unsigned *free)
{
    struct tw_perfetto *in = read->in;

    if (!(read->message.present & ~understood))
        return;
    for (struct tw_wire field = tw_wire_of(read->message.whole, &in->malformed);
         tw_wire_next(&field);) {
        if (field.number < 64 && understood & BIT(field.number))
            continue;
        const struct tw_schema *schema =
            field.number == ANNOTATION ? NULL : tw_schema_for(in, TW_IN_TRACK_EVENT, field.number);

        if (field.number == ANNOTATION)
            tw_add_annotation(in, field.bytes, tw_event_of(read), free);
        else if (field.number == LOCATION_ID)
            tw_fields_add_text(in->batch, TW_STR("source"), tw_describe_location(in, field.value));
        else if (field.number == STACK || field.number == STACK_ID)
            add_stack(in, &field);
        else if (schema)
            tw_add_message_fields(in, schema, field.bytes, free);
        else
            tw_add_extension(in, &field);
    }
}

/* The ids that a legacy event gives in place of its writer's. */
static struct tw_task overridden(const struct tw_track_event *read)
{
    struct tw_perfetto *in = read->in;
    bool has_pid = tw_has(&read->legacy, TW_LEGACY_PID);
    int64_t pid = has_pid ? (int32_t)tw_uint(&read->legacy, TW_LEGACY_PID) : read->writer.pid;
    int64_t tid =
        tw_has(&read->legacy, TW_LEGACY_TID) ? (int32_t)tw_uint(&read->legacy, TW_LEGACY_TID) : pid;

    if (!has_pid && pid == in->packet->trusted_pid)
        pid = tw_inner_pid(in, in->packet->trusted_pid);
    return tw_host_task(in, in->packet->trusted_pid, (struct tw_task){ pid, tid });
}

static void find_place(struct tw_track_event *read)
{
    struct tw_perfetto *in = read->in;
    const struct tw_sequence *sequence = in->sequence;

    read->track =
        tw_has(&read->message, TRACK) ? tw_uint(&read->message, TRACK) : sequence->default_track;
    const struct tw_perfetto_track *track = tw_track_find(in, read->track);

    read->is_on_thread = track && track->kind == TW_TRACK_THREAD;
    read->writer = read->owner = tw_track_owner(in, read->track);
    if (read->writer.tid == TW_NO_ID)
        read->writer = tw_track_owner(in, sequence->default_track);
    if (read->writer.tid == TW_NO_ID)
        read->writer = sequence->task;
    bool has_pid = tw_has(&read->legacy, TW_LEGACY_PID);
    bool has_tid = tw_has(&read->legacy, TW_LEGACY_TID);

    if (has_pid || has_tid)
        read->writer = overridden(read);
    if (has_pid || has_tid || (!read->track && !tw_has(&read->message, TRACK))) {
        read->owner = read->writer;
        read->is_on_thread = read->writer.tid != TW_NO_ID;
    }
}

/* Gives the event the id of its track, and returns its name; unless that has no name of its own. */
static tw_name put_on_track(const struct tw_track_event *read)
{
    struct tw_perfetto *in = read->in;
    const struct tw_perfetto_track *track = tw_track_find(in, read->track);

    if (!track || track->kind != TW_TRACK_PLAIN || !track->name)
        return TW_NO_NAME;
    tw_name name = tw_batch_intern(in->batch, tw_track_name(in, track));
    uint64_t id = tw_track_id(in, read->track);

    tw_event_set_track_id(tw_event_of(read), id);
    return name;
}

static void make_span(const struct tw_track_event *read, enum type type)
{
    struct tw_perfetto *in = read->in;
    struct tw_event *event = tw_event_of(read);

    event->kind = type == BEGIN ? TW_EVENT_ASYNC_BEGIN : TW_EVENT_ASYNC_END;
    event->variant = TW_ASYNC_NESTS | TW_ASYNC_GLOBAL;
    event->async.name = type == BEGIN ? read->name : TW_NO_NAME;
    event->async.scope = tw_batch_constant(in->batch, "track");
    event->async.id = (int64_t)read->track;
    if (type == BEGIN)
        event->async.track = put_on_track(read);
}

static void make_instant(const struct tw_track_event *read)
{
    enum { GLOBAL = 1, PROCESS = 2 };
    uint64_t scope = tw_uint(&read->legacy, TW_LEGACY_INSTANT_SCOPE);
    struct tw_event *event = tw_event_of(read);

    event->kind = TW_EVENT_INSTANT;
    event->instant.name = read->name;
    if (scope == GLOBAL || read->owner.pid == TW_NO_ID)
        event->variant = TW_INSTANT_GLOBAL;
    else if (scope == PROCESS || read->owner.tid == TW_NO_ID)
        event->variant = TW_INSTANT_PROCESS;
    if (!scope && event->variant != TW_INSTANT_THREAD)
        event->instant.track = put_on_track(read);
}

/* An end closes its track's innermost slice, whatever name it has. */
static void give_meaning(const struct tw_track_event *read, enum type type, char phase)
{
    struct tw_event *event = tw_event_of(read);
    bool was_written_by_owner = read->writer.pid == read->owner.pid;

    tw_place_event(read->in, event,
                   was_written_by_owner ? read->writer
                                        : (struct tw_task){ read->owner.pid, TW_NO_ID });
    if (type == INSTANT) {
        make_instant(read);
    } else if (type == BEGIN && read->is_on_thread) {
        event->kind = TW_EVENT_CALL_BEGIN;
        event->call.name = read->name;
    } else if (type == END && read->is_on_thread) {
        event->kind = TW_EVENT_CALL_END;
    } else if (type == BEGIN || type == END) {
        make_span(read, type);
    } else if (type == UNSPECIFIED && phase) {
        tw_read_legacy_phase(read, phase);
    }
}

static const struct {
    const char *field;
    unsigned number;
    bool is_fixed;
    enum tw_flow_step step;
} flow_lists[] = {
    { "flow_ids", OLD_FLOW, false, TW_FLOW_STEP },
    { "flow_ids", FLOW, true, TW_FLOW_STEP },
    { "terminating_flow_ids", OLD_FLOW_END, false, TW_FLOW_END },
    { "terminating_flow_ids", FLOW_END, true, TW_FLOW_END },
};

/* In hexadecimal, after a comma unless it is the first. printf() would take as long as all else. */
static void add_flow_id(struct tw_buffer *text, uint64_t id)
{
    char digits[sizeof ",0x" + 2 * sizeof id];
    char *const end = digits + sizeof digits;
    char *at = end;

    do
        *--at = "0123456789abcdef"[id % 16];
    while (id /= 16);
    *--at = 'x';
    *--at = '0';
    if (text->size)
        *--at = ',';
    tw_buffer_add_str(text, tw_str_between(at, end));
}

static void add_flow_fields(const struct tw_track_event *read)
{
    struct tw_buffer *text = &read->in->text;

    for (size_t i = 0; i < TW_ARRAY_LEN(flow_lists); i++) {
        if (!tw_has(&read->message, flow_lists[i].number))
            continue;
        struct tw_numbers ids =
            tw_numbers_of(&read->message, flow_lists[i].number, flow_lists[i].is_fixed);

        text->size = 0;
        for (uint64_t id; tw_numbers_next(&ids, &id);)
            add_flow_id(text, id);
        tw_fields_add_text(read->in->batch, tw_str_of(flow_lists[i].field), tw_buffer_str(text));
    }
}

void tw_derive_flow(const struct tw_track_event *read, enum tw_flow_step step, tw_name scope,
                    uint64_t id)
{
    struct tw_event *event = tw_derive(read, TW_EVENT_FLOW, read->writer);
    const struct tw_event *carrier = tw_event_of(read);

    event->variant = step;
    event->flow.name = read->name;
    event->flow.scope = scope;
    event->flow.id = (int64_t)id;
    event->flow.call_duration_ns = tw_event_end_ns(carrier) - carrier->ts_ns;
}

static void derive_flows(const struct tw_track_event *read)
{
    for (size_t i = 0; i < TW_ARRAY_LEN(flow_lists); i++) {
        if (!tw_has(&read->message, flow_lists[i].number))
            continue;
        struct tw_numbers ids =
            tw_numbers_of(&read->message, flow_lists[i].number, flow_lists[i].is_fixed);

        for (uint64_t id; tw_numbers_next(&ids, &id) && tw_perfetto_has_room(read->in);)
            tw_derive_flow(read, flow_lists[i].step, TW_NO_NAME, id);
    }
}

static enum type type_of(const struct tw_track_event *read, char phase)
{
    uint64_t type = tw_uint(&read->message, TYPE);

    if (type)
        return type < TYPE_COUNT ? (enum type)type : UNSPECIFIED;
    if (phase == 'i' || phase == 'I' || phase == 'R')
        return INSTANT;
    return phase == 'B' ? BEGIN : phase == 'E' ? END : UNSPECIFIED;
}

static struct tw_event *add_named(struct tw_track_event *read, enum type type)
{
    static const char *const names[] = { "track_event", "slice_begin", "slice_end", "instant",
                                         "counter" };
    static const char *const layouts[] = { "", "ph='B", "ph='E", "ph='i", "ph='C" };
    struct tw_batch *batch = read->in->batch;

    read->name = name_of(read);
    read->index = batch->events.count;
    struct tw_event *event = tw_batch_add(
        batch, time_of(read), read->name ? read->name : tw_batch_constant(batch, names[type]));

    event->flags = TW_EVENT_LOCAL_TID;
    event->layout = tw_batch_constant(batch, layouts[type]);
    return event;
}

static bool add_event(struct tw_track_event *read, enum type type, char phase)
{
    struct tw_batch *batch = read->in->batch;
    struct tw_str categories = categories_of(read);

    add_named(read, type);
    if (!type && phase)
        tw_fields_add_text(batch, TW_STR("ph"), (struct tw_str){ &phase, 1 });
    if (categories.size)
        tw_fields_add_text(batch, TW_STR("cat"), categories);
    read->category = read->legacy.present ? tw_batch_intern(batch, categories) : TW_NO_NAME;
    return batch->events.count > read->index;
}

/* Whether it is a begin, an end or an instant on its writer's own track, as nearly all are. That
 * track is then looked up only once, and the event's kind is known before its fields. */
static bool is_usual(const struct tw_track_event *read)
{
    struct tw_perfetto *in = read->in;
    struct tw_sequence *sequence = in->sequence;
    uint64_t type = tw_uint(&read->message, TYPE);

    if (read->message.present & (BIT(LEGACY) | BIT(TRACK)) || type < BEGIN || type > INSTANT ||
        in->lacks_state)
        return false;
    if (TW_UNLIKELY(sequence->usual.version != in->tracks.version + 1)) {
        const struct tw_perfetto_track *track =
            tw_described_track(&in->tracks, sequence->default_track);

        sequence->usual =
            (struct tw_usual_track){ .thread = track && track->kind == TW_TRACK_THREAD
                                                   ? tw_track_owner(in, sequence->default_track)
                                                   : TW_NO_TASK };
        sequence->usual.version = in->tracks.version + 1;
        tw_find_usual_counters(in);
    }
    return sequence->usual.thread.tid != TW_NO_ID;
}

static tw_name category_of(const struct tw_track_event *read)
{
    const struct tw_message *message = &read->message;

    if (!(message->present & (BIT(CATEGORY_ID) | BIT(CATEGORY))))
        return TW_NO_NAME;
    if (tw_has(message, CATEGORY) || message->repeated & BIT(CATEGORY_ID) ||
        message->fields[CATEGORY_ID].bytes)
        return tw_batch_intern(read->in->batch, categories_of(read));
    return tw_perfetto_name(read->in, TW_INTERNED_CATEGORY, tw_uint(message, CATEGORY_ID));
}

static void read_usual(struct tw_track_event *read)
{
    static const char *const with_category[] = {
        [BEGIN] = "ph='B cat=s1", [END] = "ph='E cat=s1", [INSTANT] = "ph='i cat=s1"
    };
    static const uint8_t kinds[] = {
        [BEGIN] = TW_EVENT_CALL_BEGIN, [END] = TW_EVENT_CALL_END, [INSTANT] = TW_EVENT_INSTANT
    };
    const uint64_t flows = BIT(OLD_FLOW) | BIT(OLD_FLOW_END) | BIT(FLOW) | BIT(FLOW_END);
    struct tw_perfetto *in = read->in;
    enum type type = (enum type)tw_uint(&read->message, TYPE);
    /* An instant's last name is its track's. */
    unsigned free = TW_NUMBER_SLOT(2) | TW_NUMBER_SLOT(3) | (type == INSTANT ? 0 : TW_NAME_SLOT(2));

    read->legacy.present = 0;
    read->writer = read->owner = in->sequence->usual.thread;
    tw_name category = category_of(read);
    struct tw_event *event = add_named(read, type);

    if (in->batch->events.count == read->index)
        return;
    if (category)
        event->layout = tw_batch_constant(in->batch, with_category[type]);
    event->slot.name[1] = category;
    add_arguments(read, &free);
    if (read->message.present & flows)
        add_flow_fields(read);
    if (event->ts_ns == TW_TIME_LOST)
        return;
    tw_place_event(in, event, read->writer);
    event->kind = kinds[type];
    event->slot.name[0] = type == END ? TW_NO_NAME : read->name;
    tw_read_usual_counters(read, free);
    if (read->message.present & flows)
        derive_flows(read);
}

void tw_read_track_event(struct tw_perfetto *in, struct tw_str bytes)
{
    struct tw_track_event read; /* Not zeroed: it is large, and this runs for every event. */

    read.in = in;
    tw_message_read(&read.message, bytes, &in->malformed);
    if (is_usual(&read)) {
        read_usual(&read);
        return;
    }
    tw_message_enter(&read.legacy, &read.message, LEGACY);
    char phase = (char)tw_uint(&read.legacy, TW_LEGACY_PHASE);
    enum type type = type_of(&read, phase);

    if (!add_event(&read, type, phase))
        return;
    add_arguments(&read, &(unsigned){ 0 });
    add_flow_fields(&read);
    if (in->lacks_state)
        tw_perfetto_warn(in, TW_WARN_LOST_STATE);
    if (tw_event_of(&read)->ts_ns == TW_TIME_LOST)
        return;
    find_place(&read);
    give_meaning(&read, type, phase);
    tw_read_counters(&read, type == COUNTER);
    derive_flows(&read);
    if (read.legacy.present)
        tw_derive_legacy(&read, type ? '\0' : phase);
}
