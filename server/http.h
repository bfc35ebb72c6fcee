/* HTTP, through libmicrohttpd. */
#pragma once

#include "server/guard.h"
#include "server/listeners.h"
#include "server/scheduler.h"

#define TW_MAX_BODY_BYTES TW_MIB(4)
#define TW_MAX_ALL_BODIES_BYTES TW_MIB(64)

enum { TW_MAX_CONNECTIONS = 900, TW_IDLE_TIMEOUT_S = 120 };

struct tw_http;

/* Serves on the listeners' sockets, and takes them over even if it fails. The rest must outlive it.
 */
struct tw_http *tw_http_start(const struct tw_listeners *listeners, const struct tw_guard *guard,
                              const struct tw_api *api, struct tw_scheduler *scheduler,
                              struct tw_error *err);

/* Accepts NULL. The scheduler must have been stopped, since a suspended connection aborts. */
void tw_http_stop(struct tw_http *http);
