/* A packet depends on the earlier ones of its sequence, so packets are decoded in order. The bodies
 * of most kernel events depend on nothing, and are left for all cores: see deferred.h. */
#include "readers/perfetto/reader.h"

#include <inttypes.h>

#include "readers/perfetto/deferred.h"
#include "readers/perfetto/machines.h"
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
    [7] = tw_read_system_stats,
    [9] = tw_read_process_stats,
    [TW_PACKET_TRACK_EVENT] = tw_read_track_event,
    [33] = tw_read_trace_config,
    [34] = tw_read_ftrace_stats,
    [TW_PACKET_TRACE_STATS] = tw_read_trace_stats,
    [36] = ignore, /* synchronization_marker */
    [TW_PACKET_HEAP_PROFILE] = tw_read_heap_profile,
    [38] = tw_read_battery,
    [39] = tw_read_log,
    [40] = tw_read_power_rails,
    [43] = tw_read_process_descriptor,
    [TW_PACKET_THREAD] = tw_read_thread_descriptor,
    [45] = tw_read_system_info,
    [52] = tw_read_gpu_counters,
    [54] = tw_read_streamed_samples,
    [TW_PACKET_TRACK] = tw_read_track_descriptor,
    [TW_PACKET_SYMBOLS] = ignore, /* The survey reads it. */
    [TW_PACKET_SAMPLE] = tw_read_perf_sample,
    [69] = ignore, /* service_event */
    [71] = tw_read_gpu_memory,
    [TW_PACKET_EXTENSIONS] = tw_read_extensions,
    [76] = tw_read_frame_event,
    [89] = ignore,                   /* trace_uuid */
    [TW_PACKET_CLOCK_SYNC] = ignore, /* The survey reads it. */
    [117] = tw_read_task_state,
    [118] = tw_read_cpu_frequency,
    [120] = tw_read_task_rename,
    [122] = tw_read_generic_process_tree,
    [124] = ignore, /* trace_provenance */
    [129] = tw_read_gpu_frequency,
    [135] = tw_read_stack_sample,
};

struct reader {
    struct tw_packets *packets;
    struct tw_perfetto machines[TW_MAX_MACHINES]; /* The host first. */
    size_t machine_count;
    struct tw_packet packet;
    struct tw_unread unread;
    struct tw_layouts layouts;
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
        tw_end_heap_profile(in);
        tw_sequence_clear(&in->sequences, sequence);
        sequence->has_state = true;
    }
    in->lacks_state = packet->flags & TW_NEEDS_STATE && !sequence->has_state;
}

