/* What each event tells about threads and processes. */
#include "analyses/common/processes/tracker_state.h"

/* How far a name or a pid is trusted. The name and pid that start a line of ftrace text are looked
 * up when the trace is printed, so they may be stale; a marker's pid may be from another namespace.
 */
enum rank { RANK_NONE, RANK_MARKER, RANK_PREFIX, RANK_FIELD, RANK_METADATA };

/* Starts the thread's life at its first timed event. Returns `number`. */
static inline tw_thread_number seen(struct tw_process_tracker *tracker, tw_thread_number number,
                                    const struct tw_event *event)
{
    if (TW_UNLIKELY(thread_at(tracker, number)->life.start_ns == NOT_SEEN) &&
        !(event->flags & TW_EVENT_UNTIMED))
        thread_at(tracker, number)->life.start_ns = event->ts_ns;
    return number;
}

static tw_thread_number idle_thread(struct tw_process_tracker *tracker, int16_t cpu)
{
    tw_thread_number number =
        cpu == TW_NO_CPU ? 0 : tw_map_get(&tracker->living, (uint64_t)cpu, IDLE_BIT);

    if (number || cpu == TW_NO_CPU)
        return number;
    number =
        tw_tracker_add_thread(tracker, (struct tw_id){ 0, TW_NO_NAME }, (uint64_t)cpu, IDLE_BIT);
    if (number) {
        thread_at(tracker, number)->idle_cpu = cpu;
        thread_at(tracker, number)->name =
            tw_names_printf(&tracker->model.names, "swapper/%d", cpu);
        tracker->tracked.items[number].name_rank = RANK_METADATA;
    }
    return number;
}

TW_RARE static tw_thread_number look_up_kernel_thread(struct tw_process_tracker *tracker,
                                                      int64_t tid, const struct tw_event *event)
{
    if (tid <= 0)
        return tid == 0 ? seen(tracker, idle_thread(tracker, event->cpu), event) : 0;
    tw_thread_number number = tw_map_get(&tracker->living, (uint64_t)tid, KERNEL_TID);

    if (TW_UNLIKELY(!number))
        number = tw_tracker_add_thread(tracker, (struct tw_id){ tid, TW_NO_NAME }, (uint64_t)tid,
                                       KERNEL_TID);
    return seen(tracker, number, event);
}

/* The living thread with this tid, which is new if there is none. */
static inline tw_thread_number kernel_thread(struct tw_process_tracker *tracker, int64_t tid,
                                             const struct tw_event *event)
{
    if (TW_UNLIKELY((uint64_t)tid >= KERNEL_TIDS || event->flags & TW_EVENT_UNTIMED))
        return look_up_kernel_thread(tracker, tid, event);
    /* For tid 0, this leads to the CPU's idle thread. It is a mask, since a branch would often be
     * mispredicted. */
    int64_t idle_place = (event->cpu - TW_NO_CPU - IDLE_PLACES) & -(int64_t)(tid == 0);
    tw_thread_number *known = &tracker->seen_threads[IDLE_PLACES + tid + idle_place];

    if (TW_UNLIKELY(!*known))
        *known = look_up_kernel_thread(tracker, tid, event);
    TW_ASSERT(!*known || thread_at(tracker, *known)->tid.number == tid);
    return *known;
}

static inline void set_name(struct tw_process_tracker *tracker, tw_thread_number number,
                            tw_name name, enum rank rank)
{
    if (rank < tracker->tracked.items[number].name_rank || !name || !number)
        return;
    thread_at(tracker, number)->name = tw_name_map_get(&tracker->names, name);
    tracker->tracked.items[number].name_rank = rank;
}

/* Among claims of one rank, the first wins. */
static inline void set_pid(struct tw_process_tracker *tracker, tw_thread_number number, int64_t pid,
                           enum rank rank)
{
    if (rank <= tracker->tracked.items[number].pid_rank || pid <= 0 || !number)
        return;
    tw_process_number process = tw_tracker_process_for(tracker, (struct tw_id){ pid, TW_NO_NAME });

    thread_at(tracker, number)->process = process;
    tracker->tracked.items[number].pid_rank = rank;
}

static struct tw_id id_of(struct tw_process_tracker *tracker, int64_t value, bool is_text)
{
    if (is_text)
        return (struct tw_id){ TW_NO_ID, tw_name_map_get(&tracker->names, (tw_name)value) };
    return (struct tw_id){ value, TW_NO_NAME };
}

static tw_process_number process_of_event(struct tw_process_tracker *tracker,
                                          const struct tw_event *event)
{
    return tw_tracker_process_for(tracker,
                                  id_of(tracker, event->pid, event->flags & TW_EVENT_TEXT_PID));
}

