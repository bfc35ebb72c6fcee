/* The subcommands, each in the file of its name. */
#pragma once

#include "server/cli/command.h"

extern const struct tw_command tw_serve_command, tw_index_command, tw_callgraph_command,
    tw_diagnose_command, tw_explain_command, tw_sql_command, tw_tables_command, tw_script_command,
    tw_export_command, tw_batch_command, tw_token_command, tw_list_command, tw_remove_command,
    tw_clean_command;
