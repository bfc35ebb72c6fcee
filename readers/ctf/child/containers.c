#include "readers/ctf/child/containers.h"

#include <inttypes.h>

#define SEVERAL_PIDS UINT32_MAX

struct tw_user_thread {
    int64_t pid_ns;
    /* The thread that ran on its CPU when it was last matched to a host thread. */
    int64_t running_tid;
    size_t link_count; /* The host threads' count of links then; a change calls for a new match. */
    uint32_t host;
    bool is_apart; /* With no `host`: its ids are not the host's. */
};

void tw_ns_compile(struct tw_ns_plan *plan, struct tw_str name, const struct tw_field *fields,
                   size_t count)
{
    static const struct {
        const char *event, *field;
        enum tw_ns_key key;
    } keys[] = {
        { "lttng_statedump_process_state", "tid", TW_NS_TID }, /* Up to LTTng 2.11. */
        { "lttng_statedump_process_state", "vtid", TW_NS_VTID },
        { "lttng_statedump_process_pid_ns", "tid", TW_NS_TID },
        { "lttng_statedump_process_pid_ns", "vtid", TW_NS_VTID },
        { "lttng_statedump_process_pid_ns", "ns_inum", TW_NS_INODE },
        { "sched_process_fork", "child_tid", TW_NS_TID },
        { "sched_process_fork", "vtids", TW_NS_VTIDS },
        { "sched_process_fork", "child_ns_inum", TW_NS_INODE },
        { NULL, "context.vtid", TW_NS_CONTEXT_VTID },
        { NULL, "context.pid_ns", TW_NS_CONTEXT_INODE },
    };

    for (size_t k = 0; k < TW_ARRAY_LEN(keys); k++) {
        if (keys[k].event && !tw_str_equal(name, tw_str_of(keys[k].event)))
            continue;
        for (size_t i = 0; i < count; i++) {
            if (tw_str_equal(fields[i].name, tw_str_of(keys[k].field))) {
                plan->positions[keys[k].key] = i + 1;
                plan->has_any = true;
            }
        }
    }
}

/* The id in the field `key`, or 0. A list goes from the host's namespace inwards, and gives its
 * last id. */
static int64_t id_of(const struct tw_ns_plan *plan, const struct tw_field *fields,
                     enum tw_ns_key key)
{
    const struct tw_field *field = plan->positions[key] ? &fields[plan->positions[key] - 1] : NULL;
    int64_t id = 0;

    if (!field || field->type == TW_FIELD_TEXT)
        return 0;
    if (field->type != TW_FIELD_JSON)
        return TW_MAX(field->integer, 0);
    for (struct tw_str list = field->text;
         (tw_str_take_char(&list, '[') || tw_str_take_char(&list, ',')) &&
         tw_str_take_int(&list, &id);)
        continue;
    return TW_MAX(id, 0);
}

static uint32_t host_for(struct tw_host_threads *hosts, int64_t tid)
{
    uint32_t number = tw_host_threads_last(hosts, tid);

    return number ? number : tw_host_threads_add(hosts, tid);
}

static bool describe_host(struct tw_host_threads *hosts, int64_t tid, int64_t pid,
                          struct tw_str name)
{
    uint32_t number = tid > 0 ? host_for(hosts, tid) : 0;

    if (number) {
        tw_host_thread_rename(tw_host_thread_at(hosts, number), name);
        if (pid > 0)
            tw_host_thread_at(hosts, number)->pid = pid;
    }
    return number || tid <= 0;
}

static void end_life(struct tw_host_threads *hosts, int64_t tid, int64_t ts_ns)
{
    uint32_t number = tw_host_threads_last(hosts, tid);

    if (number)
        tw_host_thread_at(hosts, number)->end_ns = ts_ns;
}

static bool follow_host(struct tw_host_threads *hosts, const struct tw_batch *batch,
                        const struct tw_event *event)
{
    switch (event->kind) {
    case TW_EVENT_SWITCH:
        return describe_host(hosts, event->sched_switch.next_tid, 0,
                             tw_batch_text(batch, event->sched_switch.next_comm));
    case TW_EVENT_FORK:
        end_life(hosts, event->fork.child_tid, event->ts_ns);
        return tw_host_threads_add(hosts, event->fork.child_tid) &&
               describe_host(hosts, event->fork.child_tid, event->fork.child_pid,
                             tw_batch_text(batch, event->fork.child_comm));
    case TW_EVENT_THREAD_INFO:
        return describe_host(hosts, event->tid, event->pid, tw_batch_text(batch, event->info.name));
    default:
        return event->pid == TW_NO_ID ||
               describe_host(hosts, event->tid, event->pid, tw_batch_text(batch, event->comm));
    }
}

