#include "readers/ftrace/known_bodies.h"

#include "base/hash.h"

void tw_known_bodies_begin(struct tw_known_bodies *known)
{
    memset(known->cells, 0, sizeof known->cells);
    known->count = 0;
}

/* A fork or a rename may take a tid from the line's columns, and a call's duration is checked
 * against its time. */
static bool follows_from_body(const struct tw_event *event)
{
    return event->kind != TW_EVENT_FORK && event->kind != TW_EVENT_RENAME &&
           (!tw_event_is(event, TW_CALL_KINDS) || !event->call.duration_ns);
}

static void repeat(struct tw_batch *batch, struct tw_event *event, const struct tw_event *earlier)
{
    uint8_t *room =
        earlier->fields_size ? tw_buffer_room(&batch->fields, earlier->fields_size) : NULL;

    event->slot = earlier->slot;
    event->layout = earlier->layout;
    event->kind = earlier->kind;
    event->variant = earlier->variant;
    if (!room)
        return;
    tw_buffer_wrote(&batch->fields,
                    mempcpy(room, batch->fields.data + earlier->fields_at, earlier->fields_size));
    event->fields_size = earlier->fields_size;
}

enum tw_body_result tw_known_bodies_parse(struct tw_known_bodies *known,
                                          struct tw_ftrace_bodies *bodies, struct tw_event *event,
                                          struct tw_str body)
{
    struct tw_batch *batch = bodies->batch;
    uint16_t *cell = &known->cells[(tw_hash(body, TW_HASH_STABLE) + event->name) * TW_HASH_STABLE >>
                                   (64 - TW_BODY_CELL_BITS)];
    const struct tw_known_body *earlier = *cell ? &known->all[*cell - 1] : NULL;

    if (earlier && earlier->event.name == event->name && tw_same_name(earlier->text, body)) {
        repeat(batch, event, &earlier->event);
        return earlier->result;
    }
    const size_t count = batch->events.count;
    enum tw_body_result result = tw_ftrace_body_parse(bodies, event, body);

    if (batch->events.count != count || result == TW_BODY_MALFORMED || !follows_from_body(event))
        return result;
    if (!*cell)
        *cell = (uint16_t)++known->count;
    known->all[*cell - 1] = (struct tw_known_body){ body, *event, result };
    return result;
}
