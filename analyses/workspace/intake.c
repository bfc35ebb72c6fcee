#include "analyses/workspace/intake.h"

#include "analyses/workspace/folders.h"
#include "base/os/confinement.h"

static bool add_one(struct tw_workspace *workspace, const struct tw_new_trace *wanted,
                    tw_trace_rows *traces, struct tw_error *err)
{
    struct tw_trace_row trace = { 0 };
    bool ok = (tw_array_reserve(traces, traces->count + 1) || tw_fail_memory(err)) &&
              tw_workspace_add_trace(workspace, wanted, &trace, err);

    if (ok)
        traces->items[traces->count++] = trace;
    else
        tw_trace_row_free(&trace);
    return ok;
}

bool tw_workspace_add_path(struct tw_workspace *workspace, const struct tw_new_trace *wanted,
                           tw_trace_rows *traces, struct tw_error *warning, struct tw_error *err)
{
    tw_owned_paths paths = { 0 };
    struct tw_path folder;

    if (!tw_confined_resolve(&folder, wanted->path, err))
        return false;
    if (!tw_is_folder_of_traces(folder.text, false))
        return add_one(workspace, wanted, traces, err);
    bool ok =
        tw_find_traces(folder.text, false, &paths, warning, err) &&
        (traces->count + paths.count <= TW_MAX_EXPERIMENT_TRACES ||
         tw_fail(err, TW_ERR_INVALID, "'%.300s' holds %zu traces, and an experiment at most %d",
                 wanted->path, paths.count, TW_MAX_EXPERIMENT_TRACES));

    for (size_t i = 0; ok && i < paths.count; i++) {
        struct tw_new_trace each = *wanted;

        each.path = paths.items[i];
        each.name = each.path + strlen(folder.text) + 1;
        ok = add_one(workspace, &each, traces, err);
    }
    tw_owned_paths_free(&paths);
    return ok;
}

bool tw_list_uuids(const tw_trace_rows *traces, tw_uuids *uuids, struct tw_error *err)
{
    for (size_t i = 0; i < traces->count; i++) {
        if (!tw_array_push(uuids, traces->items[i].uuid))
            return tw_fail_memory(err);
    }
    return true;
}
