#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>

#include "analyses/workspace/workspace_state.h"
#include "base/hash.h"
#include "storage/catalog/version.h"

/* Loading an index that exists takes milliseconds. Past this, the client is told RUNNING. */
enum { LOAD_PATIENCE_MS = 2000 };

struct tw_experiment **tw_workspace_find_experiment(struct tw_workspace *workspace,
                                                    const char *uuid, struct tw_error *err)
{
    for (size_t i = 0; i < workspace->experiments.count; i++) {
        if (strcasecmp(workspace->experiments.items[i]->uuid.text, uuid) == 0)
            return &workspace->experiments.items[i];
    }
    tw_error_set(err, TW_ERR_NOT_FOUND, "No such experiment: %.100s", uuid);
    return NULL;
}

static struct tw_experiment **find_named(struct tw_workspace *workspace, const char *name)
{
    for (size_t i = 0; i < workspace->experiments.count; i++) {
        if (strcmp(workspace->experiments.items[i]->name, name) == 0)
            return &workspace->experiments.items[i];
    }
    return NULL;
}

/* A closed experiment of the row's traces, each once. */
static struct tw_experiment *describe(struct tw_workspace *workspace,
                                      const struct tw_experiment_row *described,
                                      struct tw_error *err)
{
    const tw_uuids *uuids = &described->traces;
    size_t count = 0;

    if (uuids->count == 0 || uuids->count > TW_MAX_EXPERIMENT_TRACES) {
        tw_error_set(err, TW_ERR_INVALID, "An experiment must have from 1 to %d traces",
                     TW_MAX_EXPERIMENT_TRACES);
        return NULL;
    }
    struct tw_trace_row *rows = tw_alloc(uuids->count, sizeof *rows, err);
    bool ok = rows;

    for (size_t i = 0; ok && i < uuids->count; i++) {
        const struct tw_trace_row *row =
            tw_workspace_find_trace(workspace, uuids->items[i].text, err);
        size_t earlier = 0;

        ok = row;
        while (ok && earlier < count && rows[earlier].name != row->name)
            earlier++;
        if (ok && earlier == count)
            rows[count++] = *row;
    }
    struct tw_experiment *experiment =
        ok ? tw_experiment_create(described, rows, count, NULL, err) : NULL;

    free(rows);
    return experiment;
}

static bool load_experiment(void *context, const struct tw_experiment_row *row,
                            struct tw_error *err)
{
    struct tw_workspace *workspace = context;
    struct tw_experiment *experiment = describe(workspace, row, err);

    if (!experiment || tw_array_push(&workspace->experiments, experiment))
        return experiment;
    tw_experiment_release(experiment);
    return tw_fail_memory(err);
}

