#include "server/cli/data_folder.h"
#include "server/commands/commands.h"

struct settings {
    bool keeps_traces;
};

/* What an operand names. */
struct target {
    const char *operand;
    enum tw_entry_kind kind;
    struct tw_uuid uuid;
    int64_t matches;
};

static bool note_match(void *context, struct tw_catalog *catalog,
                       const struct tw_library_entry *entry, struct tw_error *err)
{
    (void)catalog, (void)err;
    ((struct target *)context)->uuid = entry->uuid;
    return true;
}

static bool find(void *context, struct tw_catalog *catalog, struct tw_error *err)
{
    struct target *target = context;
    const struct tw_library_search searches[] = {
        { TW_TRACE_ENTRY, .uuid = target->operand, .limit = 1 },
        { TW_EXPERIMENT_ENTRY, .uuid = target->operand, .limit = 1 },
        { TW_EXPERIMENT_ENTRY, .name = target->operand, .limit = 1 },
        { TW_TRACE_ENTRY, .name = target->operand, .limit = 1 },
    };

    for (size_t i = 0; !target->matches && i < TW_ARRAY_LEN(searches); i++) {
        target->kind = searches[i].kind;
        if (!tw_catalog_search(catalog, &searches[i], note_match, target, &target->matches, err))
            return false;
    }
    if (!target->matches)
        return tw_fail(err, TW_ERR_NOT_FOUND,
                       "no experiment or trace has the name or UUID '%.300s'", target->operand);
    return target->matches == 1 ||
           tw_fail(err, TW_ERR_CONFLICT,
                   "%lld traces are named '%.300s'; give a UUID from 'tracewell list'",
                   (long long)target->matches, target->operand);
}

static bool remove_experiment(const struct tw_data_folder *folder, const char *uuid,
                              tw_trace_rows *removed, struct tw_error *err)
{
    struct tw_experiment *experiment =
        tw_workspace_remove_experiment(folder->workspace, uuid, removed, err);

    if (!experiment)
        return false;
    tw_print_removal(false, "experiment", experiment->name);
    tw_experiment_release(experiment);
    return true;
}

static bool remove_trace(const struct tw_data_folder *folder, const char *uuid,
                         tw_trace_rows *removed, struct tw_error *err)
{
    struct tw_trace_row trace = { 0 };
    bool ok = tw_workspace_remove_trace(folder->workspace, uuid, &trace, err) &&
              tw_trace_rows_append(removed, &trace, err);

    tw_trace_row_free(&trace);
    return ok;
}

/* One that is not found has gone with an earlier target. */
static bool remove_target(const struct tw_data_folder *folder, const struct target *target,
                          const struct settings *settings, struct tw_error *err)
{
    tw_trace_rows removed = { 0 };
    tw_owned_paths uploads = { 0 };
    bool ok = (target->kind == TW_TRACE_ENTRY
                   ? remove_trace(folder, target->uuid.text, &removed, err)
                   : remove_experiment(folder, target->uuid.text,
                                       settings->keeps_traces ? NULL : &removed, err)) ||
              err->code == TW_ERR_NOT_FOUND;

    ok = ok && (!removed.count || tw_uploads_purge(folder->uploads, &removed, &uploads, err));
    for (size_t i = 0; i < removed.count; i++)
        tw_print_removal(false, "trace", removed.items[i].name);
    for (size_t i = 0; i < uploads.count; i++)
        tw_print_removal(false, "upload", uploads.items[i]);
    tw_owned_paths_free(&uploads);
    tw_trace_rows_free(&removed);
    return ok;
}

/* All are found first, so that a mistyped name removes nothing. Experiments go before the traces
 * that they hold on to. */
static bool run(const struct tw_invocation *invocation, struct tw_error *err)
{
    const struct settings *settings = invocation->settings;
    size_t count = invocation->operands.count;
    struct tw_data_folder folder;
    struct target *targets = tw_data_folder_open(&folder, &invocation->engine, err)
                                 ? tw_alloc(count, sizeof *targets, err)
                                 : NULL;
    bool ok = targets;

    for (size_t i = 0; ok && i < count; i++) {
        targets[i].operand = invocation->operands.items[i];
        ok = tw_workspace_with_library(folder.workspace, find, &targets[i], err) &&
             (!settings->keeps_traces || targets[i].kind == TW_EXPERIMENT_ENTRY ||
              tw_fail(err, TW_ERR_INVALID, "'%.300s' is a trace, and --keep-traces removes none",
                      targets[i].operand));
    }
    for (size_t i = 0; ok && i < count; i++)
        ok = targets[i].kind != TW_EXPERIMENT_ENTRY ||
             remove_target(&folder, &targets[i], settings, err);
    for (size_t i = 0; ok && i < count; i++)
        ok =
            targets[i].kind != TW_TRACE_ENTRY || remove_target(&folder, &targets[i], settings, err);
    free(targets);
    tw_data_folder_close(&folder);
    return ok;
}

static const struct tw_option options[] = {
    { "--keep-traces", NULL, "remove experiments alone", TW_OPTION_SWITCH,
      offsetof(struct settings, keeps_traces) },
    { NULL },
};

const struct tw_command tw_remove_command = {
    .name = "remove",
    .operands = "NAME|UUID...",
    .summary = "remove experiments or traces, with the uploads and indexes that only they use",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = options,
    .settings_bytes = sizeof(struct settings),
    .run = run,
};
