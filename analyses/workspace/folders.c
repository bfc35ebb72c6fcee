#include "analyses/workspace/folders.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/map.h"
#include "base/os/confinement.h"
#include "base/os/walk.h"
#include "readers/common/reader.h"
#include "readers/ctf/hosts.h"

enum { MOST_DEPTH = 64, MOST_ENTRIES = 200000 };

void tw_owned_paths_free(tw_owned_paths *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        free(paths->items[i]);
    free(paths->items);
}

static int is_shown(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

struct listing {
    bool lists_suspects;
    bool has_other_than_ctf;
    tw_owned_paths *traces;
    tw_owned_paths empty_files, unknown_files;
    size_t entry_count, left_out_count;
    struct tw_path root; /* Canonical. */
    struct tw_path first_left_out;
};

bool tw_owned_paths_add(tw_owned_paths *paths, const char *path, struct tw_error *err)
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

static bool has_entry(const char *folder, const char *name, unsigned type)
{
    struct tw_error too_long;
    struct tw_path path;
    struct stat status;

    return tw_path_format(&path, &too_long, "%s/%s", folder, name) &&
           stat(path.text, &status) == 0 && (status.st_mode & S_IFMT) == type;
}

static const char *const session_parts[] = { "kernel", "ust", "archives" };

/* `root` is that of the walk. */
static bool may_be_of_session(void *root, const char *path, const struct stat *status,
                              struct tw_error *err)
{
    const char *inner = path + strlen(root);
    struct tw_str rest = tw_str_of(inner + (*inner == '/'));
    const struct tw_str top = tw_str_take_until(&rest, '/');

    for (size_t i = 0; i < TW_ARRAY_LEN(session_parts); i++) {
        if (tw_str_equal(top, tw_str_of(session_parts[i])))
            return true;
    }
    return !top.size || strstr(inner, "/.") || !status ||
           !(S_ISREG(status->st_mode) || S_ISDIR(status->st_mode) || S_ISLNK(status->st_mode)) ||
           !tw_reader_find(path, err);
}

/* Users give their own folders these names too, but a session has no trace beside them. */
static bool is_session(const char *folder)
{
    struct tw_error ignored;
    struct tw_path root;
    bool has_part = false;

    for (size_t i = 0; i < TW_ARRAY_LEN(session_parts); i++)
        has_part |= has_entry(folder, session_parts[i], S_IFDIR);
    /* With the dot, a link to the folder is followed. */
    return has_part && tw_path_format(&root, &ignored, "%s/.", folder) &&
           tw_walk(root.text, may_be_of_session, root.text, &ignored);
}

/* The CTF reader takes any folder with a CTF trace somewhere below it. This is true of one that is
 * neither such a trace nor an LTTng session. */
static bool is_around_ctf(const char *folder, const struct tw_reader_class *format)
{
    return format == tw_reader_named("ctf") && !has_entry(folder, "metadata", S_IFREG) &&
           !is_session(folder);
}

/* Whether it is a link, such as `latest`, to what the search finds under its own name. */
static bool is_second_name(const struct listing *listing, const char *path)
{
    struct tw_error ignored;
    struct tw_path target;
    struct stat status;

    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode) &&
           tw_path_resolve(&target, path, &ignored) &&
           tw_path_is_within(target.text, listing->root.text) &&
           !strstr(target.text + strlen(listing->root.text), "/.");
}

static bool add_suspect(struct listing *listing, const char *path, const struct tw_error *cause,
                        struct tw_error *err)
{
    if (listing->lists_suspects)
        return tw_owned_paths_add(listing->traces, path, err);
    *err = *cause;
    return false;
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

    if (tw_is_confined() && !tw_confined_resolve(&(struct tw_path){ "" }, path, err))
        return false;
    if (is_second_name(listing, path))
        return true;
    if (stat(path, &status) != 0) {
        tw_error_set_errno(&cause, TW_ERR_UNREADABLE, "cannot read '%.300s'", path);
        return add_suspect(listing, path, &cause, err);
    }
    if (S_ISREG(status.st_mode) && !status.st_size)
        return tw_owned_paths_add(&listing->empty_files, path, err);
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return leave_out(listing, path, err);
    const struct tw_reader_class *format = tw_reader_find(path, &cause);
    bool is_folder = lstat(path, &status) == 0 && S_ISDIR(status.st_mode);

    if (format && !(is_folder && is_around_ctf(path, format))) {
        listing->has_other_than_ctf |= format != tw_reader_named("ctf");
        return tw_owned_paths_add(listing->traces, path, err);
    }
    if (!format && cause.code != TW_ERR_UNSUPPORTED)
        return add_suspect(listing, path, &cause, err);
    if (is_folder)
        return add_folder(listing, path, depth + 1, err);
    return listing->lists_suspects ? tw_owned_paths_add(&listing->unknown_files, path, err)
                                   : leave_out(listing, path, err);
}

