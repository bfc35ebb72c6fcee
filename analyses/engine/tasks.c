/* What the engine's workers do to an index. Opening first only loads what is on disk; if anything
 * is missing, it joins the queue of the builders. */
#include <unistd.h>

#include "analyses/engine/engine_state.h"
#include "analyses/engine/folder.h"
#include "base/os/pipeline.h"
#include "storage/store/bundle.h"

/* Long enough to outlast another load, but not a build. */
enum { LOAD_PATIENCE_MS = 100 };

enum { MOST_SMALL_BYTES = 512 << 10, MOST_MEDIUM_BYTES = 32 << 20 };

struct work {
    struct tw_index *index;
    struct tw_path folder;
    struct tw_index_job job;
    int lock;
    bool may_build;
};

static void record_outcome(struct tw_task *task, bool ok, const struct tw_error *err)
{
    task->state = ok                            ? TW_TASK_DONE
                  : err->code == TW_ERR_PENDING ? TW_TASK_DEFERRED
                                                : TW_TASK_FAILED;
    if (task->state == TW_TASK_FAILED && !task->failure)
        task->failure = malloc(sizeof *task->failure);
    if (task->state == TW_TASK_FAILED && task->failure)
        *task->failure = *err;
}

const struct tw_error *tw_task_failure(const struct tw_task *task)
{
    static const struct tw_error no_memory = { TW_ERR_MEMORY, "out of memory" };

    return task->failure ? task->failure : &no_memory;
}

static bool fail_stopping(struct tw_error *err)
{
    return tw_fail(err, TW_ERR_CANCELLED, "the server is stopping");
}

/* With the engine's lock held. */
static bool start_task(struct tw_index *index, struct tw_task *task, struct tw_pool *pool,
                       void (*run)(void *))
{
    if (!pool) {
        struct tw_error err;

        record_outcome(task, fail_stopping(&err), &err);
        return false;
    }
    *task = (struct tw_task){ TW_TASK_RUNNING,
                              { .run = run, .context = task, .rank = index->rank },
                              .index = index,
                              task->failure };
    index->running_tasks++;
    tw_pool_submit(pool, &task->job);
    return true;
}

static void end_task(struct tw_task *task, bool ok, const struct tw_error *err)
{
    struct tw_index *index = task->index;
    struct tw_engine *engine = index->engine;

    pthread_mutex_lock(&engine->lock);
    record_outcome(task, ok, err);
    index->is_loading = false;
    index->running_tasks--;
    index->settled_ms = tw_engine_now_ms();
    engine->counts.turnover++;
    pthread_cond_broadcast(&engine->changed);
    tw_index_unlock_and_reap(index);
    tw_engine_announce_change(engine);
}

/* Call end_work() whatever the result. */
static bool begin_work(struct work *work, struct tw_index *index, bool may_build,
                       struct tw_error *err)
{
    struct tw_engine *engine = index->engine;
    struct tw_path bundle;

    *work = (struct work){ .index = index, .lock = -1, .may_build = may_build };
    work->job = (struct tw_index_job){ &index->trace,
                                       work->folder.text,
                                       index->size == TW_SMALL_TRACE ? 1 : engine->options.workers,
                                       &engine->budget,
                                       &index->cancel,
                                       &index->progress };
    work->job.symbol_files = engine->options.symbol_files.items;
    work->job.symbol_file_count = engine->options.symbol_files.count;
    if (!tw_index_folder(index, &work->folder, err))
        return false;
    if (!may_build &&
        (access(work->folder.text, F_OK) != 0 || tw_folder_is_suspect(work->folder.text)))
        return tw_fail(err, TW_ERR_NOT_FOUND, "the index is missing or suspect");
    work->lock =
        tw_folder_lock(work->folder.text, may_build ? -1 : LOAD_PATIENCE_MS, &index->cancel, err);
    if (work->lock >= 0 && tw_folder_check_version(work->folder.text, err) &&
        tw_path_format(&bundle, err, "%s/" TW_BUNDLE_FILE, work->folder.text))
        work->job.bundle = tw_bundle_load(bundle.text, err);
    return work->job.bundle;
}

static void end_work(const struct work *work)
{
    tw_bundle_free(work->job.bundle);
    tw_close(work->lock);
}

static bool open_recording(const struct work *work, enum tw_open_mode mode, struct tw_error *err)
{
    struct tw_index *index = work->index;
    struct tw_recording recording;
    bool ok = tw_recording_examine(&index->trace, work->job.folder, &recording, err) &&
              tw_index_files_open(&index->files, &work->job, &recording, mode, err);

    index->stamp = recording.stamp;
    index->source = recording.source;
    tw_provenance_free(&recording.stored);
    return ok;
}