static bool load(struct tw_workspace *workspace, const char *data_folder, struct tw_error *err)
{
    struct tw_path catalog;

    if (!tw_make_folders(data_folder, err) ||
        !tw_path_format(&catalog, err, "%s/" TW_CATALOG_FILE, data_folder) ||
        !tw_path_format(&workspace->configs_folder, err, "%s/configurations", data_folder))
        return false;
    workspace->folder_lock = open(data_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (workspace->folder_lock < 0 || flock(workspace->folder_lock, LOCK_EX | LOCK_NB) != 0) {
        if (errno == EWOULDBLOCK)
            return tw_fail(err, TW_ERR_CONFLICT, "another server is using the data folder '%s'",
                           data_folder);
        return tw_fail_errno(err, TW_ERR_IO, "cannot lock the data folder '%s'", data_folder);
    }
    workspace->catalog = tw_catalog_open(catalog.text, err);
    workspace->library.catalog = workspace->catalog ? tw_catalog_open(catalog.text, err) : NULL;
    return workspace->library.catalog &&
           tw_catalog_list_traces(workspace->catalog, &workspace->traces, err) &&
           tw_catalog_each_experiment(workspace->catalog, load_experiment, workspace, err);
}

struct tw_workspace *tw_workspace_open(const char *data_folder, struct tw_engine *engine,
                                       struct tw_error *err)
{
    struct tw_workspace *workspace = tw_alloc(1, sizeof *workspace, err);

    if (!workspace)
        return NULL;
    pthread_mutex_init(&workspace->lock, NULL);
    pthread_mutex_init(&workspace->library.lock, NULL);
    workspace->engine = engine;
    workspace->folder_lock = -1;
    workspace->builders = tw_builders_create(err);
    if (workspace->builders && load(workspace, data_folder, err)) {
        tw_workspace_remove_leftovers(workspace);
        return workspace;
    }
    tw_workspace_close(workspace);
    return NULL;
}

void tw_workspace_close(struct tw_workspace *workspace)
{
    if (!workspace)
        return;
    tw_workspace_stop_upkeep(workspace);
    tw_workspace_store_outcomes(workspace);
    tw_catalog_close(workspace->library.catalog);
    pthread_mutex_destroy(&workspace->library.lock);
    tw_builders_destroy(workspace->builders);
    for (size_t i = 0; i < workspace->experiments.count; i++)
        tw_experiment_release(workspace->experiments.items[i]);
    free(workspace->experiments.items);
    tw_trace_rows_free(&workspace->traces);
    tw_catalog_close(workspace->catalog);
    tw_close(workspace->folder_lock);
    pthread_mutex_destroy(&workspace->lock);
    free(workspace);
}

void tw_workspace_cancel_queries(struct tw_workspace *workspace)
{
    pthread_mutex_lock(&workspace->lock);
    for (size_t i = 0; i < workspace->experiments.count; i++) {
        tw_workspace_collect_outcomes(workspace, workspace->experiments.items[i]);
        tw_experiment_cancel(workspace->experiments.items[i], false);
    }
    workspace->cancelled = true;
    pthread_mutex_unlock(&workspace->lock);
    tw_builders_stop(workspace->builders);
}

bool tw_check_name(const char *name, struct tw_error *err)
{
    if (!*name || strlen(name) > TW_MAX_NAME_BYTES)
        return tw_fail(err, TW_ERR_INVALID, "A name must have from 1 to %d bytes",
                       TW_MAX_NAME_BYTES);
    return true;
}

static bool have_same_traces(const struct tw_experiment *a, const struct tw_experiment *b)
{
    bool same = a->trace_count == b->trace_count;

    for (size_t i = 0; same && i < a->trace_count; i++)
        same = tw_experiment_has_trace(b, a->traces[i].uuid.text);
    return same;
}

/* The number in "base(NUMBER)", 0 for "base" itself, or -1 for any other name. */
static int64_t copy_number(const char *name, const char *base)
{
    struct tw_str rest = tw_str_of(name);
    int64_t number = 0;

    if (!tw_str_take(&rest, tw_str_of(base)) ||
        (rest.size && !(tw_str_take_char(&rest, '(') && tw_str_take_digits(&rest, &number) &&
                        tw_str_equal(rest, TW_STR(")")))))
        return -1;
    return number < INT64_MAX ? number : -1;
}

/* Gives one whose name is taken that of a copy with the same traces, or else of the next copy. */
static bool rename_as_copy(struct tw_workspace *workspace, struct tw_experiment *wanted,
                           struct tw_error *err)
{
    int64_t number = 1;
    char *name;

    for (size_t i = 0; i < workspace->experiments.count; i++) {
        const struct tw_experiment *known = workspace->experiments.items[i];
        int64_t its_number = copy_number(known->name, wanted->name);

        if (its_number > 0 && have_same_traces(known, wanted)) {
            number = its_number;
            break;
        }
        number = TW_MAX(number, its_number + 1);
    }
    if (asprintf(&name, "%s(%" PRId64 ")", wanted->name, number) < 0)
        return tw_fail_memory(err);
    free(wanted->name);
    wanted->name = name;
    return true;
}

/* A server that is too busy to open it records nothing. */
static bool record_experiment(struct tw_workspace *workspace, struct tw_experiment *wanted,
                              const struct tw_new_experiment *terms,
                              struct tw_experiment **in_the_way, struct tw_experiment **displaced,
                              struct tw_error *err)
{
    struct tw_experiment **known = find_named(workspace, wanted->name);
    struct tw_uuid uuids[TW_MAX_EXPERIMENT_TRACES];
    uint64_t contents = 0; /* A sum, since the order of the traces makes no other experiment. */

    if (known && terms->renames && !have_same_traces(*known, wanted)) {
        if (!rename_as_copy(workspace, wanted, err))
            return false;
        known = find_named(workspace, wanted->name);
    }
    if (known && have_same_traces(*known, wanted)) {
        wanted->uuid = (*known)->uuid;
        return true;
    }
    if (known) {
        *in_the_way = tw_experiment_retain(*known);
        return tw_fail(err, TW_ERR_CONFLICT,
                       "The experiment name '%.200s' is taken by one with other traces",
                       wanted->name);
    }
    for (size_t i = 0; i < wanted->trace_count; i++) {
        uuids[i] = wanted->traces[i].uuid;
        contents += tw_hash(tw_str_of(uuids[i].text), TW_HASH_STABLE);
    }
    struct tw_experiment_row row = { .name = wanted->name,
                                     .traces = { uuids, wanted->trace_count, 0 } };

    if (!tw_array_reserve(&workspace->experiments, workspace->experiments.count + 1))
        return tw_fail_memory(err);
    if (!tw_workspace_make_room(workspace, displaced, err) ||
        !tw_catalog_add_experiment(workspace->catalog, &row,
                                   tw_label_integer((int64_t)contents).text, terms->owner, err))
        return false;
    wanted->uuid = row.uuid;
    workspace->experiments.items[workspace->experiments.count++] = tw_experiment_retain(wanted);
    return true;
}

struct tw_experiment *tw_workspace_reopen(struct tw_workspace *workspace,
                                          struct tw_experiment **known, struct tw_error *err)
{
    struct tw_experiment *replaced = *known;
    struct tw_experiment *experiment = tw_experiment_remake(replaced, workspace->engine, err);

    if (!experiment || !tw_workspace_configure(workspace, experiment, replaced, err)) {
        tw_experiment_release(experiment);
        return NULL;
    }
    tw_workspace_collect_outcomes(workspace, replaced);
    tw_experiment_succeed(experiment, replaced);
    if (workspace->cancelled)
        tw_experiment_cancel(experiment, false);
    *known = experiment;
    return replaced;
}

/* With the lock held, which it gives up. Opens the experiment if it is closed, or if it is still
 * the `outdated` one. */
static struct tw_experiment *open_and_unlock(struct tw_workspace *workspace, const char *uuid,
                                             const struct tw_experiment *outdated,
                                             struct tw_error *err)
{
    struct tw_experiment **known = tw_workspace_find_experiment(workspace, uuid, err);
    struct tw_experiment *displaced = NULL;
    struct tw_experiment *replaced = NULL;
    bool ok = known && ((*known)->is_open || tw_workspace_make_room(workspace, &displaced, err));

    if (ok && (!(*known)->is_open || *known == outdated)) {
        replaced = tw_workspace_reopen(workspace, known, err);
        ok = replaced;
    }
    struct tw_experiment *experiment = ok ? tw_experiment_retain(*known) : NULL;

    pthread_mutex_unlock(&workspace->lock);
    tw_experiment_release(replaced);
    tw_experiment_release(displaced);
    int64_t until_ms = tw_engine_now_ms() + LOAD_PATIENCE_MS;

    for (size_t i = 0; experiment && i < experiment->trace_count; i++)
        tw_index_wait_for_load(experiment->traces[i].index, until_ms);
    return experiment;
}

static struct tw_experiment *get_open(struct tw_workspace *workspace, const char *uuid,
                                      const struct tw_experiment *outdated, struct tw_error *err)
{
    pthread_mutex_lock(&workspace->lock);
    return open_and_unlock(workspace, uuid, outdated, err);
}

/* Takes over `experiment`, which may be NULL. Sources are looked at without the lock, since a file
 * system can be slow. */
static struct tw_experiment *freshen(struct tw_workspace *workspace,
                                     struct tw_experiment *experiment, bool insist,
                                     struct tw_error *err)
{
    bool outdated = false;

    for (size_t i = 0; experiment && i < experiment->trace_count; i++)
        outdated |= tw_index_is_outdated(experiment->traces[i].index, insist);
    if (!outdated)
        return experiment;
    struct tw_experiment *fresh = get_open(workspace, experiment->uuid.text, experiment, err);

    tw_experiment_release(experiment);
    return fresh;
}

bool tw_workspace_add_experiment(struct tw_workspace *workspace,
                                 const struct tw_new_experiment *wanted,
                                 struct tw_experiment **experiment, struct tw_error *err)
{
    struct tw_experiment *displaced = NULL;

    *experiment = NULL;
    if (!tw_check_name(wanted->name, err))
        return false;
    pthread_mutex_lock(&workspace->lock);
    struct tw_experiment *made = describe(
        workspace,
        &(struct tw_experiment_row){ .name = (char *)wanted->name, .traces = wanted->traces }, err);
    bool ok = made && record_experiment(workspace, made, wanted, experiment, &displaced, err);

    if (ok)
        *experiment =
            freshen(workspace, open_and_unlock(workspace, made->uuid.text, NULL, err), true, err);
    else
        pthread_mutex_unlock(&workspace->lock);
    tw_experiment_release(displaced);
    tw_experiment_release(made);
    return ok && *experiment;
}

struct tw_experiment *tw_workspace_get_experiment(struct tw_workspace *workspace, const char *uuid,
                                                  bool refresh, struct tw_error *err)
{
    struct tw_experiment *experiment = get_open(workspace, uuid, NULL, err);

    return refresh ? freshen(workspace, experiment, false, err) : experiment;
}

static bool needs_repair(const struct tw_experiment *experiment, bool in_doubt)
{
    bool needs = false;

    for (size_t i = 0; i < experiment->trace_count; i++) {
        if (in_doubt)
            tw_index_doubt(experiment->traces[i].index);
        needs |= tw_index_needs_repair(experiment->traces[i].index);
    }
    return needs;
}

void tw_workspace_repair(struct tw_workspace *workspace, const struct tw_experiment *experiment,
                         struct tw_error *failure)
{
    bool is_corrupt = failure->code == TW_ERR_CORRUPT;

    /* What fails to be built from a damaged file is reported as unreadable. */
    if (!experiment || !experiment->is_open ||
        (!is_corrupt && failure->code != TW_ERR_UNREADABLE) ||
        !(needs_repair(experiment, false) || (is_corrupt && needs_repair(experiment, true))))
        return;
    while (experiment->original)
        experiment = experiment->original;
    struct tw_experiment *mended = get_open(workspace, experiment->uuid.text, experiment, failure);

    if (!mended)
        return;
    tw_experiment_release(mended);
    tw_error_set(failure, TW_ERR_PENDING, "a damaged index is being built again");
    /* Another request may have had it done already, and then no task is left to say so. */
    tw_engine_announce_change(workspace->engine);
}

struct tw_experiment *tw_workspace_get_baseline(struct tw_workspace *workspace, const char *name,
                                                struct tw_error *err)
{
    struct tw_experiment *experiment = get_open(workspace, name, NULL, err);

    if (!experiment && err->code == TW_ERR_NOT_FOUND) {
        pthread_mutex_lock(&workspace->lock);
        struct tw_experiment **named = find_named(workspace, name);

        experiment = open_and_unlock(workspace, named ? (*named)->uuid.text : "", NULL, err);
    }
    if (!experiment && err->code == TW_ERR_NOT_FOUND)
        tw_error_set(err, TW_ERR_NOT_FOUND, "No such experiment for the baseline: %.200s", name);
    return experiment;
}

bool tw_workspace_list_experiments(struct tw_workspace *workspace, tw_experiments *experiments,
                                   struct tw_error *err)
{
    pthread_mutex_lock(&workspace->lock);
    bool ok = tw_array_reserve(experiments, experiments->count + workspace->experiments.count) ||
              tw_fail_memory(err);

    for (size_t i = 0; ok && i < workspace->experiments.count; i++) {
        struct tw_experiment *copy = tw_experiment_snapshot(workspace->experiments.items[i], err);

        ok = copy;
        if (ok)
            experiments->items[experiments->count++] = copy;
    }
    pthread_mutex_unlock(&workspace->lock);
    return ok;
}

/* Nothing can fail once the catalog has changed, so `purged` is given its room first. */
static bool unrecord_experiment(struct tw_workspace *workspace, struct tw_experiment **known,
                                tw_trace_rows *purged, struct tw_error *err)
{
    struct tw_experiment *experiment = *known;
    tw_uuids unused = { 0 };
    bool ok = (!purged || tw_array_reserve(purged, purged->count + experiment->trace_count) ||
               tw_fail_memory(err)) &&
              tw_catalog_remove_experiment(workspace->catalog, experiment->uuid.text,
                                           purged ? &unused : NULL, err);

    if (ok) {
        struct tw_path folder;

        tw_workspace_collect_outcomes(workspace, experiment);
        tw_experiment_cancel(experiment, true);
        if (tw_path_format(&folder, err, "%s/%s", workspace->configs_folder.text,
                           experiment->uuid.text))
            tw_remove_tree(folder.text);
        tw_array_remove(&workspace->experiments, (size_t)(known - workspace->experiments.items));
        if (purged)
            tw_workspace_drop_traces(workspace, &unused, purged);
    }
    free(unused.items);
    return ok;
}

struct tw_experiment *tw_workspace_remove_experiment(struct tw_workspace *workspace,
                                                     const char *uuid, tw_trace_rows *purged,
                                                     struct tw_error *err)
{
    size_t first = purged ? purged->count : 0;

    pthread_mutex_lock(&workspace->lock);
    struct tw_experiment **known = tw_workspace_find_experiment(workspace, uuid, err);
    struct tw_experiment *dropped = known ? *known : NULL;
    struct tw_experiment *closed = known ? tw_experiment_remake(*known, NULL, err) : NULL;
    bool ok = closed && unrecord_experiment(workspace, known, purged, err);

    pthread_mutex_unlock(&workspace->lock);
    tw_experiment_release(ok ? dropped : closed);
    if (!ok)
        return NULL;
    tw_engine_announce_change(workspace->engine); /* For the requests that wait for its index. */
    for (size_t i = first; purged && i < purged->count; i++) {
        if (purged->items[i].folder.text[0])
            tw_engine_forget(workspace->engine, &purged->items[i].folder);
    }
    return closed;
}
