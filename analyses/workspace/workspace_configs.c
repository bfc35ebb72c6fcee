/* Configurations and bookmarks. The catalog is their only list; an open experiment has a copy of
 * its configurations, and is made anew whenever they change. */
#include "analyses/workspace/alignment.h"
#include "analyses/workspace/outputs.h"
#include "analyses/workspace/time_offset.h"
#include "analyses/workspace/workspace_state.h"

struct loader {
    tw_configs *configs;
    const struct tw_config_type *type; /* Of those wanted, or NULL for any that this build has. */
    size_t trace_count;
    struct tw_path folder;
};

static bool load_config(void *context, const struct tw_config_row *row, struct tw_error *err)
{
    struct loader *loader = context;
    const struct tw_config_type *type =
        loader->type ? loader->type : tw_config_type_find(row->type);

    if (!type || strcmp(type->id, row->type) != 0)
        return true;
    struct tw_config *config =
        tw_config_create(type, row, loader->trace_count, loader->folder.text, err);

    if (!config || tw_array_push(loader->configs, config))
        return config;
    tw_config_release(config);
    return tw_fail_memory(err);
}

static bool load_shared(struct tw_workspace *workspace, const struct tw_config_type *type,
                        tw_configs *configs, struct tw_error *err)
{
    struct loader loader = { configs, type, 0, workspace->configs_folder };

    return tw_catalog_each_config(workspace->catalog, NULL, load_config, &loader, err);
}

struct implied {
    struct tw_config_sink sink;
    struct loader loader;
};

static bool add_implied(struct tw_config_sink *sink, const struct tw_config *config,
                        struct tw_error *err)
{
    struct loader *loader = &((struct implied *)sink)->loader;
    char *parameters = json_dumps(config->parameters, JSON_COMPACT);
    struct tw_config_row row = { config->id, config->type->id, config->name, config->description,
                                 "",         parameters };

    loader->type = config->type;
    bool ok = parameters ? load_config(loader, &row, err) : tw_fail_memory(err);

    free(parameters);
    return ok;
}

static bool load_implied(struct tw_workspace *workspace, const struct loader *loader,
                         struct tw_error *err)
{
    struct implied implied = { { add_implied }, *loader };
    bool ok = true;

    for (size_t i = 0; ok && i < tw_analysis_count; i++) {
        const struct tw_config_type *type = tw_analyses[i]->shared_type;
        tw_configs shared = { 0 };

        ok = !type || !type->imply ||
             (load_shared(workspace, type, &shared, err) &&
              type->imply(shared.items, shared.count, &implied.sink, err));
        tw_configs_free(&shared);
    }
    return ok;
}

/* True if the traces, and their places on the axis, are those of `previous`. */
static bool set_axis(struct tw_experiment *experiment, const struct tw_experiment *previous)
{
    bool same_indexes = true;
    bool same_offsets = true;

    experiment->alignment_mode = tw_alignment_mode_of(experiment);
    for (size_t i = 0; i < experiment->trace_count; i++) {
        struct tw_trace *trace = &experiment->traces[i];

        trace->user_offset_ns = tw_time_offset_of(experiment, trace);
        same_indexes &= trace->index == previous->traces[i].index;
        same_offsets &= trace->user_offset_ns == previous->traces[i].user_offset_ns;
    }
    if (same_indexes) {
        tw_alignment_release(experiment->alignment);
        experiment->alignment = tw_alignment_retain(previous->alignment);
    }
    return same_indexes && same_offsets && experiment->alignment_mode == previous->alignment_mode;
}

