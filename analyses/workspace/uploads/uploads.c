/* The uploads that are whole. */
#include <dirent.h>
#include <stdio.h>

#include "analyses/workspace/uploads/state.h"
#include "base/os/confinement.h"

bool tw_upload_name_check(const char *name, struct tw_error *err)
{
    bool ok = name[0] && name[0] != '.' && strlen(name) <= TW_MAX_UPLOAD_NAME_BYTES;

    for (struct tw_str rest = tw_str_of(name); ok && rest.size;) {
        size_t length = tw_str_utf8_length(rest);

        ok = length && (uint8_t)rest.data[0] >= ' ' && !strchr("/\177", rest.data[0]);
        rest = tw_str_skip(rest, length);
    }
    return ok || tw_fail(err, TW_ERR_INVALID,
                         "An upload's name has at most %d bytes of UTF-8, with no slash, no "
                         "control character and no dot at the start",
                         TW_MAX_UPLOAD_NAME_BYTES);
}

static int is_shown(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

bool tw_uploads_each(struct tw_uploads *uploads,
                     void (*visit)(void *context, const char *name,
                                   const struct tw_receipt *receipt),
                     void *context, struct tw_error *err)
{
    struct dirent **entries;
    int count = scandir(uploads->folder.text, &entries, is_shown, alphasort);

    if (count < 0)
        return tw_fail_errno(err, TW_ERR_IO, "cannot list '%s'", uploads->folder.text);
    for (int i = 0; i < count; i++) {
        struct tw_error no_upload;
        struct tw_receipt receipt;
        struct tw_path folder;

        if (tw_path_format(&folder, &no_upload, "%s/%s", uploads->folder.text,
                           entries[i]->d_name) &&
            tw_receipt_read(folder.text, &receipt, &no_upload))
            visit(context, entries[i]->d_name, &receipt);
        free(entries[i]);
    }
    free(entries);
    return true;
}

static void count_bytes(void *context, const char *name, const struct tw_receipt *receipt)
{
    (void)name;
    ((struct tw_uploads *)context)->used_bytes += (uint64_t)receipt->bytes;
}

static bool load(struct tw_uploads *uploads, const char *data_folder, struct tw_error *err)
{
    struct tw_path named;

    if (!tw_path_format(&named, err, "%s/uploads", data_folder) ||
        !tw_make_folders(named.text, err) || !tw_path_resolve(&uploads->folder, named.text, err) ||
        !tw_path_format(&uploads->unfinished, err, "%s/.unfinished", uploads->folder.text))
        return false;
    tw_remove_tree(uploads->unfinished.text);
    return tw_make_folders(uploads->unfinished.text, err) &&
           tw_uploads_each(uploads, count_bytes, uploads, err);
}

struct tw_uploads *tw_uploads_open(const char *data_folder, struct tw_workspace *workspace,
                                   struct tw_upload_limits limits, struct tw_error *err)
{
    struct tw_uploads *uploads = tw_alloc(1, sizeof *uploads, err);

    if (!uploads)
        return NULL;
    pthread_mutex_init(&uploads->lock, NULL);
    uploads->workspace = workspace;
    uploads->limits = limits;
    uploads->cleaner = tw_pool_create(1, TW_POOL_FOREGROUND, err);
    if (uploads->cleaner && load(uploads, data_folder, err))
        return uploads;
    tw_uploads_close(uploads);
    return NULL;
}

void tw_uploads_cancel(struct tw_uploads *uploads)
{
    uploads->cancel = true;
}

void tw_uploads_close(struct tw_uploads *uploads)
{
    if (!uploads)
        return;
    tw_pool_destroy(uploads->cleaner);
    pthread_mutex_destroy(&uploads->lock);
    free(uploads);
}

const char *tw_uploads_folder(const struct tw_uploads *uploads)
{
    return uploads->folder.text;
}

uint64_t tw_uploads_used_bytes(struct tw_uploads *uploads)
{
    return uploads->used_bytes;
}

unsigned tw_uploads_in_progress(struct tw_uploads *uploads)
{
    return uploads->in_progress;
}

static bool check_unused(struct tw_workspace *workspace, const char *folder, struct tw_error *err)
{
    tw_experiments experiments = { 0 };
    bool ok = tw_workspace_list_experiments(workspace, &experiments, err);

    for (size_t i = 0; i < experiments.count; i++) {
        const struct tw_experiment *experiment = experiments.items[i];

        for (size_t at = 0; ok && at < experiment->trace_count; at++)
            ok = !tw_path_is_within(experiment->traces[at].path, folder) ||
                 tw_fail(err, TW_ERR_CONFLICT, "The upload is in use by the experiment '%.200s'",
                         experiment->name);
        tw_experiment_release(experiments.items[i]);
    }
    free(experiments.items);
    return ok;
}

/* There may be several, since its path can be added again under other names. */
bool tw_upload_remove_traces(struct tw_workspace *workspace, const char *folder,
                             struct tw_error *err)
{
    tw_trace_rows traces = { 0 };
    bool ok = tw_workspace_list_traces(workspace, &traces, err);

    for (size_t i = 0; i < traces.count; i++) {
        struct tw_trace_row removed = { 0 };

        if (ok && tw_path_is_within(traces.items[i].path, folder))
            ok = tw_workspace_remove_trace(workspace, traces.items[i].uuid.text, &removed, err) ||
                 err->code == TW_ERR_NOT_FOUND;
        tw_trace_row_free(&removed);
    }
    tw_trace_rows_free(&traces);
    return ok;
}

/* Needs the lock. */
static bool remove_files(struct tw_uploads *uploads, const char *folder,
                         const struct tw_receipt *receipt, struct tw_error *err)
{
    struct tw_path going;

    if (!tw_path_format(&going, err, "%s/deleted", uploads->unfinished.text))
        return false;
    if (rename(folder, going.text) != 0)
        return tw_fail_errno(err, TW_ERR_IO, "cannot delete '%s'", folder);
    bool ok = tw_sync_parent(folder, err);

    tw_remove_tree(going.text);
    uploads->used_bytes -= TW_MIN((uint64_t)receipt->bytes, uploads->used_bytes);
    return ok;
}

bool tw_uploads_remove(struct tw_uploads *uploads, const char *name, struct tw_receipt *receipt,
                       struct tw_error *err)
{
    struct tw_path folder;

    if (!tw_upload_name_check(name, err) ||
        !tw_path_format(&folder, err, "%s/%s", uploads->folder.text, name))
        return false;
    pthread_mutex_lock(&uploads->lock);
    bool ok = tw_receipt_read(folder.text, receipt, err) &&
              check_unused(uploads->workspace, folder.text, err) &&
              tw_upload_remove_traces(uploads->workspace, folder.text, err) &&
              remove_files(uploads, folder.text, receipt, err);

    pthread_mutex_unlock(&uploads->lock);
    return ok;
}

/* Its name, or empty if the path is in no upload. */
static struct tw_str upload_holding(const struct tw_uploads *uploads, const char *path)
{
    struct tw_str rest = tw_str_of(path);

    return tw_str_take(&rest, tw_str_of(uploads->folder.text)) && tw_str_take_char(&rest, '/')
               ? tw_str_take_until(&rest, '/')
               : TW_STR("");
}

bool tw_uploads_hold_any(const struct tw_uploads *uploads, const char *name,
                         const tw_trace_rows *traces)
{
    for (size_t i = 0; i < traces->count; i++) {
        if (tw_str_equal(upload_holding(uploads, traces->items[i].path), tw_str_of(name)))
            return true;
    }
    return false;
}

bool tw_uploads_purge(struct tw_uploads *uploads, const tw_trace_rows *removed,
                      tw_owned_paths *names, struct tw_error *err)
{
    tw_trace_rows listed = { 0 };

    pthread_mutex_lock(&uploads->lock);
    bool ok = tw_workspace_list_traces(uploads->workspace, &listed, err);

    for (size_t i = 0; ok && i < removed->count; i++) {
        struct tw_str name = upload_holding(uploads, removed->items[i].path);
        struct tw_receipt receipt;
        struct tw_path folder;

        if (!name.size)
            continue;
        if (!tw_path_format(&folder, err, "%s/%.*s", uploads->folder.text, TW_STR_ARG(name)) ||
            !tw_receipt_read(folder.text, &receipt, err)) {
            ok = err->code == TW_ERR_NOT_FOUND;
        } else if (!tw_uploads_hold_any(uploads, tw_path_base(folder.text).data, &listed)) {
            ok = remove_files(uploads, folder.text, &receipt, err) &&
                 tw_owned_paths_add(names, tw_path_base(folder.text).data, err);
        }
    }
    pthread_mutex_unlock(&uploads->lock);
    tw_trace_rows_free(&listed);
    return ok;
}
