#include "analyses/engine/engine.h"

#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "analyses/engine/folder.h"
#include "analyses/engine/index_files.h"
#include "base/pipeline.h"
#include "base/pool.h"

enum {
    MAX_IMPORTS_AT_ONCE = 4, /* Each has its own threads and batches. */
    AT_REST_S = 2,
    FORGET_PATIENCE_MS = 2000,
};

/* The building of the index itself, or of one derived analysis. */
struct task {
    enum { TASK_DEFERRED, TASK_RUNNING, TASK_DONE, TASK_FAILED } state;
    struct tw_job job;
    struct tw_index *index;
    struct tw_error failure;
};

/* The engine's lock guards the counts and the tasks. What a task builds is read only after the
 * task is seen to be done. */
struct tw_index {
    struct tw_engine *engine;
    struct tw_index *next;
    char *path;
    unsigned users, running_tasks;
    bool outdated;
    atomic_bool cancel;
    struct tw_progress progress;
    struct task opening, deriving[TW_MAX_ANALYSES];
    struct tw_identity identity;
    bool changed_while_read;
    struct tw_index_files files;
};

struct tw_engine {
    struct tw_engine_options options;
    struct tw_path data_folder;
    struct tw_budget budget;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct tw_pool *pool; /* NULL once stopped. */
    struct tw_index *indexes;
};

struct tw_engine *tw_engine_create(const struct tw_engine_options *options, struct tw_error *err)
{
    struct tw_engine *engine = tw_alloc(1, sizeof *engine, err);

    if (!engine)
        return NULL;
    engine->options = *options;
    engine->options.data_folder = engine->data_folder.text;
    engine->budget.limit_bytes = options->budget_bytes;
    pthread_mutex_init(&engine->lock, NULL);
    pthread_cond_init(&engine->changed, NULL);
    if (tw_path_format(&engine->data_folder, err, "%s", options->data_folder))
        engine->pool =
            tw_pool_create(TW_MIN(options->workers, MAX_IMPORTS_AT_ONCE), TW_POOL_BACKGROUND, err);
    if (engine->pool)
        return engine;
    tw_engine_destroy(engine);
    return NULL;
}

void tw_engine_stop(struct tw_engine *engine)
{
    pthread_mutex_lock(&engine->lock);
    struct tw_pool *pool = engine->pool;

    engine->pool = NULL;
    for (struct tw_index *index = engine->indexes; index; index = index->next)
        atomic_store(&index->cancel, true);
    pthread_mutex_unlock(&engine->lock);
    tw_pool_destroy(pool);
}

void tw_engine_destroy(struct tw_engine *engine)
{
    if (!engine)
        return;
    tw_engine_stop(engine);
    pthread_cond_destroy(&engine->changed);
    pthread_mutex_destroy(&engine->lock);
    free(engine);
}

void tw_index_wait(struct tw_index *index, unsigned most_ms)
{
    struct tw_engine *engine = index->engine;
    struct timespec until;

    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += most_ms * 1000000L;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_mutex_lock(&engine->lock);
    while (index->opening.state == TASK_RUNNING) {
        if (pthread_cond_timedwait(&engine->changed, &engine->lock, &until) != 0)
            break;
    }
    pthread_mutex_unlock(&engine->lock);
}

/* Gives up the engine's lock, and frees the index if nothing needs it any more. */
static void unlock_and_reap(struct tw_index *index)
{
    struct tw_engine *engine = index->engine;
    bool unused = !index->users && !index->running_tasks;

    for (struct tw_index **link = &engine->indexes; unused && *link; link = &(*link)->next) {
        if (*link == index) {
            *link = index->next;
            break;
        }
    }
    pthread_mutex_unlock(&engine->lock);
    if (!unused)
        return;
    tw_index_files_close(&index->files);
    free(index->path);
    free(index);
}

/* With the engine's lock held. */
static void start_task(struct tw_index *index, struct task *task, void (*run)(void *))
{
    if (!index->engine->pool) {
        task->state = TASK_FAILED;
        tw_error_set(&task->failure, TW_ERR_CANCELLED, "the server is stopping");
        return;
    }
    *task = (struct task){ TASK_RUNNING, { .run = run, .context = task }, .index = index };
    index->running_tasks++;
    tw_pool_submit(index->engine->pool, &task->job);
}

static void record_outcome(struct task *task, bool ok, const struct tw_error *err)
{
    task->state = ok ? TASK_DONE : err->code == TW_ERR_PENDING ? TASK_DEFERRED : TASK_FAILED;
    if (!ok)
        task->failure = *err;
}