/* A trace with kernel events too should show one thread for both, where the ids agree. */
static tw_thread_number add_local_thread(struct tw_process_tracker *tracker, struct tw_id tid,
                                         tw_process_number process, uint64_t key, uint64_t scope)
{
    bool could_be_kernel = tid.number > 0;
    tw_thread_number known = could_be_kernel ? tw_map_get(&tracker->living, key, KERNEL_TID) : 0;
    bool same = known && (!thread_at(tracker, known)->process ||
                          thread_at(tracker, known)->process == process);
    tw_thread_number number = same ? known : tw_tracker_add_thread(tracker, tid, key, scope);

    if (!number)
        return 0;
    if ((same || (could_be_kernel && !known)) &&
        !tw_map_put(&tracker->living, key, same ? scope : KERNEL_TID, number))
        tw_fail_memory(&tracker->err);
    thread_at(tracker, number)->process = process;
    tracker->tracked.items[number].pid_rank = RANK_METADATA;
    return number;
}

/* Whether the thread has ended, and the kernel has given its tid to another that may be in the same
 * process. */
static bool is_replaced(struct tw_process_tracker *tracker, tw_thread_number number)
{
    const struct tw_thread *thread = thread_at(tracker, number);

    if (thread->life.end_ns == TW_TIME_MAX)
        return false;
    tw_thread_number heir = tw_map_get(&tracker->living, (uint64_t)thread->tid.number, KERNEL_TID);
    tw_process_number process = thread_at(tracker, heir)->process;

    return heir && (!process || process == thread->process);
}

static tw_thread_number local_thread(struct tw_process_tracker *tracker,
                                     const struct tw_event *event)
{
    tw_process_number process = process_of_event(tracker, event);
    struct tw_id tid = id_of(tracker, event->tid, event->flags & TW_EVENT_TEXT_TID);
    uint64_t key = tid.text ? tid.text : (uint64_t)tid.number;
    uint64_t scope = process | (tid.text ? TEXT_BIT : 0);
    tw_thread_number number = tw_map_get(&tracker->living, key, scope);

    if (!number || is_replaced(tracker, number))
        number = add_local_thread(tracker, tid, process, key, scope);
    return seen(tracker, number, event);
}

static inline struct recent *recent_place(struct tw_process_tracker *tracker,
                                          const struct tw_event *event)
{
    return &tracker
                ->recent[((uint64_t)event->tid + ((uint64_t)event->pid << 20)) * TW_HASH_STABLE >>
                         (64 - RECENT_BITS)];
}

static inline tw_thread_number running_thread(struct tw_process_tracker *tracker,
                                              const struct tw_event *event)
{
    if (event->tid == TW_NO_ID || event->kind == TW_EVENT_PROCESS_INFO)
        return 0;
    tw_thread_number self = event->flags & TW_EVENT_LOCAL_TID
                                ? local_thread(tracker, event)
                                : kernel_thread(tracker, event->tid, event);

    set_name(tracker, self, event->comm, RANK_PREFIX);
    set_pid(tracker, self, event->pid,
            event->kind == TW_EVENT_THREAD_INFO ? RANK_FIELD : RANK_PREFIX);
    return self;
}

static void end_life(struct tw_process_tracker *tracker, tw_thread_number number, int64_t ts_ns)
{
    struct tw_thread *thread = thread_at(tracker, number);

    if (!number || thread->idle_cpu != TW_NO_CPU)
        return;
    thread->life.end_ns = ts_ns;
    tw_map_remove(&tracker->living, (uint64_t)thread->tid.number, KERNEL_TID);
    if ((uint64_t)thread->tid.number < KERNEL_TIDS)
        tracker->seen_threads[IDLE_PLACES + thread->tid.number] = 0;
}

/* One birth is told by up to two events, task_newtask and sched_process_fork. Any other fork of a
 * tid that has been seen means that the tid is being used again. */
static tw_thread_number newborn(struct tw_process_tracker *tracker, const struct tw_event *event)
{
    uint8_t kind_bit = event->variant == TW_FORK_UNKNOWN ? 1 : 2;
    tw_thread_number known =
        tw_map_get(&tracker->living, (uint64_t)event->fork.child_tid, KERNEL_TID);
    uint8_t forks_seen = tracker->tracked.items[known].forks_seen;

    if (known && (forks_seen ? forks_seen & kind_bit
                             : thread_at(tracker, known)->life.start_ns < event->ts_ns))
        end_life(tracker, known, event->ts_ns);
    tw_thread_number child = kernel_thread(tracker, event->fork.child_tid, event);

    tracker->tracked.items[child].forks_seen |= kind_bit;
    return child;
}

