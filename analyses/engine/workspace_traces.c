/* The traces of the workspace. */
#include "analyses/engine/workspace_state.h"
#include "base/confinement.h"
#include "readers/reader.h"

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

bool tw_trace_rows_append(void *rows, const struct tw_trace_row *row, struct tw_error *err)
{
    tw_trace_rows *list = rows;

    if (!tw_array_reserve(list, list->count + 1))
        return tw_fail_memory(err);
    if (!copy_row(&list->items[list->count], row, err))
        return false;
    list->count++;
    return true;
}

struct tw_trace_row *tw_workspace_find_trace(struct tw_workspace *workspace, const char *uuid,
                                             struct tw_error *err)
{
    for (size_t i = 0; i < workspace->traces.count; i++) {
        if (strcasecmp(workspace->traces.items[i].uuid.text, uuid) == 0)
            return &workspace->traces.items[i];
    }
    tw_error_set(err, TW_ERR_NOT_FOUND, "No such trace: %.100s", uuid);
    return NULL;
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
    if (!tw_trace_rows_append(&workspace->traces, row, err))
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

    if (!tw_confined_resolve(&canonical, path, err) || !tw_confinement_check(canonical.text, err) ||
        (name && !tw_check_name(name, err)) || !tw_reader_find(canonical.text, err))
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
    const struct tw_trace_row *row = tw_workspace_find_trace(workspace, uuid, err);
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
        ok = tw_trace_rows_append(traces, &workspace->traces.items[i], err);
    pthread_mutex_unlock(&workspace->lock);
    return ok;
}

static bool unrecord_trace(struct tw_workspace *workspace, struct tw_trace_row *row,
                           struct tw_error *err)
{
    for (size_t i = 0; i < workspace->experiments.count; i++) {
        if (tw_experiment_has_trace(workspace->experiments.items[i], row->uuid.text))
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
    struct tw_trace_row *row = tw_workspace_find_trace(workspace, uuid, err);
    bool ok = row && copy_row(trace, row, err) && unrecord_trace(workspace, row, err);
    bool forget = ok;

    for (size_t i = 0; forget && i < workspace->traces.count; i++)
        forget = strcmp(workspace->traces.items[i].path, trace->path) != 0;
    pthread_mutex_unlock(&workspace->lock);
    if (forget)
        tw_engine_forget(workspace->engine, trace->path);
    return ok;
}
