/* The traces of the workspace. */
#include "analyses/engine/fingerprint.h"
#include "analyses/engine/recording.h"
#include "analyses/workspace/workspace_state.h"
#include "base/os/confinement.h"
#include "readers/common/reader.h"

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

    return strcmp(a->name, b->name) == 0 && tw_str_equal(folder_a, folder_b) &&
           strcmp(a->path, b->path) != 0;
}

static bool insert_trace(struct tw_workspace *workspace, struct tw_trace_row *row,
                         struct tw_trace_arrival arrival, struct tw_error *err)
{
    struct tw_label contents = tw_label_integer((int64_t)tw_origin_of(row->fingerprint));
    struct tw_buffer key = { 0 };

    if (!tw_trace_rows_append(&workspace->traces, row, err))
        return false;
    tw_buffer_printf(&key, "%s/%s", row->path, row->name);
    arrival.key = (const char *)key.data;
    arrival.contents = contents.text;
    bool ok =
        tw_buffer_check(&key, err) && tw_catalog_add_trace(workspace->catalog, row, &arrival, err);

    if (ok)
        tw_array_last(&workspace->traces)->uuid = row->uuid;
    else
        tw_trace_row_free(&workspace->traces.items[--workspace->traces.count]);
    tw_buffer_free(&key);
    return ok;
}

/* `row` has no folder yet if its recording is new. */
static bool record_trace(struct tw_workspace *workspace, struct tw_trace_row *row,
                         const struct tw_trace_arrival *arrival, struct tw_trace_row *trace,
                         struct tw_error *err)
{
    if (!row->folder.text[0])
        row->folder = tw_recording_spare_folder(&workspace->traces, row->path);
    for (size_t i = 0; i < workspace->traces.count; i++) {
        const struct tw_trace_row *known = &workspace->traces.items[i];

        if (strcmp(known->folder.text, row->folder.text) == 0 &&
            strcmp(known->name, row->name) == 0)
            return tw_trace_row_copy(trace, known, err);
        if (clashes(known, row))
            return tw_trace_row_copy(trace, known, err) &&
                   tw_fail(err, TW_ERR_CONFLICT,
                           "The trace name '%.200s' is taken by another trace in that folder",
                           row->name);
    }
    return insert_trace(workspace, row, *arrival, err) && tw_trace_row_copy(trace, row, err);
}

/* Needs the lock. */
static bool list_at_path(const struct tw_workspace *workspace, const char *path,
                         tw_trace_rows *rows, struct tw_error *err)
{
    for (size_t i = 0; i < workspace->traces.count; i++) {
        if (strcmp(workspace->traces.items[i].path, path) == 0 &&
            !tw_trace_rows_append(rows, &workspace->traces.items[i], err))
            return false;
    }
    return true;
}

static bool are_same(const tw_trace_rows *a, const tw_trace_rows *b)
{
    bool same = a->count == b->count;

    for (size_t i = 0; same && i < a->count; i++)
        same = strcmp(a->items[i].uuid.text, b->items[i].uuid.text) == 0;
    return same;
}

/* Gives `row` the folder and the fingerprint of the recording at its path. */
static bool identify(struct tw_workspace *workspace, const tw_trace_rows *listed,
                     struct tw_trace_row *row, struct tw_error *err)
{
    const struct tw_trace_row *same;

    if (!tw_recording_find(tw_engine_data_folder(workspace->engine), listed, row->path, &same, err))
        return false;
    free(row->fingerprint);
    row->folder = same ? same->folder : (struct tw_uuid){ "" };
    row->fingerprint = same ? strdup(same->fingerprint) : tw_fingerprint_take(row->path, err);
    return row->fingerprint || (same && tw_fail_memory(err));
}

/* The source is read without the lock, and again if the traces at its path changed meanwhile. */
static bool add_row(struct tw_workspace *workspace, struct tw_trace_row *row,
                    const struct tw_trace_arrival *arrival, struct tw_trace_row *trace,
                    struct tw_error *err)
{
    tw_trace_rows before = { 0 };
    bool ok = true;

    for (bool is_done = false; ok && !is_done;) {
        tw_trace_rows now = { 0 };

        pthread_mutex_lock(&workspace->lock);
        ok = list_at_path(workspace, row->path, &now, err);
        is_done = ok && row->fingerprint && are_same(&before, &now);
        ok = ok && (!is_done || record_trace(workspace, row, arrival, trace, err));
        pthread_mutex_unlock(&workspace->lock);
        tw_trace_rows_free(&before);
        before = now;
        ok = ok && (is_done || identify(workspace, &before, row, err));
    }
    tw_trace_rows_free(&before);
    return ok;
}

bool tw_workspace_add_trace(struct tw_workspace *workspace, const struct tw_new_trace *wanted,
                            struct tw_trace_row *trace, struct tw_error *err)
{
    struct tw_str name = wanted->name ? tw_str_of(wanted->name) : tw_path_base(wanted->path);
    struct tw_path canonical;
    struct tw_stamp stamp; /* Taking it refuses a folder with too many files. */

    if (!tw_confined_resolve(&canonical, wanted->path, err) ||
        !tw_confinement_check(canonical.text, err) ||
        (wanted->name && !tw_check_name(wanted->name, err)) ||
        !tw_reader_find(canonical.text, err) || !tw_stamp_of(canonical.text, &stamp, err))
        return false;
    struct tw_trace_row row = { .name = strndup(name.data, name.size), .path = canonical.text };
    const struct tw_trace_arrival arrival = { .owner = wanted->owner,
                                              .bytes = stamp.bytes,
                                              .defers_sync = wanted->defers_sync };
    bool ok = row.name ? add_row(workspace, &row, &arrival, trace, err) : tw_fail_memory(err);

    free(row.name);
    free(row.fingerprint);
    return ok;
}

bool tw_workspace_get_trace(struct tw_workspace *workspace, const char *uuid,
                            struct tw_trace_row *trace, struct tw_error *err)
{
    pthread_mutex_lock(&workspace->lock);
    const struct tw_trace_row *row = tw_workspace_find_trace(workspace, uuid, err);
    bool ok = row && tw_trace_row_copy(trace, row, err);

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
    bool ok = row && tw_trace_row_copy(trace, row, err) && unrecord_trace(workspace, row, err);
    bool forget = ok && !tw_recording_folder_is_taken(&workspace->traces, &trace->folder);

    pthread_mutex_unlock(&workspace->lock);
    if (forget)
        tw_engine_forget(workspace->engine, &trace->folder);
    return ok;
}

static int by_uuid(const void *a, const void *b)
{
    return strcmp(((const struct tw_uuid *)a)->text, ((const struct tw_uuid *)b)->text);
}

void tw_workspace_drop_traces(struct tw_workspace *workspace, tw_uuids *uuids,
                              tw_trace_rows *dropped)
{
    tw_trace_rows *traces = &workspace->traces;
    size_t first = dropped->count;
    size_t kept = 0;

    if (!uuids->count)
        return;
    tw_array_sort(uuids, by_uuid);
    for (size_t i = 0; i < traces->count; i++) {
        if (bsearch(&traces->items[i].uuid, uuids->items, uuids->count, sizeof *uuids->items,
                    by_uuid))
            dropped->items[dropped->count++] = traces->items[i];
        else
            traces->items[kept++] = traces->items[i];
    }
    traces->count = kept;
    for (struct tw_trace_row *row = dropped->items + first; row < dropped->items + dropped->count;
         row++) {
        if (tw_recording_folder_is_taken(traces, &row->folder))
            row->folder = (struct tw_uuid){ "" };
    }
}
