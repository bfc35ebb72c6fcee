/* A packet depends on the earlier ones of its sequence, so packets are decoded in order. */
#include "readers/perfetto/reader.h"

#include "readers/perfetto/decoder.h"
#include "readers/perfetto/packets.h"
#include "readers/perfetto/probe.h"

static void ignore(struct tw_perfetto *in, struct tw_str bytes)
{
    (void)in;
    (void)bytes;
}

/* The kinds of packet that are read, or that tell only of the recording itself. */
static void (*const readers[TW_PACKET_KINDS])(struct tw_perfetto *in, struct tw_str bytes) = {
    [TW_PACKET_FTRACE] = tw_read_ftrace_bundle,
    [TW_PACKET_PROCESS_TREE] = tw_read_process_tree,
    [TW_PACKET_TRACK_EVENT] = tw_read_track_event,
    [33] = tw_read_trace_config,
    [34] = tw_read_ftrace_stats,
    [TW_PACKET_TRACE_STATS] = tw_read_trace_stats,
    [36] = ignore, /* synchronization_marker */
    [43] = tw_read_process_descriptor,
    [TW_PACKET_THREAD] = tw_read_thread_descriptor,
    [45] = tw_read_system_info,
    [TW_PACKET_TRACK] = tw_read_track_descriptor,
    [TW_PACKET_SAMPLE] = tw_read_stack_sample,
    [69] = ignore,  /* service_event */
    [72] = ignore,  /* extension_descriptor */
    [89] = ignore,  /* trace_uuid */
    [124] = ignore, /* trace_provenance */
};

struct reader {
    struct tw_packets *packets;
    struct tw_perfetto in;
    int64_t last_ns;
    bool ended, has_events;
};

/* A sequence's first packet always says that the one before it was dropped. */
static void follow_state(struct tw_perfetto *in, const struct tw_envelope *packet, uint64_t gaps)
{
    struct tw_sequence *sequence = in->sequence;
    bool was_dropped = packet->follows_loss && sequence->is_seen && !packet->is_first;

    sequence->is_ftrace |= packet->kind == TW_PACKET_FTRACE;
    if (was_dropped) {
        struct tw_event *loss = tw_batch_add_untimed(in->batch, TW_EVENT_LOST);

        if (!sequence->is_ftrace)
            loss->variant = TW_LOST_OTHER;
        tw_perfetto_warn(in, TW_WARN_LOST_PACKETS);
    }
    if (was_dropped || gaps != sequence->gaps) {
        sequence->has_state = false;
        for (size_t i = 0; sequence->is_ftrace && i < in->cpus.count; i++)
            in->cpus.items[i].is_known = false;
    }
    sequence->is_seen = true;
    sequence->gaps = gaps;
    if (packet->flags & TW_STATE_CLEARED) {
        tw_sequence_clear(&in->sequences, sequence);
        sequence->has_state = true;
    }
    in->lacks_state = packet->flags & TW_NEEDS_STATE && !sequence->has_state;
}

/* Takes what the packet leaves for later ones, and reads its time. */
static bool learn(struct tw_perfetto *in, const struct tw_envelope *packet)
{
    struct tw_sequence *sequence = in->sequence;
    struct tw_message message;

    if (packet->defaults.data) {
        tw_message_read(&message, packet->defaults, &in->malformed);
        if (!tw_sequence_set_defaults(&in->sequences, sequence, &message, &in->err))
            return false;
    }
    if (packet->snapshot.data) {
        tw_message_read(&message, packet->snapshot, &in->malformed);
        if (!in->clocks.trace_clock && !tw_snapshot_settles_clock(&message))
            tw_survey(in);
        if (!tw_clocks_add_snapshot(&in->clocks, &sequence->clocks, &message))
            return tw_fail_memory(&in->err);
        in->has_time &= packet->data.data != NULL;
    }
    uint64_t clock = packet->clock ? packet->clock : sequence->default_clock;

    if (in->has_time && !tw_clocks_can_read(&in->clocks, clock) &&
        (packet->kind == TW_PACKET_TRACK_EVENT || packet->kind == TW_PACKET_SAMPLE))
        tw_survey(in);
    /* A packet that names no clock is on the trace's own. */
    if (!clock)
        clock = in->clocks.trace_clock ? in->clocks.trace_clock : TW_CLOCK_BOOTTIME;
    if (in->has_time)
        in->time = tw_clocks_read(&in->clocks, &sequence->clocks, clock, packet->timestamp);
    return !packet->interned.data ||
           tw_sequence_intern(&in->sequences, sequence,
                              tw_wire_of(packet->interned, &in->malformed), &in->err);
}

