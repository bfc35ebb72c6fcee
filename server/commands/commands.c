#include "server/commands/commands.h"

const struct tw_command *const tw_commands[] = {
    &tw_serve_command,    &tw_index_command,   &tw_callgraph_command,
    &tw_diagnose_command, &tw_explain_command, &tw_sql_command,
    &tw_tables_command,   &tw_script_command,  &tw_export_command,
    &tw_batch_command,    &tw_list_command,    &tw_remove_command,
    &tw_clean_command,    &tw_token_command,   NULL,
};

const struct tw_command *const tw_default_command = &tw_serve_command;