static void follow_fork(struct tw_process_tracker *tracker, const struct tw_event *event,
                        struct tw_actors *actors)
{
    int64_t tid = event->fork.child_tid;

    if (tid <= 0 || tid == event->fork.parent_tid)
        return;
    tw_thread_number parent =
        event->fork.parent_tid > 0 ? kernel_thread(tracker, event->fork.parent_tid, event) : 0;
    tw_thread_number child = newborn(tracker, event);
    bool leads = event->variant == TW_FORK_PROCESS || event->fork.child_pid == tid;

    if (!child)
        return;
    TW_ASSERT(child != parent);
    actors->subject = child;
    actors->other = parent;
    thread_at(tracker, child)->parent = parent;
    set_name(tracker, child, event->fork.child_comm, RANK_FIELD);
    bool starts_process = leads && thread_at(tracker, child)->life.start_ns == event->ts_ns &&
                          !thread_at(tracker, child)->process;

    if (starts_process) /* Any earlier process with this pid is another one. */
        tw_map_remove(&tracker->by_pid, (uint64_t)tid, TW_NO_NAME);
    set_pid(tracker, child, leads ? tid : event->fork.child_pid, RANK_FIELD);
    if (starts_process &&
        !tw_map_put(&tracker->leaders, thread_at(tracker, child)->process, 0, child))
        tw_fail_memory(&tracker->err);
    tracker->era++;
    if (event->variant == TW_FORK_THREAD && parent)
        tracker->tracked.items[child].first_of_group = first_of_group(tracker, parent);
}

static void follow_thread_info(struct tw_process_tracker *tracker, const struct tw_event *event,
                               tw_thread_number self)
{
    struct tracked *tracked = &tracker->tracked.items[self];
    struct tw_thread *thread = thread_at(tracker, self);
    bool is_dump = event->variant != TW_DUMPED_NOTHING;

    if (!self)
        return;
    /* A dump only fills gaps, and a thread that the kernel names may yet be renamed. */
    if (!is_dump || tracked->name_rank < RANK_FIELD)
        set_name(tracker, self, event->info.name, is_dump ? RANK_FIELD : RANK_METADATA);
    if (event->info.sort_index)
        thread->sort_index = event->info.sort_index;
    if (event->info.inner_tid || event->info.pid_ns) {
        thread->inner_tid = (uint32_t)event->info.inner_tid;
        thread->pid_ns = (uint32_t)event->info.pid_ns;
        thread->first_cpu = event->cpu;
    }
    if (!thread->parent && event->info.parent_tid > 0) {
        thread->parent = tw_map_get(&tracker->living, (uint64_t)event->info.parent_tid, KERNEL_TID);
        tracked->dumped_parent_tid = event->info.parent_tid;
    }
}

static void follow_process_info(struct tw_process_tracker *tracker, const struct tw_event *event)
{
    tw_process_number number = process_of_event(tracker, event);
    struct tw_process *process = &tracker->model.processes.items[number];

    if (event->info.name && (event->variant == TW_INFO_OVERRIDES || !process->keeps_name))
        process->name = tw_name_map_get(&tracker->names, event->info.name);
    process->keeps_name |= event->variant == TW_INFO_OVERRIDES;
    if (event->info.sort_index)
        process->sort_index = event->info.sort_index;
}

/* The thread's process, or 0 if it is unknown or known only from a marker. */
static tw_process_number known_process(struct tw_process_tracker *tracker, tw_thread_number number)
{
    if (tracker->tracked.items[number].pid_rank <= RANK_MARKER)
        number = first_of_group(tracker, number);
    return tracker->tracked.items[number].pid_rank > RANK_MARKER
               ? thread_at(tracker, number)->process
               : 0;
}

static tw_process_number owner_of(struct tw_process_tracker *tracker, const struct tw_event *event,
                                  int64_t owner_pid, tw_thread_number self)
{
    if (owner_pid > 0)
        return tw_marker_owner(tracker, event, self, known_process(tracker, self));
    return thread_at(tracker, self)->process ? thread_at(tracker, self)->process
                                             : process_of_event(tracker, event);
}

static inline tw_thread_number named_thread(struct tw_process_tracker *tracker, int64_t tid,
                                            tw_name comm, const struct tw_event *event,
                                            tw_thread_number self)
{
    tw_thread_number number = tid == event->tid ? self : kernel_thread(tracker, tid, event);

    set_name(tracker, number, comm, RANK_FIELD);
    return number;
}

static inline void follow(struct tw_process_tracker *tracker, const struct tw_event *event,
                          struct tw_actors *actors)
{
    tw_thread_number self = running_thread(tracker, event);

