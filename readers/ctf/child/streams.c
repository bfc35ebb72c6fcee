#include "readers/ctf/child/streams.h"

#include <stdio.h>

#include "readers/ctf/child/events.h"
#include "readers/ctf/child/graph.h"

/* An event that interrupts the writing of another may be written first. */
enum { MAX_JITTER_NS = 1000 };

enum { UUID_BYTES = 16 };

struct loss {
    bool is_pending, has_times;
    uint64_t count; /* 0 if it is not known. */
    struct tw_range span;
};

struct stream {
    bt_message_iterator *iterator;
    bt_message_array_const messages;
    uint64_t count, taken;
    const bt_message *current;
    struct tw_ctf_origin origin;
    bool has_clock, has_events, losses_have_times, lost_packets_have_times;
    struct loss discarded; /* The library reports it before its packet, but it happened after it. */
    struct loss due;
    int64_t last_ns;
    char name[96];
};

struct reading {
    struct tw_sender *sender;
    struct stream *streams;
    size_t count, begun;
    const uint8_t *clock_uuid; /* NULL unless all the streams that have begun share it. */
    struct tw_ctf_events events;
};

static const char *environment_text(const bt_trace *trace, const char *key)
{
    const bt_value *value = bt_trace_borrow_environment_entry_value_by_name_const(trace, key);

    return value && bt_value_is_string(value) ? bt_value_string_get(value) : "";
}

/* Renames the keys that `perf data convert` writes to ours, and moves aside those that only the
 * engine or this reader may set. */
static const char *property_key(const char *key)
{
    static const char *const renamed[][2] = {
        { "host", TW_PROPERTY_HOST },
        { "release", TW_PROPERTY_KERNEL },
        { "machine", TW_PROPERTY_ARCHITECTURE },
        { TW_PROPERTY_FORMAT, "env.format" },
        { TW_PROPERTY_TIME_BASE, "env.time_base" },
        { TW_PROPERTY_CLOCK, "env.clock_uuid" },
        { "error", "env.error" },
        { "progress", "env.progress" },
    };

    for (size_t i = 0; i < TW_ARRAY_LEN(renamed); i++) {
        if (!strcmp(key, renamed[i][0]))
            return renamed[i][1];
    }
    return key;
}

static void note_environment(struct tw_notes *notes, const bt_trace *trace)
{
    for (uint64_t i = 0; i < bt_trace_get_environment_entry_count(trace); i++) {
        const bt_value *value;
        const char *key;
        char number[24] = "";

        bt_trace_borrow_environment_entry_by_index_const(trace, i, &key, &value);
        if (bt_value_is_signed_integer(value))
            snprintf(number, sizeof number, "%lld", (long long)bt_value_integer_signed_get(value));
        if (!tw_str_starts(tw_str_of(key), TW_STR("warning.")))
            tw_notes_set(
                notes, tw_str_of(property_key(key)),
                tw_str_of(bt_value_is_string(value) ? bt_value_string_get(value) : number));
    }
}

/* LTTng records no architecture, but many distributions end their kernel's release with it. */
static void note_architecture(struct tw_notes *notes, const char *release)
{
    static const char *const endings[][2] = {
        { "x86_64", "x86_64" },  { "-amd64", "x86_64" },   { "aarch64", "aarch64" },
        { "-arm64", "aarch64" }, { "riscv64", "riscv64" },
    };

    for (size_t i = 0; i < TW_ARRAY_LEN(endings); i++) {
        if (tw_str_ends(tw_str_of(release), tw_str_of(endings[i][0])))
            tw_notes_set(notes, TW_STR(TW_PROPERTY_ARCHITECTURE), tw_str_of(endings[i][1]));
    }
}

