#include "analyses/gpu/tables/ranks.h"

/* A rank's track is replaced by one for each of its devices. */
static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    const size_t count_before = tracks->count;

    if (!tw_sql_list_rank(trace, tracks, err))
        return false;
    if (tracks->count == count_before)
        return true;
    struct tw_sql_track track = tracks->items[--tracks->count];
    const struct tw_gpu *gpu = track.source;

    for (size_t i = 0; i < gpu->devices.count; i++) {
        track.source = &gpu->devices.items[i];
        track.span = gpu->devices.items[i].span;
        if (!tw_sql_add_track(tracks, track, err))
            return false;
    }
    return true;
}

static const struct tw_device *device_of(const struct tw_sql_row *row)
{
    return row->track->source;
}

static struct tw_cell sum_of(const struct tw_sql_row *row, enum tw_phase first, enum tw_phase last)
{
    int64_t sum_ns = 0;

    for (enum tw_phase phase = first; phase <= last; phase++)
        sum_ns = tw_add_saturating(sum_ns, device_of(row)->phase_ns[phase]);
    return tw_cell_integer(sum_ns);
}

#define PHASES_GETTER(name, first, last)                                                           \
    static struct tw_cell name(struct tw_sql_row *row)                                             \
    {                                                                                              \
        return sum_of(row, first, last);                                                           \
    }

PHASES_GETTER(get_busy, TW_PHASE_COMPUTE, TW_PHASE_MEMORY)
PHASES_GETTER(get_idle, TW_PHASE_BEFORE_LAUNCH, TW_PHASE_UNKNOWN_LAUNCH)
PHASES_GETTER(get_compute, TW_PHASE_COMPUTE, TW_PHASE_COMPUTE)
PHASES_GETTER(get_exposed_communication, TW_PHASE_COMMUNICATION, TW_PHASE_COMMUNICATION)
PHASES_GETTER(get_exposed_memory, TW_PHASE_MEMORY, TW_PHASE_MEMORY)
PHASES_GETTER(get_before_launch, TW_PHASE_BEFORE_LAUNCH, TW_PHASE_BEFORE_LAUNCH)
PHASES_GETTER(get_after_launch, TW_PHASE_AFTER_LAUNCH, TW_PHASE_AFTER_LAUNCH)
PHASES_GETTER(get_unknown_launch, TW_PHASE_UNKNOWN_LAUNCH, TW_PHASE_UNKNOWN_LAUNCH)

static struct tw_cell get_device(struct tw_sql_row *row)
{
    return tw_cell_integer(device_of(row)->id);
}

static struct tw_cell get_communication(struct tw_sql_row *row)
{
    return tw_cell_integer(device_of(row)->communication_ns);
}

#define TIME(name, get, description)                                                               \
    {                                                                                              \
        name, TW_SQL_INTEGER, TW_SQL_PLAIN, get, description, .unit = "ns"                         \
    }

static const struct tw_sql_column columns[] = {
    { "device", TW_SQL_INTEGER, TW_SQL_KEY, get_device, "The GPU's number." },
    TIME("busy", get_busy, "While any activity ran. Overlaps count once."),
    TIME("idle", get_idle, "The rest of `dur`."),
    TIME("compute", get_compute, "While a kernel ran that is not communication."),
    TIME("communication", get_communication,
         "While a kernel ran that has `nccl` or `rccl` in its name."),
    TIME("exposed_communication", get_exposed_communication,
         "The part of that with no compute beside it."),
    TIME("exposed_memory", get_exposed_memory, "While only copies and fills ran."),
    TIME("idle_before_launch", get_before_launch,
         "Idle before the host had begun to launch the next activity."),
    TIME("idle_after_launch", get_after_launch, "Idle from then on."),
    TIME("idle_launch_unknown", get_unknown_launch,
         "Idle before an activity whose launch is not in the trace."),
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    TW_SQL_RANK,
    { NULL },
};

const struct tw_sql_table tw_sql_gpu_time_table = {
    "gpu_time", "One row for each GPU, from its first activity to its last.", columns, list
};
