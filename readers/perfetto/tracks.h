/* The tracks that descriptors define and track events are on. */
#pragma once

#include "readers/perfetto/containers.h"

enum { TW_MAX_TRACKS = 1 << 21 };

struct tw_perfetto;

enum tw_track_kind {
    TW_TRACK_PLAIN,
    TW_TRACK_PROCESS,
    TW_TRACK_THREAD,
    TW_TRACK_COUNTER,
    TW_TRACK_THREAD_TIME, /* Counters that come with every event of a thread. */
    TW_TRACK_INSTRUCTIONS,
};

struct tw_perfetto_track {
    uint64_t parent;
    int64_t tid;         /* Of a thread. */
    int32_t pid;         /* Of a thread or a process. */
    int32_t trusted_pid; /* Of the writer of those ids. */
    tw_name name, unit;  /* In the set's `names`. */
    uint64_t merge_key;  /* Siblings of one name and one key are shown as one track. */
    uint8_t kind;
    bool is_incremental, keeps_apart;
    int64_t multiplier;
};

/* A zeroed set is empty. */
struct tw_tracks {
    struct tw_map numbers;
    TW_ARRAY(struct tw_perfetto_track) all;
    struct tw_names names;
    struct tw_map apart; /* The tids of tw_thread_keeps_apart(), if `has_apart`. */
    bool has_apart;
    uint64_t version; /* It rises whenever a track is described. */
};

void tw_tracks_free(struct tw_tracks *tracks);

/* NULL if the trace describes no such track. A descriptor may come after the events on its track,
 * so the first miss makes the survey. Valid until the next call. */
struct tw_perfetto_track *tw_track_find(struct tw_perfetto *in, uint64_t uuid);

/* The same with no survey. */
struct tw_perfetto_track *tw_described_track(const struct tw_tracks *tracks, uint64_t uuid);

struct tw_str tw_track_name(struct tw_perfetto *in, const struct tw_perfetto_track *track);
struct tw_str tw_track_unit(struct tw_perfetto *in, const struct tw_perfetto_track *track);

/* The id by which slices and instants tell their track from its namesakes. Tracks share one where
 * Perfetto merges them: by default, if they and their ancestors have the same names. It is 0 for
 * such a track right under its process. */
uint64_t tw_track_id(struct tw_perfetto *in, uint64_t uuid);

/* The nearest thread or process among a track and its ancestors, by the host's ids. */
struct tw_task tw_track_owner(struct tw_perfetto *in, uint64_t uuid);

/* Whether the host's thread has a track whose slices need not nest with its markers. */
bool tw_thread_keeps_apart(struct tw_perfetto *in, int64_t tid);

void tw_survey_track(struct tw_perfetto *in, int32_t trusted_pid,
                     const struct tw_message *descriptor);