static struct tw_event *add_inner_ids(struct tw_batch *batch, int64_t inner_tid, int64_t pid_ns)
{
    struct tw_event *info = tw_batch_add_derived(batch, TW_EVENT_THREAD_INFO);

    info->info.inner_tid = inner_tid;
    info->info.pid_ns = pid_ns;
    return info;
}

static bool learn_inner(struct tw_host_threads *hosts, struct tw_batch *batch, int64_t tid,
                        int64_t inner_tid, int64_t pid_ns)
{
    if (tid <= 0 || !(inner_tid || pid_ns))
        return true;
    uint32_t number = host_for(hosts, tid);

    if (!number)
        return false;
    const struct tw_host_thread *known = tw_host_thread_at(hosts, number);

    /* The statedump lists a thread's namespaces from the innermost outwards, so the first id
     * stays. */
    if (known->inner_tid && inner_tid && known->inner_tid != inner_tid && known->inner_tid != tid)
        return true;
    inner_tid = inner_tid ? inner_tid : known->inner_tid;
    pid_ns = pid_ns ? pid_ns : known->pid_ns;
    if (inner_tid == known->inner_tid && pid_ns == known->pid_ns)
        return true;
    struct tw_event *info = add_inner_ids(batch, inner_tid, pid_ns);

    info->tid = tid;
    info->pid = TW_NO_ID;
    info->cpu = TW_NO_CPU;
    info->comm = TW_NO_NAME;
    return tw_host_threads_set_inner(hosts, number, inner_tid, pid_ns);
}

bool tw_containers_learn(struct tw_ctf_containers *containers, const struct tw_ns_plan *plan,
                         const struct tw_field *fields, struct tw_batch *batch, size_t at)
{
    struct tw_host_threads *hosts = &containers->hosts;
    int64_t tid = batch->events.items[at].tid;

    for (size_t i = at; i < batch->events.count; i++) {
        const struct tw_event *event = &batch->events.items[i];

        if ((containers->has_user_space || event->kind == TW_EVENT_FORK) &&
            !follow_host(hosts, batch, event))
            return false;
    }
    return !plan->has_any ||
           (learn_inner(hosts, batch, id_of(plan, fields, TW_NS_TID),
                        TW_MAX(id_of(plan, fields, TW_NS_VTID), id_of(plan, fields, TW_NS_VTIDS)),
                        id_of(plan, fields, TW_NS_INODE)) &&
            learn_inner(hosts, batch, tid, id_of(plan, fields, TW_NS_CONTEXT_VTID),
                        id_of(plan, fields, TW_NS_CONTEXT_INODE)));
}

/* Finds or adds the user-space thread. Several containers may use one id, so its namespace and its
 * name are part of the key. */
static uint32_t user_for(struct tw_ctf_containers *containers, const struct tw_sighting *seen)
{
    uint64_t ids = (uint64_t)seen->inner_pid << 32 ^ (uint64_t)seen->inner_tid;
    uint64_t scope =
        (uint64_t)seen->pid_ns + (containers->has_kernel ? tw_hash(seen->name, TW_HASH_STABLE) : 0);
    uint32_t number = tw_map_get(&containers->numbers, ids, scope);

    if (number)
        return number;
    number = (uint32_t)containers->users.count + 1;
    bool ok = tw_array_push(&containers->users,
                            (struct tw_user_thread){ seen->pid_ns, .link_count = SIZE_MAX }) &&
              tw_map_put(&containers->numbers, ids, scope, number);

    return ok ? number : 0;
}

/* With no kernel events, a pid keeps its number in the first namespace that has it. */
static bool claim_pid(struct tw_ctf_containers *containers, uint32_t number, int64_t pid)
{
    struct tw_user_thread *users = containers->users.items;
    uint32_t owner = tw_map_get(&containers->pid_owners, (uint64_t)pid, 0);

    users[number - 1].is_apart = owner && users[owner - 1].pid_ns && users[number - 1].pid_ns &&
                                 users[owner - 1].pid_ns != users[number - 1].pid_ns;
    return owner || tw_map_put(&containers->pid_owners, (uint64_t)pid, 0, number);
}

/* Matches `user` to a host thread. If none fits, its earlier match stays. */
static void find_host(const struct tw_host_threads *hosts, struct tw_user_thread *user,
                      struct tw_sighting *seen, struct tw_ctf_cpu cpu)
{
    int64_t running_tid = cpu.is_known ? cpu.tid : TW_NO_ID;
    bool is_new = user->link_count == SIZE_MAX;

