/* SurfaceFlinger's frame timeline, as derived events named "frame_timeline_event". Their fields are
 * what analyses/frames reads: a start has them all, and an end only the `cookie` of its start. */
#include "base/event/fields.h"
#include "readers/perfetto/decoder.h"

enum { COOKIE = 1, TOKEN = 2 };

/* By the field of a FrameTimelineEvent. 0 is a field that this kind lacks. */
static const struct {
    const char *layout;
    unsigned pid, layer, present, jank;
} kinds[] = {
    [1] = { "timeline='expected kind='display cookie=n0 token=n1", 3 },
    [2] = { "timeline='actual kind='display cookie=n0 token=n1 present=n2 jank=n3", 3, 0, 4, 7 },
    [3] = { "timeline='expected kind='surface cookie=n0 token=n1", 4, 5 },
    [4] = { "timeline='actual kind='surface cookie=n0 token=n1 present=n2 jank=n3", 4, 5, 6, 9 },
    [5] = { "cookie=n0" },
};

void tw_read_frame_event(struct tw_perfetto *in, struct tw_str bytes)
{
    struct tw_wire body = tw_wire_of(bytes, &in->malformed);
    struct tw_message frame;

    if (!tw_wire_next(&body) || body.number >= TW_ARRAY_LEN(kinds)) {
        tw_unread_count(in->unread, in->packet, in->offset);
        return;
    }
    tw_message_read(&frame, body.bytes, &in->malformed);
    frame.present &= ~UINT64_C(1); /* So that field 0 is absent. */
    /* SurfaceFlinger writes 0 for the times of a prediction that has expired. */
    int64_t ts_ns = in->has_time && !in->packet->timestamp ? TW_TIME_LOST : tw_packet_time(in);
    int32_t pid = (int32_t)tw_uint(&frame, kinds[body.number].pid);

    if (ts_ns == TW_TIME_LOST) {
        if (in->has_time && !in->packet->timestamp)
            tw_perfetto_warn(in, TW_WARN_BAD_TIME);
        return;
    }
    struct tw_event *event =
        tw_batch_add(in->batch, ts_ns, tw_batch_constant(in->batch, "frame_timeline_event"));

    event->flags = TW_EVENT_DERIVED;
    if (pid > 0)
        tw_place_event(in, event, (struct tw_task){ pid, pid });
    event->layout = tw_batch_constant(in->batch, kinds[body.number].layout);
    /* Each machine counts its own cookies. */
    event->slot.number[0] = (int64_t)(tw_uint(&frame, COOKIE) + (in->packet->machine << 48));
    event->slot.number[1] = tw_int(&frame, TOKEN);
    event->slot.number[2] = tw_int(&frame, kinds[body.number].present);
    event->slot.number[3] = tw_int(&frame, kinds[body.number].jank);
    if (kinds[body.number].layer)
        tw_fields_add_text(in->batch, TW_STR("layer"), tw_bytes(&frame, kinds[body.number].layer));
}
