#include <inttypes.h>
#include <math.h>

#include "base/event/fields.h"
#include "readers/perfetto/track_event.h"

enum { VALUE = 30, REAL_VALUE = 44 };
enum { EXTRA_VALUES = 12, EXTRA_TRACKS = 31, EXTRA_REAL_TRACKS = 45, EXTRA_REAL_VALUES = 46 };

#define THREAD_TIME_FIELD TW_STR("thread_time_ns")

/* Applies the track's multiplier, and sums the steps of an incremental one. */
static struct tw_field value_on(struct tw_perfetto *in, uint64_t uuid,
                                const struct tw_perfetto_track *track, uint64_t bits, bool is_real)
{
    int64_t multiplier = track->multiplier ? track->multiplier : 1;
    struct tw_counter_sum alone = { 0 };
    struct tw_counter_sum *sum = NULL;

    if (track->is_incremental)
        sum = tw_sequence_sum(&in->sequences, in->sequence, uuid, &in->err);
    sum = sum ? sum : &alone;
    if (is_real) {
        sum->real += tw_wire_real(bits) * (double)multiplier;
        return (struct tw_field){ TW_STR("value"), TW_FIELD_REAL, .real = sum->real };
    }
    sum->whole += bits * (uint64_t)multiplier;
    return (struct tw_field){ TW_STR("value"), TW_FIELD_INTEGER, .bits = sum->whole };
}

/* Counters are listed by process, so the name says where in it the track is. */
static tw_name series_name(const struct tw_track_event *read, uint64_t uuid,
                           struct tw_perfetto_track track)
{
    struct tw_perfetto *in = read->in;
    const struct tw_perfetto_track *parent = tw_track_find(in, track.parent);

    in->text.size = 0;
    if (parent && parent->kind == TW_TRACK_PLAIN && parent->name)
        tw_buffer_printf(&in->text, "%.*s.", TW_STR_ARG(tw_track_name(in, parent)));
    if (track.name)
        tw_buffer_add_str(&in->text, tw_track_name(in, &track));
    else
        tw_buffer_printf(&in->text, "counter %" PRIu64, uuid);
    struct tw_task owner = tw_track_owner(in, uuid);

    if (owner.tid != TW_NO_ID)
        tw_buffer_printf(&in->text, " (thread %" PRId64 ")", owner.tid);
    return tw_batch_intern(in->batch, tw_buffer_str(&in->text));
}

static void make_counter(const struct tw_track_event *read, struct tw_event *event, uint64_t uuid,
                         struct tw_perfetto_track track, struct tw_field value)
{
    bool is_real = value.type == TW_FIELD_REAL;

    if (is_real && !isfinite(value.real)) {
        tw_perfetto_warn(read->in, TW_WARN_MALFORMED_EVENT);
        return;
    }
    event->kind = TW_EVENT_COUNTER;
    event->variant = is_real ? TW_COUNTER_REAL : TW_COUNTER_INTEGER;
    event->counter.name = series_name(read, uuid, track);
    event->counter.unit = tw_batch_intern(read->in->batch, tw_track_unit(read->in, &track));
    event->counter.integer = value.integer;
    tw_event_set_track_id(event, uuid);
}

static void read_own_value(const struct tw_track_event *read)
{
    struct tw_perfetto_track undescribed = { 0 };
    struct tw_perfetto_track *known = tw_track_find(read->in, read->track);
    struct tw_perfetto_track *track = known ? known : &undescribed;
    bool is_real = tw_has(&read->message, REAL_VALUE);
    struct tw_field value =
        value_on(read->in, read->track, track,
                 tw_uint(&read->message, is_real ? REAL_VALUE : VALUE), is_real);
    struct tw_event *event = tw_event_of(read);

    tw_fields_add(read->in->batch, &value);
    make_counter(read, event, read->track, *track, value);
    if (!read->name && event->kind == TW_EVENT_COUNTER)
        event->name = event->counter.name;
}

/* A thread's time and instructions come with each of its events, and become fields of them. */
static bool is_per_event(const struct tw_perfetto_track *track)
{
    return track->kind == TW_TRACK_THREAD_TIME || track->kind == TW_TRACK_INSTRUCTIONS;
}

