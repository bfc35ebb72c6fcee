/* What the subcommands share that look after a data folder. */
#pragma once

#include "analyses/workspace/library.h"
#include "analyses/workspace/uploads/uploads.h"

/* Sets `catalog` to NULL for a folder that no server has used, and creates nothing there. */
TW_NODISCARD bool tw_open_existing_catalog(const char *data_folder, struct tw_catalog **catalog,
                                           struct tw_error *err);

/* All of a data folder, as a server holds it. */
struct tw_data_folder {
    struct tw_engine *engine;
    struct tw_workspace *workspace;
    struct tw_uploads *uploads;
};

/* Fails while a server is using the folder. Close it whatever the result. */
TW_NODISCARD bool tw_data_folder_open(struct tw_data_folder *folder,
                                      const struct tw_engine_options *options,
                                      struct tw_error *err);
void tw_data_folder_close(const struct tw_data_folder *folder);

/* Prints "Removed KIND NAME", or for a dry run "Would remove KIND NAME". */
void tw_print_removal(bool is_dry_run, const char *kind, const char *name);
