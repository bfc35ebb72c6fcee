#include "analyses/engine/workspace.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>

#include "base/files.h"
#include "readers/reader.h"

struct tw_workspace {
    pthread_mutex_t lock;
    struct tw_engine *engine;
    struct tw_catalog *catalog;
    int folder_lock;
    bool cancelled;
    tw_trace_rows traces;
    tw_experiments experiments;
};

void tw_trace_row_free(struct tw_trace_row *row)
{
    free(row->name);
    free(row->path);
    *row = (struct tw_trace_row){ 0 };
}

static bool copy_row(struct tw_trace_row *copy, const struct tw_trace_row *row,
                     struct tw_error *err)
{
    *copy = (struct tw_trace_row){ row->uuid, strdup(row->name), strdup(row->path) };
    if (copy->name && copy->path)
        return true;
    tw_trace_row_free(copy);
    return tw_fail_memory(err);
}

static bool append_row(void *rows, const struct tw_trace_row *row, struct tw_error *err)
{
    tw_trace_rows *list = rows;

    if (!tw_array_reserve(list, list->count + 1))
        return tw_fail_memory(err);
    if (!copy_row(&list->items[list->count], row, err))
        return false;
    list->count++;
    return true;
}

static struct tw_trace_row *find_trace(struct tw_workspace *workspace, const char *uuid,
                                       struct tw_error *err)
{
    for (size_t i = 0; i < workspace->traces.count; i++) {
        if (strcasecmp(workspace->traces.items[i].uuid.text, uuid) == 0)
            return &workspace->traces.items[i];
    }
    tw_error_set(err, TW_ERR_NOT_FOUND, "No such trace: %.100s", uuid);
    return NULL;
}

static struct tw_experiment **find_experiment(struct tw_workspace *workspace, const char *uuid,
                                              struct tw_error *err)
{
    for (size_t i = 0; i < workspace->experiments.count; i++) {
        if (strcasecmp(workspace->experiments.items[i]->uuid.text, uuid) == 0)
            return &workspace->experiments.items[i];
    }
    tw_error_set(err, TW_ERR_NOT_FOUND, "No such experiment: %.100s", uuid);
    return NULL;
}

static bool lists_trace(const struct tw_experiment *experiment, const char *uuid)
{
    for (size_t i = 0; i < experiment->trace_count; i++) {
        if (strcasecmp(experiment->traces[i].uuid.text, uuid) == 0)
            return true;
    }
    return false;
}

/* A closed experiment of these traces, each once. */
static struct tw_experiment *describe(struct tw_workspace *workspace, const char *name,
                                      const tw_uuids *uuids, struct tw_error *err)
{
    struct tw_trace_row rows[TW_MAX_EXPERIMENT_TRACES];
    size_t count = 0;

    if (uuids->count == 0 || uuids->count > TW_MAX_EXPERIMENT_TRACES) {
        tw_error_set(err, TW_ERR_INVALID, "An experiment must have from 1 to %d traces",
                     TW_MAX_EXPERIMENT_TRACES);
        return NULL;
    }
    for (size_t i = 0; i < uuids->count; i++) {
        const struct tw_trace_row *row = find_trace(workspace, uuids->items[i].text, err);
        size_t earlier = 0;

        if (!row)
            return NULL;
        while (earlier < count && rows[earlier].name != row->name)
            earlier++;
        if (earlier == count)
            rows[count++] = *row;
    }
    return tw_experiment_create(name, rows, count, NULL, err);
}

/* The same experiment anew: opened by `engine`, or closed without one. */
static struct tw_experiment *remake(const struct tw_experiment *experiment,
                                    struct tw_engine *engine, struct tw_error *err)
{
    struct tw_trace_row rows[TW_MAX_EXPERIMENT_TRACES];

    for (size_t i = 0; i < experiment->trace_count; i++) {
        const struct tw_trace *trace = &experiment->traces[i];

        rows[i] = (struct tw_trace_row){ trace->uuid, trace->name, trace->path };
    }
    return tw_experiment_create(experiment->name, rows, experiment->trace_count, engine, err);
}

static bool load_experiment(void *context, const struct tw_experiment_row *row,
                            struct tw_error *err)
{
    struct tw_workspace *workspace = context;
    struct tw_experiment *experiment = describe(workspace, row->name, &row->traces, err);

