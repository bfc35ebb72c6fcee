#include "analyses/engine/index_cache.h"

#include <fcntl.h>
#include <time.h>

#include "analyses/engine/folder.h"
#include "analyses/engine/recording.h"
#include "base/os/walk.h"
#include "readers/common/reader.h"

enum { DAY_S = 24 * 60 * 60 };
enum { FEW_INDEXES = 200, TRIM_SHARE = 20, LONGEST_REST_MS = 60000 };

#define REST_FILE "%s/" TW_INDEX_FOLDER "/.next-trim" /* Its time of modification tells. */

enum round { DERIVED_FILES, UNLISTED_EVENTS, LISTED_EVENTS, ROUND_COUNT };

struct entry {
    struct tw_uuid name;
    const struct tw_trace_row *trace; /* NULL if the catalog does not list it. */
    uint64_t bytes;
    struct timespec used;
    bool has_given;
};

typedef TW_ARRAY(struct entry) entries;

static bool add_size(void *bytes, const char *path, const struct stat *status, struct tw_error *err)
{
    (void)path;
    (void)err;
    if (status && S_ISREG(status->st_mode))
        *(uint64_t *)bytes += (uint64_t)status->st_size;
    return true;
}

static uint64_t measure(const char *folder)
{
    struct tw_error gone;
    uint64_t bytes = 0;

    return tw_walk(folder, add_size, &bytes, &gone) ? bytes : 0;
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

static void find_traces(entries *all, const tw_trace_rows *listed)
{
    tw_array_sort(all, by_name);
    for (size_t i = 0; all->count && i < listed->count; i++) {
        struct entry key = { .name = listed->items[i].folder };
        struct entry *found = bsearch(&key, all->items, all->count, sizeof key, by_name);

        if (found)
            found->trace = &listed->items[i];
    }
}

/* With no source, the derived files of a damaged event store hold what nothing else does. */
static bool can_derive_again(const char *folder, const struct tw_recording *recording)
{
    struct tw_error damage;
    struct tw_path file;

    if (tw_recording_has_source(recording) || recording->holding == TW_HOLDS_OLD_EVENTS)
        return true;
    return tw_folder_file(&file, folder, NULL, &damage) && tw_folder_file_is_whole(file.text, NULL);
}

/* If the source has grown since it was listed, the catalog's fingerprint no longer tells it from
 * every other recording that begins alike. */
static bool remove_events(const char *folder, const struct tw_trace_row *trace,
                          const struct tw_recording *recording, struct tw_error *err)
{
    const char *latest = recording->stored.fingerprint;

    if (recording->holding && (!latest || strcmp(latest, trace->fingerprint) != 0))
        return tw_provenance_leave_tombstone(folder, trace->path, &recording->stored, err) &&
               tw_folder_bury(folder, err);
    tw_remove_tree(folder);
    return true;
}

static bool give_up(const char *folder, const struct tw_trace_row *trace, enum round round)
{
    struct tw_recording recording = { 0 };
    struct tw_error kept;

    if (!trace && round == UNLISTED_EVENTS) {
        tw_remove_tree(folder);
        return true;
    }
    bool ok = !trace || tw_recording_examine(trace, folder, &recording, &kept);

    if (round == DERIVED_FILES)
        ok = ok && (!trace || can_derive_again(folder, &recording)) &&
             tw_folder_clear(folder, &kept);
    else
        ok = ok && recording.holding != TW_HOLDS_TOMBSTONE && tw_recording_has_source(&recording) &&
             tw_reader_find(trace->path, &kept) && remove_events(folder, trace, &recording, &kept);
    tw_provenance_free(&recording.stored);
    return ok;
}

static void evict(const char *data_folder, struct entry *entry, enum round round,
                  struct tw_cache_outcome *outcome)
{
    struct tw_path folder;
    struct tw_error kept;

    if (!tw_folder_of(&folder, data_folder, &entry->name, &kept))
        return;
    int lock = tw_folder_try_lock(folder.text);

    if (lock >= 0 && !tw_folder_is_claimed(folder.text) &&
        tw_folder_check_version(folder.text, &kept) &&
        (round != DERIVED_FILES || tw_folder_has_derived(folder.text)) &&
        give_up(folder.text, entry->trace, round)) {
        uint64_t left = measure(folder.text);

        outcome->bytes += left - entry->bytes;
        outcome->freed_bytes += entry->bytes - TW_MIN(left, entry->bytes);
        outcome->evicted += !entry->has_given;
        entry->bytes = left;
        entry->has_given = true;
        futimens(lock,
                 (struct timespec[]){ entry->used, entry->used }); /* This was no use of it. */
    }
    tw_close(lock);
}

/* The one used longest ago comes first. The caller frees `all`, whatever the result. */
static bool list_entries(const char *data_folder, const tw_trace_rows *listed, entries *all,
                         struct tw_cache_outcome *outcome, struct tw_error *err)
{
    struct tw_path root;
    bool ok = tw_path_format(&root, err, "%s/" TW_INDEX_FOLDER, data_folder) &&
              tw_folder_each_uuid(root.text, add_entry, all, err);

    *outcome = (struct tw_cache_outcome){ 0 };
    find_traces(all, listed);
    tw_array_sort(all, by_use);
    for (size_t i = 0; i < all->count; i++)
        outcome->bytes += all->items[i].bytes;
    return ok;
}

static void shrink(const char *data_folder, const entries *all, uint64_t limit_bytes,
                   struct tw_cache_outcome *outcome)
{
    for (enum round round = 0; round < ROUND_COUNT; round++) {
        for (size_t i = 0; outcome->bytes > limit_bytes && i < all->count; i++) {
            struct entry *entry = &all->items[i];

            if (entry->bytes && round != (entry->trace ? UNLISTED_EVENTS : LISTED_EVENTS))
                evict(data_folder, entry, round, outcome);
        }
    }
}

bool tw_index_cache_empty(const char *data_folder, const tw_trace_rows *listed, bool listed_too,
                          struct tw_cache_outcome *outcome, struct tw_error *err)
{
    entries all = { 0 };
    bool ok = list_entries(data_folder, listed, &all, outcome, err);

    for (size_t i = 0; ok && i < all.count; i++) {
        if (!all.items[i].trace)
            evict(data_folder, &all.items[i], UNLISTED_EVENTS, outcome);
    }
    if (ok && listed_too)
        shrink(data_folder, &all, 0, outcome);
    free(all.items);
    return ok;
}

static int64_t time_of_day_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
}

