#include "readers/perfetto/decoder.h"

enum { MAX_ANCESTORS = 64 };
enum {
    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT = 5,
    TRACK_CHROME_PROCESS = 6,
    TRACK_CHROME_THREAD = 7,
    TRACK_COUNTER = 8,
    TRACK_STATIC_NAME = 10,
    TRACK_ATRACE_NAME = 13,
};
enum { PID = 1, SORT_INDEX = 3, CHROME_TYPE = 4 }; /* Of a process and of a thread. */
enum { PROCESS_COMMAND_LINE = 2, PROCESS_NAME = 6 };
enum { THREAD_TID = 2, THREAD_NAME = 5, THREAD_REFERENCE_US = 6 };
enum { COUNTER_TYPE = 1, COUNTER_MULTIPLIER = 4, COUNTER_IS_INCREMENTAL = 5 };

void tw_tracks_free(struct tw_tracks *tracks)
{
    tw_map_free(&tracks->numbers);
    tw_names_free(&tracks->names);
    free(tracks->all.items);
}

static struct tw_perfetto_track *known_track(const struct tw_tracks *tracks, uint64_t uuid)
{
    uint32_t number = tw_map_get(&tracks->numbers, uuid, 0);

    return number ? &tracks->all.items[number - 1] : NULL;
}

static struct tw_perfetto_track *add_track(struct tw_perfetto *in, uint64_t uuid)
{
    struct tw_tracks *tracks = &in->tracks;

    if (tracks->all.count == TW_MAX_TRACKS)
        tw_error_set(&in->err, TW_ERR_LIMIT, "the trace has more than %d tracks", TW_MAX_TRACKS);
    else if (tw_array_extend(&tracks->all, tracks->all.count + 1) &&
             tw_map_put(&tracks->numbers, uuid, 0, (uint32_t)tracks->all.count))
        return tw_array_last(&tracks->all);
    else
        tw_fail_memory(&in->err);
    return NULL;
}

static struct tw_str name_of(const struct tw_message *descriptor)
{
    return tw_bytes(descriptor, tw_has(descriptor, TRACK_NAME)          ? TRACK_NAME
                                : tw_has(descriptor, TRACK_STATIC_NAME) ? TRACK_STATIC_NAME
                                                                        : TRACK_ATRACE_NAME);
}

/* A later descriptor of a track changes only what it mentions. */
static void describe(struct tw_perfetto *in, struct tw_perfetto_track *track,
                     const struct tw_message *descriptor)
{
    struct tw_message inner;

    if (tw_has(descriptor, TRACK_PARENT))
        track->parent = tw_uint(descriptor, TRACK_PARENT);
    if (name_of(descriptor).size)
        track->name = tw_names_intern(&in->tracks.names, name_of(descriptor));
    if (tw_has(descriptor, TRACK_THREAD) || tw_has(descriptor, TRACK_PROCESS)) {
        bool is_thread = tw_has(descriptor, TRACK_THREAD);

        tw_message_enter(&inner, descriptor, is_thread ? TRACK_THREAD : TRACK_PROCESS);
        track->kind = is_thread ? TW_TRACK_THREAD : TW_TRACK_PROCESS;
        track->pid = (int32_t)tw_uint(&inner, PID);
        track->tid = tw_int(&inner, THREAD_TID);
    } else if (tw_has(descriptor, TRACK_COUNTER)) {
        tw_message_enter(&inner, descriptor, TRACK_COUNTER);
        uint64_t type = tw_uint(&inner, COUNTER_TYPE);

        track->kind = type == 1   ? TW_TRACK_THREAD_TIME
                      : type == 2 ? TW_TRACK_INSTRUCTIONS
                                  : TW_TRACK_COUNTER;
        track->multiplier = tw_int(&inner, COUNTER_MULTIPLIER);
        track->is_incremental = tw_uint(&inner, COUNTER_IS_INCREMENTAL);
    }
}

static void describe_ahead(struct tw_perfetto *in, const struct tw_envelope *packet,
                           const struct tw_message *descriptor)
{
    uint64_t uuid = tw_uint(descriptor, TRACK_UUID);
    struct tw_perfetto_track *track = known_track(&in->tracks, uuid) ? NULL : add_track(in, uuid);

    (void)packet;
    if (track)
        describe(in, track, descriptor);
}

struct tw_perfetto_track *tw_track_find(struct tw_perfetto *in, uint64_t uuid)
{
    struct tw_perfetto_track *track = known_track(&in->tracks, uuid);

    if (track || !uuid || in->tracks.has_looked_ahead)
        return track;
    in->tracks.has_looked_ahead = true;
    tw_look_ahead(in, TW_PACKET_TRACK, describe_ahead);
    return known_track(&in->tracks, uuid);
}

struct tw_str tw_track_name(struct tw_perfetto *in, const struct tw_perfetto_track *track)
{
    return tw_perfetto_recall(in, tw_names_text(&in->tracks.names, track->name));
}