static void end_task(struct task *task, bool ok, const struct tw_error *err)
{
    struct tw_index *index = task->index;
    struct tw_engine *engine = index->engine;

    pthread_mutex_lock(&engine->lock);
    record_outcome(task, ok, err);
    index->running_tasks--;
    pthread_cond_broadcast(&engine->changed);
    unlock_and_reap(index);
    if (engine->options.changed)
        engine->options.changed(engine->options.context);
}

/* Returns the descriptor of the folder's lock, or -1. */
static int begin_job(struct tw_index *index, struct tw_path *folder, struct tw_index_job *job,
                     struct tw_error *err)
{
    struct tw_engine *engine = index->engine;

    *job = (struct tw_index_job){ index->path,     folder->text,   engine->options.workers,
                                  &engine->budget, &index->cancel, &index->progress };
    if (!tw_folder_of(folder, engine->data_folder.text, index->path, err))
        return -1;
    return tw_folder_lock(folder->text, -1, &index->cancel, err);
}

static bool open_files(struct tw_index *index, const struct tw_index_job *job, struct tw_error *err)
{
    struct tw_error unreachable;
    struct tw_identity after;

    if (!tw_identity_of(index->path, &index->identity, &unreachable)) {
        if (tw_index_files_open(&index->files, job, NULL, err))
            return true;
        if (err->code == TW_ERR_NOT_FOUND)
            *err = unreachable;
        return false;
    }
    bool ok = tw_index_files_open(&index->files, job, &index->identity, err);

    index->changed_while_read =
        tw_identity_of(index->path, &after, &unreachable) && after.digest != index->identity.digest;
    return ok;
}

struct opening {
    struct tw_index *index;
    const struct tw_index_job *job;
};

/* A derived analysis that fails does not fail the index. */
static bool derive_one(void *context, size_t number, struct tw_error *err)
{
    const struct opening *opening = context;
    struct tw_index *index = opening->index;
    bool build = !index->engine->options.defer_derived;

    if (tw_analyses[number]->derive)
        record_outcome(&index->deriving[number],
                       tw_index_files_derive(&index->files, opening->job, number, build, err), err);
    return true;
}

static void run_opening(void *context)
{
    struct task *task = context;
    struct tw_index *index = task->index;
    struct tw_index_job job;
    struct tw_path folder;
    struct tw_error err;
    int lock = begin_job(index, &folder, &job, &err);
    bool ok = lock >= 0 && open_files(index, &job, &err);

    ok = ok && tw_run_each(tw_analysis_count, job.threads, derive_one,
                           &(struct opening){ index, &job }, &err);
    tw_close(lock);
    end_task(task, ok, &err);
}

static void run_deriving(void *context)
{
    struct task *task = context;
    struct tw_index *index = task->index;
    struct tw_index_job job;
    struct tw_path folder;
    struct tw_error err;
    int lock = begin_job(index, &folder, &job, &err);
    bool ok =
        lock >= 0 && tw_index_files_are_in_place(&index->files, &job, &err) &&
        tw_index_files_derive(&index->files, &job, (size_t)(task - index->deriving), true, &err);

    tw_close(lock);
    end_task(task, ok, &err);
}

static struct tw_index *add_index(struct tw_engine *engine, const char *path, struct tw_error *err)
{
    struct tw_index *index = tw_alloc(1, sizeof *index, err);

    if (!index)
        return NULL;
    index->path = strdup(path);
    if (!index->path) {
        free(index);
        tw_fail_memory(err);
        return NULL;
    }
    index->engine = engine;
    index->next = engine->indexes;
    engine->indexes = index;
    start_task(index, &index->opening, run_opening);
    return index;
}

struct tw_index *tw_engine_open(struct tw_engine *engine, const char *path, struct tw_error *err)
{
    pthread_mutex_lock(&engine->lock);
    struct tw_index *index = engine->indexes;

    while (index && (!index->users || index->outdated || strcmp(index->path, path) != 0))
        index = index->next;
    if (!index)
        index = add_index(engine, path, err);
    if (index)
        index->users++;
    pthread_mutex_unlock(&engine->lock);
    return index;
}

void tw_index_release(struct tw_index *index)
{
    if (!index)
        return;
    pthread_mutex_lock(&index->engine->lock);
    if (--index->users == 0)
        atomic_store(&index->cancel, true);
    unlock_and_reap(index);
}

