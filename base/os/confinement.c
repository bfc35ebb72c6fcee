#include "base/os/confinement.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/os/walk.h"

enum { MAX_LINKS = 40, MAX_CHECKED_ENTRIES = 200000 };

typedef TW_ARRAY(char *) paths;

/* `ways` are the folders and links that a path passes through to reach a root, as it was named. */
static paths roots, ways;
static _Thread_local const char *lent;

struct walk {
    const char *given;
    bool learns_ways;
    struct tw_path *done; /* Has no links, and is "" for the top. */
    struct tw_path rest;
    unsigned links;
};

bool tw_path_is_within(const char *path, const char *folder)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);

    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

static bool is_inside(const char *path)
{
    for (size_t i = 0; i < roots.count; i++) {
        if (tw_path_is_within(path, roots.items[i]))
            return true;
    }
    return lent && tw_path_is_within(path, lent);
}

static bool is_on_a_way(const char *path)
{
    for (size_t i = 0; i < ways.count; i++) {
        if (strcmp(path, ways.items[i]) == 0)
            return true;
    }
    return lent && tw_path_is_within(lent, path);
}

static bool remember(paths *list, const char *path, struct tw_error *err)
{
    char *copy = strdup(path);

    if (copy && tw_array_push(list, copy))
        return true;
    free(copy);
    return tw_fail_memory(err);
}

static bool refuse(const char *given, struct tw_error *err)
{
    return tw_fail(err, TW_ERR_FORBIDDEN,
                   "'%.350s' leads outside the folders that this server may read; see --trace-root",
                   given);
}

static bool fail_with(int cause, const char *given, struct tw_error *err)
{
    bool absent = cause == ENOENT || cause == ENOTDIR || cause == ENAMETOOLONG;

    errno = cause;
    return tw_fail_errno(err, absent ? TW_ERR_NOT_FOUND : TW_ERR_UNREADABLE, "cannot open '%.350s'",
                         given);
}

static void go_up(struct tw_path *path)
{
    char *slash = strrchr(path->text, '/');

    if (slash)
        *slash = '\0';
}

/* Steps to `name`. If that is a link, it steps back and puts the target before `*rest`. */
static bool enter(struct walk *walk, struct tw_str name, struct tw_str *rest, struct tw_error *err)
{
    char *done = walk->done->text;
    size_t length = strlen(done);
    struct tw_path target;

    if (length + name.size + 2 > sizeof walk->done->text)
        return fail_with(ENAMETOOLONG, walk->given, err);
    done[length] = '/';
    *(char *)mempcpy(done + length + 1, name.data, name.size) = '\0';
    if (!is_inside(done) && !is_on_a_way(done) &&
        !(walk->learns_ways ? remember(&ways, done, err) : refuse(walk->given, err)))
        return false;
    ssize_t size = readlink(done, target.text, sizeof target.text - 1);

    if (size < 0)
        return errno == EINVAL || fail_with(errno, walk->given, err);
    if (++walk->links > MAX_LINKS || (size_t)size + rest->size + 2 > sizeof target.text)
        return fail_with(ELOOP, walk->given, err);
    target.text[size] = '/';
    *(char *)mempcpy(target.text + size + 1, rest->data, rest->size) = '\0';
    done[target.text[0] == '/' ? 0 : length] = '\0';
    walk->rest = target;
    *rest = tw_str_of(walk->rest.text);
    return true;
}

static bool follow(struct tw_path *resolved, const char *path, bool learns_ways,
                   struct tw_error *err)
{
    struct walk walk = { path, learns_ways, resolved };
    struct tw_path current = { "" };

    if (!path[0])
        return fail_with(ENOENT, path, err);
    if (path[0] != '/' && !getcwd(current.text, sizeof current.text))
        return fail_with(errno, path, err);
    if (!tw_path_format(&walk.rest, err, "%s/%s", current.text, path))
        return false;
    resolved->text[0] = '\0';
    for (struct tw_str rest = tw_str_of(walk.rest.text); rest.size;) {
        struct tw_str name = tw_str_take_until(&rest, '/');

        if (tw_str_equal(name, TW_STR("..")))
            go_up(resolved);
        else if (name.size && !tw_str_equal(name, TW_STR(".")) && !enter(&walk, name, &rest, err))
            return false;
    }
    return resolved->text[0] || tw_path_format(resolved, err, "/");
}

bool tw_confine_to(const char *path, struct tw_path *resolved, struct tw_error *err)
{
    return follow(resolved, path, true, err) && remember(&roots, resolved->text, err);
}

