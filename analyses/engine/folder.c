#include "analyses/engine/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define EVENTS_ID "events"
#define SUSPECT_FILE "suspect"

enum { LOCK_POLL_MS = 5 };

bool tw_folder_of(struct tw_path *folder, const char *data_folder, const struct tw_uuid *name,
                  struct tw_error *err)
{
    return tw_path_format(folder, err, "%s/" TW_INDEX_FOLDER "/%s", data_folder, name->text);
}

/* "3.1.", for an analysis of version 3 whose source has version 1. */
static void add_versions(const struct tw_analysis_class *analysis, struct tw_buffer *versions)
{
    tw_buffer_printf(versions, "%u.", analysis->version);
    for (size_t i = 0; i < TW_MAX_SOURCES && analysis->sources[i]; i++)
        add_versions(analysis->sources[i], versions);
}

bool tw_folder_file(struct tw_path *file, const char *folder,
                    const struct tw_analysis_class *analysis, struct tw_error *err)
{
    struct tw_buffer versions = { 0 };

    if (analysis)
        add_versions(analysis, &versions);
    bool ok = tw_buffer_check(&versions, err) &&
              tw_path_format(file, err, "%s/%s.v%.*s%d.sqlite", folder,
                             analysis ? analysis->id : EVENTS_ID,
                             TW_STR_ARG(tw_buffer_str(&versions)), TW_EVENTS_VERSION);

    tw_buffer_free(&versions);
    return ok;
}

int tw_folder_try_lock(const char *folder)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;

    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0) {
        if (fstat(fd, &status) == 0 && status.st_nlink > 0)
            return fd;
        errno = ENOENT; /* The holder before us removed it. */
    }
    int cause = errno;

    tw_close(fd);
    errno = cause;
    return -1;
}

int tw_folder_lock(const char *folder, int patience_ms, const atomic_bool *cancel,
                   struct tw_error *err)
{
    for (int64_t waited_ms = 0; tw_go_on(cancel, err) && tw_make_folders(folder, err);
         waited_ms += LOCK_POLL_MS) {
        int fd = tw_folder_try_lock(folder);

        if (fd >= 0)
            return fd;
        if ((errno != EWOULDBLOCK && errno != ENOENT) ||
            (patience_ms >= 0 && waited_ms >= patience_ms)) {
            tw_error_set_errno(err, TW_ERR_IO, "cannot lock '%s'", folder);
            break;
        }
        nanosleep(&(struct timespec){ .tv_nsec = LOCK_POLL_MS * 1000000L }, NULL);
    }
    return -1;
}

bool tw_folder_each_uuid(const char *folder,
                         bool (*visit)(void *context, const char *path, const struct tw_uuid *name,
                                       struct tw_error *err),
                         void *context, struct tw_error *err)
{
    DIR *listing = opendir(folder);
    bool ok = true;

    if (!listing)
        return errno == ENOENT || tw_fail_errno(err, TW_ERR_IO, "cannot list '%s'", folder);
    for (const struct dirent *entry; ok && (entry = readdir(listing));) {
        size_t length = strspn(entry->d_name, "0123456789abcdef-");
        struct tw_uuid name;
        struct tw_path path;

        if (length != sizeof name.text - 1 || entry->d_name[length])
            continue;
        memcpy(name.text, entry->d_name, sizeof name.text);
        ok = tw_path_format(&path, err, "%s/%s", folder, name.text) &&
             visit(context, path.text, &name, err);
    }
    closedir(listing);
    return ok;
}

void tw_folder_touch(const char *folder)
{
    utimensat(AT_FDCWD, folder, NULL, 0);
}

