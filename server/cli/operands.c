#include "server/cli/operands.h"

#include "analyses/workspace/archives.h"
#include "analyses/workspace/folders.h"
#include "server/cli/offline.h"
#include "server/cli/pipes.h"

void tw_operand_traces_free(struct tw_operand_traces *traces)
{
    for (size_t i = 0; i < traces->texts.count; i++)
        free(traces->texts.items[i]);
    for (size_t i = 0; i < traces->locks.count; i++)
        tw_close(traces->locks.items[i]);
    free(traces->paths.items);
    free(traces->names.items);
    free(traces->texts.items);
    free(traces->locks.items);
}

void tw_operand_reword(const char *name, const char *path, struct tw_error *err)
{
    const char *found = strstr(err->message, path);

    if (found)
        tw_error_set(err, err->code, "%.*s%s%s", (int)(found - err->message), err->message, name,
                     found + strlen(path));
}

static bool add_joined(struct tw_operand_traces *traces, tw_words *words, const char *start,
                       const char *end, struct tw_error *err)
{
    char *text;

    if (!tw_array_reserve(&traces->texts, traces->texts.count + 1) ||
        asprintf(&text, "%s%s", start, end) < 0)
        return tw_fail_memory(err);
    traces->texts.items[traces->texts.count++] = text;
    return tw_array_push(words, text) || tw_fail_memory(err);
}

static bool add_folder(struct tw_operand_traces *traces, const char *operand, const char *folder,
                       bool lists_suspects, struct tw_error *err)
{
    tw_owned_paths found = { 0 };
    struct tw_error warning;
    bool ok = tw_find_traces(folder, lists_suspects, &found, &warning, err);

    for (size_t i = 0; ok && i < found.count; i++)
        ok = add_joined(traces, &traces->paths, found.items[i], "", err) &&
             add_joined(traces, &traces->names, operand, found.items[i] + strlen(folder), err);
    tw_owned_paths_free(&found);
    if (!ok) {
        tw_operand_reword(operand, folder, err);
    } else if (warning.code) {
        tw_operand_reword(operand, folder, &warning);
        tw_print_error(&warning);
    }
    return ok;
}

/* As a shell completes the name of a folder. */
static bool has_last_slash(const char *operand)
{
    return strlen(operand) > 1 && tw_str_ends(tw_str_of(operand), TW_STR("/"));
}

static bool add_operand(struct tw_operand_traces *traces, const char *data_folder,
                        const char *operand, bool lists_suspects, struct tw_error *err)
{
    struct tw_path unpacked, folder;
    int lock = -1;

    if (tw_is_folder_of_traces(operand, lists_suspects))
        return tw_path_format(&folder, err, "%.*s",
                              (int)(strlen(operand) - has_last_slash(operand)), operand) &&
               add_folder(traces, folder.text, folder.text, lists_suspects, err);
    if (!tw_names_pipe(operand) &&
        !tw_archive_expand(data_folder, operand, &unpacked, &lock, err) && !lists_suspects)
        return false;
    if (lock < 0)
        return (tw_array_push(&traces->paths, operand) && tw_array_push(&traces->names, operand)) ||
               tw_fail_memory(err);
    if (tw_array_push(&traces->locks, lock))
        return add_folder(traces, operand, unpacked.text, lists_suspects, err);
    tw_close(lock);
    return tw_fail_memory(err);
}

bool tw_operands_expand(const char *data_folder, const tw_words *operands, bool lists_suspects,
                        struct tw_operand_traces *traces, struct tw_error *err)
{
    for (size_t i = 0; i < operands->count; i++) {
        if (!add_operand(traces, data_folder, operands->items[i], lists_suspects, err))
            return false;
    }
    return traces->paths.count || tw_fail(err, TW_ERR_INVALID, "no trace was given");
}
