#include "server/cli/folders.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/os/files.h"
#include "readers/common/reader.h"
#include "server/cli/offline.h"

void tw_owned_paths_free(tw_owned_paths *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        free(paths->items[i]);
    free(paths->items);
}

bool tw_is_folder_of_traces(const char *path)
{
    struct stat status;
    struct tw_error cause;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode) && !tw_reader_find(path, &cause) &&
           cause.code == TW_ERR_UNSUPPORTED;
}

static int is_shown(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* A pipe or a device is never opened, since that could block. */
static bool add_entry(const char *folder, const char *name, tw_owned_paths *paths,
                      struct tw_error *err)
{
    struct tw_error cause = { TW_ERR_UNSUPPORTED };
    struct tw_path path;
    struct stat status;

    if (!tw_path_format(&path, err, "%s/%s", folder, name))
        return false;
    if (stat(path.text, &status) != 0)
        return tw_fail_errno(err, TW_ERR_UNREADABLE, "cannot read '%.300s'", path.text);
    if (!(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) ||
        (!tw_reader_find(path.text, &cause) && cause.code == TW_ERR_UNSUPPORTED)) {
        tw_error_set(&cause, cause.code, "warning: '%.400s' is left out: it is no known trace",
                     path.text);
        tw_print_error(&cause);
        return true;
    }
    char *copy = strdup(path.text);

    if (copy && tw_array_push(paths, copy))
        return true;
    free(copy);
    return tw_fail_memory(err);
}

bool tw_list_folder(const char *folder, tw_owned_paths *paths, struct tw_error *err)
{
    const size_t count_before = paths->count;
    struct dirent **entries;
    int count = scandir(folder, &entries, is_shown, versionsort);
    bool ok = true;

    if (count < 0)
        return tw_fail_errno(err, TW_ERR_UNREADABLE, "cannot list '%.300s'", folder);
    for (int i = 0; i < count; i++) {
        ok = ok && add_entry(folder, entries[i]->d_name, paths, err);
        free(entries[i]);
    }
    free(entries);
    /* The readers say best why a folder is of no use. */
    return ok && (paths->count > count_before ||
                  (tw_reader_find(folder, err) &&
                   tw_fail(err, TW_ERR_UNREADABLE, "'%.300s' has changed", folder)));
}
