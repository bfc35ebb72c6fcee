#include "readers/ctf/stream.h"

#include <inttypes.h>
#include <stdio.h>

/* An event that interrupts the writing of another may be written first. */
enum { MAX_JITTER_NS = 1000, NS_PER_S = 1000000000 };

/* Babeltrace divides doubles. So does this while they hold every nanosecond, so that both round
 * alike; after 104 days of the clock it is exact where Babeltrace is not. */
static inline tw_u128 cycles_to_ns(uint64_t cycles, uint64_t frequency)
{
    if (frequency == NS_PER_S)
        return cycles;
    double ns = 1e9 * (double)cycles / (double)frequency;

    return ns < 0x1p53 ? (uint64_t)ns : (tw_u128)cycles * NS_PER_S / frequency;
}

static inline bool time_of(const struct tw_ctf_clock *clock, uint64_t cycles, int64_t *ts_ns)
{
    tw_u128 ns = cycles_to_ns(cycles, clock->frequency);

    if (TW_UNLIKELY(ns > (uint64_t)(TW_TIME_MAX - clock->offset_ns)))
        return false;
    *ts_ns = clock->offset_ns + (int64_t)ns;
    return true;
}

/* Of two copies of a packet, one that is whole goes first. */
int64_t tw_ctf_chain_time_ns(const struct tw_ctf_chain *chain)
{
    const struct tw_ctf_packet *packet = &chain->packet;
    int64_t ts_ns = TW_TIME_MAX;

    if (packet->class->clock)
        time_of(packet->class->clock, packet->begin_clock, &ts_ns);
    return ts_ns + packet->is_cut;
}

/* Losses. */

static struct tw_ctf_loss loss_between(const struct tw_ctf_packet *packet, uint64_t from,
                                       uint64_t to)
{
    const unsigned both = TW_CTF_ROLE(CLOCK) | TW_CTF_ROLE(END_CLOCK);
    const struct tw_ctf_clock *clock = packet->class->clock;
    struct tw_ctf_loss loss = { .is_pending = true };

    loss.has_times = clock && (packet->roles & both) == both &&
                     time_of(clock, from, &loss.span.start_ns) &&
                     time_of(clock, to, &loss.span.end_ns);
    return loss;
}

/* What a stream's first packet counts may have been lost long before it. */
static void find_discarded(struct tw_ctf_stream *stream, const struct tw_ctf_packet *packet)
{
    const struct tw_ctf_packet *previous = &stream->previous;

    if (!(packet->roles & TW_CTF_ROLE(DISCARDED)) || packet->discarded == previous->discarded)
        return;
    stream->discarded = loss_between(
        packet, previous->class ? previous->end_clock : packet->begin_clock, packet->end_clock);
    uint64_t count =
        tw_ctf_low_bits(packet->discarded - previous->discarded, packet->discarded_bits);
    /* A counter that falls has either wrapped or been reset. */
    bool is_reset =
        packet->discarded < previous->discarded && count >> (packet->discarded_bits - 1);

    stream->discarded.count = previous->class && !is_reset ? count : 0;
}

/* Analyses must also hear of what damage took, since threads may have changed state meanwhile. */
static void find_gap(struct tw_ctf_stream *stream, const struct tw_ctf_packet *packet)
{
    const struct tw_ctf_packet *previous = &stream->previous;
    bool is_numbered = packet->roles & TW_CTF_ROLE(SEQUENCE);
    bool has_lost = is_numbered && tw_ctf_low_bits(packet->sequence - previous->sequence,
                                                   packet->sequence_bits) > 1;

    if (!previous->class ||
        !(has_lost || stream->has_damage || (stream->chain->has_skipped && !is_numbered)))
        return;
    stream->loss = loss_between(packet, stream->has_damage ? stream->clock : previous->end_clock,
                                packet->begin_clock);
    stream->loss.is_damage = !has_lost;
    if (stream->has_damage)
        stream->loss.span.start_ns = stream->last_ns;
}

/* Packets. */

static bool is_copy(const struct tw_ctf_packet *packet, const struct tw_ctf_packet *previous)
{
    if (!previous->class || packet->events.file == previous->events.file ||
        packet->begin_clock != previous->begin_clock)
        return false;
    if (packet->roles & TW_CTF_ROLE(SEQUENCE))
        return packet->sequence <= previous->sequence && packet->end_clock <= previous->end_clock;
    return packet->end_clock == previous->end_clock && packet->bytes == previous->bytes;
}