    actors->self = self;
    if (!self && event->cpu != TW_NO_CPU)
        actors->other = tracker->on_cpu[event->cpu];
    switch (event->kind) {
    case TW_EVENT_SWITCH:
        actors->subject = named_thread(tracker, event->sched_switch.prev_tid,
                                       event->sched_switch.prev_comm, event, self);
        actors->other = named_thread(tracker, event->sched_switch.next_tid,
                                     event->sched_switch.next_comm, event, self);
        tracker->tracked.items[actors->other].forks_seen = 0;
        if (event->cpu != TW_NO_CPU)
            tracker->on_cpu[event->cpu] = actors->other;
        break;
    case TW_EVENT_LOST:
        if (tw_is_kernel_loss(event) && event->cpu == TW_NO_CPU)
            memset(tracker->on_cpu, 0, sizeof tracker->on_cpu);
        else if (tw_is_kernel_loss(event))
            tracker->on_cpu[event->cpu] = 0;
        break;
    case TW_EVENT_WAKEUP:
    case TW_EVENT_MIGRATE:
    case TW_EVENT_EXIT:
    case TW_EVENT_RENAME:
    case TW_EVENT_FREE:
        if (event->task.tid > 0)
            actors->subject = named_thread(tracker, event->task.tid, event->task.comm, event, self);
        if (event->kind == TW_EVENT_FREE)
            end_life(tracker, actors->subject, event->ts_ns);
        break;
    case TW_EVENT_BLOCKED_REASON:
        actors->subject = tw_map_get(&tracker->living, (uint64_t)event->blocked.tid, KERNEL_TID);
        break;
    case TW_EVENT_FORK:
        actors->other = 0;
        follow_fork(tracker, event, actors);
        break;
    case TW_EVENT_THREAD_INFO:
        follow_thread_info(tracker, event, self);
        break;
    case TW_EVENT_PROCESS_INFO:
        follow_process_info(tracker, event);
        break;
    case TW_EVENT_CALL_BEGIN:
    case TW_EVENT_CALL_END:
        if (event->call.owner_pid > 0 &&
            tw_marker_names_process(tracker, event, self, known_process(tracker, self)))
            set_pid(tracker, self, event->call.owner_pid, RANK_MARKER);
        break;
    case TW_EVENT_MAPPING:
        actors->owner = owner_of(tracker, event, 0, self);
        break;
    default:
        /* These markers say nothing about their writer: the kernel puts unrelated pids in them. */
        if (tw_event_is(event, TW_TRACK_KINDS))
            actors->owner = owner_of(tracker, event, event->slot.number[0], self);
    }
}

/* Most events of a trace of calls tell nothing new about their thread. */
static inline bool is_plain_call(const struct tw_event *event)
{
    return event->flags == TW_EVENT_LOCAL_TID && tw_event_is(event, TW_CALL_KINDS) && !event->comm;
}

static inline void follow_plain_call(struct tw_process_tracker *tracker,
                                     const struct tw_event *event, struct tw_actors *actors)
{
    struct recent *recent = recent_place(tracker, event);

    if (TW_UNLIKELY(recent->tid != event->tid || recent->pid != event->pid ||
                    recent->era != tracker->era || !recent->number))
        *recent =
            (struct recent){ event->tid, event->pid, running_thread(tracker, event), tracker->era };
    actors->self = recent->number;
}

const struct tw_actors *tw_tracker_follow(struct tw_process_tracker *tracker,
                                          const struct tw_batch *batch, tw_kinds *kinds,
                                          struct tw_error *err)
{
    if (!tw_array_reserve(&tracker->actors, batch->events.count + 1) ||
        !tw_name_map_bind(&tracker->names, &batch->names, &tracker->model.names)) {
        tw_fail_memory(err);
        return NULL;
    }
    const struct tw_event *end = batch->events.items + batch->events.count;
    struct tw_actors *actors = tracker->actors.items;
    int64_t now_ns = tracker->now_ns;
    uint32_t ordinal = tracker->ordinal;
    tw_kinds found = 0;

    tw_name_map_find_all(&tracker->names);
    for (const struct tw_event *event = batch->events.items; event < end; event++, actors++) {
        ordinal = event->ts_ns == now_ns ? ordinal + 1 : 0;
        now_ns = event->ts_ns;
        found |= TW_KIND(event->kind);
        *actors = (struct tw_actors){ .ordinal = ordinal };
        if (is_plain_call(event)) {
            follow_plain_call(tracker, event, actors);
            continue;
        }
        follow(tracker, event, actors);
    }
    TW_ASSERT(tracker->tracked.count >= tracker->model.threads.count);
    tracker->now_ns = now_ns;
    tracker->ordinal = ordinal;
    *kinds = found;
    return tw_tracker_check(tracker, err) ? tracker->actors.items : NULL;
}