    if (!experiment || tw_array_push(&workspace->experiments, experiment))
        return experiment;
    tw_experiment_release(experiment);
    return tw_fail_memory(err);
}

static bool load(struct tw_workspace *workspace, const char *data_folder, struct tw_error *err)
{
    struct tw_path catalog;

    if (!tw_make_folders(data_folder, err) ||
        !tw_path_format(&catalog, err, "%s/catalog.sqlite", data_folder))
        return false;
    workspace->folder_lock = open(data_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (workspace->folder_lock < 0 || flock(workspace->folder_lock, LOCK_EX | LOCK_NB) != 0) {
        if (errno == EWOULDBLOCK)
            return tw_fail(err, TW_ERR_CONFLICT, "another server is using the data folder '%s'",
                           data_folder);
        return tw_fail_errno(err, TW_ERR_IO, "cannot lock the data folder '%s'", data_folder);
    }
    workspace->catalog = tw_catalog_open(catalog.text, err);
    return workspace->catalog &&
           tw_catalog_each_trace(workspace->catalog, append_row, &workspace->traces, err) &&
           tw_catalog_each_experiment(workspace->catalog, load_experiment, workspace, err);
}

struct tw_workspace *tw_workspace_open(const char *data_folder, struct tw_engine *engine,
                                       struct tw_error *err)
{
    struct tw_workspace *workspace = tw_alloc(1, sizeof *workspace, err);

    if (!workspace)
        return NULL;
    pthread_mutex_init(&workspace->lock, NULL);
    workspace->engine = engine;
    workspace->folder_lock = -1;
    if (load(workspace, data_folder, err))
        return workspace;
    tw_workspace_close(workspace);
    return NULL;
}

void tw_workspace_close(struct tw_workspace *workspace)
{
    if (!workspace)
        return;
    for (size_t i = 0; i < workspace->experiments.count; i++)
        tw_experiment_release(workspace->experiments.items[i]);
    for (size_t i = 0; i < workspace->traces.count; i++)
        tw_trace_row_free(&workspace->traces.items[i]);
    free(workspace->experiments.items);
    free(workspace->traces.items);
    tw_catalog_close(workspace->catalog);
    tw_close(workspace->folder_lock);
    pthread_mutex_destroy(&workspace->lock);
    free(workspace);
}

void tw_workspace_cancel_queries(struct tw_workspace *workspace)
{
    pthread_mutex_lock(&workspace->lock);
    workspace->cancelled = true;
    for (size_t i = 0; i < workspace->experiments.count; i++)
        atomic_store(&workspace->experiments.items[i]->cancel, true);
    pthread_mutex_unlock(&workspace->lock);
}

static bool check_name(const char *name, struct tw_error *err)
{
    if (!*name || strlen(name) > TW_MAX_NAME_BYTES)
        return tw_fail(err, TW_ERR_INVALID, "A name must have from 1 to %d bytes",
                       TW_MAX_NAME_BYTES);
    return true;
}

/* Trace Compass files traces by their folder and name, so those two must differ. */
static bool clashes(const struct tw_trace_row *a, const struct tw_trace_row *b)
{
    struct tw_str folder_a = tw_str_between(a->path, tw_path_base(a->path).data);
    struct tw_str folder_b = tw_str_between(b->path, tw_path_base(b->path).data);

    return strcmp(a->uuid.text, b->uuid.text) == 0 ||
           (strcmp(a->name, b->name) == 0 && tw_str_equal(folder_a, folder_b));
}

static bool record_trace(struct tw_workspace *workspace, const struct tw_trace_row *row,
                         struct tw_trace_row *trace, struct tw_error *err)
{
    for (size_t i = 0; i < workspace->traces.count; i++) {
        const struct tw_trace_row *known = &workspace->traces.items[i];

        if (clashes(known, row))
            return copy_row(trace, known, err) &&
                   (strcmp(known->path, row->path) == 0 ||
                    tw_fail(err, TW_ERR_CONFLICT,
                            "The trace name '%.200s' is taken by another trace in that folder",
                            row->name));
    }
    if (!append_row(&workspace->traces, row, err))
        return false;
    if (tw_catalog_add_trace(workspace->catalog, row, err))
        return copy_row(trace, row, err);
    tw_trace_row_free(&workspace->traces.items[--workspace->traces.count]);
    return false;
}

bool tw_workspace_add_trace(struct tw_workspace *workspace, const char *path, const char *name,
                            struct tw_trace_row *trace, struct tw_error *err)
{
    struct tw_buffer key = { 0 };
    struct tw_path canonical;

    if (!tw_path_resolve(&canonical, path, err) || (name && !check_name(name, err)) ||
        !tw_reader_find(canonical.text, err))
        return false;
    tw_buffer_printf(&key, "%s/%.*s", canonical.text,
                     TW_STR_ARG(name ? tw_str_of(name) : tw_path_base(path)));
    bool ok = tw_buffer_check(&key, err);

    if (ok) {
        char *kept_name = (char *)key.data + strlen(canonical.text) + 1;
        struct tw_trace_row row = { tw_uuid_from_name(tw_buffer_str(&key)), kept_name,
                                    canonical.text };

        pthread_mutex_lock(&workspace->lock);
        ok = record_trace(workspace, &row, trace, err);
        pthread_mutex_unlock(&workspace->lock);
    }
    tw_buffer_free(&key);
    return ok;
}

bool tw_workspace_get_trace(struct tw_workspace *workspace, const char *uuid,
                            struct tw_trace_row *trace, struct tw_error *err)
{
    pthread_mutex_lock(&workspace->lock);
    const struct tw_trace_row *row = find_trace(workspace, uuid, err);
    bool ok = row && copy_row(trace, row, err);

    pthread_mutex_unlock(&workspace->lock);
    return ok;
}

bool tw_workspace_list_traces(struct tw_workspace *workspace, tw_trace_rows *traces,
                              struct tw_error *err)
{
    bool ok = true;

    pthread_mutex_lock(&workspace->lock);
    for (size_t i = 0; ok && i < workspace->traces.count; i++)
        ok = append_row(traces, &workspace->traces.items[i], err);
    pthread_mutex_unlock(&workspace->lock);
    return ok;
}

static bool unrecord_trace(struct tw_workspace *workspace, struct tw_trace_row *row,
                           struct tw_error *err)
{
    for (size_t i = 0; i < workspace->experiments.count; i++) {
        if (lists_trace(workspace->experiments.items[i], row->uuid.text))
            return tw_fail(err, TW_ERR_CONFLICT, "The trace is in use by the experiment '%.200s'",
                           workspace->experiments.items[i]->name);
    }
    if (!tw_catalog_remove_trace(workspace->catalog, row->uuid.text, err))
        return false;
    tw_trace_row_free(row);
    tw_array_remove(&workspace->traces, (size_t)(row - workspace->traces.items));
    return true;
}

bool tw_workspace_remove_trace(struct tw_workspace *workspace, const char *uuid,
                               struct tw_trace_row *trace, struct tw_error *err)
{
    pthread_mutex_lock(&workspace->lock);
    struct tw_trace_row *row = find_trace(workspace, uuid, err);
    bool ok = row && copy_row(trace, row, err) && unrecord_trace(workspace, row, err);
    bool forget = ok;

    for (size_t i = 0; forget && i < workspace->traces.count; i++)
        forget = strcmp(workspace->traces.items[i].path, trace->path) != 0;
    pthread_mutex_unlock(&workspace->lock);
    if (forget)
        tw_engine_forget(workspace->engine, trace->path);
    return ok;
}

static bool have_same_traces(const struct tw_experiment *a, const struct tw_experiment *b)
{
    bool same = a->trace_count == b->trace_count;

    for (size_t i = 0; same && i < a->trace_count; i++)
        same = lists_trace(b, a->traces[i].uuid.text);
    return same;
}

static bool record_experiment(struct tw_workspace *workspace, struct tw_experiment *wanted,
                              struct tw_experiment **in_the_way, struct tw_error *err)
{
    struct tw_experiment **known = find_experiment(workspace, wanted->uuid.text, err);
    struct tw_uuid uuids[TW_MAX_EXPERIMENT_TRACES];

    if (known && have_same_traces(*known, wanted))
        return true;
    if (known) {
        *in_the_way = tw_experiment_retain(*known);
        return tw_fail(err, TW_ERR_CONFLICT,
                       "The experiment name '%.200s' is taken by one with other traces",
                       wanted->name);
    }
    for (size_t i = 0; i < wanted->trace_count; i++)
        uuids[i] = wanted->traces[i].uuid;
    struct tw_experiment_row row = { wanted->uuid,
                                     wanted->name,
                                     { uuids, wanted->trace_count, 0 } };

    if (!tw_array_reserve(&workspace->experiments, workspace->experiments.count + 1))
        return tw_fail_memory(err);
    if (!tw_catalog_add_experiment(workspace->catalog, &row, err))
        return false;
    workspace->experiments.items[workspace->experiments.count++] = tw_experiment_retain(wanted);
    return true;
}

/* Opens the experiment if it is closed, or if it is still the `outdated` one. */
static struct tw_experiment *get_open(struct tw_workspace *workspace, const char *uuid,
                                      const struct tw_experiment *outdated, struct tw_error *err)
{
    struct tw_experiment *replaced = NULL;
    struct tw_experiment *experiment = NULL;

    pthread_mutex_lock(&workspace->lock);
    struct tw_experiment **known = find_experiment(workspace, uuid, err);

    if (known && (*known)->is_open && *known != outdated) {
        experiment = tw_experiment_retain(*known);
    } else if (known && (experiment = remake(*known, workspace->engine, err))) {
        atomic_store(&experiment->cancel, workspace->cancelled);
        replaced = *known;
        *known = tw_experiment_retain(experiment);
    }
    pthread_mutex_unlock(&workspace->lock);
    tw_experiment_release(replaced);
    return experiment;
}

/* Sources are looked at without the lock, since a file system can be slow. */
static struct tw_experiment *get_fresh(struct tw_workspace *workspace, const char *uuid,
                                       bool insist, struct tw_error *err)
{
    struct tw_experiment *experiment = get_open(workspace, uuid, NULL, err);
    bool outdated = false;

    for (size_t i = 0; experiment && i < experiment->trace_count; i++)
        outdated |= tw_index_is_outdated(experiment->traces[i].index, insist);
    if (!outdated)
        return experiment;
    struct tw_experiment *fresh = get_open(workspace, uuid, experiment, err);

    tw_experiment_release(experiment);
    return fresh;
}

bool tw_workspace_add_experiment(struct tw_workspace *workspace, const char *name,
                                 const tw_uuids *traces, struct tw_experiment **experiment,
                                 struct tw_error *err)
{
    *experiment = NULL;
    if (!check_name(name, err))
        return false;
    pthread_mutex_lock(&workspace->lock);
    struct tw_experiment *wanted = describe(workspace, name, traces, err);
    bool ok = wanted && record_experiment(workspace, wanted, experiment, err);

    pthread_mutex_unlock(&workspace->lock);
    if (ok)
        *experiment = get_fresh(workspace, wanted->uuid.text, true, err);
    tw_experiment_release(wanted);
    return ok && *experiment;
}

struct tw_experiment *tw_workspace_get_experiment(struct tw_workspace *workspace, const char *uuid,
                                                  bool refresh, struct tw_error *err)
{
    return refresh ? get_fresh(workspace, uuid, false, err) : get_open(workspace, uuid, NULL, err);
}

bool tw_workspace_list_experiments(struct tw_workspace *workspace, tw_experiments *experiments,
                                   struct tw_error *err)
{
    pthread_mutex_lock(&workspace->lock);
    bool ok = tw_array_reserve(experiments, experiments->count + workspace->experiments.count) ||
              tw_fail_memory(err);

    for (size_t i = 0; ok && i < workspace->experiments.count; i++)
        experiments->items[experiments->count++] =
            tw_experiment_retain(workspace->experiments.items[i]);
    pthread_mutex_unlock(&workspace->lock);
    return ok;
}

struct tw_experiment *tw_workspace_remove_experiment(struct tw_workspace *workspace,
                                                     const char *uuid, struct tw_error *err)
{
    pthread_mutex_lock(&workspace->lock);
    struct tw_experiment **known = find_experiment(workspace, uuid, err);
    struct tw_experiment *closed = known ? remake(*known, NULL, err) : NULL;
    bool ok = closed && tw_catalog_remove_experiment(workspace->catalog, closed->uuid.text, err);
    struct tw_experiment *dropped = ok ? *known : closed;

    if (ok) {
        atomic_store(&dropped->cancel, true);
        tw_array_remove(&workspace->experiments, (size_t)(known - workspace->experiments.items));
    }
    pthread_mutex_unlock(&workspace->lock);
    tw_experiment_release(dropped);
    return ok ? closed : NULL;
}
