#include "api/routes/files.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/os/confinement.h"

enum { MAX_ENTRIES = 20000 };

typedef TW_ARRAY(char *) names;

/* What could not be opened as a trace is left out: a device, or a link that leads outside. */
static void write_entry(struct tw_json *json, const char *path)
{
    struct tw_error unusable;
    struct tw_path resolved;
    struct stat status;

    if (!tw_confined_resolve(&resolved, path, &unusable) || lstat(resolved.text, &status) != 0 ||
        !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return;
    tw_json_begin_object(json, NULL);
    tw_json_str(json, "name", tw_path_base(path));
    tw_json_text(json, "path", path);
    tw_json_text(json, "type", S_ISDIR(status.st_mode) ? "folder" : "file");
    tw_json_int(json, "size", S_ISDIR(status.st_mode) ? 0 : status.st_size);
    tw_json_end_object(json);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Reads at most one more than MAX_ENTRIES. */
static bool read_names(const char *folder, names *list, struct tw_error *err)
{
    int fd = tw_confined_open(folder, S_IFDIR, err);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    bool ok = true;

    if (!listing) {
        tw_close(fd);
        return fd >= 0 && tw_fail_memory(err);
    }
    for (const struct dirent *entry;
         ok && list->count <= MAX_ENTRIES && (entry = readdir(listing));) {
        if (entry->d_name[0] == '.')
            continue;
        ok = tw_array_push(list, NULL) && (*tw_array_last(list) = strdup(entry->d_name));
    }
    closedir(listing);
    if (ok)
        tw_array_sort(list, compare_names);
    return ok || tw_fail_memory(err);
}

static bool write_folder(struct tw_json *json, const char *folder, bool *truncated,
                         struct tw_error *err)
{
    names list = { 0 };
    bool ok = read_names(folder, &list, err);

    *truncated = list.count > MAX_ENTRIES;
    for (size_t i = 0; i < list.count; i++) {
        struct tw_error too_long;
        struct tw_path path;

        if (ok && i < MAX_ENTRIES &&
            tw_path_format(&path, &too_long, "%s/%s", folder[1] ? folder : "", list.items[i]))
            write_entry(json, path.text);
        free(list.items[i]);
    }
    free(list.items);
    return ok;
}

/* Leaves `folder` empty if the request names none. */
static bool read_folder(const struct tw_handler_context *handler, struct tw_path *folder,
                        struct tw_error *err)
{
    const struct tw_request *request = handler->request;
    const tw_words *roots = &handler->api->trace_roots;
    const char *argument = request->argument ? request->argument(request->context, "path") : NULL;
    struct tw_path given;

    if (!argument || !*argument)
        return true;
    if (!tw_handler_argument(handler, "path", given.text, sizeof given.text))
        return tw_param_reject("path", "a percent-encoded path", err);
    if (roots->count && !tw_confined_resolve(folder, given.text, err))
        return false;
    for (size_t i = 0; i < roots->count; i++) {
        if (tw_path_is_within(folder->text, roots->items[i]))
            return true;
    }
    return tw_fail(err, TW_ERR_FORBIDDEN, "Only what is under a --trace-root can be listed");
}

bool tw_get_files(struct tw_handler_context *handler, struct tw_error *err)
{
    const tw_words *roots = &handler->api->trace_roots;
    struct tw_path folder = { "" };
    bool truncated = false;

    if (!read_folder(handler, &folder, err))
        return false;
    tw_json_begin_object(handler->json, NULL);
    tw_json_text(handler->json, "path", folder.text);
    tw_json_begin_array(handler->json, "entries");
    for (size_t i = 0; !folder.text[0] && i < roots->count; i++)
        write_entry(handler->json, roots->items[i]);
    if (folder.text[0] && !write_folder(handler->json, folder.text, &truncated, err))
        return false;
    tw_json_end_array(handler->json);
    tw_json_bool(handler->json, "truncated", truncated);
    tw_json_end_object(handler->json);
    return true;
}
