#include "readers/ctf/finder.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/assert.h"
#include "readers/ctf/metadata/file.h"

enum { HEAD_BYTES = 4096 };

static bool is_metadata_file(const char *path)
{
    struct tw_error unreadable;
    char head[HEAD_BYTES];
    int fd = tw_open_regular(path, &unreadable);
    ssize_t size = fd < 0 ? -1 : read(fd, head, sizeof head);

    tw_close(fd);
    return size > 0 && tw_ctf_is_metadata((struct tw_str){ head, (size_t)size });
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static int in_byte_order(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

int tw_ctf_list_folder(const char *path, struct dirent ***entries)
{
    return scandir(path, entries, is_visible, in_byte_order);
}

static void pass_over(const struct tw_ctf_finder *finder, const char *reason)
{
    if (finder->notes)
        tw_notes_warn_with(finder->notes, TW_WARN_UNSEARCHED_FOLDER, 1, TW_BYTE(0), "'%s' %s",
                           finder->path.text + finder->levels[0].path_length, reason);
}

/* Opens the folder that `path` names. */
static void finder_enter(struct tw_ctf_finder *finder)
{
    TW_ASSERT(finder->depth < TW_ARRAY_LEN(finder->levels));
    struct tw_ctf_level *level = &finder->levels[finder->depth];
    size_t length = strlen(finder->path.text);

    level->count = tw_ctf_list_folder(finder->path.text, &level->entries);
    if (level->count < 0) {
        finder->lacks_memory |= errno == ENOMEM;
        pass_over(finder, "cannot be read");
        return;
    }
    level->taken = 0;
    level->path_length = length + (length > 1);
    finder->path.text[level->path_length - 1] = '/';
    finder->depth++;
}

static void finder_leave(struct tw_ctf_finder *finder)
{
    TW_ASSERT(finder->depth > 0);
    struct tw_ctf_level *level = &finder->levels[--finder->depth];

    for (int i = 0; i < level->count; i++)
        free(level->entries[i]);
    free(level->entries);
}

void tw_ctf_finder_close(struct tw_ctf_finder *finder)
{
    while (finder->depth)
        finder_leave(finder);
}

bool tw_ctf_finder_open(struct tw_ctf_finder *finder, const char *path, struct tw_notes *notes,
                        struct tw_error *err)
{
    *finder = (struct tw_ctf_finder){ .notes = notes };
    if (!tw_path_resolve(&finder->path, path, err))
        return false;
    finder_enter(finder);
    return true;
}

static void enter_if_folder(struct tw_ctf_finder *finder)
{
    const char *path = finder->path.text;
    struct stat status;

    if (lstat(path, &status) != 0)
        return;
    if (S_ISDIR(status.st_mode) && finder->depth <= TW_CTF_MAX_DEPTH)
        finder_enter(finder);
    else if (S_ISDIR(status.st_mode))
        pass_over(finder, "lies too deep");
    else if (S_ISLNK(status.st_mode) && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        pass_over(finder, "is a link");
}

bool tw_ctf_finder_next(struct tw_ctf_finder *finder)
{
    char *path = finder->path.text;

    while (finder->depth) {
        struct tw_ctf_level *level = &finder->levels[finder->depth - 1];

        if (level->taken == level->count) {
            finder_leave(finder);
            continue;
        }
        const char *name = level->entries[level->taken++]->d_name;

        if (++finder->entries > TW_CTF_MAX_ENTRIES)
            return false;
        if (level->path_length + strlen(name) >= sizeof finder->path.text)
            continue;
        memcpy(path + level->path_length, name, strlen(name) + 1);
        if (!strcmp(name, "metadata") && is_metadata_file(path))
            return true;
        enter_if_folder(finder);
    }
    return false;
}
