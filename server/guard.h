/* Keeps foreign web pages out. A browser lets any page send requests to a local port, so the
 * server must look at who is asking (Origin) and at which name it was reached under (Host), which
 * a page controls by pointing its own domain at this machine. */
#pragma once

#include "server/cli/command.h"

struct tw_guard {
    const tw_words *origins, *hosts; /* Allowed besides the local ones. */
    bool on_loopback;
};

/* The request's headers; NULL where absent. */
struct tw_caller {
    const char *host, *origin, *fetch_site, *fetch_mode;
};

/* Fails, with a message for the refusal, unless the request may be served. */
TW_NODISCARD bool tw_guard_admit(const struct tw_guard *guard, struct tw_caller caller,
                                 struct tw_error *err);