struct tw_track_owner tw_track_owner(struct tw_perfetto *in, uint64_t uuid)
{
    for (size_t steps = 0; uuid && steps < MAX_ANCESTORS; steps++) {
        const struct tw_perfetto_track *track = tw_track_find(in, uuid);

        if (!track)
            break;
        if (track->kind == TW_TRACK_THREAD || track->kind == TW_TRACK_PROCESS)
            return (struct tw_track_owner){ track->pid, track->kind == TW_TRACK_THREAD ? track->tid
                                                                                       : TW_NO_ID };
        uuid = track->parent;
    }
    return (struct tw_track_owner){ TW_NO_ID, TW_NO_ID };
}

/* Chrome leaves names out of traces that it uploads, and gives only types. */
static struct tw_str name_of_type(bool is_thread, uint64_t type)
{
    static const char *const processes[] = { NULL,     "Browser",       "Renderer", "Utility",
                                             "Zygote", "SandboxHelper", "Gpu" };
    static const char *const threads[] = {
        [1] = "CrProcessMain",
        [2] = "ChromeIOThread",
        [3] = "ThreadPoolBackgroundWorker",
        [4] = "ThreadPoolForegroundWorker",
        [8] = "Compositor",
        [9] = "VizCompositorThread",
        [10] = "CompositorTileWorker",
        [13] = "Chrome_ChildIOThread",
        [14] = "Chrome_IOThread",
        [15] = "CrBrowserMain",
        [16] = "CrRendererMain",
        [17] = "CrUtilityMain",
        [18] = "CrGpuMain",
    };
    size_t count = is_thread ? TW_ARRAY_LEN(threads) : TW_ARRAY_LEN(processes);
    const char *name = type < count ? (is_thread ? threads : processes)[type] : NULL;

    return tw_str_of(name ? name : "");
}

/* `fallback` is for one that has no name of its own. */
static void add_info(struct tw_batch *batch, const struct tw_message *task, bool is_thread,
                     struct tw_str fallback)
{
    struct tw_event *event =
        tw_batch_add_untimed(batch, is_thread ? TW_EVENT_THREAD_INFO : TW_EVENT_PROCESS_INFO);
    struct tw_str name = tw_bytes(task, is_thread ? THREAD_NAME : PROCESS_NAME);
    struct tw_wire argument = tw_message_walk(task, PROCESS_COMMAND_LINE);

    if (!name.size)
        name = fallback;
    if (!name.size && !is_thread && tw_wire_find(&argument, PROCESS_COMMAND_LINE))
        name = argument.bytes;
    event->flags |= TW_EVENT_LOCAL_TID;
    event->pid = (int32_t)tw_uint(task, PID);
    event->tid = is_thread ? tw_int(task, THREAD_TID) : TW_NO_ID;
    event->info.name = tw_batch_intern(batch, name);
    event->info.sort_index = tw_int(task, SORT_INDEX);
}

static void name_task(struct tw_perfetto *in, const struct tw_message *descriptor, bool is_thread)
{
    enum { TYPE = 1 };
    struct tw_message task;
    struct tw_message chrome;
    struct tw_str fallback = name_of(descriptor);

    tw_message_enter(&task, descriptor, is_thread ? TRACK_THREAD : TRACK_PROCESS);
    tw_message_enter(&chrome, descriptor, is_thread ? TRACK_CHROME_THREAD : TRACK_CHROME_PROCESS);
    add_info(in->batch, &task, is_thread,
             fallback.size ? fallback : name_of_type(is_thread, tw_uint(&chrome, TYPE)));
    if (is_thread && tw_has(&task, THREAD_REFERENCE_US))
        in->sequence->now_us = tw_uint(&task, THREAD_REFERENCE_US);
}

void tw_read_track_descriptor(struct tw_perfetto *in, struct tw_str bytes)
{
    struct tw_message descriptor;

    tw_message_read(&descriptor, bytes, &in->malformed);
    uint64_t uuid = tw_uint(&descriptor, TRACK_UUID);
    struct tw_perfetto_track *track = known_track(&in->tracks, uuid);

    if (track || (track = add_track(in, uuid)))
        describe(in, track, &descriptor);
    if (tw_has(&descriptor, TRACK_PROCESS))
        name_task(in, &descriptor, false);
    if (tw_has(&descriptor, TRACK_THREAD))
        name_task(in, &descriptor, true);
}

void tw_read_process_descriptor(struct tw_perfetto *in, struct tw_str bytes)
{
    struct tw_message process;

    tw_message_read(&process, bytes, &in->malformed);
    add_info(in->batch, &process, false, name_of_type(false, tw_uint(&process, CHROME_TYPE)));
}

void tw_read_thread_descriptor(struct tw_perfetto *in, struct tw_str bytes)
{
    struct tw_message thread;

    tw_message_read(&thread, bytes, &in->malformed);
    add_info(in->batch, &thread, true, name_of_type(true, tw_uint(&thread, CHROME_TYPE)));
    in->sequence->pid = (int32_t)tw_uint(&thread, PID);
    in->sequence->tid = tw_int(&thread, THREAD_TID);
    in->sequence->now_us = tw_uint(&thread, THREAD_REFERENCE_US);
}
