/* The engine's workers, and its list of open indexes. */
#include <time.h>
#include <unistd.h>

#include "analyses/engine/engine_state.h"
#include "analyses/engine/folder.h"
#include "storage/catalog/version.h"

enum {
    MAX_IMPORTS_AT_ONCE = 4, /* Each has its own threads and batches. */
    LOADS_AT_ONCE = 2,
    FORGET_PATIENCE_MS = 2000,
};

static const enum tw_pool_priority priorities[TW_TRACE_SIZES] = { TW_POOL_FOREGROUND,
                                                                  TW_POOL_BACKGROUND,
                                                                  TW_POOL_FAR_BACKGROUND };

int64_t tw_engine_now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
}

bool tw_engine_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t until_ms)
{
    struct timespec until = { until_ms / 1000, until_ms % 1000 * 1000000 };

    return pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until) == 0;
}

/* The engines of a process share one data folder. */
static struct tw_path names_folder;

static int open_names_scratch(void)
{
    struct tw_error err;

    return tw_open_scratch(names_folder.text, &err);
}

struct tw_engine *tw_engine_create(const struct tw_engine_options *options, struct tw_error *err)
{
    struct tw_engine *engine = tw_alloc(1, sizeof *engine, err);
    struct tw_path catalog;

    if (!engine)
        return NULL;
    engine->options = *options;
    engine->options.data_folder = engine->data_folder.text;
    engine->budget.limit_bytes = options->budget_bytes;
    pthread_mutex_init(&engine->lock, NULL);
    pthread_cond_init(&engine->changed, NULL);
    if (tw_path_format(&engine->data_folder, err, "%s", options->data_folder) &&
        tw_path_format(&catalog, err, "%s/" TW_CATALOG_FILE, options->data_folder) &&
        tw_check_catalog_version(catalog.text, err))
        engine->loaders = tw_pool_create(LOADS_AT_ONCE, TW_POOL_FOREGROUND, err);
    if (!*names_folder.text)
        names_folder = engine->data_folder;
    tw_names_spill_with(open_names_scratch);
    bool ok = engine->loaders;

    for (enum tw_trace_size size = 0; ok && size < TW_TRACE_SIZES; size++) {
        unsigned threads = size == TW_SMALL_TRACE ? options->workers
                                                  : TW_MIN(options->workers, MAX_IMPORTS_AT_ONCE);

        engine->builders[size] = tw_pool_create(threads, priorities[size], err);
        ok = engine->builders[size];
    }
    if (ok)
        return engine;
    tw_engine_destroy(engine);
    return NULL;
}

