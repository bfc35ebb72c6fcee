#include "base/os/pool.h"

#include <errno.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/assert.h"

struct tw_pool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct tw_job *first, *last;
    enum tw_pool_priority priority;
    bool stopping;
    /* Of the threads that were replaced, each joins the one that ended before it. */
    unsigned leaving_count;
    bool has_ended_thread;
    pthread_t ended_thread;
    unsigned thread_count;
    pthread_t threads[];
};

/* Since Linux 6.12, a waking thread preempts at once only one that has a longer time slice. The C
 * library has no wrapper for this call: see sched_setattr(2). */
void tw_thread_set_niceness(pid_t tid, int niceness)
{
    enum { KEEP_POLICY = 0x08, SLICE_NS = 5000000 };
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t niceness;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = { sizeof attributes, .flags = KEEP_POLICY, .niceness = niceness,
                     .runtime_ns = SLICE_NS };

    setpriority(PRIO_PROCESS, (id_t)tid, niceness);
    syscall(SYS_sched_setattr, tid, &attributes, 0);
}

/* On Linux, niceness belongs to the thread. That of the first is the process's own. */
void tw_thread_lower_priority(pid_t tid, enum tw_pool_priority priority)
{
    if (priority != TW_POOL_FOREGROUND)
        tw_thread_set_niceness(tid, getpriority(PRIO_PROCESS, (id_t)getpid()) + (int)priority);
}

static pthread_t *place_of(struct tw_pool *pool, pthread_t thread)
{
    for (unsigned i = 0; i < pool->thread_count; i++) {
        if (pthread_equal(pool->threads[i], thread))
            return &pool->threads[i];
    }
    return NULL;
}

/* Gives up the lock. */
static void leave(struct tw_pool *pool)
{
    bool has_earlier = pool->has_ended_thread;
    pthread_t earlier = pool->ended_thread;

    pool->has_ended_thread = true;
    pool->ended_thread = pthread_self();
    pool->leaving_count--;
    if (pool->stopping)
        pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    if (has_earlier)
        pthread_join(earlier, NULL);
}

static struct tw_job *take_job(struct tw_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    if (pool->leaving_count && !place_of(pool, pthread_self())) {
        leave(pool);
        return NULL;
    }
    while (!pool->first && !pool->stopping)
        pthread_cond_wait(&pool->changed, &pool->lock);
    struct tw_job *job = pool->first;

    if (job)
        pool->first = job->next;
    pthread_mutex_unlock(&pool->lock);
    return job;
}

static void *work(void *argument)
{
    struct tw_pool *pool = argument;

    tw_thread_lower_priority(gettid(), pool->priority);
    for (struct tw_job *job; (job = take_job(pool));)
        job->run(job->context);
    return NULL;
}

struct tw_pool *tw_pool_create(unsigned threads, enum tw_pool_priority priority,
                               struct tw_error *err)
{
    struct tw_pool *pool = tw_alloc(1, sizeof *pool + threads * sizeof(pthread_t), err);

    if (!pool)
        return NULL;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    pool->priority = priority;
    for (; pool->thread_count < threads; pool->thread_count++) {
        errno = pthread_create(&pool->threads[pool->thread_count], NULL, work, pool);
        if (errno) {
            tw_error_set_errno(err, TW_ERR_MEMORY, "cannot start a worker thread");
            tw_pool_destroy(pool);
            return NULL;
        }
    }
    return pool;
}

void tw_pool_destroy(struct tw_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->changed);
    while (pool->leaving_count)
        pthread_cond_wait(&pool->changed, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    for (unsigned i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i], NULL);
    if (pool->has_ended_thread)
        pthread_join(pool->ended_thread, NULL);
    TW_ASSERT(!pool->first); /* Or a job was submitted after the threads had ended. */
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void tw_pool_submit(struct tw_pool *pool, struct tw_job *job)
{
    TW_ASSERT(job->run && pool->thread_count > 0);
    pthread_mutex_lock(&pool->lock);
    TW_ASSERT(!pool->first || (pool->last != job && !pool->last->next));
    struct tw_job **link =
        pool->first && pool->last->rank <= job->rank ? &pool->last->next : &pool->first;

    while (*link && (*link)->rank <= job->rank)
        link = &(*link)->next;
    job->next = *link;
    *link = job;
    if (!job->next)
        pool->last = job;
    pthread_cond_signal(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

bool tw_pool_replace(struct tw_pool *pool, pthread_t thread)
{
    pthread_t successor;

    pthread_mutex_lock(&pool->lock);
    pthread_t *place = place_of(pool, thread);
    bool ok = place && pthread_create(&successor, NULL, work, pool) == 0;

    if (ok) {
        *place = successor;
        pool->leaving_count++;
    }
    pthread_mutex_unlock(&pool->lock);
    return ok;
}

unsigned tw_processor_count(void)
{
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (unsigned)CPU_COUNT(&allowed);
    long online = sysconf(_SC_NPROCESSORS_ONLN);

    return online > 0 ? (unsigned)online : 1;
}