static void read_packet(struct reader *reader, const struct tw_packet *source)
{
    struct tw_perfetto *in = &reader->in;

    in->offset = source->offset;
    in->packet_bytes += source->bytes.size;
    in->malformed = false;
    in->packet = tw_open_envelope(source->bytes, &in->malformed);
    in->has_time = in->packet.has_time;
    const struct tw_envelope *packet = &in->packet;

    if (packet->machine) {
        tw_perfetto_warn(in, TW_WARN_OTHER_MACHINE);
        return;
    }
    in->sequence = tw_sequence_for(&in->sequences, packet->sequence, &in->err);
    if (!in->sequence)
        return;
    follow_state(in, packet, source->gaps);
    if (learn(in, packet) && packet->data.data) {
        if (readers[packet->kind])
            readers[packet->kind](in, packet->data);
        else
            tw_unread_count(&in->unread, packet, in->offset);
    }
    if (in->malformed)
        tw_perfetto_warn(in, TW_WARN_MALFORMED_PACKET);
}

/* Gives each event that lost its time that of the next timed one, or else the last. */
static void place_timeless(struct reader *reader, struct tw_batch *batch)
{
    size_t waiting = 0;

    for (size_t i = 0; i <= batch->events.count; i++) {
        if (i < batch->events.count) {
            if (batch->events.items[i].ts_ns == TW_TIME_LOST)
                continue;
            reader->last_ns = batch->events.items[i].ts_ns;
        }
        for (; waiting < i; waiting++)
            batch->events.items[waiting].ts_ns = reader->last_ns;
        waiting = i + 1;
    }
}

static bool check(const struct tw_perfetto *in, struct tw_error *err)
{
    if (in->err.code) {
        *err = in->err;
        return false;
    }
    return tw_batch_check(in->batch, err) && tw_names_check(&in->tracks.names, err) &&
           tw_buffer_check(&in->key, err) && tw_buffer_check(&in->text, err) &&
           tw_buffer_check(&in->json.out, err);
}

static enum tw_step read_trace(void *state, struct tw_chunk *chunk, struct tw_batch *batch,
                               struct tw_error *err)
{
    struct reader *reader = state;
    struct tw_perfetto *in = &reader->in;

    (void)chunk;
    if (reader->ended)
        return TW_STEP_END;
    in->batch = batch;
    in->batch_number++;
    while (!tw_batch_is_full(batch) && !in->err.code && !reader->ended) {
        struct tw_packet packet;

        if (tw_packets_next(reader->packets, &packet, &batch->notes, &in->err) == TW_STEP_ITEM)
            read_packet(reader, &packet);
        else
            reader->ended = true;
    }
    for (size_t i = 0; i < batch->events.count && !reader->has_events; i++)
        reader->has_events = !(batch->events.items[i].flags & TW_EVENT_UNTIMED);
    if (reader->ended) {
        tw_warn_of_stats(in);
        tw_unread_note(&in->unread, reader->has_events, &batch->notes);
    }
    place_timeless(reader, batch);
    return check(in, err) ? TW_STEP_ITEM : TW_STEP_FAILED;
}

static bool probe_trace(const struct tw_probe *probe)
{
    return tw_perfetto_probe(probe->head);
}

static void *open_trace(const struct tw_source *source, struct tw_error *err)
{
    struct reader *reader = tw_alloc(1, sizeof *reader, err);

    if (!reader)
        return NULL;
    reader->in.source = source;
    reader->packets = tw_packets_open(source, err);
    if (reader->packets)
        return reader;
    free(reader);
    return NULL;
}

static void close_trace(void *state)
{
    struct reader *reader = state;
    struct tw_perfetto *in = &reader->in;

    tw_packets_close(reader->packets);
    tw_clocks_free(&in->clocks);
    tw_sequences_free(&in->sequences);
    tw_tracks_free(&in->tracks);
    tw_schemas_free(&in->schemas);
    tw_buffer_free(&in->key);
    tw_buffer_free(&in->text);
    tw_buffer_free(&in->json.out);
    tw_map_free(&in->containers.facts);
    free(in->counts.all.items);
    free(in->cpus.items);
    free(in->comms.items);
    free(reader);
}

const struct tw_reader_class tw_perfetto_reader = {
    .id = "perfetto",
    .name = "Perfetto protobuf",
    .calls = &tw_trace_event_calls,
    .probe = probe_trace,
    .open = open_trace,
    .close = close_trace,
    .read = read_trace,
};
