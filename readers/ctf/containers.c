#include "readers/ctf/containers.h"

#define SEVERAL_PIDS UINT32_MAX

struct tw_user_thread {
    int64_t pid_ns;
    /* The thread that ran on its CPU when it was last matched to a host thread. */
    int64_t running_tid;
    size_t link_count; /* The host threads' count of links then; a change calls for a new match. */
    uint32_t host;
    bool is_apart; /* With no `host`: its ids are not the host's. */
};

TW_RARE void tw_containers_forget(struct tw_ctf_containers *containers)
{
    tw_host_threads_free(&containers->hosts);
    tw_map_free(&containers->numbers);
    free(containers->users.items);
    tw_map_free(&containers->pid_owners);
    tw_map_free(&containers->host_pids);
    *containers = (struct tw_ctf_containers){ containers->has_kernel, containers->has_user_space };
}

static uint32_t host_for(struct tw_host_threads *hosts, int64_t tid)
{
    uint32_t number = tw_host_threads_last(hosts, tid);

    return number ? number : tw_host_threads_add(hosts, tid);
}

bool tw_containers_describe(struct tw_ctf_containers *containers, int64_t tid, int64_t pid,
                            struct tw_str name)
{
    struct tw_host_threads *hosts = &containers->hosts;
    uint32_t number = tid > 0 ? host_for(hosts, tid) : 0;

    if (number) {
        tw_host_thread_rename(tw_host_thread_at(hosts, number), name);
        if (pid > 0)
            tw_host_thread_at(hosts, number)->pid = pid;
    }
    return number || tid <= 0;
}

bool tw_containers_fork(struct tw_ctf_containers *containers, int64_t tid, int64_t pid,
                        struct tw_str name, int64_t ts_ns)
{
    struct tw_host_threads *hosts = &containers->hosts;
    uint32_t earlier = tw_host_threads_last(hosts, tid);

    if (earlier)
        tw_host_thread_at(hosts, earlier)->end_ns = ts_ns;
    return tw_host_threads_add(hosts, tid) && tw_containers_describe(containers, tid, pid, name);
}

bool tw_containers_learn(struct tw_ctf_containers *containers, struct tw_ctf_inner_ids *ids,
                         bool *is_news)
{
    struct tw_host_threads *hosts = &containers->hosts;
    uint32_t number = host_for(hosts, ids->tid);

    if (!number)
        return false;
    const struct tw_host_thread *known = tw_host_thread_at(hosts, number);

    /* The statedump lists a thread's namespaces from the innermost outwards, so the first id
     * stays. */
    if (known->inner_tid && ids->inner_tid && known->inner_tid != ids->inner_tid &&
        known->inner_tid != ids->tid)
        return true;
    ids->inner_tid = ids->inner_tid ? ids->inner_tid : known->inner_tid;
    ids->pid_ns = ids->pid_ns ? ids->pid_ns : known->pid_ns;
    *is_news = ids->inner_tid != known->inner_tid || ids->pid_ns != known->pid_ns;
    return !*is_news || tw_host_threads_set_inner(hosts, number, ids->inner_tid, ids->pid_ns);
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

/* Sets the host's pid for a thread's process where the kernel has not told it, or leaves it 0.
 * Another thread of the process may have shown it. */
static bool find_pid(struct tw_ctf_containers *containers, struct tw_host_thread *host,
                     const struct tw_ctf_ids *ids, int64_t pid_ns)
{
    uint32_t known = tw_map_get(&containers->host_pids, (uint64_t)ids->pid, (uint64_t)pid_ns);

    if (!host->pid && ids->pid > 0)
        host->pid = ids->tid == ids->pid ? host->tid : known == SEVERAL_PIDS ? 0 : known;
    return !host->pid || host->pid == known ||
           tw_map_put(&containers->host_pids, (uint64_t)ids->pid, (uint64_t)pid_ns,
                      known ? SEVERAL_PIDS : (uint32_t)host->pid);
}

static bool move(struct tw_ctf_containers *containers, const struct tw_user_thread *user,
                 const struct tw_sighting *seen, struct tw_ctf_ids *ids)
{
    struct tw_host_thread *host =
        user->host ? tw_host_thread_at(&containers->hosts, user->host) : NULL;

    if (host ? host->tid == seen->inner_tid : !user->is_apart)
        return true;
    if (host && !find_pid(containers, host, ids, seen->pid_ns))
        return false;
    bool has_pid = host && host->pid;

    ids->is_moved = true;
    ids->pid_ns = (uint32_t)seen->pid_ns;
    ids->is_tid_apart = ids->tid != TW_NO_ID && !host;
    ids->is_pid_apart = ids->pid != TW_NO_ID && !has_pid;
    if (ids->tid != TW_NO_ID && host)
        ids->tid = host->tid;
    if (has_pid)
        ids->pid = host->pid;
    return true;
}

bool tw_containers_place(struct tw_ctf_containers *containers, struct tw_sighting *seen,
                         struct tw_ctf_cpu cpu, struct tw_ctf_ids *ids, bool *is_new)
{
    size_t known = containers->users.count;
    uint32_t number = user_for(containers, seen);

    *is_new = number > known;
    if (!number ||
        (*is_new && !containers->has_kernel &&
         !claim_pid(containers, number, seen->inner_pid ? seen->inner_pid : seen->inner_tid)))
        return false;
    if (containers->has_kernel)
        find_host(&containers->hosts, &containers->users.items[number - 1], seen, cpu);
    return move(containers, &containers->users.items[number - 1], seen, ids);
}