/* A rest that is too long comes from a clock that was set back. */
bool tw_index_cache_is_due(const char *data_folder)
{
    struct tw_error too_long;
    struct tw_path file;
    struct stat status;

    if (!tw_path_format(&file, &too_long, REST_FILE, data_folder) || stat(file.text, &status) != 0)
        return true;
    int64_t rest_ms =
        status.st_mtim.tv_sec * INT64_C(1000) + status.st_mtim.tv_nsec / 1000000 - time_of_day_ms();

    return rest_ms <= 0 || rest_ms > LONGEST_REST_MS;
}

static void rest(const char *data_folder, int64_t rest_ms)
{
    int64_t until_ms = time_of_day_ms() + TW_MIN(rest_ms, LONGEST_REST_MS);
    const struct timespec until = { until_ms / 1000, until_ms % 1000 * 1000000 };
    struct tw_error too_long;
    struct tw_path file;
    int fd = tw_path_format(&file, &too_long, REST_FILE, data_folder)
                 ? open(file.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600)
                 : -1;

    if (fd >= 0)
        futimens(fd, (struct timespec[]){ until, until });
    tw_close(fd);
}

bool tw_index_cache_trim(const struct tw_engine_options *options, const tw_trace_rows *listed,
                         struct tw_cache_outcome *outcome, struct tw_error *err)
{
    time_t expired = time(NULL) - (time_t)TW_UNLISTED_INDEX_DAYS * DAY_S;
    entries all = { 0 };
    int64_t start_ms = tw_engine_now_ms();
    bool ok = list_entries(options->data_folder, listed, &all, outcome, err);

    if (all.count > FEW_INDEXES)
        rest(options->data_folder, (tw_engine_now_ms() - start_ms) * TRIM_SHARE);
    for (size_t i = 0; ok && i < all.count; i++) {
        if (!all.items[i].trace && all.items[i].used.tv_sec < expired)
            evict(options->data_folder, &all.items[i], UNLISTED_EVENTS, outcome);
    }
    if (ok && options->index_cache_mib)
        shrink(options->data_folder, &all, (uint64_t)options->index_cache_mib << 20, outcome);
    free(all.items);
    return ok;
}