static bool add_folder(struct listing *listing, const char *folder, unsigned depth,
                       struct tw_error *err)
{
    struct dirent **entries;

    if (!depth && !tw_path_resolve(&listing->root, folder, err))
        return false;
    int count = scandir(folder, &entries, is_shown, versionsort);

    if (count < 0 && depth && listing->lists_suspects)
        return tw_owned_paths_add(listing->traces, folder, err);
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

static uint64_t hash_extension(const char *path)
{
    return tw_hash(tw_str_of(extension_of(path)), TW_HASH_STABLE);
}

/* An empty file that is named like the first trace is one that failed to be written, and opening it
 * must fail. Any other is likely a build tool's stamp. */
static bool sort_out_empty_files(struct listing *listing, const char *first_trace,
                                 struct tw_error *err)
{
    for (size_t i = 0; i < listing->empty_files.count; i++) {
        const char *path = listing->empty_files.items[i];
        bool is_trace =
            !first_trace ||
            (*extension_of(path) && strcmp(extension_of(path), extension_of(first_trace)) == 0);
        struct tw_error cause;

        tw_error_set(&cause, TW_ERR_UNREADABLE, "cannot read '%.400s': it is empty", path);
        if (!(is_trace ? add_suspect(listing, path, &cause, err) : leave_out(listing, path, err)))
            return false;
    }
    return true;
}

/* The traces from `first` on are those that were found. */
static bool sort_out_unknown_files(struct listing *listing, size_t first, struct tw_error *err)
{
    const tw_owned_paths *traces = listing->traces;
    struct tw_map extensions = { 0 };
    bool ok = true;

    for (size_t i = first; ok && i < traces->count; i++)
        ok = !*extension_of(traces->items[i]) ||
             tw_map_put(&extensions, hash_extension(traces->items[i]), 0, 1) || tw_fail_memory(err);
    for (size_t i = 0; ok && i < listing->unknown_files.count; i++) {
        const char *path = listing->unknown_files.items[i];

        ok = tw_map_get(&extensions, hash_extension(path), 0)
                 ? tw_owned_paths_add(listing->traces, path, err)
                 : leave_out(listing, path, err);
    }
    tw_map_free(&extensions);
    return ok;
}

static void describe_left_out(const struct listing *listing, struct tw_error *warning)
{
    warning->code = TW_OK;
    if (listing->left_out_count == 1)
        tw_error_set(warning, TW_ERR_UNSUPPORTED,
                     "warning: '%.400s' is left out: it is no known trace",
                     listing->first_left_out.text);
    else if (listing->left_out_count)
        tw_error_set(warning, TW_ERR_UNSUPPORTED,
                     "warning: %zu files that are no known traces are left out, such as '%.400s'",
                     listing->left_out_count, listing->first_left_out.text);
}

bool tw_find_traces(const char *folder, bool lists_suspects, tw_owned_paths *paths,
                    struct tw_error *warning, struct tw_error *err)
{
    const size_t first = paths->count;
    struct listing listing = { .lists_suspects = lists_suspects, .traces = paths };
    bool ok =
        add_folder(&listing, folder, 0, err) &&
        sort_out_empty_files(&listing, paths->count > first ? paths->items[first] : NULL, err) &&
        sort_out_unknown_files(&listing, first, err);

    tw_owned_paths_free(&listing.empty_files);
    tw_owned_paths_free(&listing.unknown_files);
    if (warning)
        describe_left_out(&listing, warning);
    return ok &&
           (paths->count > first ||
            tw_fail(err, TW_ERR_UNSUPPORTED,
                    "Trace type not supported: '%.300s' is a folder that holds no known trace",
                    folder));
}

bool tw_is_folder_of_traces(const char *path, bool takes_each)
{
    struct stat status;
    struct tw_error cause;

    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return false;
    const struct tw_reader_class *format = tw_reader_find(path, &cause);

    if (!format || !is_around_ctf(path, format))
        return !format && cause.code == TW_ERR_UNSUPPORTED;
    if (takes_each || tw_ctf_has_several_kernels(path))
        return true;
    tw_owned_paths traces = { 0 };
    struct listing listing = { .lists_suspects = true, .traces = &traces };
    bool has_others = add_folder(&listing, path, 0, &cause) && listing.has_other_than_ctf;

    tw_owned_paths_free(&listing.empty_files);
    tw_owned_paths_free(&listing.unknown_files);
    tw_owned_paths_free(&traces);
    return has_others;
}
