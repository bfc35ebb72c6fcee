/* The command line. */
#pragma once

#include "analyses/callgraph/query.h"
#include "analyses/engine/engine.h"
#include "base/files.h"

enum tw_command {
    TW_COMMAND_SERVE,
    TW_COMMAND_INDEX,
    TW_COMMAND_CALLGRAPH,
    TW_COMMAND_HELP,
    TW_COMMAND_VERSION
};

typedef TW_ARRAY(const char *) tw_words;

/* Its text points into the arguments. */
struct tw_options {
    enum tw_command command;
    tw_words traces;
    struct tw_path data_folder;
    struct tw_engine_options engine;

    char host[256];
    unsigned port;
    tw_words allowed_origins, allowed_hosts;
    bool proxy_authenticates;

    struct tw_graph_request graph;
    json_t *tids;
    const char *baseline;
    int64_t max_nodes;
    enum { TW_PRINT_TABLE, TW_PRINT_FOLDED, TW_PRINT_JSON } graph_format;
};

/* Free the options whatever the result. */
TW_NODISCARD bool tw_options_parse(struct tw_options *options, int count, char **arguments,
                                   struct tw_error *err);
void tw_options_free(struct tw_options *options);

extern const char tw_usage[];