bool tw_workspace_configure(struct tw_workspace *workspace, struct tw_experiment *experiment,
                            const struct tw_experiment *previous, struct tw_error *err)
{
    struct loader loader = { &experiment->configs, NULL, experiment->trace_count, { "" } };

    if (!tw_path_format(&loader.folder, err, "%s/%s", workspace->configs_folder.text,
                        experiment->uuid.text) ||
        !tw_catalog_each_config(workspace->catalog, experiment->uuid.text, load_config, &loader,
                                err) ||
        !load_implied(workspace, &loader, err))
        return false;
    experiment->builders = workspace->builders;
    bool same_traces = set_axis(experiment, previous);

    for (size_t i = 0; i < previous->configs.count; i++) {
        struct tw_config *old = previous->configs.items[i];
        struct tw_config **same = tw_configs_find(&experiment->configs, old->id.text);

        if (same && same_traces && json_equal((*same)->parameters, old->parameters) &&
            strcmp((*same)->description, old->description) == 0) {
            tw_config_release(*same);
            *same = tw_config_retain(old);
        } else {
            tw_config_retire(old, !same);
        }
    }
    return true;
}

static bool check_room(size_t count, struct tw_error *err)
{
    return count < TW_MAX_CONFIGS ||
           tw_fail(err, TW_ERR_INVALID, "There are already %d configurations; delete one first",
                   TW_MAX_CONFIGS);
}

static bool put_row(struct tw_workspace *workspace, const char *experiment,
                    const struct tw_config *config, struct tw_error *err)
{
    char *parameters = json_dumps(config->parameters, JSON_COMPACT);
    struct tw_config_row row = { config->id,          config->type->id, config->name,
                                 config->description, config->parent,   parameters };
    bool ok = parameters ? tw_catalog_put_config(workspace->catalog, experiment, &row, err)
                         : tw_fail_memory(err);

    free(parameters);
    return ok;
}

static bool check_new_name(const tw_configs *configs, const struct tw_config *config,
                           struct tw_error *err)
{
    for (size_t i = 0; i < configs->count; i++) {
        if (strcmp(configs->items[i]->name, config->name) == 0 &&
            strcmp(configs->items[i]->parent, config->parent) == 0)
            return tw_fail(err, TW_ERR_INVALID,
                           "The name '%.200s' is taken by another configuration of this output",
                           config->name);
    }
    return true;
}

/* With those that were made from its outputs, whose ids end with its own. */
static bool list_with_descendants(const tw_configs *configs, const struct tw_uuid *id,
                                  tw_uuids *ids)
{
    bool ok = tw_array_push(ids, *id);

    for (size_t i = 0; ok && i < configs->count; i++) {
        if (tw_str_ends(tw_str_of(configs->items[i]->parent), tw_str_of(id->text)))
            ok = list_with_descendants(configs, &configs->items[i]->id, ids);
    }
    return ok;
}

static bool add_row(struct tw_workspace *workspace, const struct tw_experiment *experiment,
                    const struct tw_config *config, struct tw_error *err)
{
    size_t count = 0;

    for (size_t i = 0; i < experiment->configs.count; i++)
        count += !tw_config_is_implied(experiment->configs.items[i]);
    return check_room(count, err) && check_new_name(&experiment->configs, config, err) &&
           put_row(workspace, experiment->uuid.text, config, err);
}

static bool update_row(struct tw_workspace *workspace, const struct tw_experiment *experiment,
                       const struct tw_config *config, struct tw_error *err)
{
    if (!tw_configs_find(&experiment->configs, config->id.text))
        return tw_fail(err, TW_ERR_NOT_FOUND, "'%.200s' has been deleted", config->name);
    return put_row(workspace, experiment->uuid.text, config, err);
}

static bool remove_row(struct tw_workspace *workspace, const struct tw_experiment *experiment,
                       const struct tw_config *config, struct tw_error *err)
{
    tw_uuids ids = { 0 };
    bool ok =
        (list_with_descendants(&experiment->configs, &config->id, &ids) || tw_fail_memory(err)) &&
        tw_catalog_remove_configs(workspace->catalog, &ids, err);

    free(ids.items);
    return ok;
}

static bool change_configs(struct tw_workspace *workspace, const char *uuid,
                           bool (*change)(struct tw_workspace *, const struct tw_experiment *,
                                          const struct tw_config *, struct tw_error *),
                           const struct tw_config *config, struct tw_error *err)
{
    pthread_mutex_lock(&workspace->lock);
    struct tw_experiment **known = tw_workspace_find_experiment(workspace, uuid, err);
    struct tw_experiment *replaced = known && change(workspace, *known, config, err)
                                         ? tw_workspace_reopen(workspace, known, err)
                                         : NULL;
    bool ok = replaced;

    pthread_mutex_unlock(&workspace->lock);
    tw_experiment_release(replaced);
    return ok;
}

