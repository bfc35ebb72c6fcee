/* A configuration's folder is made before its row in the catalog and removed after it, so a crash
 * in between leaves a folder that nothing refers to. */
#include "analyses/engine/folder.h"
#include "analyses/workspace/workspace_state.h"

struct sweep {
    struct tw_workspace *workspace;
    tw_uuids kept;
};

static bool keep_config(void *context, const struct tw_config_row *row, struct tw_error *err)
{
    return tw_array_push(&((struct sweep *)context)->kept, row->id) || tw_fail_memory(err);
}

static bool remove_unless_kept(void *context, const char *path, const struct tw_uuid *name,
                               struct tw_error *err)
{
    const tw_uuids *kept = &((struct sweep *)context)->kept;

    (void)err;
    for (size_t i = 0; i < kept->count; i++) {
        if (strcmp(kept->items[i].text, name->text) == 0)
            return true;
    }
    tw_remove_tree(path);
    return true;
}

/* At the top are the folders of experiments, and those of the whole server's configurations. */
static bool sweep_top(void *context, const char *path, const struct tw_uuid *name,
                      struct tw_error *err)
{
    struct tw_workspace *workspace = ((struct sweep *)context)->workspace;
    struct sweep inner = { workspace };

    if (!tw_workspace_find_experiment(workspace, name->text, err))
        return remove_unless_kept(context, path, name, err);
    bool ok = tw_catalog_each_config(workspace->catalog, name->text, keep_config, &inner, err) &&
              tw_folder_each_uuid(path, remove_unless_kept, &inner, err);

    free(inner.kept.items);
    return ok;
}

void tw_workspace_remove_leftovers(struct tw_workspace *workspace)
{
    struct sweep top = { workspace };
    struct tw_error harmless;

    if (tw_catalog_each_config(workspace->catalog, NULL, keep_config, &top, &harmless))
        tw_folder_each_uuid(workspace->configs_folder.text, sweep_top, &top, &harmless);
    free(top.kept.items);
}
