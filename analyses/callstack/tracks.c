/* What belongs to a process and not to one thread: its tracks, with their counters and instants. */
#include <inttypes.h>

#include "analyses/callstack/recorder.h"

static uint32_t track_named(struct tw_recorder *recorder, tw_process_number process, tw_name name)
{
    uint32_t number = tw_map_get(&recorder->tracks_by_name, process, name);

    if (number)
        return number;
    number = (uint32_t)recorder->tracks.count;
    bool ok =
        number < TW_MAX_ATTRS &&
        tw_array_push(&recorder->tracks, (struct tw_track){ .process = process, .name = name }) &&
        tw_map_put(&recorder->tracks_by_name, process, name, number);

    return ok ? number : 0;
}

/* The first of NAME, "NAME (2)" and so on that no other track of this sort has; 0 on failure. */
static uint32_t claim_name(struct tw_recorder *recorder, struct tw_track_key key)
{
    struct tw_names *names = tw_state_builder_names(recorder->state);
    uint32_t first = track_named(recorder, key.process, key.name);

    if (!first || !recorder->tracks.items[first].claims[key.sort]++)
        return first;
    for (;; recorder->tracks.items[first].claims[key.sort]++) {
        tw_name name =
            tw_names_printf(names, "%.*s (%" PRIu32 ")", TW_STR_ARG(tw_names_text(names, key.name)),
                            recorder->tracks.items[first].claims[key.sort]);
        uint32_t number = name ? track_named(recorder, key.process, name) : 0;

        if (!number)
            return 0;
        if (!recorder->tracks.items[number].claims[key.sort]) {
            recorder->tracks.items[number].claims[key.sort] = 1;
            return number;
        }
    }
}

static uint64_t all_but_id(struct tw_track_key key)
{
    return ((uint64_t)key.process * TW_TRACK_SORTS + key.sort) << 32 | key.name;
}

uint32_t tw_track_known(const struct tw_recorder *recorder, struct tw_track_key key)
{
    return tw_map_get(&recorder->tracks_by_key, all_but_id(key), key.id);
}

uint32_t tw_track_for(struct tw_recorder *recorder, struct tw_track_key key)
{
    uint32_t number = tw_track_known(recorder, key);

    if (number)
        return number;
    number = claim_name(recorder, key);
    if (number && tw_map_put(&recorder->tracks_by_key, all_but_id(key), key.id, number))
        return number;
    tw_state_fail_memory(recorder->state);
    return 0;
}

void tw_record_counter(struct tw_recorder *recorder, const struct tw_event *event,
                       const struct tw_actors *actors)
{
    struct tw_track_key key = { actors->owner,
                                tw_name_map_get(&recorder->names, event->counter.name),
                                tw_event_track_id(event), TW_TRACK_OF_VALUES };
    uint32_t number = tw_track_for(recorder, key);
    struct tw_track *track = &recorder->tracks.items[number];
    bool is_real = event->variant & TW_COUNTER_REAL;
    double value = is_real ? event->counter.real : (double)event->counter.integer;

    if (event->counter.unit)
        track->unit = tw_name_map_get(&recorder->names, event->counter.unit);
    track->lowest = track->counter ? TW_MIN(track->lowest, value) : value;
    track->highest = track->counter ? TW_MAX(track->highest, value) : value;
    tw_state_set(recorder->state,
                 tw_recorder_attr(recorder, &track->attr, &track->counter, TW_STACKS_COUNTER),
                 event->ts_ns, is_real ? TW_REAL(value) : TW_INTEGER(event->counter.integer),
                 TW_NO_DETAIL);
}

void tw_record_process_instant(struct tw_recorder *recorder, const struct tw_event *event,
                               const struct tw_actors *actors)
{
    struct tw_str scope =
        event->variant == TW_INSTANT_GLOBAL ? TW_STR("Global instants") : TW_STR("Instants");
    tw_name name = event->instant.track
                       ? tw_name_map_get(&recorder->names, event->instant.track)
                       : tw_names_intern(tw_state_builder_names(recorder->state), scope);
    uint32_t number =
        tw_track_for(recorder, (struct tw_track_key){ actors->owner, name, tw_event_track_id(event),
                                                      TW_TRACK_OF_EVENTS });
    struct tw_track *track = &recorder->tracks.items[number];

    tw_state_enter(recorder->state,
                   tw_recorder_attr(recorder, &track->attr, &track->instants, TW_STACKS_INSTANTS),
                   event->ts_ns, TW_STRING(tw_name_map_get(&recorder->names, event->instant.name)),
                   actors->ordinal);
}

/* A value that is set at the trace's end has no length, and would have no interval. */
static void keep_last_value(struct tw_state_builder *state, tw_attr counter, int64_t end_ns)
{
    struct tw_value value = tw_state_current(state, counter);

    if (tw_state_since(state, counter) != end_ns)
        return;
    tw_state_mark(state, counter, end_ns, value, TW_NO_DETAIL);
    tw_state_describe(state, counter, "final", value);
}

void tw_finish_tracks(struct tw_recorder *recorder, int64_t end_ns)
{
    for (size_t i = 1; i < recorder->tracks.count; i++) {
        const struct tw_track *track = &recorder->tracks.items[i];

        if (track->counter) {
            keep_last_value(recorder->state, track->counter, end_ns);
            tw_state_describe(recorder->state, track->counter, "lowest", TW_REAL(track->lowest));
            tw_state_describe(recorder->state, track->counter, "highest", TW_REAL(track->highest));
        }
        if (track->unit)
            tw_state_describe(recorder->state, track->counter, TW_FACT_UNIT,
                              TW_STRING(track->unit));
    }
}
