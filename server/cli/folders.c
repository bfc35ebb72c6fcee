#include "server/cli/folders.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/os/files.h"
#include "readers/common/reader.h"
#include "server/cli/offline.h"

enum { MOST_DEPTH = 64, MOST_ENTRIES = 200000 };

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

struct listing {
    tw_owned_paths *traces;
    tw_owned_paths empty_files;
    size_t entry_count, left_out_count;
    struct tw_path first_left_out;
};

static bool add_path(tw_owned_paths *paths, const char *path, struct tw_error *err)
{
    char *copy = strdup(path);

    if (copy && tw_array_push(paths, copy))
        return true;
    free(copy);
    return tw_fail_memory(err);
}

static bool leave_out(struct listing *listing, const char *path, struct tw_error *err)
{
    return listing->left_out_count++ || tw_path_format(&listing->first_left_out, err, "%s", path);
}

static bool add_folder(struct listing *listing, const char *folder, unsigned depth,
                       struct tw_error *err);

/* A pipe or a device is never opened, since that could block. A link to a folder may be a trace,
 * but is not searched, since it could lead back. */
static bool add_entry(struct listing *listing, const char *path, unsigned depth,
                      struct tw_error *err)
{
    struct tw_error cause;
    struct stat status;

    if (stat(path, &status) != 0)
        return tw_fail_errno(err, TW_ERR_UNREADABLE, "cannot read '%.300s'", path);
    if (S_ISREG(status.st_mode) && !status.st_size)
        return add_path(&listing->empty_files, path, err);
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return leave_out(listing, path, err);
    if (tw_reader_find(path, &cause) || cause.code != TW_ERR_UNSUPPORTED)
        return add_path(listing->traces, path, err);
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return add_folder(listing, path, depth + 1, err);
    return leave_out(listing, path, err);
}

static bool add_folder(struct listing *listing, const char *folder, unsigned depth,
                       struct tw_error *err)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_shown, versionsort);

    if (count < 0)
        return tw_fail_errno(err, TW_ERR_UNREADABLE, "cannot list '%.300s'", folder);
    listing->entry_count += (size_t)count;
    bool ok = (depth <= MOST_DEPTH && listing->entry_count <= MOST_ENTRIES) ||
              tw_fail(err, TW_ERR_LIMIT,
                      "cannot look for traces in '%.300s': that is past %d files or %d levels",
                      folder, MOST_ENTRIES, MOST_DEPTH);

    for (int i = 0; i < count; i++) {
        struct tw_path path;

        ok = ok && tw_path_format(&path, err, "%s/%s", folder, entries[i]->d_name) &&
             add_entry(listing, path.text, depth, err);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

static const char *extension_of(const char *path)
{
    const char *dot = strrchr(strrchr(path, '/'), '.');

    return dot ? dot : "";
}

/* An empty file that is named like the first trace is one that failed to be written, and opening it
 * must fail. Any other is likely a build tool's stamp. */
static bool sort_out_empty_files(struct listing *listing, const char *first_trace,
                                 struct tw_error *err)
{
    for (size_t i = 0; i < listing->empty_files.count; i++) {
        const char *path = listing->empty_files.items[i];
        bool is_trace = !first_trace || strcmp(extension_of(path), extension_of(first_trace)) == 0;

        if (!(is_trace ? add_path(listing->traces, path, err) : leave_out(listing, path, err)))
            return false;
    }
    return true;
}

static void warn_of_left_out(const struct listing *listing)
{
    struct tw_error warning;

    if (listing->left_out_count == 1)
        tw_error_set(&warning, TW_ERR_UNSUPPORTED,
                     "warning: '%.400s' is left out: it is no known trace",
                     listing->first_left_out.text);
    else
        tw_error_set(&warning, TW_ERR_UNSUPPORTED,
                     "warning: %zu files that are no known traces are left out, such as '%.400s'",
                     listing->left_out_count, listing->first_left_out.text);
    if (listing->left_out_count)
        tw_print_error(&warning);
}

bool tw_list_folder(const char *folder, tw_owned_paths *paths, struct tw_error *err)
{
    const size_t first = paths->count;
    struct listing listing = { paths };
    bool ok =
        add_folder(&listing, folder, 0, err) &&
        sort_out_empty_files(&listing, paths->count > first ? paths->items[first] : NULL, err);

    tw_owned_paths_free(&listing.empty_files);
    if (ok)
        warn_of_left_out(&listing);
    return ok &&
           (paths->count > first ||
            tw_fail(err, TW_ERR_UNSUPPORTED,
                    "Trace type not supported: '%.300s' is a folder that holds no known trace",
                    folder));
}