void tw_engine_forget(struct tw_engine *engine, const char *path)
{
    struct tw_path folder;
    struct tw_error err;

    if (!tw_folder_of(&folder, engine->data_folder.text, path, &err) ||
        access(folder.text, F_OK) != 0)
        return;
    int lock = tw_folder_lock(folder.text, FORGET_PATIENCE_MS, NULL, &err);

    if (lock >= 0)
        tw_remove_tree(folder.text);
    tw_close(lock);
}

bool tw_index_is_outdated(struct tw_index *index, bool insist)
{
    enum tw_index_state state = tw_index_status(index).state;
    struct tw_identity now;
    struct tw_error unreachable;

    if (state == TW_INDEX_RUNNING)
        return false;
    bool changed =
        tw_identity_of(index->path, &now, &unreachable) && now.digest != index->identity.digest;
    bool at_rest = !index->changed_while_read || llabs(time(NULL) - now.modified_s) > AT_REST_S;

    pthread_mutex_lock(&index->engine->lock);
    index->outdated |= insist ? changed || state == TW_INDEX_FAILED : changed && at_rest;
    bool outdated = index->outdated;

    pthread_mutex_unlock(&index->engine->lock);
    return outdated;
}

struct tw_index_status tw_index_status(struct tw_index *index)
{
    const struct tw_progress *progress = &index->progress;
    /* Reading is about nine tenths of the work, unless the events then have to be sorted. */
    unsigned permille =
        (atomic_load(&progress->read_permille) * 90 + atomic_load(&progress->second_permille) * 9) /
        100;
    struct tw_index_status status = { TW_INDEX_RUNNING, atomic_load(&progress->events),
                                      permille / 10, NULL };

    pthread_mutex_lock(&index->engine->lock);
    if (index->opening.state == TASK_DONE)
        status =
            (struct tw_index_status){ TW_INDEX_READY, index->files.event_index.count, 100, NULL };
    else if (index->opening.state == TASK_FAILED)
        status =
            (struct tw_index_status){ TW_INDEX_FAILED, 0, 100, index->opening.failure.message };
    pthread_mutex_unlock(&index->engine->lock);
    return status;
}

void tw_index_notes(struct tw_index *index, struct tw_notes *notes)
{
    const struct tw_event_index *events = &index->files.event_index;

    tw_notes_merge(notes, &events->notes, 0);
    pthread_mutex_lock(&index->engine->lock);
    for (size_t i = 0; i < tw_analysis_count; i++) {
        const struct task *task = tw_analyses[i]->derive ? &index->deriving[i] : &index->opening;

        if (task->state == TASK_DONE)
            tw_notes_merge(notes, &index->files.results[i].notes, 0);
        else if (task->state == TASK_FAILED)
            tw_notes_warn(notes, "analysis_failed", 1, TW_TIME(events->span.start_ns),
                          task->failure.message);
    }
    pthread_mutex_unlock(&index->engine->lock);
}

static bool has_file(const struct tw_analysis_class *analysis)
{
    return analysis->begin || analysis->derive;
}

const void *tw_index_result(struct tw_index *index, const struct tw_analysis_class *analysis,
                            struct tw_error *err)
{
    while (!has_file(analysis) && analysis->source)
        analysis = analysis->source;
    size_t number = tw_analysis_number(analysis);
    struct task *task = &index->opening;
    const void *result = NULL;

    pthread_mutex_lock(&index->engine->lock);
    if (task->state == TASK_DONE && analysis->derive)
        task = &index->deriving[number];
    if (task->state == TASK_DEFERRED)
        start_task(index, task, run_deriving);
    if (task->state == TASK_DONE)
        result = has_file(analysis) ? index->files.results[number].data : index;
    else if (task->state == TASK_RUNNING)
        tw_error_set(err, TW_ERR_PENDING, "the trace is being indexed");
    else
        tw_error_set(err, TW_ERR_UNREADABLE, "%s", task->failure.message);
    pthread_mutex_unlock(&index->engine->lock);
    return result;
}

struct tw_store *tw_index_store(const struct tw_index *index,
                                const struct tw_analysis_class *analysis)
{
    return index->files.results[tw_analysis_number(analysis)].store;
}

const char *tw_index_path(const struct tw_index *index)
{
    return index->path;
}

const struct tw_engine_options *tw_index_options(const struct tw_index *index)
{
    return &index->engine->options;
}

const struct tw_event_index *tw_index_events(const struct tw_index *index)
{
    return &index->files.event_index;
}

struct tw_event_cursor tw_index_cursor(const struct tw_index *index)
{
    return (struct tw_event_cursor){ .store = index->files.events,
                                     .index = &index->files.event_index };
}
