#include "base/os/pool.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/assert.h"

enum { BACKGROUND_NICENESS = 5 };

struct tw_pool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct tw_job *first, *last;
    enum tw_pool_priority priority;
    bool stopping;
    unsigned thread_count;
    pthread_t threads[];
};

static struct tw_job *take_job(struct tw_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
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

    /* On Linux, niceness belongs to the thread. */
    if (pool->priority == TW_POOL_BACKGROUND) {
        id_t self = (id_t)gettid();

        setpriority(PRIO_PROCESS, self, getpriority(PRIO_PROCESS, self) + BACKGROUND_NICENESS);
    }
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
    pthread_mutex_unlock(&pool->lock);
    for (unsigned i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i], NULL);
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

unsigned tw_processor_count(void)
{
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (unsigned)CPU_COUNT(&allowed);
    long online = sysconf(_SC_NPROCESSORS_ONLN);

    return online > 0 ? (unsigned)online : 1;
}
