#include "analyses/common/processes/tracker_state.h"

struct tw_process_tracker *tw_tracker_create(struct tw_error *err)
{
    struct tw_process_tracker *tracker = tw_alloc(1, sizeof *tracker, err);
    const struct tw_id none = { TW_NO_ID, TW_NO_NAME };

    if (!tracker)
        return NULL;
    tracker->now_ns = INT64_MIN;
    tracker->seen_threads = calloc(SEEN_PLACES, sizeof *tracker->seen_threads);
    /* Number 0 takes the changes meant for a thread or process that is not known. */
    if (tracker->seen_threads &&
        tw_array_push(&tracker->model.threads,
                      (struct tw_thread){ .tid = none, .idle_cpu = TW_NO_CPU }) &&
        tw_array_push(&tracker->model.processes, (struct tw_process){ .pid = none }) &&
        tw_array_extend(&tracker->tracked, 1))
        return tracker;
    tw_fail_memory(err);
    tw_tracker_destroy(tracker);
    return NULL;
}

void tw_tracker_destroy(struct tw_process_tracker *tracker)
{
    if (!tracker)
        return;
    tw_processes_free(&tracker->model);
    free(tracker->tracked.items);
    free(tracker->actors.items);
    free(tracker->seen_threads);
    tw_map_free(&tracker->living);
    tw_map_free(&tracker->by_pid);
    tw_map_free(&tracker->leaders);
    tw_marker_pids_free(&tracker->marker_pids);
    tw_name_map_free(&tracker->names);
    free(tracker);
}

const struct tw_processes *tw_tracker_processes(const struct tw_process_tracker *tracker)
{
    return &tracker->model;
}

const tw_name *tw_tracker_names(const struct tw_process_tracker *tracker)
{
    return tracker->names.known.items;
}

static bool has_room(struct tw_process_tracker *tracker, size_t count, const char *what)
{
    return count < TW_MAX_THREADS || tw_fail(&tracker->err, TW_ERR_LIMIT,
                                             "the trace has more than %d %s", TW_MAX_THREADS, what);
}

static tw_process_number add_process(struct tw_process_tracker *tracker, struct tw_id pid)
{
    tw_process_number number = (tw_process_number)tracker->model.processes.count;

    if (!has_room(tracker, number, "processes"))
        return 0;
    if (tw_array_push(&tracker->model.processes, (struct tw_process){ .pid = pid }))
        return number;
    tw_fail_memory(&tracker->err);
    return 0;
}

tw_process_number tw_tracker_process_for(struct tw_process_tracker *tracker, struct tw_id pid)
{
    tw_process_number number = tw_map_get(&tracker->by_pid, (uint64_t)pid.number, pid.text);

    if (number)
        return number;
    number = add_process(tracker, pid);
    if (!number || tw_map_put(&tracker->by_pid, (uint64_t)pid.number, pid.text, number))
        return number;
    tw_fail_memory(&tracker->err);
    return 0;
}

tw_thread_number tw_tracker_add_thread(struct tw_process_tracker *tracker, struct tw_id tid,
                                       uint64_t key, uint64_t scope)
{
    tw_thread_number number = (tw_thread_number)tracker->model.threads.count;
    struct tw_thread thread = { .tid = tid,
                                .life = { NOT_SEEN, TW_TIME_MAX },
                                .idle_cpu = TW_NO_CPU };

    if (!has_room(tracker, number, "threads"))
        return 0;
    if (tw_array_extend(&tracker->tracked, (size_t)number + 1) &&
        tw_array_push(&tracker->model.threads, thread) &&
        tw_map_put(&tracker->living, key, scope, number))
        return number;
    tw_fail_memory(&tracker->err);
    return 0;
}

bool tw_tracker_check(const struct tw_process_tracker *tracker, struct tw_error *err)
{
    if (!tracker->err.code)
        return tw_names_check(&tracker->model.names, err);
    *err = tracker->err;
    return false;
}

/* The process whose pid is the thread's tid, unless that was forked only after the thread's life.
 */
static tw_process_number process_led_by(struct tw_process_tracker *tracker, tw_thread_number number)
{
    struct tw_id tid = thread_at(tracker, number)->tid;
    tw_process_number process = tw_tracker_process_for(tracker, tid);

    return tw_map_get(&tracker->leaders, process, 0) > number ? add_process(tracker, tid) : process;
}

/* A thread without a pid takes that of its group; failing that, it leads a process of its own. */
static void settle_processes(struct tw_process_tracker *tracker)
{
    size_t count = tracker->model.threads.count;

    for (tw_thread_number number = 1; number < count; number++) {
        struct tw_thread *first = thread_at(tracker, first_of_group(tracker, number));

        if (!first->process)
            first->process = thread_at(tracker, number)->process;
    }
    for (tw_thread_number number = 1; number < count; number++) {
        struct tw_thread *first = thread_at(tracker, first_of_group(tracker, number));
        size_t known = tracker->model.processes.count;

        if (!first->process)
            first->process = process_led_by(tracker, first_of_group(tracker, number));
        if (first->process == known)
            tracker->model.processes.items[known].assumed = true;
        if (!thread_at(tracker, number)->process)
            thread_at(tracker, number)->process = first->process;
    }
}

/* Dumps can name any parent, so a damaged one can close a loop. This walks up from each thread and
 * marks the way with that thread's number: meeting the same mark again shows a loop. The marks take
 * the place of `first_of_group`, which is no longer needed. */
static void break_parent_loops(struct tw_process_tracker *tracker)
{
    for (tw_thread_number number = 1; number < tracker->model.threads.count; number++)
        tracker->tracked.items[number].first_of_group = 0;
    for (tw_thread_number start = 1; start < tracker->model.threads.count; start++) {
        for (tw_thread_number at = start; at && !tracker->tracked.items[at].first_of_group;
             at = thread_at(tracker, at)->parent) {
            tracker->tracked.items[at].first_of_group = start;
            if (tracker->tracked.items[thread_at(tracker, at)->parent].first_of_group == start)
                thread_at(tracker, at)->parent = 0;
        }
    }
}

bool tw_tracker_finish(struct tw_process_tracker *tracker, struct tw_range span,
                       struct tw_error *err)
{
    settle_processes(tracker);
    for (tw_thread_number number = 1; number < tracker->model.threads.count; number++) {
        struct tw_thread *thread = thread_at(tracker, number);
        struct tw_process *process = &tracker->model.processes.items[thread->process];
        int64_t dumped_parent_tid = tracker->tracked.items[number].dumped_parent_tid;

        TW_ASSERT(thread->process || tracker->err.code);
        if (thread->life.start_ns == NOT_SEEN)
            thread->life.start_ns = span.start_ns;
        thread->life.end_ns = TW_MIN(thread->life.end_ns, span.end_ns);
        if (!thread->parent && dumped_parent_tid)
            thread->parent = tw_map_get(&tracker->living, (uint64_t)dumped_parent_tid, KERNEL_TID);
        if (!process->name && thread->tid.number == process->pid.number &&
            thread->tid.text == process->pid.text)
            process->name = thread->name;
    }
    break_parent_loops(tracker);
    return tw_tracker_check(tracker, err);
}