/* Moves the chain that has the turn to its next packet. */
static bool pass_packet(struct tw_ctf_stream *stream, struct tw_ctf_reading *reading,
                        struct tw_error *err)
{
    struct tw_ctf_turn turn = stream->order.turns[0];
    struct tw_ctf_chain *chain = stream->chains[turn.number];
    enum tw_step step = tw_ctf_chain_next(chain, stream->clock, &stream->window, reading, err);

    if (step == TW_STEP_ITEM) {
        turn.ts_ns = tw_ctf_chain_time_ns(chain);
        tw_ctf_heap_replace_first(&stream->order, turn);
    } else if (step == TW_STEP_END) {
        tw_ctf_file_close(reading, &chain->file);
        tw_ctf_heap_drop_first(&stream->order);
    }
    return step != TW_STEP_FAILED;
}

TW_RARE static enum tw_step enter_packet(struct tw_ctf_stream *stream,
                                         struct tw_ctf_reading *reading, struct tw_error *err)
{
    struct tw_ctf_packet *packet;

    for (;;) {
        if (stream->chain && !pass_packet(stream, reading, err))
            return TW_STEP_FAILED;
        if (!stream->order.count)
            return TW_STEP_END;
        stream->chain = stream->chains[stream->order.turns[0].number];
        packet = &stream->chain->packet;
        reading->entered_bytes +=
            TW_MIN(packet->bytes, stream->chain->file.size - packet->events.offset);
        if (!is_copy(packet, &stream->previous))
            break;
        packet->events.at = packet->events.end;
    }
    find_discarded(stream, packet);
    find_gap(stream, packet);
    stream->previous = *packet;
    stream->clock = packet->begin_clock;
    stream->cpu = packet->cpu;
    stream->is_in_packet = true;
    stream->has_damage = false;
    return TW_STEP_ITEM;
}

/* A tracer discards events once a packet is full, so the loss begins at the packet's last event. */
static void leave_packet(struct tw_ctf_stream *stream)
{
    const struct tw_ctf_packet *packet = &stream->chain->packet;

    stream->loss = stream->discarded;
    stream->loss.span.start_ns = TW_MAX(stream->loss.span.start_ns, stream->last_ns);
    stream->discarded.is_pending = stream->is_in_packet = false;
    if (packet->roles & TW_CTF_ROLE(END_CLOCK) && !(packet->roles & TW_CTF_ROLE(CLOCK)))
        stream->clock = packet->end_clock;
}

/* Events. */

/* Nothing tells where the next event begins, so reading goes on at the next packet. */
TW_RARE static enum tw_step give_up_packet(struct tw_ctf_stream *stream,
                                           struct tw_ctf_reading *reading, const char *cause)
{
    struct tw_ctf_span *events = &stream->chain->packet.events;

    if (cause)
        tw_notes_warn_with(reading->notes, TW_WARN_DAMAGED_DATA, 1,
                           stream->has_events ? TW_TIME(stream->last_ns)
                                              : TW_BYTE(events->offset + stream->event_at / 8),
                           "the rest of a packet of '%s' cannot be read: %s", events->file->name,
                           cause);
    stream->has_damage = true;
    events->end = events->at;
    return TW_STEP_END;
}

/* A cut has a warning of its own. A packet with no size ends with the byte of its last event. */
TW_RARE static enum tw_step give_up_for_fault(struct tw_ctf_stream *stream,
                                              struct tw_ctf_reading *reading)
{
    const struct tw_ctf_packet *packet = &stream->chain->packet;
    const struct tw_ctf_span *events = &packet->events;
    const struct tw_ctf_cursor *cursor = &reading->decoder.cursor;
    bool is_at_end = cursor->fault == TW_CTF_OVERRUN &&
                     8 * events->offset + cursor->end == 8 * events->file->size;
    bool has_size = packet->roles & (TW_CTF_ROLE(CONTENT_BITS) | TW_CTF_ROLE(TOTAL_BITS));

    if (is_at_end && !has_size && events->end - stream->event_at >= 8)
        tw_notes_warn_with(reading->notes, TW_WARN_CUT_SHORT, 1, TW_BYTE(events->file->size),
                           "'%s' ends within an event", events->file->name);
    return give_up_packet(
        stream, reading,
        is_at_end && (packet->is_cut || !has_size) ? NULL : tw_ctf_fault_text(cursor->fault));
}

