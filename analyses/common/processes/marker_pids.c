#include "analyses/common/processes/marker_pids.h"

#include "analyses/common/processes/tracker_state.h"

/* A map that reaches this size is emptied. An async end whose begin was forgotten then gets its
 * owner as a counter does. */
enum { MAX_REMEMBERED = 1 << 18 };

void tw_marker_pids_free(struct tw_marker_pids *pids)
{
    tw_map_free(&pids->used);
    tw_map_free(&pids->begins);
}

static void remember(struct tw_process_tracker *tracker, struct tw_map *map, uint64_t a, uint64_t b,
                     uint32_t value)
{
    if (map->count >= MAX_REMEMBERED)
        tw_map_clear(map);
    if (!tw_map_put(map, a, b, value))
        tw_fail_memory(&tracker->err);
}

static int64_t pid_of(const struct tw_process_tracker *tracker, tw_process_number process)
{
    return tracker->model.processes.items[process].pid.number;
}

static bool has_used(const struct tw_process_tracker *tracker, tw_process_number process,
                     int64_t pid)
{
    return tw_map_get(&tracker->marker_pids.used, process, (uint64_t)pid);
}

static void note_use(struct tw_process_tracker *tracker, tw_process_number process, int64_t pid)
{
    if (process && !has_used(tracker, process, pid))
        remember(tracker, &tracker->marker_pids.used, process, (uint64_t)pid, 1);
}

/* Whether `pid` can be the host's pid for a writer whose process is not known. Every container has
 * a pid 1, so that one is believed only from the host's own init, whose tid is 1 too. */
static bool may_be_host_pid(struct tw_process_tracker *tracker, tw_thread_number writer,
                            int64_t pid)
{
    if (pid == thread_at(tracker, writer)->tid.number)
        return true;
    if (pid == 1)
        return false;
    /* A process's pid is the tid of its leader, and of no other process's thread. */
    tw_thread_number namesake = tw_map_get(&tracker->living, (uint64_t)pid, KERNEL_TID);
    tw_process_number other = namesake ? thread_at(tracker, namesake)->process : 0;

    return !other || pid_of(tracker, other) == pid;
}

bool tw_marker_names_process(struct tw_process_tracker *tracker, const struct tw_event *event,
                             tw_thread_number writer, tw_process_number process)
{
    TW_ASSERT(event->call.owner_pid > 0);
    note_use(tracker, process, event->call.owner_pid);
    return !process && (thread_at(tracker, writer)->process ||
                        may_be_host_pid(tracker, writer, event->call.owner_pid));
}

static bool is_kernel_code(struct tw_process_tracker *tracker, const struct tw_event *event,
                           tw_thread_number writer)
{
    const struct tw_thread *thread = thread_at(tracker, writer);
    struct tw_str name = tw_names_text(&tracker->model.names, thread->name);

    return !writer || thread->idle_cpu != TW_NO_CPU ||
           event->flags & (TW_EVENT_IN_HARDIRQ | TW_EVENT_IN_SOFTIRQ) ||
           tw_str_starts(name, TW_STR("kworker/")) || tw_str_starts(name, TW_STR("irq/"));
}

static tw_process_number owner_by_writer(struct tw_process_tracker *tracker,
                                         const struct tw_event *event, tw_thread_number writer,
                                         tw_process_number process)
{
    int64_t pid = event->slot.number[0];
    const struct tw_id written = { pid, TW_NO_NAME };

    if (process && pid_of(tracker, process) == pid)
        note_use(tracker, process, pid);
    if (process && has_used(tracker, process, pid))
        return process;
    if (is_kernel_code(tracker, event, writer))
        return tw_tracker_process_for(tracker, written);
    if (!process) {
        if (may_be_host_pid(tracker, writer, pid))
            return tw_tracker_process_for(tracker, written);
        /* tw_tracker_finish() will put the writer in this process. */
        return tw_tracker_process_for(tracker,
                                      thread_at(tracker, first_of_group(tracker, writer))->tid);
    }
    tw_process_number named = tw_map_get(&tracker->by_pid, (uint64_t)pid, TW_NO_NAME);
    bool writer_is_on_host = has_used(tracker, process, pid_of(tracker, process));

    if (writer_is_on_host || (pid != 1 && named && has_used(tracker, named, pid)))
        return tw_tracker_process_for(tracker, written);
    return process;
}

/* A span may be ended by another process than began it, so an end follows its begin: its own
 * writer's if that has one open, and else the latest with its pid, name and cookie. */
tw_process_number tw_marker_owner(struct tw_process_tracker *tracker, const struct tw_event *event,
                                  tw_thread_number writer, tw_process_number process)
{
    TW_ASSERT(event->slot.number[0] > 0);
    tw_process_number owner = owner_by_writer(tracker, event, writer, process);
    struct tw_map *begins = &tracker->marker_pids.begins;
    bool is_begin = event->kind == TW_EVENT_ASYNC_BEGIN;

    if (!is_begin && event->kind != TW_EVENT_ASYNC_END)
        return owner;
    uint64_t scope = tw_name_map_get(&tracker->names, event->async.scope);
    uint64_t span = tw_hash_pair((uint64_t)event->async.id,
                                 scope << 32 ^ (uint64_t)event->async.owner_pid, TW_HASH_STABLE);

    if (is_begin) {
        remember(tracker, begins, span, owner, owner);
        remember(tracker, begins, span, 0, owner);
        return owner;
    }
    tw_process_number latest = tw_map_get(begins, span, 0);

    if (latest && !tw_map_get(begins, span, owner))
        owner = latest;
    tw_map_remove(begins, span, owner);
    if (owner == latest)
        tw_map_remove(begins, span, 0);
    return owner;
}