bool tw_is_confined(void)
{
    return roots.count > 0;
}

void tw_confinement_lend(const char *folder)
{
    lent = folder;
}

bool tw_confined_resolve(struct tw_path *resolved, const char *path, struct tw_error *err)
{
    if (!tw_is_confined())
        return tw_path_resolve(resolved, path, err);
    return follow(resolved, path, false, err) && (is_inside(resolved->text) || refuse(path, err));
}

static bool check_entry(void *context, const char *path, const struct stat *status,
                        struct tw_error *err)
{
    size_t *seen = context;
    struct tw_path target;

    if (++*seen > MAX_CHECKED_ENTRIES)
        return tw_fail(err, TW_ERR_LIMIT, "too many files to check");
    return !status || !S_ISLNK(status->st_mode) || tw_confined_resolve(&target, path, err) ||
           err->code != TW_ERR_FORBIDDEN;
}

/* This check only gives an early, clear error. tw_confined_open() enforces the confinement. */
bool tw_confinement_check(const char *path, struct tw_error *err)
{
    struct tw_path top;
    size_t seen = 0;

    return !tw_is_confined() ||
           (tw_confined_resolve(&top, path, err) && tw_walk(top.text, check_entry, &seen, err)) ||
           err->code != TW_ERR_FORBIDDEN;
}

/* Gives the folder that holds the last part of a path without links, or -1 with `errno` set. */
static int open_parent(char *path, const char **name)
{
    int folder = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    char *part = path + 1;

    for (char *slash; folder >= 0 && (slash = strchr(part, '/')); part = slash + 1) {
        *slash = '\0';
        int next = openat(folder, part, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        int cause = errno;

        close(folder);
        errno = cause;
        folder = next;
    }
    *name = *part ? part : ".";
    return folder;
}

static bool has_type(const struct stat *status, unsigned type, const char *path,
                     struct tw_error *err)
{
    return (status->st_mode & S_IFMT) == type ||
           tw_fail(err, TW_ERR_UNREADABLE, "cannot read '%.350s': it is not a %s", path,
                   type == S_IFDIR ? "folder" : "regular file");
}

int tw_confined_open(const char *path, unsigned type, struct tw_error *err)
{
    struct tw_path resolved;
    struct stat status;
    const char *name;
    int fd = -1;

    if (!tw_confined_resolve(&resolved, path, err))
        return -1;
    int folder = open_parent(resolved.text, &name);
    /* Opening a device can have effects, so look first; and again, in case it was swapped. */
    bool ok = ((folder >= 0 && fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0) ||
               fail_with(errno, path, err)) &&
              has_type(&status, type, path, err);

    if (ok)
        fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    ok = ok && ((fd >= 0 && fstat(fd, &status) == 0) || fail_with(errno, path, err)) &&
         has_type(&status, type, path, err);
    tw_close(folder);
    if (!ok)
        tw_close(fd);
    return ok ? fd : -1;
}

static void encode_paths(const paths *list, struct tw_buffer *out)
{
    tw_buffer_add_varint(out, list->count);
    for (size_t i = 0; i < list->count; i++)
        tw_buffer_add_sized(out, tw_str_of(list->items[i]));
}

void tw_confinement_encode(struct tw_buffer *out)
{
    encode_paths(&roots, out);
    encode_paths(&ways, out);
    tw_buffer_add_sized(out, tw_str_of(lent ? lent : ""));
}

static bool decode_path(struct tw_decoder *in, struct tw_path *path, struct tw_error *err)
{
    struct tw_str text = tw_decode_sized(in);

    return tw_path_format(path, err, "%.*s", TW_STR_ARG(text));
}

static bool decode_paths(paths *list, struct tw_decoder *in, struct tw_error *err)
{
    struct tw_path path;

    for (uint32_t left = tw_decode_count(in); left; left--) {
        if (!decode_path(in, &path, err) || !remember(list, path.text, err))
            return false;
    }
    return true;
}

bool tw_confinement_adopt(struct tw_decoder *in, struct tw_error *err)
{
    static struct tw_path folder;

    if (!decode_paths(&roots, in, err) || !decode_paths(&ways, in, err) ||
        !decode_path(in, &folder, err))
        return false;
    lent = folder.text[0] ? folder.text : NULL;
    return !in->failed || tw_fail(err, TW_ERR_IO, "the list of trace roots is malformed");
}
