/* The daemon: puts the server's parts together, and runs them until it is told to stop. */
#pragma once

#include "analyses/workspace/upkeep.h"
#include "analyses/workspace/uploads/uploads.h"
#include "server/http/http.h"

struct tw_serve_settings {
    char host[256];
    int64_t port;
    tw_words allowed_origins, allowed_hosts, allowed_users, trace_roots;
    bool requires_tokens, proxy_authenticates;
    const char *tls_certificate, *tls_key, *access_log;
    struct tw_http_limits http;
    struct tw_work_limits work;
    struct tw_upload_limits uploads;
    struct tw_workspace_limits workspace;
};

/* The invocation's settings are a tw_serve_settings, and its operands the traces to open. */
TW_NODISCARD bool tw_serve(const struct tw_invocation *invocation, struct tw_error *err);