/* Called for each stream, with its clock or NULL. The last call notes a UUID that all share. */
static void note_clock(struct reading *reading, const bt_clock_class *clock)
{
    static const uint8_t nil[UUID_BYTES];
    const uint8_t *uuid = clock ? bt_clock_class_get_uuid(clock) : NULL;
    const uint8_t *shared = reading->begun++ ? reading->clock_uuid : uuid;
    char text[2 * UUID_BYTES + 5];
    size_t size = 0;

    reading->clock_uuid = uuid && shared && !memcmp(uuid, shared, UUID_BYTES) ? shared : NULL;
    if (reading->begun < reading->count || !reading->clock_uuid || !memcmp(uuid, nil, UUID_BYTES))
        return;
    for (size_t i = 0; i < UUID_BYTES; i++)
        size += (size_t)snprintf(text + size, sizeof text - size, "%s%02x",
                                 i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", uuid[i]);
    tw_notes_set(&reading->sender->batch.notes, TW_STR(TW_PROPERTY_CLOCK), tw_str_of(text));
}

static void begin_stream(struct reading *reading, struct stream *stream, const bt_stream *source)
{
    const bt_stream_class *class = bt_stream_borrow_class_const(source);
    const bt_clock_class *clock = bt_stream_class_borrow_default_clock_class_const(class);
    const bt_trace *trace = bt_stream_borrow_trace_const(source);
    const char *name = bt_stream_get_name(source);
    const char *release = environment_text(trace, "kernel_release");
    struct tw_ctf_origin *origin = &stream->origin;

    if (name)
        snprintf(stream->name, sizeof stream->name, "'%s'", tw_ctf_below_root(name));
    stream->has_clock = clock;
    note_clock(reading, clock);
    stream->losses_have_times =
        bt_stream_class_discarded_events_have_default_clock_snapshots(class);
    stream->lost_packets_have_times =
        bt_stream_class_discarded_packets_have_default_clock_snapshots(class);
    origin->is_kernel = !strcmp(environment_text(trace, "domain"), "kernel");
    snprintf(origin->host, sizeof origin->host, "%s", environment_text(trace, "hostname"));
    tw_ctf_events_begin(&reading->events, origin);
    origin->kernel.raw_bits = strcmp(environment_text(trace, "tracer_name"), "perf") != 0;
    origin->kernel.version =
        tw_kernel_version(tw_str_of(*release ? release : environment_text(trace, "release")));
    note_environment(&reading->sender->batch.notes, trace);
    note_architecture(&reading->sender->batch.notes, release);
    if (!stream->has_clock)
        tw_notes_warn_with(&reading->sender->batch.notes, TW_WARN_NO_TIMESTAMPS, 1, TW_BYTE(0),
                           "in %s", stream->name);
}

static void begin_packet(struct stream *stream, const bt_packet *packet)
{
    const bt_field *context = bt_packet_borrow_context_field_const(packet);
    const bt_field *field =
        context ? bt_field_structure_borrow_member_field_by_name_const(context, "cpu_id") : NULL;
    int64_t cpu;

    if (field && tw_ctf_integer_of(field, &cpu) && cpu >= 0 && cpu < TW_MAX_CPUS)
        stream->origin.cpu = (int16_t)cpu;
    else
        stream->origin.cpu = TW_NO_CPU;
}

static inline bool time_of(const bt_clock_snapshot *snapshot, int64_t *ts_ns)
{
    if (TW_UNLIKELY(bt_clock_snapshot_get_ns_from_origin(snapshot, ts_ns))) {
        bt_current_thread_clear_error();
        return false;
    }
    return tw_time_is_valid(*ts_ns);
}

static inline int64_t time_event(struct reading *reading, struct stream *stream)
{
    int64_t ts_ns;

    if (TW_UNLIKELY(!stream->has_clock))
        return stream->last_ns++;
    if (time_of(bt_message_event_borrow_default_clock_snapshot_const(stream->current), &ts_ns)) {
        if (TW_UNLIKELY(ts_ns < stream->last_ns - MAX_JITTER_NS) && stream->has_events)
            tw_notes_warn_with(&reading->sender->batch.notes, TW_WARN_TIME_GOES_BACK, 1,
                               TW_TIME(ts_ns), "in %s", stream->name);
        stream->has_events = true;
        return stream->last_ns = ts_ns;
    }
    tw_notes_warn(&reading->sender->batch.notes, TW_WARN_BAD_TIMESTAMP, 1,
                  TW_TIME(stream->last_ns));
    return stream->last_ns;
}

static struct loss discarded_events(const struct stream *stream)
{
    const bt_message *message = stream->current;
    struct loss loss = { .is_pending = true };

    loss.has_times =
        stream->losses_have_times &&
        time_of(bt_message_discarded_events_borrow_beginning_default_clock_snapshot_const(message),
                &loss.span.start_ns) &&
        time_of(bt_message_discarded_events_borrow_end_default_clock_snapshot_const(message),
                &loss.span.end_ns);
    if (!bt_message_discarded_events_get_count(message, &loss.count))
        loss.count = 0;
    return loss;
}

static struct loss discarded_packets(const struct stream *stream)
{
    const bt_message *message = stream->current;
    struct loss loss = { .is_pending = true };

    loss.has_times =
        stream->lost_packets_have_times &&
        time_of(bt_message_discarded_packets_borrow_beginning_default_clock_snapshot_const(message),
                &loss.span.start_ns) &&
        time_of(bt_message_discarded_packets_borrow_end_default_clock_snapshot_const(message),
                &loss.span.end_ns);
    return loss;
}

/* A tracer discards events once a packet is full, so the loss begins at the packet's last event. */
static void end_packet(struct stream *stream)
{
    stream->due = stream->discarded;
    stream->due.span.start_ns = TW_MAX(stream->due.span.start_ns, stream->last_ns);
    stream->discarded.is_pending = false;
}

static inline enum tw_step next_message(struct stream *stream, struct tw_error *err)
{
    if (stream->current)
        bt_message_put_ref(stream->current);
    stream->current = NULL;
    if (stream->taken == stream->count) {
        bt_current_thread_clear_error(); /* Another stream's crash may have left one. */
        bt_message_iterator_next_status status =
            stream->iterator
                ? bt_message_iterator_next(stream->iterator, &stream->messages, &stream->count)
                : BT_MESSAGE_ITERATOR_NEXT_STATUS_ERROR;

        if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END)
            return TW_STEP_END;
        if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK) {
            tw_ctf_fail(err);
            return TW_STEP_FAILED;
        }
        stream->taken = 0;
    }
    stream->current = stream->messages[stream->taken++];
    return TW_STEP_ITEM;
}

