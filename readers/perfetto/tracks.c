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
    TRACK_KEEPS_APART = 9,
    TRACK_STATIC_NAME = 10,
    TRACK_ATRACE_NAME = 13,
    TRACK_MERGING = 15,
    TRACK_MERGE_TEXT = 16,
    TRACK_MERGE_NUMBER = 17,
};
enum { PID = 1, SORT_INDEX = 3, CHROME_TYPE = 4 }; /* Of a process and of a thread. */
enum { PROCESS_COMMAND_LINE = 2, PROCESS_NAME = 6 };
enum { THREAD_TID = 2, THREAD_NAME = 5, THREAD_REFERENCE_US = 6 };
enum {
    COUNTER_TYPE = 1,
    COUNTER_UNIT = 3,
    COUNTER_MULTIPLIER = 4,
    COUNTER_IS_INCREMENTAL = 5,
    COUNTER_UNIT_NAME = 6,
};

void tw_tracks_free(struct tw_tracks *tracks)
{
    tw_map_free(&tracks->numbers);
    tw_map_free(&tracks->apart);
    tw_names_free(&tracks->names);
    free(tracks->all.items);
}

struct tw_perfetto_track *tw_described_track(const struct tw_tracks *tracks, uint64_t uuid)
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

static struct tw_str unit_of(const struct tw_message *counter, enum tw_track_kind kind)
{
    enum { NS = 1, COUNT = 2, BYTES = 3 };
    uint64_t unit = tw_uint(counter, COUNTER_UNIT);

    if (unit == NS || kind == TW_TRACK_THREAD_TIME)
        return tw_str_of(tw_unit_name(TW_UNIT_NS));
    if (unit == COUNT || kind == TW_TRACK_INSTRUCTIONS)
        return tw_str_of(tw_unit_name(TW_UNIT_COUNT));
    return unit == BYTES ? tw_str_of(tw_unit_name(TW_UNIT_BYTES))
                         : tw_bytes(counter, COUNTER_UNIT_NAME);
}

static uint64_t merge_key_of(const struct tw_message *descriptor)
{
    enum { NEVER = 2, BY_KEY = 3 };
    uint64_t merging = tw_uint(descriptor, TRACK_MERGING);

    if (merging == NEVER)
        return tw_hash_pair(tw_uint(descriptor, TRACK_UUID), NEVER, TW_HASH_STABLE);
    if (merging != BY_KEY)
        return 0;
    return tw_hash_pair(tw_hash(tw_bytes(descriptor, TRACK_MERGE_TEXT), TW_HASH_STABLE),
                        tw_uint(descriptor, TRACK_MERGE_NUMBER), TW_HASH_STABLE);
}

/* A later descriptor of a track changes only what it mentions. */
static void describe(struct tw_perfetto *in, struct tw_perfetto_track *track, int32_t trusted_pid,
                     const struct tw_message *descriptor)
{
    struct tw_message inner;

    in->tracks.version++;
    if (tw_has(descriptor, TRACK_PARENT))
        track->parent = tw_uint(descriptor, TRACK_PARENT);
    if (name_of(descriptor).size)
        track->name = tw_names_intern(&in->tracks.names, name_of(descriptor));
    if (tw_has(descriptor, TRACK_MERGING))
        track->merge_key = merge_key_of(descriptor);
    if (tw_has(descriptor, TRACK_THREAD) || tw_has(descriptor, TRACK_PROCESS)) {
        bool is_thread = tw_has(descriptor, TRACK_THREAD);

        tw_message_enter(&inner, descriptor, is_thread ? TRACK_THREAD : TRACK_PROCESS);
        track->kind = is_thread ? TW_TRACK_THREAD : TW_TRACK_PROCESS;
        track->pid = (int32_t)tw_uint(&inner, PID);
        track->tid = tw_int(&inner, THREAD_TID);
        track->trusted_pid = trusted_pid;
        track->keeps_apart |= is_thread && tw_uint(descriptor, TRACK_KEEPS_APART);
    } else if (tw_has(descriptor, TRACK_COUNTER)) {
        tw_message_enter(&inner, descriptor, TRACK_COUNTER);
        uint64_t type = tw_uint(&inner, COUNTER_TYPE);

        track->kind = type == 1   ? TW_TRACK_THREAD_TIME
                      : type == 2 ? TW_TRACK_INSTRUCTIONS
                                  : TW_TRACK_COUNTER;
        track->multiplier = tw_int(&inner, COUNTER_MULTIPLIER);
        track->is_incremental = tw_uint(&inner, COUNTER_IS_INCREMENTAL);
        if (unit_of(&inner, track->kind).size)
            track->unit = tw_names_intern(&in->tracks.names, unit_of(&inner, track->kind));
    }
}

void tw_survey_track(struct tw_perfetto *in, int32_t trusted_pid,
                     const struct tw_message *descriptor)
{
    uint64_t uuid = tw_uint(descriptor, TRACK_UUID);
    struct tw_perfetto_track *track =
        tw_described_track(&in->tracks, uuid) ? NULL : add_track(in, uuid);
    struct tw_message task;

    if (track)
        describe(in, track, trusted_pid, descriptor);
    tw_message_enter(&task, descriptor,
                     tw_has(descriptor, TRACK_THREAD) ? TRACK_THREAD : TRACK_PROCESS);
    if (tw_has(&task, PID))
        tw_survey_described_pid(in, trusted_pid, (int32_t)tw_uint(&task, PID));
}

struct tw_perfetto_track *tw_track_find(struct tw_perfetto *in, uint64_t uuid)
{
    struct tw_perfetto_track *track = tw_described_track(&in->tracks, uuid);

    if (track || !uuid)
        return track;
    tw_survey(in);
    return tw_described_track(&in->tracks, uuid);
}