    if (user->running_tid == running_tid && user->link_count == hosts->links.count)
        return;
    user->running_tid = running_tid;
    user->link_count = hosts->links.count;
    seen->running = tw_host_threads_last(hosts, running_tid);
    seen->rules_out_others = cpu.is_known && !cpu.has_ended;
    uint32_t found = tw_host_threads_find(hosts, seen);

    if (found)
        user->host = found;
    else if (is_new && seen->pid_ns)
        user->is_apart = seen->pid_ns != TW_HOST_PID_NS;
    else if (is_new)
        user->is_apart = seen->rules_out_others || tw_host_threads_last(hosts, seen->inner_tid);
}

/* As text, an id cannot be taken for the host's. */
static int64_t text_id(struct tw_batch *batch, int64_t id, int64_t pid_ns)
{
    return pid_ns ? tw_names_printf(&batch->names, "%" PRId64 " in %" PRId64, id, pid_ns)
                  : tw_names_printf(&batch->names, "%" PRId64 " in container", id);
}

/* Sets the host's pid for a thread's process where the kernel has not told it, or leaves it 0.
 * Another thread of the process may have shown it. */
static bool find_pid(struct tw_ctf_containers *containers, struct tw_host_thread *host,
                     const struct tw_event *event, int64_t pid_ns)
{
    uint32_t known = tw_map_get(&containers->host_pids, (uint64_t)event->pid, (uint64_t)pid_ns);

    if (!host->pid && event->pid > 0)
        host->pid = event->tid == event->pid ? host->tid : known == SEVERAL_PIDS ? 0 : known;
    return !host->pid || host->pid == known ||
           tw_map_put(&containers->host_pids, (uint64_t)event->pid, (uint64_t)pid_ns,
                      known ? SEVERAL_PIDS : (uint32_t)host->pid);
}

static bool move_event(struct tw_ctf_containers *containers, const struct tw_user_thread *user,
                       const struct tw_sighting *seen, struct tw_batch *batch,
                       struct tw_event *event)
{
    struct tw_host_thread *host =
        user->host ? tw_host_thread_at(&containers->hosts, user->host) : NULL;

    if (host ? host->tid == seen->inner_tid : !user->is_apart)
        return true;
    if (host && !find_pid(containers, host, event, seen->pid_ns))
        return false;
    int64_t pid = host ? host->pid : 0;

    if (event->tid != TW_NO_ID) {
        tw_fields_add_integer(batch, TW_STR("context.vtid"), event->tid);
        event->tid = host ? host->tid : text_id(batch, event->tid, seen->pid_ns);
        event->flags |= host ? 0 : TW_EVENT_TEXT_TID;
    }
    if (event->pid != TW_NO_ID) {
        tw_fields_add_integer(batch, TW_STR("context.vpid"), event->pid);
        event->pid = pid ? pid : text_id(batch, event->pid, seen->pid_ns);
        event->flags |= pid ? 0 : TW_EVENT_TEXT_PID | TW_EVENT_LOCAL_TID;
    } else if (pid) {
        event->pid = pid;
    }
    return true;
}

bool tw_containers_place(struct tw_ctf_containers *containers, const struct tw_ns_plan *plan,
                         const struct tw_field *fields, struct tw_batch *batch, size_t at,
                         struct tw_ctf_cpu cpu)
{
    struct tw_event *event = &batch->events.items[at];
    struct tw_sighting seen = { event->ts_ns, event->tid == TW_NO_ID ? event->pid : event->tid,
                                TW_MAX(event->pid, 0), id_of(plan, fields, TW_NS_CONTEXT_INODE),
                                tw_batch_text(batch, event->comm) };
    size_t known = containers->users.count;

    if (seen.inner_tid <= 0)
        return true;
    uint32_t number = user_for(containers, &seen);
    bool tells_ids = number > known && !containers->has_kernel;

    if (!number || (tells_ids && !claim_pid(containers, number,
                                            seen.inner_pid ? seen.inner_pid : seen.inner_tid)))
        return false;
    if (containers->has_kernel)
        find_host(&containers->hosts, &containers->users.items[number - 1], &seen, cpu);
    if (!move_event(containers, &containers->users.items[number - 1], &seen, batch, event))
        return false;
    /* The kernel's events may be in another trace of the experiment. */
    if (tells_ids && event->tid != TW_NO_ID)
        add_inner_ids(batch, seen.inner_tid, seen.pid_ns);
    return true;
}