static void read_extra_value(const struct tw_track_event *read, uint64_t uuid, uint64_t bits,
                             bool is_real, bool as_field)
{
    struct tw_perfetto_track *track = tw_track_find(read->in, uuid);

    if (!track || is_per_event(track) != as_field)
        return;
    struct tw_field value = value_on(read->in, uuid, track, bits, is_real);
    struct tw_perfetto_track copy = *track;

    if (as_field) {
        value.name =
            copy.kind == TW_TRACK_THREAD_TIME ? THREAD_TIME_FIELD : TW_STR("thread_instructions");
        tw_fields_add(read->in->batch, &value);
        return;
    }
    make_counter(read, tw_derive(read, TW_EVENT_OTHER, tw_track_owner(read->in, uuid)), uuid, copy,
                 value);
}

/* Tells whether there was a value that did not become a field. */
static bool read_extras(const struct tw_track_event *read, bool is_real, bool as_fields)
{
    struct tw_perfetto *in = read->in;
    unsigned number = is_real ? EXTRA_REAL_TRACKS : EXTRA_TRACKS;
    struct tw_numbers values =
        tw_numbers_of(&read->message, is_real ? EXTRA_REAL_VALUES : EXTRA_VALUES, is_real);
    struct tw_numbers tracks = tw_numbers_of(&read->message, number, false);
    size_t fields_size = in->batch->fields.size;
    bool has_more = false;

    if (!tw_has(&read->message, number))
        tracks.field = tw_wire_of(tw_perfetto_recall(in, tw_buffer_str(&in->sequence->defaults)),
                                  &in->malformed);
    for (uint64_t bits, uuid; tw_numbers_next(&values, &bits) && tw_numbers_next(&tracks, &uuid) &&
                              tw_perfetto_has_room(in);) {
        read_extra_value(read, uuid, bits, is_real, as_fields);
        has_more |= in->batch->fields.size == fields_size;
        fields_size = in->batch->fields.size;
    }
    return has_more;
}

void tw_read_counters(const struct tw_track_event *read, bool is_counter)
{
    if (is_counter)
        read_own_value(read);
    bool has_whole = tw_has(&read->message, EXTRA_VALUES) && read_extras(read, false, true);
    bool has_real = tw_has(&read->message, EXTRA_REAL_VALUES) && read_extras(read, true, true);

    if (has_whole)
        read_extras(read, false, false);
    if (has_real)
        read_extras(read, true, false);
}

void tw_find_usual_counters(struct tw_perfetto *in)
{
    struct tw_sequence *sequence = in->sequence;
    bool malformed = false;
    struct tw_numbers tracks = { tw_wire_of(tw_buffer_str(&sequence->defaults), &malformed),
                                 .number = EXTRA_TRACKS };
    uint64_t uuid;
    const struct tw_perfetto_track *track =
        tw_numbers_next(&tracks, &uuid) ? tw_described_track(&in->tracks, uuid) : NULL;

    if (!track || track->kind != TW_TRACK_THREAD_TIME)
        return;
    sequence->usual.multiplier = track->multiplier ? (uint64_t)track->multiplier : 1;
    if (track->is_incremental && !tw_sequence_sum(&in->sequences, sequence, uuid, &in->err))
        return;
    sequence->usual.sum_place =
        track->is_incremental ? tw_map_get(&sequence->sum_places, uuid, 0) : 0;
    sequence->usual.counts_thread_time = true;
}

void tw_read_usual_counters(const struct tw_track_event *read, unsigned free)
{
    struct tw_perfetto *in = read->in;
    const struct tw_message *message = &read->message;
    const struct tw_usual_track *usual = &in->sequence->usual;

    if (!usual->counts_thread_time || usual->version != in->tracks.version + 1 ||
        !tw_has(message, EXTRA_VALUES) || message->fields[EXTRA_VALUES].bytes ||
        message->repeated >> EXTRA_VALUES & 1 || tw_has(message, EXTRA_TRACKS) ||
        tw_has(message, EXTRA_REAL_VALUES)) {
        tw_read_counters(read, false);
        return;
    }
    uint64_t time_ns = tw_uint(message, EXTRA_VALUES) * usual->multiplier;

    if (usual->sum_place)
        time_ns = in->sequence->sums.items[usual->sum_place - 1].whole += time_ns;
    if (!tw_layout_put_integer(in->layouts, in->batch, tw_event_of(read), &free, THREAD_TIME_FIELD,
                               (int64_t)time_ns))
        tw_fields_add_integer(in->batch, THREAD_TIME_FIELD, (int64_t)time_ns);
}