void tw_engine_stop(struct tw_engine *engine)
{
    pthread_mutex_lock(&engine->lock);
    struct tw_pool *loaders = engine->loaders;
    struct tw_pool *builders[TW_TRACE_SIZES];

    memcpy(builders, engine->builders, sizeof builders);
    memset(engine->builders, 0, sizeof builders);
    engine->loaders = NULL;
    for (struct tw_index *index = engine->indexes; index; index = index->next)
        atomic_store(&index->cancel, true);
    pthread_mutex_unlock(&engine->lock);
    tw_pool_destroy(loaders);
    for (size_t i = 0; i < TW_TRACE_SIZES; i++)
        tw_pool_destroy(builders[i]);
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

const struct tw_engine_options *tw_engine_options(const struct tw_engine *engine)
{
    return &engine->options;
}

const char *tw_engine_data_folder(const struct tw_engine *engine)
{
    return engine->data_folder.text;
}

void tw_engine_announce_change(const struct tw_engine *engine)
{
    if (engine->options.changed)
        engine->options.changed(engine->options.context);
}

struct tw_engine_counts tw_engine_count(struct tw_engine *engine)
{
    pthread_mutex_lock(&engine->lock);
    struct tw_engine_counts counts = engine->counts;

    for (const struct tw_index *index = engine->indexes; index; index = index->next)
        counts.indexing += index->running_tasks && !index->is_loading;
    pthread_mutex_unlock(&engine->lock);
    return counts;
}

static void wait_for(struct tw_index *index, bool only_loading, int64_t until_ms)
{
    struct tw_engine *engine = index->engine;

    pthread_mutex_lock(&engine->lock);
    while (only_loading ? index->is_loading : index->opening.state == TW_TASK_RUNNING) {
        if (!tw_engine_wait_until(&engine->changed, &engine->lock, until_ms))
            break;
    }
    pthread_mutex_unlock(&engine->lock);
}

void tw_index_wait(struct tw_index *index, unsigned most_ms)
{
    wait_for(index, false, tw_engine_now_ms() + most_ms);
}

void tw_index_wait_for_load(struct tw_index *index, int64_t until_ms)
{
    wait_for(index, true, until_ms);
}

/* If damage was met and not repaired, the folder is marked so that its next user checks it. */
static void close_index(struct tw_index *index, bool is_suspect)
{
    struct tw_path folder;
    struct tw_error err;

    if (index->files.events && tw_index_folder(index, &folder, &err)) {
        tw_folder_touch(folder.text);
        if (is_suspect)
            tw_folder_mark_suspect(folder.text);
    }
    tw_index_files_close(&index->files);
    tw_trace_row_free(&index->trace);
    free(index->opening.failure);
    for (size_t i = 0; i < tw_analysis_count; i++)
        free(index->deriving[i].failure);
    free(index);
}

void tw_index_unlock_and_reap(struct tw_index *index)
{
    struct tw_engine *engine = index->engine;
    bool unused = !index->users && !index->running_tasks;
    bool is_suspect = unused && !index->outdated && tw_index_is_suspect(index);

    for (struct tw_index **link = &engine->indexes; unused && *link; link = &(*link)->next) {
        if (*link == index) {
            *link = index->next;
            engine->counts.turnover++;
            break;
        }
    }
    pthread_mutex_unlock(&engine->lock);
    if (unused)
        close_index(index, is_suspect);
}

/* A folder passes to another recording once its traces are deleted. */
static bool is_of(const struct tw_index *index, const struct tw_trace_row *trace)
{
    const char *ours = index->trace.fingerprint;

    return strcmp(index->trace.folder.text, trace->folder.text) == 0 &&
           (ours && trace->fingerprint ? strcmp(ours, trace->fingerprint) == 0
                                       : ours == trace->fingerprint);
}

static struct tw_index *add_index(struct tw_engine *engine, const struct tw_trace_row *trace,
                                  unsigned rank, struct tw_error *err)
{
    struct tw_index *index = tw_alloc(1, sizeof *index, err);

    if (!index)
        return NULL;
    if (!tw_trace_row_copy(&index->trace, trace, err)) {
        free(index);
        return NULL;
    }
    for (struct tw_index *earlier = engine->indexes; earlier; earlier = earlier->next) {
        if (earlier->awaits_check && is_of(earlier, trace)) {
            earlier->awaits_check = false;
            index->checks = earlier->checks + 1;
        }
    }
    index->engine = engine;
    index->rank = rank;
    index->next = engine->indexes;
    engine->indexes = index;
    tw_index_start_opening(index);
    return index;
}

struct tw_index *tw_engine_open(struct tw_engine *engine, const struct tw_trace_row *trace,
                                unsigned rank, struct tw_error *err)
{
    pthread_mutex_lock(&engine->lock);
    struct tw_index *index = engine->indexes;

    while (index && (!index->users || index->outdated || !is_of(index, trace)))
        index = index->next;
    if (!index)
        index = add_index(engine, trace, rank, err);
    if (index)
        index->users++;
    pthread_mutex_unlock(&engine->lock);
    return index;
}

struct tw_index *tw_index_retain(struct tw_index *index)
{
    pthread_mutex_lock(&index->engine->lock);
    index->users++;
    pthread_mutex_unlock(&index->engine->lock);
    return index;
}

void tw_index_release(struct tw_index *index)
{
    if (!index)
        return;
    pthread_mutex_lock(&index->engine->lock);
    if (--index->users == 0)
        atomic_store(&index->cancel, true);
    tw_index_unlock_and_reap(index);
}

void tw_engine_forget(struct tw_engine *engine, const struct tw_uuid *folder_name)
{
    struct tw_path folder;
    struct tw_error err;

    if (!tw_folder_of(&folder, engine->data_folder.text, folder_name, &err) ||
        access(folder.text, F_OK) != 0)
        return;
    int lock = tw_folder_lock(folder.text, FORGET_PATIENCE_MS, NULL, &err);

    if (lock < 0)
        return;
    if (tw_folder_check_version(folder.text, &err))
        tw_remove_tree(folder.text);
    /* A query that is still ending may hold the index, which nobody new may share. */
    pthread_mutex_lock(&engine->lock);
    for (struct tw_index *index = engine->indexes; index; index = index->next)
        index->outdated |= index->opening.state == TW_TASK_DONE &&
                           strcmp(index->trace.folder.text, folder_name->text) == 0;
    engine->counts.turnover++;
    pthread_mutex_unlock(&engine->lock);
    close(lock);
}