void tw_folder_mark_suspect(const char *folder)
{
    struct tw_path mark;
    struct tw_error err;

    if (tw_path_format(&mark, &err, "%s/" SUSPECT_FILE, folder))
        tw_close(open(mark.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
}

bool tw_folder_is_suspect(const char *folder)
{
    struct tw_path mark;
    struct tw_error err;

    return tw_path_format(&mark, &err, "%s/" SUSPECT_FILE, folder) && access(mark.text, F_OK) == 0;
}

enum age { OTHER, EARLIER, CURRENT, NEWER };

/* Takes the next version from a file's name. The first that differs from ours decides, since an
 * analysis of another version may have had other sources. */
static enum age take_version(struct tw_str *rest, int64_t ours)
{
    int64_t version;

    if (!tw_str_take_digits(rest, &version) || !tw_str_take_char(rest, '.'))
        return OTHER;
    return version == ours ? CURRENT : version < ours ? EARLIER : NEWER;
}

static enum age take_versions(struct tw_str *rest, const struct tw_analysis_class *analysis)
{
    enum age age = take_version(rest, analysis->version);

    for (size_t i = 0; age == CURRENT && i < TW_MAX_SOURCES && analysis->sources[i]; i++)
        age = take_versions(rest, analysis->sources[i]);
    return age;
}

/* How the versions in a file's name, such as "2.1.sqlite", stand to those of this build. */
static enum age age_of_versions(struct tw_str rest, const struct tw_analysis_class *analysis)
{
    enum age age = analysis ? take_versions(&rest, analysis) : CURRENT;

    if (age == CURRENT)
        age = take_version(&rest, TW_EVENTS_VERSION);
    if (age == NEWER)
        return age;
    return (age == CURRENT ? tw_str_equal(rest, TW_STR("sqlite"))
                           : tw_str_ends(rest, TW_STR("sqlite")))
               ? age
               : OTHER;
}

static enum age age_as(const char *name, const struct tw_analysis_class *analysis)
{
    struct tw_str rest = tw_str_of(name);

    return tw_str_take(&rest, tw_str_of(analysis ? analysis->id : EVENTS_ID)) &&
                   tw_str_take(&rest, TW_STR(".v"))
               ? age_of_versions(rest, analysis)
               : OTHER;
}

static enum age age_of(const char *name)
{
    enum age age = age_as(name, NULL);

    for (size_t i = 0; age == OTHER && i < tw_analysis_count; i++) {
        if (tw_analysis_has_file(tw_analyses[i]))
            age = age_as(name, tw_analyses[i]);
    }
    return age;
}

bool tw_folder_check_version(const char *folder, struct tw_error *err)
{
    DIR *listing = opendir(folder);
    bool ok = listing || tw_fail_errno(err, TW_ERR_IO, "cannot list '%s'", folder);

    for (const struct dirent *entry; ok && (entry = readdir(listing));) {
        ok = age_of(entry->d_name) != NEWER ||
             tw_fail(err, TW_ERR_UNSUPPORTED,
                     "the index '%.300s/%.60s' is from a newer Tracewell; use that version, or "
                     "remove the folder to index the trace again",
                     folder, entry->d_name);
    }
    if (listing)
        closedir(listing);
    return ok;
}

static bool is_event_store(const char *name)
{
    return age_as(name, NULL) != OTHER;
}

static bool is_tombstone(const char *name)
{
    return strcmp(name, TW_TOMBSTONE_FILE) == 0;
}

static bool is_underived(const char *name)
{
    return is_event_store(name) || is_tombstone(name);
}

bool tw_folder_file_is_current(const char *name)
{
    return age_of(name) == CURRENT || strcmp(name, TW_SCRIPTS_FOLDER) == 0 ||
           strcmp(name, TW_BUNDLE_FILE) == 0;
}

static bool is_current_or_event_store(const char *name)
{
    return tw_folder_file_is_current(name) || is_event_store(name);
}

static bool remove_files(const char *folder, bool (*keeps)(const char *name), struct tw_error *err)
{
    DIR *listing = opendir(folder);
    bool ok = listing;
    bool removed = false;

    for (const struct dirent *entry; ok && (entry = readdir(listing));) {
        struct tw_path inner;

        if (keeps(entry->d_name) || !entry->d_name[strspn(entry->d_name, ".")])
            continue;
        if (unlinkat(dirfd(listing), entry->d_name, 0) == 0)
            removed = true;
        else if (errno == EISDIR && tw_path_format(&inner, err, "%s/%s", folder, entry->d_name))
            tw_remove_tree(inner.text);
        else
            ok = errno == ENOENT;
    }
    ok = (ok && (!removed || fsync(dirfd(listing)) == 0 || errno == EINVAL)) ||
         tw_fail_errno(err, TW_ERR_IO, "cannot clear '%s'", folder);
    if (listing)
        closedir(listing);
    return ok;
}

bool tw_folder_has_derived(const char *folder)
{
    DIR *listing = opendir(folder);
    bool has = false;

    for (const struct dirent *entry; listing && !has && (entry = readdir(listing));)
        has = entry->d_name[0] != '.' && !is_underived(entry->d_name);
    if (listing)
        closedir(listing);
    return has;
}

bool tw_folder_clear(const char *folder, struct tw_error *err)
{
    return remove_files(folder, is_underived, err);
}

bool tw_folder_bury(const char *folder, struct tw_error *err)
{
    return remove_files(folder, is_tombstone, err);
}

void tw_folder_tidy(const char *folder, bool is_spare)
{
    struct tw_error harmless;

    remove_files(folder, is_spare ? tw_folder_file_is_current : is_current_or_event_store,
                 &harmless);
}

bool tw_folder_is_claimed(const char *folder)
{
    struct tw_path file;
    struct tw_error err;

    if (!tw_folder_file(&file, folder, NULL, &err))
        return true;
    int fd = open(file.text, O_RDONLY | O_CLOEXEC);
    bool claimed = fd < 0 ? errno != ENOENT : flock(fd, LOCK_EX | LOCK_NB) != 0;

    tw_close(fd);
    return claimed;
}

bool tw_folder_file_is_whole(const char *path, const atomic_bool *cancel)
{
    struct tw_error damage;
    struct tw_store *store = tw_store_open(path, &damage);
    bool whole = store && tw_store_verify(store, cancel, &damage);

    tw_store_close(store);
    return whole;
}

bool tw_folder_commit(struct tw_store *store, const struct tw_notes *notes, struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };

    tw_notes_encode(notes, &bytes);
    bool ok = tw_notes_check(notes, err) && tw_store_put(store, "notes", &bytes, err) &&
              tw_store_commit(store, err);

    tw_buffer_free(&bytes);
    return ok;
}

bool tw_folder_read_notes(struct tw_store *store, struct tw_notes *notes, struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };
    bool ok = tw_store_get(store, "notes", &bytes, err);
    struct tw_decoder in = tw_buffer_decoder(&bytes);

    tw_notes_decode(notes, &in);
    tw_buffer_free(&bytes);
    return ok && tw_notes_check(notes, err) && tw_store_check_decoded(store, &in, err);
}
