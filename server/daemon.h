/* The daemon: puts the server's parts together, and runs them until it is told to stop. */
#pragma once

#include "server/cli/command.h"

struct tw_serve_settings {
    char host[256];
    int64_t port;
    tw_words allowed_origins, allowed_hosts;
    bool proxy_authenticates;
};

/* The invocation's settings are a tw_serve_settings, and its operands the traces to open. */
TW_NODISCARD bool tw_serve(const struct tw_invocation *invocation, struct tw_error *err);
