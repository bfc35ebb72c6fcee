#include <inttypes.h>

#include "base/event/fields.h"
#include "readers/perfetto/annotations.h"
#include "readers/perfetto/track_event.h"

enum {
    DURATION_US = 3,
    UNSCOPED_ID = 6,
    ID_SCOPE = 7,
    BIND_ID = 8,
    LOCAL_ID = 10,
    GLOBAL_ID = 11,
    BIND_TO_ENCLOSING = 12,
    FLOW_DIRECTION = 13,
};
enum { FLOW_IN = 1, FLOW_OUT = 2, NS_PER_US = 1000 };

static uint64_t id_of(const struct tw_message *legacy)
{
    return tw_uint(legacy, tw_has(legacy, LOCAL_ID)    ? LOCAL_ID
                           : tw_has(legacy, GLOBAL_ID) ? GLOBAL_ID
                                                       : UNSCOPED_ID);
}

static int64_t take_id(const struct tw_track_event *read)
{
    uint64_t id = id_of(&read->legacy);

    tw_fields_add(read->in->batch, &(struct tw_field){ TW_STR("id"), TW_FIELD_HEX, .bits = id });
    return (int64_t)id;
}

/* An id means something only with its category and scope, and in the older phases its name. */
static tw_name scope_of(const struct tw_track_event *read, tw_name name)
{
    struct tw_perfetto *in = read->in;

    in->text.size = 0;
    tw_buffer_add_sized(&in->text, tw_batch_text(in->batch, read->category));
    tw_buffer_add_sized(&in->text, tw_bytes(&read->legacy, ID_SCOPE));
    tw_buffer_add_str(&in->text, tw_batch_text(in->batch, name));
    return tw_batch_intern(in->batch, tw_buffer_str(&in->text));
}

static void make_async(const struct tw_track_event *read, bool begins, bool nests)
{
    struct tw_event *event = tw_event_of(read);

    event->kind = begins ? TW_EVENT_ASYNC_BEGIN : TW_EVENT_ASYNC_END;
    event->variant =
        (nests ? TW_ASYNC_NESTS : 0) | (tw_has(&read->legacy, LOCAL_ID) ? 0 : TW_ASYNC_GLOBAL);
    event->async.name = read->name;
    event->async.scope = scope_of(read, nests ? TW_NO_NAME : read->name);
    event->async.id = take_id(read);
}

static void make_complete(const struct tw_track_event *read)
{
    struct tw_event *event = tw_event_of(read);
    uint64_t micros = tw_uint(&read->legacy, DURATION_US);

    if (!tw_has(&read->legacy, DURATION_US) ||
        micros > (uint64_t)(TW_TIME_MAX - TW_MAX(event->ts_ns, 0)) / NS_PER_US) {
        tw_perfetto_warn(read->in, TW_WARN_MALFORMED_EVENT);
        return;
    }
    event->kind = TW_EVENT_CALL_COMPLETE;
    event->call.name = read->name;
    event->call.duration_ns = (int64_t)micros * NS_PER_US;
}

static void make_flow(const struct tw_track_event *read, char phase)
{
    struct tw_event *event = tw_event_of(read);
    enum tw_flow_step end =
        tw_uint(&read->legacy, BIND_TO_ENCLOSING) ? TW_FLOW_END : TW_FLOW_END_AT_NEXT;
    tw_name process = tw_has(&read->legacy, LOCAL_ID)
                          ? tw_names_printf(&read->in->batch->names, "%" PRId64, read->owner.pid)
                          : TW_NO_NAME;

    event->kind = TW_EVENT_FLOW;
    event->variant = phase == 's' ? TW_FLOW_START : phase == 't' ? TW_FLOW_STEP : end;
    event->flow.name = read->name;
    event->flow.scope = scope_of(read, process);
    event->flow.id = take_id(read);
}

void tw_read_legacy_phase(const struct tw_track_event *read, char phase)
{
    struct tw_event *event = tw_event_of(read);

    if (phase == 'X') {
        make_complete(read);
    } else if (strchr("beSF", phase)) {
        make_async(read, phase == 'b' || phase == 'S', phase == 'b' || phase == 'e');
    } else if (strchr("nTp", phase)) {
        event->kind = TW_EVENT_INSTANT;
        event->variant = TW_INSTANT_PROCESS;
        event->instant.name = read->name;
        take_id(read);
    } else if (strchr("stf", phase)) {
        make_flow(read, phase);
    }
}

static void derive_counter(const struct tw_track_event *read, const struct tw_field *argument)
{
    struct tw_perfetto *in = read->in;

    in->text.size = 0;
    tw_buffer_add_str(&in->text, tw_batch_text(in->batch, read->name));
    tw_buffer_add_byte(&in->text, ' ');
    tw_buffer_add_str(&in->text, argument->name);
    struct tw_event *event = tw_derive(read, TW_EVENT_COUNTER, read->owner);

    event->variant = argument->type == TW_FIELD_REAL ? TW_COUNTER_REAL : TW_COUNTER_INTEGER;
    event->counter.name = tw_batch_intern(in->batch, tw_buffer_str(&in->text));
    event->counter.integer = argument->integer;
    tw_event_set_track_id(event, id_of(&read->legacy));
}

static void derive_name(const struct tw_track_event *read, struct tw_str name)
{
    struct tw_batch *batch = read->in->batch;
    bool of_thread = tw_str_equal(tw_batch_text(batch, read->name), TW_STR("thread_name"));

    if (of_thread || tw_str_equal(tw_batch_text(batch, read->name), TW_STR("process_name")))
        tw_derive(read, of_thread ? TW_EVENT_THREAD_INFO : TW_EVENT_PROCESS_INFO, read->owner)
            ->info.name = tw_batch_intern(batch, name);
}

static void derive_from_arguments(const struct tw_track_event *read, char phase)
{
    struct tw_event copy = *tw_event_of(read);

    copy.layout = TW_NO_NAME; /* Its text would move as names are added. */
    struct tw_fields fields = tw_fields_of(read->in->batch, &copy);

    for (struct tw_field field;
         tw_fields_next(&fields, &field) && tw_perfetto_has_room(read->in);) {
        if (!tw_str_take(&field.name, TW_STR(TW_ANNOTATION_PREFIX)) || field.type == TW_FIELD_JSON)
            continue;
        if (phase == 'C' && field.type != TW_FIELD_TEXT)
            derive_counter(read, &field);
        else if (phase == 'M' && field.type == TW_FIELD_TEXT)
            derive_name(read, field.text);
    }
}

void tw_derive_legacy(const struct tw_track_event *read, char phase)
{
    uint64_t direction = tw_uint(&read->legacy, FLOW_DIRECTION);

    if (phase == 'C' || phase == 'M')
        derive_from_arguments(read, phase);
    if (direction)
        tw_derive_flow(read,
                       direction == FLOW_OUT  ? TW_FLOW_START
                       : direction == FLOW_IN ? TW_FLOW_END
                                              : TW_FLOW_STEP,
                       tw_batch_constant(read->in->batch, "bind_id"),
                       tw_uint(&read->legacy, BIND_ID));
}