static inline enum tw_step run(struct tw_ctf_stream *stream, struct tw_ctf_reading *reading,
                               const struct tw_ctf_program *program, struct tw_error *err)
{
    struct tw_ctf_packet *packet = &stream->chain->packet;
    struct tw_ctf_cursor *cursor = &reading->decoder.cursor;

    cursor->clock = stream->clock;
    cursor->roles_met = 0;
    if (TW_UNLIKELY(packet->class->carried_count))
        memcpy(cursor->slots + 1, packet->carried, sizeof packet->carried);
    enum tw_step step = tw_ctf_window_run(&stream->window, reading, &packet->events, program, err);

    if (TW_UNLIKELY(step != TW_STEP_ITEM))
        return step == TW_STEP_END ? give_up_for_fault(stream, reading) : step;
    if (TW_UNLIKELY(packet->class->carried_count))
        memcpy(packet->carried, cursor->slots + 1, sizeof packet->carried);
    stream->clock = cursor->clock;
    packet->events.at = cursor->at;
    return step;
}

TW_RARE static enum tw_step give_up_for_id(struct tw_ctf_stream *stream,
                                           struct tw_ctf_reading *reading, uint64_t id)
{
    char cause[64];

    snprintf(cause, sizeof cause, "no event class has the id %" PRIu64, id);
    return give_up_packet(stream, reading, cause);
}

static inline enum tw_step read_header(struct tw_ctf_stream *stream, struct tw_ctf_reading *reading,
                                       struct tw_error *err)
{
    const struct tw_ctf_stream_layout *class = stream->chain->packet.class;
    const struct tw_ctf_cursor *cursor = &reading->decoder.cursor;
    uint64_t id = 0;

    stream->event_at = stream->chain->packet.events.at;
    enum tw_step step = run(stream, reading, &class->event_header, err);

    if (step != TW_STEP_ITEM)
        return step;
    if (cursor->roles_met & TW_CTF_ROLE(EVENT_CLASS))
        id = cursor->by_role[TW_CTF_ROLE_EVENT_CLASS];
    else if (class->has_one_event_class && class->event_count)
        id = class->events->id;
    stream->event = tw_ctf_event_layout_of(class, id);
    return stream->event ? TW_STEP_ITEM : give_up_for_id(stream, reading, id);
}

static inline int64_t time_event(struct tw_ctf_stream *stream, struct tw_notes *notes)
{
    const struct tw_ctf_clock *clock = stream->chain->packet.class->clock;
    int64_t ts_ns;

    if (TW_UNLIKELY(!clock))
        return stream->last_ns++;
    if (!time_of(clock, stream->clock, &ts_ns)) {
        tw_notes_warn(notes, TW_WARN_BAD_TIMESTAMP, 1, TW_TIME(stream->last_ns));
        return stream->last_ns;
    }
    if (TW_UNLIKELY(ts_ns < stream->last_ns - MAX_JITTER_NS) && stream->has_events)
        tw_notes_warn_with(notes, TW_WARN_TIME_GOES_BACK, 1, TW_TIME(ts_ns), "in '%s'",
                           stream->chain->file.name);
    stream->has_events = true;
    return stream->last_ns = ts_ns;
}

enum tw_step tw_ctf_stream_advance(struct tw_ctf_stream *stream, struct tw_ctf_reading *reading,
                                   struct tw_error *err)
{
    enum tw_step step = TW_STEP_ITEM;

    while (step == TW_STEP_ITEM) {
        if (TW_UNLIKELY(stream->loss.is_pending)) {
            stream->ts_ns = stream->loss.has_times ? stream->loss.span.start_ns : stream->last_ns;
            break;
        }
        if (TW_UNLIKELY(!stream->is_in_packet)) {
            step = tw_go_on(reading->source->cancel, err) ? enter_packet(stream, reading, err)
                                                          : TW_STEP_FAILED;
        } else if (TW_UNLIKELY(stream->chain->packet.events.at ==
                               stream->chain->packet.events.end)) {
            leave_packet(stream);
        } else if ((step = read_header(stream, reading, err)) == TW_STEP_ITEM) {
            stream->ts_ns = time_event(stream, reading->notes);
            break;
        } else if (step == TW_STEP_END) {
            step = TW_STEP_ITEM;
        }
    }
    if (step == TW_STEP_ITEM)
        tw_ctf_window_trim(&stream->window, reading);
    else
        tw_buffer_free(&stream->window.bytes);
    return step;
}

enum tw_step tw_ctf_stream_take(struct tw_ctf_stream *stream, struct tw_ctf_reading *reading,
                                const struct tw_ctf_program *body, uint64_t *start,
                                struct tw_error *err)
{
    *start = stream->chain->packet.events.at;
    enum tw_step step = run(stream, reading, body, err);

    if (TW_UNLIKELY(step == TW_STEP_ITEM && reading->decoder.cursor.at == stream->event_at))
        return give_up_packet(stream, reading, "an event takes no bits");
    return step;
}