bool tw_workspace_add_config(struct tw_workspace *workspace, const char *experiment,
                             const struct tw_config *config, struct tw_error *err)
{
    return change_configs(workspace, experiment, add_row, config, err);
}

bool tw_workspace_update_config(struct tw_workspace *workspace, const char *experiment,
                                const struct tw_config *config, struct tw_error *err)
{
    return change_configs(workspace, experiment, update_row, config, err);
}

bool tw_workspace_config_folder(const struct tw_workspace *workspace, const char *experiment,
                                const struct tw_uuid *id, struct tw_path *folder,
                                struct tw_error *err)
{
    return tw_path_format(folder, err, "%s/%s/%s", workspace->configs_folder.text, experiment,
                          id->text);
}

bool tw_workspace_remove_config(struct tw_workspace *workspace, const char *experiment,
                                const struct tw_uuid *id, struct tw_error *err)
{
    return change_configs(workspace, experiment, remove_row, &(struct tw_config){ .id = *id }, err);
}

/* With the lock held, which it gives up. If the configurations of `type` were `changed`, open
 * experiments get those that they now imply. */
static bool spread_and_unlock(struct tw_workspace *workspace, const struct tw_config_type *type,
                              bool changed, struct tw_error *err)
{
    tw_experiments replaced = { 0 };
    bool ok = changed &&
              (tw_array_reserve(&replaced, workspace->experiments.count) || tw_fail_memory(err));

    for (size_t i = 0; ok && type->imply && i < workspace->experiments.count; i++) {
        struct tw_experiment **known = &workspace->experiments.items[i];

        if ((*known)->is_open)
            ok = (replaced.items[replaced.count++] = tw_workspace_reopen(workspace, known, err));
    }
    pthread_mutex_unlock(&workspace->lock);
    for (size_t i = 0; i < replaced.count; i++)
        tw_experiment_release(replaced.items[i]);
    free(replaced.items);
    return ok;
}

bool tw_workspace_list_shared_configs(struct tw_workspace *workspace,
                                      const struct tw_config_type *type, tw_configs *configs,
                                      struct tw_error *err)
{
    pthread_mutex_lock(&workspace->lock);
    bool ok = load_shared(workspace, type, configs, err);

    pthread_mutex_unlock(&workspace->lock);
    return ok;
}

bool tw_workspace_put_shared_config(struct tw_workspace *workspace, const struct tw_config *config,
                                    struct tw_error *err)
{
    tw_configs configs = { 0 };

    pthread_mutex_lock(&workspace->lock);
    bool ok = load_shared(workspace, config->type, &configs, err) &&
              (tw_configs_find(&configs, config->id.text) || check_room(configs.count, err)) &&
              put_row(workspace, NULL, config, err);

    ok = spread_and_unlock(workspace, config->type, ok, err);
    tw_configs_free(&configs);
    return ok;
}

bool tw_workspace_remove_shared_config(struct tw_workspace *workspace,
                                       const struct tw_config *config, struct tw_error *err)
{
    struct tw_uuid id = config->id;

    pthread_mutex_lock(&workspace->lock);
    bool ok = tw_catalog_remove_configs(workspace->catalog, &(tw_uuids){ &id, 1, 1 }, err);

    return spread_and_unlock(workspace, config->type, ok, err);
}

bool tw_workspace_with_catalog(struct tw_workspace *workspace, const char *experiment,
                               bool (*use)(void *context, struct tw_catalog *catalog,
                                           const char *experiment, struct tw_error *err),
                               void *context, struct tw_error *err)
{
    pthread_mutex_lock(&workspace->lock);
    struct tw_experiment **known = tw_workspace_find_experiment(workspace, experiment, err);
    bool ok = known && use(context, workspace->catalog, (*known)->uuid.text, err);

    pthread_mutex_unlock(&workspace->lock);
    return ok;
}
