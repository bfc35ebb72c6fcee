#include "analyses/workspace/config_store.h"

#include <pthread.h>

#include "base/os/files.h"

enum { BUILDS_AT_ONCE = 2 };

/* For one trace. The job writes the rest before it sets the final state. */
struct build {
    _Atomic enum tw_build_state state;
    struct tw_job job;
    struct tw_view view; /* While it runs, it holds a reference to its experiment. */
    void *result;
    struct tw_error failure; /* Read under the builders' lock, since a retry overwrites it. */
    int64_t retry_ms;
};

struct stored {
    struct tw_config config;
    atomic_uint references;
    atomic_bool cancel, deleted, stopped;
    size_t build_count;
    struct build builds[];
};

struct tw_builders {
    pthread_mutex_t lock;
    /* Apart, so that the alignment which all queries of an experiment wait for is never behind
     * others' scripts. Both are NULL once stopped. */
    struct tw_pool *pool, *other_pool;
};

static struct stored *own(const struct tw_config *config)
{
    return (struct stored *)config;
}

struct tw_config *tw_config_create(const struct tw_config_type *type,
                                   const struct tw_config_row *row, size_t trace_count,
                                   const char *parent_folder, struct tw_error *err)
{
    size_t build_count = type->build ? trace_count : 0;
    struct tw_path folder;

    if (!tw_path_format(&folder, err, "%s/%s", parent_folder, row->id.text))
        return NULL;
    struct stored *stored = tw_alloc(1, sizeof *stored + build_count * sizeof(struct build), err);

    if (!stored)
        return NULL;
    struct tw_config *config = &stored->config;

    stored->references = 1;
    stored->build_count = build_count;
    *config = (struct tw_config){ .type = type,
                                  .id = row->id,
                                  .name = strdup(row->name),
                                  .description = strdup(row->description),
                                  .parent = strdup(row->parent),
                                  .parameters = tw_params_parse(tw_str_of(row->parameters), NULL),
                                  .folder = strdup(folder.text) };
    if (config->name && config->description && config->parent && config->parameters &&
        config->folder)
        return config;
    tw_error_set(err, TW_ERR_MEMORY, "cannot load the configuration '%.200s'", row->name);
    tw_config_release(config);
    return NULL;
}

struct tw_config *tw_config_retain(struct tw_config *config)
{
    atomic_fetch_add(&own(config)->references, 1);
    return config;
}

void tw_config_release(struct tw_config *config)
{
    struct stored *stored = own(config);

    if (!config || atomic_fetch_sub(&stored->references, 1) > 1)
        return;
    for (size_t i = 0; i < stored->build_count; i++) {
        if (stored->builds[i].result)
            config->type->destroy(stored->builds[i].result);
    }
    if (atomic_load(&stored->deleted))
        tw_remove_tree(config->folder);
    free((char *)config->name);
    free((char *)config->description);
    free((char *)config->parent);
    free((char *)config->folder);
    json_decref((json_t *)config->parameters);
    free(stored);
}

void tw_config_retire(struct tw_config *config, bool deleted)
{
    atomic_store(&own(config)->cancel, true);
    if (deleted)
        atomic_store(&own(config)->deleted, true);
}

struct tw_builders *tw_builders_create(struct tw_error *err)
{
    struct tw_builders *builders = tw_alloc(1, sizeof *builders, err);

    if (!builders)
        return NULL;
    pthread_mutex_init(&builders->lock, NULL);
    builders->pool = tw_pool_create(BUILDS_AT_ONCE, TW_POOL_BACKGROUND, err);
    if (builders->pool)
        builders->other_pool = tw_pool_create(BUILDS_AT_ONCE, TW_POOL_MIDDLE, err);
    if (builders->other_pool)
        return builders;
    tw_builders_destroy(builders);
    return NULL;
}

bool tw_builders_submit(struct tw_builders *builders, struct tw_job *job)
{
    pthread_mutex_lock(&builders->lock);
    bool can_run = builders->pool;

    if (can_run)
        tw_pool_submit(builders->other_pool, job);
    pthread_mutex_unlock(&builders->lock);
    return can_run;
}

void tw_builders_stop(struct tw_builders *builders)
{
    pthread_mutex_lock(&builders->lock);
    struct tw_pool *pool = builders->pool;
    struct tw_pool *other_pool = builders->other_pool;

    builders->pool = builders->other_pool = NULL;
    pthread_mutex_unlock(&builders->lock);
    tw_pool_destroy(pool);
    tw_pool_destroy(other_pool);
}

