#include "server/cli/data_folder.h"

#include <errno.h>
#include <unistd.h>

#include "server/cli/offline.h"
#include "storage/catalog/version.h"

bool tw_open_existing_catalog(const char *data_folder, struct tw_catalog **catalog,
                              struct tw_error *err)
{
    struct tw_path path;

    *catalog = NULL;
    if (!tw_path_format(&path, err, "%s/" TW_CATALOG_FILE, data_folder))
        return false;
    if (access(path.text, F_OK) != 0 && errno == ENOENT)
        return true;
    *catalog = tw_catalog_open(path.text, err);
    return *catalog;
}

bool tw_data_folder_open(struct tw_data_folder *folder, const struct tw_engine_options *options,
                         struct tw_error *err)
{
    *folder = (struct tw_data_folder){ 0 };
    if (access(options->data_folder, F_OK) != 0)
        return tw_fail_errno(err, TW_ERR_NOT_FOUND, "cannot open the data folder '%s'",
                             options->data_folder);
    folder->engine = tw_engine_create(options, err);
    if (folder->engine)
        folder->workspace = tw_workspace_open(options->data_folder, folder->engine, err);
    if (folder->workspace)
        folder->uploads = tw_uploads_open(options->data_folder, folder->workspace,
                                          (struct tw_upload_limits){ 0 }, err);
    else if (err->code == TW_ERR_CONFLICT)
        tw_error_set(err, err->code,
                     "a server is using the data folder '%.300s'; stop it, or remove through its "
                     "page or with DELETE /experiments/UUID?purge=true",
                     options->data_folder);
    return folder->uploads;
}

void tw_data_folder_close(const struct tw_data_folder *folder)
{
    tw_uploads_close(folder->uploads);
    tw_workspace_close(folder->workspace);
    tw_engine_destroy(folder->engine);
}

void tw_print_removal(bool is_dry_run, const char *kind, const char *name)
{
    printf("%s %s ", is_dry_run ? "Would remove" : "Removed", kind);
    tw_print_plain(stdout, tw_str_of(name), "");
    putchar('\n');
}