static bool uses_time(uint32_t kind)
{
    enum { TRACE_CONFIG = 33, SYSTEM_INFO = 45 };

    return readers[kind] && readers[kind] != ignore && kind != TW_PACKET_FTRACE &&
           kind != TW_PACKET_PROCESS_TREE && kind != TRACE_CONFIG && kind != SYSTEM_INFO;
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

    if (in->has_time && !tw_clocks_can_read(&in->clocks, clock) && uses_time(packet->kind))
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

static void decode(struct tw_perfetto *in, uint64_t gaps)
{
    const struct tw_envelope *packet = in->packet;

    in->sequence = tw_sequence_for(&in->sequences, packet->sequence, &in->err);
    if (!in->sequence)
        return;
    follow_state(in, packet, gaps);
    if (learn(in, packet) && packet->data.data) {
        if (readers[packet->kind])
            readers[packet->kind](in, packet->data);
        else
            tw_unread_count(in->unread, packet, in->offset);
    }
    if (in->malformed)
        tw_perfetto_warn(in, TW_WARN_MALFORMED_PACKET);
    if (in->deferring)
        tw_end_deferring(in);
}

static void note_packet(struct tw_perfetto *in, const struct tw_envelope *packet)
{
    (void)packet;
    in->has_packets = true;
}

/* NULL past the limit. In a trace with no packet of the host, the first machine takes its place. */
static struct tw_perfetto *decoder_for(struct reader *reader, uint64_t machine)
{
    struct tw_perfetto *host = reader->machines;

    if (machine && !host->has_packets) {
        tw_look_ahead(host, note_packet);
        host->machine = host->has_packets ? 0 : machine;
    }
    host->has_packets = true;
    for (size_t i = 0; i < reader->machine_count; i++) {
        if (reader->machines[i].machine == machine)
            return &reader->machines[i];
    }
    if (reader->machine_count == TW_MAX_MACHINES)
        return NULL;
    struct tw_perfetto *in = &reader->machines[reader->machine_count++];

    *in = (struct tw_perfetto){ machine, (in - host) * TW_MACHINE_IDS, .source = host->source,
                                .unread = host->unread, .layouts = host->layouts };
    return in;
}

/* Ends a turn of a machine's decoder, which added the events from `first` on. */
static void hand_over(struct reader *reader, struct tw_perfetto *in, size_t first)
{
    struct tw_perfetto *host = reader->machines;

    if (in == host)
        return;
    tw_move_machine_events(in, host, (size_t)(in - host), first);
    if (in->err.code && !host->err.code)
        host->err = in->err;
}

static void read_packet(struct reader *reader, const struct tw_packet *source)
{
    struct tw_perfetto *host = reader->machines;
    size_t first = host->batch->events.count;
    const struct tw_envelope *packet = &source->envelope;
    struct tw_perfetto *in = decoder_for(reader, packet->machine);

    if (!in) {
        tw_notes_warn(&host->batch->notes, TW_WARN_OTHER_MACHINE, 1, TW_BYTE(source->offset));
        return;
    }
    in->batch = host->batch;
    in->batch_number = host->batch_number;
    in->offset = source->offset;
    in->packet_bytes += source->bytes.size;
    in->malformed = packet->is_malformed;
    in->packet = packet;
    in->has_time = packet->has_time;
    decode(in, source->gaps);
    hand_over(reader, in, first);
}

static void end_machine(struct reader *reader, size_t number)
{
    struct tw_perfetto *in = &reader->machines[number];
    size_t first = reader->machines->batch->events.count;

    in->batch = reader->machines->batch;
    in->batch_number = reader->machines->batch_number;
    for (size_t i = 0; i < in->sequences.all.count; i++) {
        in->sequence = &in->sequences.all.items[i];
        tw_end_heap_profile(in);
    }
    hand_over(reader, in, first);
    tw_warn_of_stats(in);
    if (!number)
        return;
    in->key.size = in->text.size = 0;
    tw_buffer_printf(&in->key, "machine_%" PRIu64, in->machine);
    tw_buffer_printf(&in->text, "ids from %zu, CPUs from %zu", number * TW_MACHINE_IDS,
                     number * TW_MACHINE_CPUS);
    tw_notes_set(&in->batch->notes, tw_buffer_str(&in->key), tw_buffer_str(&in->text));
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

static enum tw_step read_trace(void *state, struct tw_chunk *chunk, struct tw_batch *batch,
                               struct tw_error *err)
{
    struct reader *reader = state;
    struct tw_perfetto *in = reader->machines;

    if (reader->ended)
        return TW_STEP_END;
    in->batch = batch;
    in->batch_number++;
    in->deferred = &chunk->bytes;
    memset(&reader->layouts, 0, sizeof reader->layouts);
    while (!tw_batch_is_full(batch) && chunk->bytes.size < TW_BATCH_BYTES && !in->err.code &&
           !reader->ended) {
        if (tw_packets_next(reader->packets, &reader->packet, &batch->notes, &in->err) ==
            TW_STEP_ITEM)
            read_packet(reader, &reader->packet);
        else
            reader->ended = true;
    }
    for (size_t i = 0; reader->ended && i < reader->machine_count; i++)
        end_machine(reader, i);
    for (size_t i = 0; i < batch->events.count && !reader->has_events; i++)
        reader->has_events = !(batch->events.items[i].flags & TW_EVENT_UNTIMED);
    if (reader->ended)
        tw_unread_note(&reader->unread, reader->has_events, &batch->notes);
    place_timeless(reader, batch);
    for (size_t i = 0; i < reader->machine_count; i++) {
        if (!tw_perfetto_check(&reader->machines[i], err))
            return TW_STEP_FAILED;
    }
    return tw_batch_check(batch, err) && tw_buffer_check(&chunk->bytes, err) ? TW_STEP_ITEM
                                                                             : TW_STEP_FAILED;
}

static bool parse_trace(const void *state, const struct tw_chunk *chunk, struct tw_batch *batch,
                        struct tw_error *err)
{
    (void)state;
    return tw_read_deferred(tw_buffer_str(&chunk->bytes), batch, err);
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
    reader->machines[reader->machine_count++] = (struct tw_perfetto){ .source = source,
                                                                      .unread = &reader->unread,
                                                                      .layouts = &reader->layouts };
    reader->packets = tw_packets_open(source, err);
    if (reader->packets)
        return reader;
    free(reader);
    return NULL;
}

static void free_decoder(struct tw_perfetto *in)
{
    tw_known_free(&in->known);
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
}

static void close_trace(void *state)
{
    struct reader *reader = state;

    tw_packets_close(reader->packets);
    for (size_t i = 0; i < reader->machine_count; i++)
        free_decoder(&reader->machines[i]);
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
    .parse = parse_trace,
};
