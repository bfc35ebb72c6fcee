#include "readers/common/archive/search.h"

#include <dirent.h>
#include <sys/stat.h>

struct finds {
    size_t count;
    struct tw_path paths[2]; /* The first two. */
    const struct tw_reader_class *format;
};

struct search {
    const atomic_bool *cancel;
    struct finds traces, archives;
    size_t other_files;
    struct tw_error refusal; /* Of the last of those. */
};

static int is_content(const struct dirent *entry)
{
    /* Leaves out hidden files and those that archivers and file managers add. */
    return entry->d_name[0] != '.' && strcmp(entry->d_name, "__MACOSX") != 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than TW_MAX_ARCHIVE_DEPTH. */
static bool visit(struct search *search, const char *path, struct tw_error *err)
{
    struct tw_error refusal;
    const struct tw_reader_class *format = tw_reader_find(path, &refusal);
    struct dirent **entries;
    struct stat status;

    if (format) {
        struct finds *finds = format->contents ? &search->archives : &search->traces;

        finds->format = format;
        return finds->count++ >= TW_ARRAY_LEN(finds->paths) ||
               tw_path_format(&finds->paths[finds->count - 1], err, "%s", path);
    }
    if (refusal.code != TW_ERR_UNSUPPORTED && refusal.code != TW_ERR_UNREADABLE) {
        *err = refusal;
        return false;
    }
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
        search->other_files++;
        search->refusal = refusal;
        return true;
    }
    int count = scandir(path, &entries, is_content, alphasort);
    bool ok = true;

    if (count < 0)
        return tw_fail_errno(err, TW_ERR_IO, "cannot list '%s'", path);
    for (int i = 0; i < count; i++) {
        struct tw_path inner;

        if (ok && search->traces.count < 2)
            ok = tw_go_on(search->cancel, err) &&
                 tw_path_format(&inner, err, "%s/%s", path, entries[i]->d_name) &&
                 visit(search, inner.text, err);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

bool tw_archive_search(const char *folder, const struct tw_unpacking *unpacking,
                       struct tw_contents *contents, struct tw_error *err)
{
    struct search search = { unpacking->archive->cancel };

    if (!visit(&search, folder, err))
        return false;
    const struct finds *finds = search.traces.count ? &search.traces : &search.archives;
    size_t skipped = strlen(folder) + 1;

    if (finds->count > 1 && unpacking->takes_several) {
        contents->format = NULL;
        return tw_path_format(&contents->trace, err, "%s", folder);
    }
    if (finds->count > 1)
        return tw_fail(err, TW_ERR_INVALID,
                       "the archive holds several traces, such as '%.150s' and '%.150s'; give it "
                       "in an experiment's \"paths\", or upload it with ?open=true",
                       finds->paths[0].text + skipped, finds->paths[1].text + skipped);
    if (!finds->count && search.other_files == 1) {
        *err = search.refusal;
        return false;
    }
    if (!finds->count)
        return tw_fail(err, TW_ERR_UNSUPPORTED,
                       "Trace type not supported: the archive holds no known trace");
    contents->trace = finds->paths[0];
    contents->format = finds->format;
    contents->other_files = search.other_files;
    return true;
}
