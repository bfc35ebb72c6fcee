#include "readers/perfetto/readings.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/event/fields.h"

struct tw_readout tw_packet_readout(struct tw_perfetto *in)
{
    return (struct tw_readout){ in, tw_packet_time(in), .prefix = TW_STR("") };
}

void tw_readout_prefix(struct tw_readout *readout, const char *format, ...)
{
    struct tw_buffer *key = &readout->in->key;
    char text[256];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    key->size = 0;
    tw_buffer_add_str(key, tw_str_of(text));
    readout->prefix = tw_buffer_str(key);
}

static struct tw_event *add_counter(const struct tw_readout *readout, struct tw_str name,
                                    struct tw_str unit, enum tw_counter_bits bits)
{
    struct tw_perfetto *in = readout->in;

    if (readout->ts_ns == TW_TIME_LOST || !tw_perfetto_has_room(in))
        return NULL;
    in->text.size = 0;
    tw_buffer_add_str(&in->text, readout->prefix);
    tw_buffer_add_str(&in->text, name);
    struct tw_event *event = tw_batch_add(in->batch, readout->ts_ns,
                                          tw_batch_intern(in->batch, tw_buffer_str(&in->text)));

    event->kind = TW_EVENT_COUNTER;
    event->variant = bits;
    event->counter.name = event->name;
    event->counter.unit = tw_batch_intern(in->batch, unit);
    tw_event_set_track_id(event, readout->track_id);
    tw_place_event(in, event,
                   (struct tw_task){ readout->pid > 0 ? readout->pid : TW_NO_ID, TW_NO_ID });
    return event;
}

void tw_add_reading(const struct tw_readout *readout, struct tw_str name, struct tw_str unit,
                    int64_t value)
{
    struct tw_event *event = add_counter(readout, name, unit, TW_COUNTER_INTEGER);

    if (!event)
        return;
    event->counter.integer = value;
    event->layout = tw_batch_constant(readout->in->batch, "value=n1");
}

void tw_add_real_reading(const struct tw_readout *readout, struct tw_str name, struct tw_str unit,
                         double value)
{
    if (!isfinite(value)) {
        tw_perfetto_warn(readout->in, TW_WARN_MALFORMED_EVENT);
        return;
    }
    struct tw_event *event = add_counter(readout, name, unit, TW_COUNTER_REAL);

    if (!event)
        return;
    event->counter.real = value;
    tw_fields_add(readout->in->batch,
                  &(struct tw_field){ TW_STR("value"), TW_FIELD_REAL, .real = value });
}

void tw_add_readings(const struct tw_readout *readout, const struct tw_message *message,
                     const struct tw_counter_field *fields)
{
    for (const struct tw_counter_field *field = fields; field->name; field++) {
        int64_t value;

        if (!tw_has(message, field->number))
            continue;
        if (__builtin_mul_overflow(tw_int(message, field->number), TW_MAX(field->scale, 1), &value))
            tw_perfetto_warn(readout->in, TW_WARN_MALFORMED_EVENT);
        else
            tw_add_reading(readout, tw_str_of(field->name),
                           tw_str_of(field->unit ? field->unit : ""), value);
    }
}
