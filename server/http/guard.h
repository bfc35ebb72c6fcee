/* Keeps foreign web pages and other users of the machine out. A browser lets any page send requests
 * to a local port, so the server must look at who is asking (Origin) and at which name it was
 * reached under (Host), which a page controls by pointing its own domain at this machine. */
#pragma once

#include "server/cli/command.h"
#include "server/http/peer.h"

struct tw_guard {
    const tw_words *origins, *hosts; /* Allowed besides the server's own. */
    bool on_loopback;
    TW_ARRAY(uid_t) users; /* Allowed besides the server's own and root. The owner frees it. */
    bool allows_any_user;
};

/* The request's headers; NULL where absent. */
struct tw_caller {
    const char *host, *origin, *fetch_site, *fetch_mode, *fetch_dest;
};

/* Fails unless this is an origin, in which `*` may stand for a subdomain or for the port. */
TW_NODISCARD bool tw_guard_check_origin(const char *pattern, struct tw_error *err);

/* Takes a user's name or number, or "*" for all. */
TW_NODISCARD bool tw_guard_allow_user(struct tw_guard *guard, const char *user,
                                      struct tw_error *err);

/* Both fail, with a message for the refusal, unless the request may be served. */
TW_NODISCARD bool tw_guard_admit(const struct tw_guard *guard, struct tw_caller caller,
                                 struct tw_error *err);

/* For a server without tokens. `peer` is kept with the connection, zeroed at first. */
TW_NODISCARD bool tw_guard_admit_peer(const struct tw_guard *guard, int socket,
                                      struct tw_peer *peer, struct tw_error *err);
