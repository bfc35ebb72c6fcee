#include "readers/common/linux/host_threads.h"

#include "base/range.h"

enum { MAX_CANDIDATES = 64 };

/* The second word of a key, where it is no namespace. */
#define BY_TID UINT64_MAX
#define BY_INNER_TID UINT64_C(0)

struct tw_host_link {
    uint32_t thread, previous;
};

enum fit { FIT_NONE, FIT_ID, FIT_CPU_AND_NAME, FIT_ID_AND_NAME, FIT_ID_AND_CPU, FIT_CERTAIN };

void tw_host_threads_free(struct tw_host_threads *threads)
{
    free(threads->all.items);
    free(threads->links.items);
    tw_map_free(&threads->last_links);
}

static bool add_link(struct tw_host_threads *threads, uint32_t number, int64_t id, uint64_t scope)
{
    struct tw_host_link link = { number, tw_map_get(&threads->last_links, (uint64_t)id, scope) };

    return tw_array_push(&threads->links, link) &&
           tw_map_put(&threads->last_links, (uint64_t)id, scope, (uint32_t)threads->links.count);
}

uint32_t tw_host_threads_add(struct tw_host_threads *threads, int64_t tid)
{
    bool ok = tw_array_push(&threads->all, (struct tw_host_thread){ tid, .end_ns = TW_TIME_MAX }) &&
              add_link(threads, (uint32_t)threads->all.count, tid, BY_TID);

    return ok ? (uint32_t)threads->all.count : 0;
}

uint32_t tw_host_threads_last(const struct tw_host_threads *threads, int64_t tid)
{
    uint32_t link = tw_map_get(&threads->last_links, (uint64_t)tid, BY_TID);

    return link ? threads->links.items[link - 1].thread : 0;
}

void tw_host_thread_rename(struct tw_host_thread *thread, struct tw_str name)
{
    size_t size = TW_MIN(name.size, sizeof thread->name - 1);

    if (!size)
        return;
    memcpy(thread->name, name.data, size);
    thread->name[size] = '\0';
}

bool tw_host_threads_set_inner(struct tw_host_threads *threads, uint32_t number, int64_t inner_tid,
                               int64_t pid_ns)
{
    tw_host_thread_at(threads, number)->inner_tid = inner_tid;
    tw_host_thread_at(threads, number)->pid_ns = pid_ns;
    return inner_tid <= 0 || inner_tid == tw_host_thread_at(threads, number)->tid ||
           (add_link(threads, number, inner_tid, BY_INNER_TID) &&
            (pid_ns <= 0 || add_link(threads, number, inner_tid, (uint64_t)pid_ns)));
}

static bool is_contained(const struct tw_host_thread *thread)
{
    return (thread->inner_tid && thread->inner_tid != thread->tid) ||
           (thread->pid_ns && thread->pid_ns != TW_HOST_PID_NS);
}

static bool has_id(const struct tw_host_thread *thread, const struct tw_sighting *seen)
{
    if (is_contained(thread))
        return thread->inner_tid == seen->inner_tid;
    return thread->tid == seen->inner_tid && !seen->pid_ns &&
           (!thread->pid || !seen->inner_pid || thread->pid == seen->inner_pid);
}

/* A thread may be renamed, and may move to another CPU while it writes an event. So neither a name
 * nor a CPU alone outweighs an id that fits. */
static enum fit fit_of(const struct tw_host_thread *thread, const struct tw_sighting *seen,
                       bool runs)
{
    struct tw_str name = { seen->name.data, TW_MIN(seen->name.size, sizeof thread->name - 1) };
    bool has_names = name.size && *thread->name;
    bool same_name = has_names && tw_str_equal(name, tw_str_of(thread->name));
    bool has_namespaces = seen->pid_ns && thread->pid_ns;

    if (seen->pid_ns == TW_HOST_PID_NS)
        return thread->tid == seen->inner_tid ? FIT_CERTAIN : FIT_NONE;
    if (has_namespaces && seen->pid_ns != thread->pid_ns)
        return FIT_NONE;
    if (!has_id(thread, seen))
        return runs && !thread->inner_tid && (same_name || has_namespaces) ? FIT_CPU_AND_NAME
                                                                           : FIT_NONE;
    if (has_namespaces || runs)
        return has_namespaces ? FIT_CERTAIN : FIT_ID_AND_CPU;
    /* Containers of one image have the same ids and names. */
    if (same_name)
        return seen->rules_out_others && is_contained(thread) ? FIT_ID : FIT_ID_AND_NAME;
    return !seen->rules_out_others && (!has_names || thread->inner_tid) ? FIT_ID : FIT_NONE;
}

struct choice {
    uint32_t number;
    enum fit fit;
    bool is_tied;
};

/* Among the lives of one tid, the first that has not ended wins. */
static void consider(const struct tw_host_threads *threads, const struct tw_sighting *seen,
                     uint32_t number, struct choice *best)
{
    const struct tw_host_thread *thread = tw_host_thread_at(threads, number);
    enum fit fit =
        thread->end_ns < seen->ts_ns ? FIT_NONE : fit_of(thread, seen, number == seen->running);

    if (fit > best->fit)
        *best = (struct choice){ number, fit };
    else if (fit && fit == best->fit &&
             thread->tid == tw_host_thread_at(threads, best->number)->tid)
        best->number = TW_MIN(best->number, number);
    else if (fit && fit == best->fit)
        best->is_tied = true;
}

uint32_t tw_host_threads_find(const struct tw_host_threads *threads,
                              const struct tw_sighting *sighting)
{
    const uint64_t scopes[] = { BY_TID, BY_INNER_TID, (uint64_t)sighting->pid_ns };
    struct choice best = { 0 };

    if (sighting->running)
        consider(threads, sighting, sighting->running, &best);
    for (size_t i = 0; i < TW_ARRAY_LEN(scopes) - !sighting->pid_ns; i++) {
        uint32_t link = tw_map_get(&threads->last_links, (uint64_t)sighting->inner_tid, scopes[i]);

        for (size_t steps = 0; link && steps < MAX_CANDIDATES; steps++) {
            consider(threads, sighting, threads->links.items[link - 1].thread, &best);
            link = threads->links.items[link - 1].previous;
        }
    }
    return best.is_tied ? 0 : best.number;
}
