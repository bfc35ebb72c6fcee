/* The sockets that the server listens on. */
#pragma once

#include "base/error.h"

enum { TW_MAX_LISTENERS = 4 };

struct tw_listeners {
    int sockets[TW_MAX_LISTENERS];
    size_t count;
    unsigned port; /* The one chosen, if 0 was asked for. */
    bool on_loopback;
};

/* Listens on every address of `host`; "localhost" is both 127.0.0.1 and ::1. Without `allow_remote`
 * it refuses any that is not loopback. The caller closes the sockets, unless it fails. */
TW_NODISCARD bool tw_listen(struct tw_listeners *listeners, const char *host, unsigned port,
                            bool allow_remote, struct tw_error *err);
