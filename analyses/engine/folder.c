#include "analyses/engine/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/uuid.h"

enum { LOCK_POLL_MS = 5 };

bool tw_folder_of(struct tw_path *folder, const char *data_folder, const char *source_path,
                  struct tw_error *err)
{
    return tw_path_format(folder, err, "%s/index/%s", data_folder,
                          tw_uuid_from_name(tw_str_of(source_path)).text);
}

bool tw_folder_file(struct tw_path *file, const char *folder,
                    const struct tw_analysis_class *analysis, struct tw_error *err)
{
    struct tw_buffer versions = { 0 };

    for (const struct tw_analysis_class *each = analysis; each; each = each->source)
        tw_buffer_printf(&versions, "%u.", each->version);
    bool ok = tw_buffer_check(&versions, err) &&
              tw_path_format(file, err, "%s/%s.v%.*s%d.sqlite", folder,
                             analysis ? analysis->id : "events",
                             TW_STR_ARG(tw_buffer_str(&versions)), TW_EVENTS_VERSION);

    tw_buffer_free(&versions);
    return ok;
}

int tw_folder_lock(const char *folder, int patience_ms, const atomic_bool *cancel,
                   struct tw_error *err)
{
    for (int64_t waited_ms = 0; tw_go_on(cancel, err) && tw_make_folders(folder, err);
         waited_ms += LOCK_POLL_MS) {
        int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        struct stat status;

        if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0) {
            if (fstat(fd, &status) == 0 && status.st_nlink > 0)
                return fd;
            errno = ENOENT; /* The holder before us removed it. */
        }
        bool may_pass = (errno == EWOULDBLOCK || errno == ENOENT) &&
                        (patience_ms < 0 || waited_ms < patience_ms);

        if (!may_pass)
            tw_error_set_errno(err, TW_ERR_IO, "cannot lock '%s'", folder);
        tw_close(fd);
        if (!may_pass)
            break;
        nanosleep(&(struct timespec){ .tv_nsec = LOCK_POLL_MS * 1000000L }, NULL);
    }
    return -1;
}

static bool is_current(const char *name)
{
    for (size_t i = 0; i <= tw_analysis_count; i++) {
        struct tw_path file;
        struct tw_error err;

        if (!tw_folder_file(&file, "", i < tw_analysis_count ? tw_analyses[i] : NULL, &err) ||
            strcmp(file.text + 1, name) == 0)
            return true;
    }
    return false;
}

static void remove_files(const char *folder, bool keep_current)
{
    DIR *listing = opendir(folder);

    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (!keep_current || !is_current(entry->d_name))
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    if (listing)
        closedir(listing);
}

void tw_folder_empty(const char *folder)
{
    remove_files(folder, false);
}

void tw_folder_tidy(const char *folder)
{
    remove_files(folder, true);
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
