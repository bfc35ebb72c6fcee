#include "analyses/engine/index_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#include "analyses/engine/folder.h"
#include "analyses/engine/identity.h"
#include "readers/reader.h"

enum { DAY_S = 24 * 60 * 60 };

struct entry {
    struct tw_uuid name;
    const char *source_path; /* NULL if the catalog does not list it. */
    uint64_t bytes;
    struct timespec used;
};

typedef TW_ARRAY(struct entry) entries;

static uint64_t measure(const char *folder)
{
    DIR *listing = opendir(folder);
    uint64_t bytes = 0;
    struct stat status;

    if (!listing)
        return 0;
    for (const struct dirent *file; (file = readdir(listing));) {
        if (fstatat(dirfd(listing), file->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode))
            bytes += (uint64_t)status.st_size;
    }
    closedir(listing);
    return bytes;
}

static bool add_entry(void *context, const char *folder, const struct tw_uuid *name,
                      struct tw_error *err)
{
    struct stat status;

    return lstat(folder, &status) != 0 || !S_ISDIR(status.st_mode) ||
           tw_array_push((entries *)context,
                         (struct entry){ *name, NULL, measure(folder), status.st_mtim }) ||
           tw_fail_memory(err);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct entry *)left)->name.text,
                  ((const struct entry *)right)->name.text);
}

static int by_use(const void *left, const void *right)
{
    struct timespec a = ((const struct entry *)left)->used;
    struct timespec b = ((const struct entry *)right)->used;

    return a.tv_sec != b.tv_sec ? TW_COMPARE(a.tv_sec, b.tv_sec) : TW_COMPARE(a.tv_nsec, b.tv_nsec);
}

static void find_sources(entries *all, const tw_trace_rows *listed)
{
    tw_array_sort(all, by_name);
    for (size_t i = 0; all->count && i < listed->count; i++) {
        struct entry key = { .name = tw_folder_name(listed->items[i].path) };
        struct entry *found = bsearch(&key, all->items, all->count, sizeof key, by_name);

        if (found)
            found->source_path = listed->items[i].path;
    }
}

/* A source that has been emptied or overwritten with something else is as good as gone. */
static bool can_be_indexed(const char *source_path)
{
    struct tw_identity identity;
    struct tw_error err;

    return tw_identity_of(source_path, &identity, &err) && tw_reader_find(source_path, &err);
}

static bool evict(const char *root, const struct entry *entry)
{
    struct tw_path folder;
    struct tw_error kept;

    if (!tw_path_format(&folder, &kept, "%s/%s", root, entry->name.text))
        return false;
    int lock = tw_folder_try_lock(folder.text);
    bool may_go = lock >= 0 && !tw_folder_is_claimed(folder.text) &&
                  tw_folder_check_version(folder.text, &kept) &&
                  (!entry->source_path || can_be_indexed(entry->source_path));

    if (may_go)
        tw_remove_tree(folder.text);
    tw_close(lock);
    return may_go;
}

bool tw_index_cache_trim(const char *data_folder, const tw_trace_rows *listed, uint64_t limit_bytes,
                         struct tw_cache_outcome *outcome, struct tw_error *err)
{
    time_t expired = time(NULL) - (time_t)TW_UNLISTED_INDEX_DAYS * DAY_S;
    struct tw_path root;
    entries all = { 0 };
    bool ok = tw_path_format(&root, err, "%s/" TW_INDEX_FOLDER, data_folder) &&
              tw_folder_each_uuid(root.text, add_entry, &all, err);

    *outcome = (struct tw_cache_outcome){ 0 };
    find_sources(&all, listed);
    tw_array_sort(&all, by_use);
    for (size_t i = 0; i < all.count; i++)
        outcome->bytes += all.items[i].bytes;
    for (size_t i = 0; ok && i < all.count; i++) {
        const struct entry *entry = &all.items[i];
        bool is_due = (limit_bytes && outcome->bytes > limit_bytes && entry->bytes) ||
                      (!entry->source_path && entry->used.tv_sec < expired);

        if (is_due && evict(root.text, entry)) {
            outcome->bytes -= entry->bytes;
            outcome->evicted++;
        }
    }
    free(all.items);
    return ok;
}