struct tw_str tw_track_name(struct tw_perfetto *in, const struct tw_perfetto_track *track)
{
    return tw_perfetto_recall(in, tw_names_text(&in->tracks.names, track->name));
}

struct tw_str tw_track_unit(struct tw_perfetto *in, const struct tw_perfetto_track *track)
{
    return tw_perfetto_recall(in, tw_names_text(&in->tracks.names, track->unit));
}

uint64_t tw_track_id(struct tw_perfetto *in, uint64_t uuid)
{
    uint64_t id = 0;

    for (size_t steps = 0; uuid && steps < MAX_ANCESTORS; steps++) {
        const struct tw_perfetto_track *track = tw_track_find(in, uuid);

        if (!track || track->kind == TW_TRACK_PROCESS)
            break;
        if (track->kind == TW_TRACK_THREAD)
            return tw_hash_pair(id, (uint64_t)track->tid, TW_HASH_STABLE);
        if (track->merge_key)
            id = tw_hash_pair(id, track->merge_key, TW_HASH_STABLE);
        if (steps && track->name)
            id = tw_hash_pair(track->name, id, TW_HASH_STABLE);
        uuid = track->parent;
    }
    return id;
}

static struct tw_task task_of_track(struct tw_perfetto *in, const struct tw_perfetto_track *track)
{
    return tw_host_task(
        in, track->trusted_pid,
        (struct tw_task){ track->pid, track->kind == TW_TRACK_THREAD ? track->tid : TW_NO_ID });
}

struct tw_task tw_track_owner(struct tw_perfetto *in, uint64_t uuid)
{
    for (size_t steps = 0; uuid && steps < MAX_ANCESTORS; steps++) {
        const struct tw_perfetto_track *track = tw_track_find(in, uuid);

        if (!track)
            break;
        if (track->kind == TW_TRACK_THREAD || track->kind == TW_TRACK_PROCESS)
            return task_of_track(in, track);
        uuid = track->parent;
    }
    return TW_NO_TASK;
}

static void list_apart(struct tw_perfetto *in)
{
    struct tw_tracks *tracks = &in->tracks;

    tw_survey(in);
    tracks->has_apart = true;
    for (size_t i = 0; i < tracks->all.count; i++) {
        if (!tracks->all.items[i].keeps_apart)
            continue;
        struct tw_task task = task_of_track(in, &tracks->all.items[i]);

        if (!task.has_inner_tid && !tw_map_put(&tracks->apart, (uint64_t)task.tid, 0, true))
            tw_fail_memory(&in->err);
    }
}

bool tw_thread_keeps_apart(struct tw_perfetto *in, int64_t tid)
{
    if (TW_UNLIKELY(!in->tracks.has_apart))
        list_apart(in);
    return tw_map_get(&in->tracks.apart, (uint64_t)tid, 0);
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

static struct tw_task task_of(struct tw_perfetto *in, const struct tw_message *task, bool is_thread)
{
    return tw_host_task(in, in->packet->trusted_pid,
                        (struct tw_task){ (int32_t)tw_uint(task, PID),
                                          is_thread ? tw_int(task, THREAD_TID) : TW_NO_ID });
}

/* `fallback` is for one that has no name of its own. */
static void add_info(struct tw_perfetto *in, const struct tw_message *task, bool is_thread,
                     struct tw_str fallback)
{
    struct tw_event *event =
        tw_batch_add_untimed(in->batch, is_thread ? TW_EVENT_THREAD_INFO : TW_EVENT_PROCESS_INFO);
    struct tw_str name = tw_bytes(task, is_thread ? THREAD_NAME : PROCESS_NAME);
    struct tw_wire argument = tw_message_walk(task, PROCESS_COMMAND_LINE);

    if (!name.size)
        name = fallback;
    if (!name.size && !is_thread && tw_wire_find(&argument, PROCESS_COMMAND_LINE))
        name = argument.bytes;
    tw_place_event(in, event, task_of(in, task, is_thread));
    event->info.name = tw_batch_intern(in->batch, name);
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
    add_info(in, &task, is_thread,
             fallback.size ? fallback : name_of_type(is_thread, tw_uint(&chrome, TYPE)));
    if (is_thread && tw_has(&task, THREAD_REFERENCE_US))
        in->sequence->now_us = tw_uint(&task, THREAD_REFERENCE_US);
}

void tw_read_track_descriptor(struct tw_perfetto *in, struct tw_str bytes)
{
    struct tw_message descriptor;

    tw_message_read(&descriptor, bytes, &in->malformed);
    uint64_t uuid = tw_uint(&descriptor, TRACK_UUID);
    struct tw_perfetto_track *track = tw_described_track(&in->tracks, uuid);

    if (track || (track = add_track(in, uuid)))
        describe(in, track, in->packet->trusted_pid, &descriptor);
    if (tw_has(&descriptor, TRACK_PROCESS))
        name_task(in, &descriptor, false);
    if (tw_has(&descriptor, TRACK_THREAD))
        name_task(in, &descriptor, true);
}

void tw_read_process_descriptor(struct tw_perfetto *in, struct tw_str bytes)
{
    struct tw_message process;

    tw_message_read(&process, bytes, &in->malformed);
    add_info(in, &process, false, name_of_type(false, tw_uint(&process, CHROME_TYPE)));
}

void tw_read_thread_descriptor(struct tw_perfetto *in, struct tw_str bytes)
{
    struct tw_message thread;

    tw_message_read(&thread, bytes, &in->malformed);
    add_info(in, &thread, true, name_of_type(true, tw_uint(&thread, CHROME_TYPE)));
    in->sequence->task = task_of(in, &thread, true);
    in->sequence->now_us = tw_uint(&thread, THREAD_REFERENCE_US);
}