static bool open_files(const struct work *work, struct tw_error *err)
{
    struct tw_index *index = work->index;
    struct tw_error unreachable;
    struct tw_stamp after;
    enum tw_open_mode mode = work->may_build ? TW_OPEN_BUILD : TW_OPEN_LOAD;

    if (work->may_build && (index->checks || tw_folder_is_suspect(work->job.folder)))
        mode = TW_OPEN_CHECK;
    bool ok = open_recording(work, mode, err);

    /* The source was replaced under the reader, but an earlier event store may be there. */
    if (!ok && err->code == TW_ERR_CONFLICT && index->trace.fingerprint)
        ok = open_recording(work, mode, err);
    index->changed_while_read = work->may_build &&
                                tw_stamp_of(index->trace.path, &after, &unreachable) &&
                                after.digest != index->stamp.digest;
    index->time_base_ns = ok ? tw_notes_time_base_ns(&index->files.event_index.notes) : 0;
    return ok;
}

/* A derived analysis that fails does not fail the index. */
static bool derive_one(void *context, size_t number, struct tw_error *err)
{
    const struct work *work = context;
    struct tw_index *index = work->index;
    bool is_due = !index->engine->options.defer_derived;

    if (!tw_analyses[number]->derive)
        return true;
    bool ok =
        tw_index_files_derive(&index->files, &work->job, number, is_due && work->may_build, err);

    record_outcome(&index->deriving[number], ok, err);
    return ok || work->may_build || (!is_due && err->code == TW_ERR_PENDING);
}

static bool save(const struct work *work, struct tw_error *err)
{
    return !work->may_build || tw_bundle_save(work->job.bundle, err);
}

static bool open_index(struct tw_index *index, bool may_build, struct tw_error *err)
{
    struct work work;
    /* Deriving can take long, so a large trace saves what it has first. */
    bool ok =
        begin_work(&work, index, may_build, err) && open_files(&work, err) &&
        (index->size == TW_SMALL_TRACE || save(&work, err)) &&
        tw_run_each(tw_analysis_count, may_build ? work.job.threads : 1, derive_one, &work, err) &&
        save(&work, err);

    if (ok)
        tw_folder_touch(work.folder.text);
    else
        tw_index_files_close(&index->files);
    end_work(&work);
    return ok;
}

static void run_building(void *context)
{
    struct tw_task *task = context;
    struct tw_error err;

    end_task(task, open_index(task->index, true, &err), &err);
}

/* False if they have stopped. */
static bool pass_to_builders(struct tw_task *task)
{
    struct tw_engine *engine = task->index->engine;

    pthread_mutex_lock(&engine->lock);
    struct tw_pool *builders = engine->builders[task->index->size];
    bool can_pass = builders;

    if (can_pass) {
        task->index->is_loading = false;
        task->job.run = run_building;
        tw_pool_submit(builders, &task->job);
        pthread_cond_broadcast(&engine->changed);
    }
    pthread_mutex_unlock(&engine->lock);
    return can_pass;
}

/* Compressed traces are often twenty times
 * as large as they look, so the classes are far apart. */
static enum tw_trace_size size_of(const struct tw_index *index)
{
    struct tw_error unknown;
    struct tw_stamp stamp;

    if (!tw_stamp_of(index->trace.path, &stamp, &unknown))
        return TW_MEDIUM_TRACE;
    if (stamp.bytes <= MOST_SMALL_BYTES)
        return TW_SMALL_TRACE;
    return stamp.bytes <= MOST_MEDIUM_BYTES ? TW_MEDIUM_TRACE : TW_LARGE_TRACE;
}

static void run_loading(void *context)
{
    struct tw_task *task = context;
    struct tw_error err;

    task->index->size = size_of(task->index);
    if (!task->index->checks && open_index(task->index, false, &err))
        end_task(task, true, &err);
    else if (!pass_to_builders(task))
        end_task(task, fail_stopping(&err), &err);
}

void tw_index_start_opening(struct tw_index *index)
{
    struct tw_engine *engine = index->engine;

    index->is_loading = start_task(index, &index->opening, engine->loaders, run_loading);
}

static void run_deriving(void *context)
{
    struct tw_task *task = context;
    struct tw_index *index = task->index;
    size_t number = (size_t)(task - index->deriving);
    struct work work;
    struct tw_error err;
    bool ok = begin_work(&work, index, true, &err) &&
              tw_index_files_are_in_place(&index->files, &work.job, &err) &&
              tw_index_files_derive(&index->files, &work.job, number, true, &err) &&
              save(&work, &err);

    end_work(&work);
    end_task(task, ok, &err);
}

void tw_index_start_deriving(struct tw_index *index, struct tw_task *task)
{
    start_task(index, task, index->engine->builders[index->size], run_deriving);
}
