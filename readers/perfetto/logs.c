/* Android's log. Each line is an event named "android_log". */
#include "base/event/fields.h"
#include "readers/perfetto/decoder.h"

enum { LINE = 1, STATS = 2, STATS_FAILED = 2 };
enum { BUFFER = 1, PID = 2, TID = 3, UID = 4, TIME = 5, TAG = 6, PRIORITY = 7, TEXT = 8, ARG = 9 };

static const char *const buffers[] = { "main",  "radio", "events",   "system",
                                       "crash", "stats", "security", "kernel" };

/* Lines of the events buffer have these in place of a message. */
static void add_arguments(struct tw_perfetto *in, const struct tw_message *line)
{
    enum { NAME = 1, WHOLE = 2, REAL = 3, STRING = 4 };
    struct tw_message argument;

    tw_json_begin_object(&in->json, NULL);
    for (struct tw_wire walk = tw_message_walk(line, ARG); tw_wire_find(&walk, ARG);) {
        tw_message_read(&argument, walk.bytes, &in->malformed);
        tw_json_foreign_key(&in->json, tw_bytes(&argument, NAME));
        if (tw_has(&argument, WHOLE))
            tw_json_int(&in->json, NULL, tw_int(&argument, WHOLE));
        else if (tw_has(&argument, REAL))
            tw_json_real(&in->json, NULL, tw_wire_float(tw_uint(&argument, REAL)));
        else
            tw_json_str(&in->json, NULL, tw_bytes(&argument, STRING));
    }
    tw_json_end_object(&in->json);
    tw_fields_add(in->batch, &(struct tw_field){ TW_STR("args"), TW_FIELD_JSON,
                                                 .text = tw_take_json(&in->json) });
}

static int64_t id_of(const struct tw_message *line, unsigned number)
{
    int32_t id = (int32_t)tw_uint(line, number);

    return id > 0 ? id : TW_NO_ID;
}

static void read_line(struct tw_perfetto *in, const struct tw_message *line)
{
    struct tw_batch *batch = in->batch;
    struct tw_reading time = { TW_CLOCK_REALTIME, tw_uint(line, TIME) };
    int64_t ts_ns = tw_has(line, TIME) ? tw_perfetto_time(in, time) : tw_packet_time(in);
    uint64_t buffer = tw_uint(line, BUFFER);

    tw_place_event(in, tw_batch_add(batch, ts_ns, tw_batch_constant(batch, "android_log")),
                   (struct tw_task){ id_of(line, PID), id_of(line, TID) });
    if (buffer < TW_ARRAY_LEN(buffers))
        tw_fields_add_text(batch, TW_STR("buffer"), tw_str_of(buffers[buffer]));
    if (tw_has(line, UID))
        tw_fields_add_integer(batch, TW_STR("uid"), tw_int(line, UID));
    tw_fields_add_integer(batch, TW_STR("priority"), tw_int(line, PRIORITY));
    tw_fields_add_text(batch, TW_STR("tag"), tw_bytes(line, TAG));
    if (tw_has(line, TEXT))
        tw_fields_add_text(batch, TW_STR("message"), tw_bytes(line, TEXT));
    if (tw_has(line, ARG))
        add_arguments(in, line);
}

void tw_read_log(struct tw_perfetto *in, struct tw_str bytes)
{
    struct tw_message inner;

    for (struct tw_wire walk = tw_wire_of(bytes, &in->malformed);
         tw_wire_next(&walk) && tw_perfetto_has_room(in);) {
        tw_message_read(&inner, walk.bytes, &in->malformed);
        if (walk.number == LINE)
            read_line(in, &inner);
        else if (walk.number == STATS && tw_uint(&inner, STATS_FAILED))
            tw_perfetto_warn(in, TW_WARN_RECORDER_ERROR);
    }
}