static void add_loss(struct reading *reading, const struct stream *stream, struct loss *loss,
                     int64_t ts_ns)
{
    struct tw_event *event = tw_add_lost_events(&reading->sender->batch, stream->origin.cpu,
                                                (int64_t)loss->count, TW_TIME(ts_ns));

    if (!stream->origin.is_kernel)
        event->variant = TW_LOST_OTHER;
    if (loss->has_times) {
        event->flags &= ~TW_EVENT_UNTIMED;
        event->ts_ns = ts_ns;
        event->lost.duration_ns = TW_MAX(loss->span.end_ns - ts_ns, 0);
    }
    loss->is_pending = false;
    tw_ctf_events_lost(&reading->events, &stream->origin);
}

static void follow_message(struct reading *reading, struct stream *stream)
{
    switch (bt_message_get_type(stream->current)) {
    case BT_MESSAGE_TYPE_STREAM_BEGINNING:
        begin_stream(reading, stream,
                     bt_message_stream_beginning_borrow_stream_const(stream->current));
        break;
    case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
        stream->discarded = discarded_events(stream);
        break;
    case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
        stream->due = discarded_packets(stream);
        break;
    case BT_MESSAGE_TYPE_PACKET_BEGINNING:
        begin_packet(stream, bt_message_packet_beginning_borrow_packet_const(stream->current));
        reading->sender->done++;
        break;
    case BT_MESSAGE_TYPE_PACKET_END:
        end_packet(stream);
        break;
    default:
        break;
    }
}

static enum tw_step advance(void *context, size_t number, int64_t *ts_ns, struct tw_error *err)
{
    struct reading *reading = context;
    struct stream *stream = &reading->streams[number];
    enum tw_step step;

    while ((step = next_message(stream, err)) == TW_STEP_ITEM) {
        if (bt_message_get_type(stream->current) == BT_MESSAGE_TYPE_EVENT) {
            *ts_ns = time_event(reading, stream);
            return TW_STEP_ITEM;
        }
        follow_message(reading, stream);
        if (stream->due.is_pending) {
            *ts_ns = stream->due.has_times ? stream->due.span.start_ns : stream->last_ns;
            return TW_STEP_ITEM;
        }
    }
    tw_ctf_events_ended(&reading->events, &stream->origin);
    if (stream->discarded.is_pending) /* Its packet is cut. */
        add_loss(reading, stream, &stream->discarded, stream->last_ns);
    return step;
}

static bool add(void *context, size_t number, int64_t ts_ns, struct tw_error *err)
{
    struct reading *reading = context;
    struct stream *stream = &reading->streams[number];

    if (!stream->due.is_pending)
        return tw_ctf_events_add(&reading->events,
                                 bt_message_event_borrow_event_const(stream->current),
                                 &stream->origin, ts_ns, err);
    add_loss(reading, stream, &stream->due, ts_ns);
    return true;
}

static const char *name_of(void *context, size_t number)
{
    return ((struct reading *)context)->streams[number].name;
}

bool tw_ctf_send_streams(struct tw_sender *sender, bt_message_iterator **iterators, size_t count,
                         struct tw_error *err)
{
    static struct reading reading;

    reading.sender = reading.events.sender = sender;
    reading.count = count;
    reading.streams = tw_alloc(count, sizeof *reading.streams, err);
    if (!reading.streams)
        return false;
    for (size_t i = 0; i < count; i++)
        reading.streams[i] =
            (struct stream){ iterators[i], .origin.cpu = TW_NO_CPU, .name = "a stream" };
    return tw_sender_merge(sender, &(struct tw_streams){ &reading, count, advance, add, name_of },
                           err);
}
