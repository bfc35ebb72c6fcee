#include "analyses/engine/index_cache.h"
#include "server/cli/data_folder.h"
#include "server/cli/report.h"
#include "server/commands/commands.h"

struct settings {
    bool takes_all_indexes, takes_unused, is_dry_run;
};

struct sweep {
    const struct tw_uploads *uploads;
    tw_trace_rows used, unused;
    tw_owned_paths unused_uploads;
    bool lacks_memory;
};

static void note_use(void *is_used, const char *uuid, const char *name)
{
    (void)uuid, (void)name;
    *(bool *)is_used = true;
}

static bool sort_traces(void *context, struct tw_catalog *catalog, struct tw_error *err)
{
    struct sweep *sweep = context;
    tw_trace_rows all = { 0 };
    bool ok = tw_catalog_list_traces(catalog, &all, err);

    for (size_t i = 0; ok && i < all.count; i++) {
        bool is_used = false;

        ok = tw_catalog_each_use(catalog, all.items[i].uuid.text, note_use, &is_used, err) &&
             tw_trace_rows_append(is_used ? &sweep->used : &sweep->unused, &all.items[i], err);
    }
    tw_trace_rows_free(&all);
    return ok;
}

static void sort_upload(void *context, const char *name, const struct tw_receipt *receipt)
{
    struct sweep *sweep = context;

    (void)receipt;
    if (!tw_uploads_hold_any(sweep->uploads, name, &sweep->used))
        sweep->lacks_memory |=
            !tw_owned_paths_add(&sweep->unused_uploads, name, &(struct tw_error){ 0 });
}

static bool remove_unused(const struct tw_engine_options *options, bool is_dry_run,
                          struct tw_error *err)
{
    struct tw_data_folder folder;
    bool ok = tw_data_folder_open(&folder, options, err);
    struct sweep sweep = { folder.uploads };

    ok = ok && tw_workspace_with_library(folder.workspace, sort_traces, &sweep, err) &&
         tw_uploads_each(folder.uploads, sort_upload, &sweep, err) &&
         (!sweep.lacks_memory || tw_fail_memory(err));
    for (size_t i = 0; ok && i < sweep.unused.count; i++) {
        struct tw_trace_row trace = { 0 };

        ok = is_dry_run || tw_workspace_remove_trace(folder.workspace,
                                                     sweep.unused.items[i].uuid.text, &trace, err);
        if (ok)
            tw_print_removal(is_dry_run, "trace", sweep.unused.items[i].name);
        tw_trace_row_free(&trace);
    }
    for (size_t i = 0; ok && i < sweep.unused_uploads.count; i++) {
        struct tw_receipt receipt;

        ok = is_dry_run ||
             tw_uploads_remove(folder.uploads, sweep.unused_uploads.items[i], &receipt, err);
        if (ok)
            tw_print_removal(is_dry_run, "upload", sweep.unused_uploads.items[i]);
    }
    tw_owned_paths_free(&sweep.unused_uploads);
    tw_trace_rows_free(&sweep.used);
    tw_trace_rows_free(&sweep.unused);
    tw_data_folder_close(&folder);
    return ok;
}

static bool empty_cache(const char *data_folder, bool listed_too, struct tw_error *err)
{
    struct tw_cache_outcome outcome;
    struct tw_catalog *catalog;
    tw_trace_rows listed = { 0 };
    bool ok = tw_open_existing_catalog(data_folder, &catalog, err) &&
              (!catalog || tw_catalog_list_traces(catalog, &listed, err)) &&
              tw_index_cache_empty(data_folder, &listed, listed_too, &outcome, err);

    if (ok)
        printf("Freed %s of indexes; %s remain\n",
               tw_label_weight((double)outcome.freed_bytes, TW_UNIT_BYTES).text,
               tw_label_weight((double)outcome.bytes, TW_UNIT_BYTES).text);
    tw_catalog_close(catalog);
    tw_trace_rows_free(&listed);
    return ok;
}

static bool run(const struct tw_invocation *invocation, struct tw_error *err)
{
    const struct settings *settings = invocation->settings;

    if (settings->is_dry_run && !settings->takes_unused)
        return tw_fail(err, TW_ERR_INVALID, "--dry-run needs --unused");
    return (!settings->takes_unused ||
            remove_unused(&invocation->engine, settings->is_dry_run, err)) &&
           (settings->is_dry_run ||
            empty_cache(invocation->engine.data_folder, settings->takes_all_indexes, err));
}

static const struct tw_option options[] = {
    { "--all-indexes", NULL, "also every other index that can be built again", TW_OPTION_SWITCH,
      offsetof(struct settings, takes_all_indexes) },
    { "--unused", NULL, "also the traces and uploads that are in no experiment", TW_OPTION_SWITCH,
      offsetof(struct settings, takes_unused) },
    { "--dry-run", NULL, "only print what --unused would remove", TW_OPTION_SWITCH,
      offsetof(struct settings, is_dry_run) },
    { NULL },
};

const struct tw_command tw_clean_command = {
    .name = "clean",
    .operands = "",
    .summary = "remove the indexes that commands have left in the data folder",
    .options = options,
    .settings_bytes = sizeof(struct settings),
    .run = run,
};