void tw_builders_destroy(struct tw_builders *builders)
{
    if (!builders)
        return;
    tw_builders_stop(builders);
    pthread_mutex_destroy(&builders->lock);
    free(builders);
}

static void run_build(void *context)
{
    struct build *build = context;
    const struct tw_view *view = &build->view;
    const struct tw_engine_options *engine = tw_index_options(view->index);

    if (tw_go_on(view->cancel, &build->failure))
        build->result = view->config->type->build(view, &build->failure);
    if (!build->result && atomic_load(&own(view->config)->stopped))
        tw_error_set(&build->failure, TW_ERR_UNREADABLE, "the script was stopped");
    atomic_store(&build->state, build->result ? TW_BUILD_DONE : TW_BUILD_FAILED);
    tw_experiment_release(view->experiment);
    if (engine->changed)
        engine->changed(engine->context);
}

/* False if the workers have stopped. */
static bool start(struct build *build, const struct tw_view *view)
{
    struct tw_builders *builders = view->experiment->builders;

    pthread_mutex_lock(&builders->lock);
    bool can_run = builders->pool;

    if (can_run && atomic_load(&build->state) == TW_BUILD_UNSTARTED) {
        build->view = *view;
        build->view.params = view->config->parameters;
        build->view.cancel = &own(view->config)->cancel;
        build->job = (struct tw_job){ .run = run_build,
                                      .context = build,
                                      .rank = (unsigned)view->trace->number };
        tw_experiment_retain(view->experiment);
        atomic_store(&build->state, TW_BUILD_RUNNING);
        tw_pool_submit(builders->pool, &build->job);
    }
    pthread_mutex_unlock(&builders->lock);
    return can_run;
}

/* The request is not at fault, whatever the build found wrong; but damage can be mended. */
static enum tw_errc code_for_request(enum tw_errc code)
{
    return code == TW_ERR_CANCELLED || code == TW_ERR_CORRUPT ? code : TW_ERR_UNREADABLE;
}

/* True, with the reason, if the build has failed and is not to be tried again yet. */
static bool has_failed(struct build *build, struct tw_builders *builders, struct tw_error *err)
{
    pthread_mutex_lock(&builders->lock);
    bool failed = atomic_load(&build->state) == TW_BUILD_FAILED;

    if (failed && tw_failure_may_pass(&build->failure) && tw_retry_is_due(&build->retry_ms)) {
        build->retry_ms = 0;
        atomic_store(&build->state, TW_BUILD_UNSTARTED);
        failed = false;
    }
    if (failed)
        tw_error_set(err, code_for_request(build->failure.code), "%s", build->failure.message);
    pthread_mutex_unlock(&builders->lock);
    return failed;
}

const void *tw_config_build(const struct tw_view *view, struct tw_error *err)
{
    struct build *build = &own(view->config)->builds[view->trace - view->experiment->traces];

    if (atomic_load(&build->state) == TW_BUILD_DONE)
        return build->result;
    if (has_failed(build, view->experiment->builders, err))
        return NULL;
    if (view->config->type->prepare && !view->config->type->prepare(view, err))
        return NULL;
    if (start(build, view))
        tw_error_set(err, TW_ERR_PENDING, "the output is being built");
    else
        tw_error_set(err, TW_ERR_CANCELLED, "the server is stopping");
    return NULL;
}

const void *tw_config_built(const struct tw_config *config, size_t trace_number)
{
    struct stored *stored = own(config);

    if (!stored->build_count || atomic_load(&stored->builds[trace_number].state) != TW_BUILD_DONE)
        return NULL;
    return stored->builds[trace_number].result;
}

enum tw_build_state tw_config_state(const struct tw_config *config, struct tw_builders *builders,
                                    struct tw_error *failure)
{
    enum tw_build_state highest = TW_BUILD_UNSTARTED;

    pthread_mutex_lock(&builders->lock);
    for (size_t i = 0; i < own(config)->build_count && highest != TW_BUILD_FAILED; i++) {
        struct build *build = &own(config)->builds[i];
        enum tw_build_state state = atomic_load(&build->state);

        highest = TW_MAX(highest, state);
        if (state == TW_BUILD_FAILED)
            *failure = build->failure;
    }
    pthread_mutex_unlock(&builders->lock);
    return highest;
}

void tw_config_stop(const struct tw_config *config)
{
    struct stored *stored = own(config);

    for (size_t i = 0; i < stored->build_count; i++) {
        if (atomic_load(&stored->builds[i].state) == TW_BUILD_RUNNING) {
            atomic_store(&stored->stopped, true);
            atomic_store(&stored->cancel, true);
        }
    }
}
