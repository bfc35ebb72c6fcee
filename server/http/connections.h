/* Keeps the number of connections within its limit without making anyone wait. At the limit, a new
 * one takes the place of the one that has longest been without an admitted request, so idle and
 * dribbling clients lock nobody out. Failing that, it is surplus, and good for one refusal.
 * Thread-safe. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "server/http/peer.h"

/* The HTTP library must accept this many beyond the limit. */
enum { TW_SPARE_CONNECTIONS = 128 };

struct tw_connection {
    int socket;
    bool is_surplus;
    struct tw_peer peer; /* For the thread that serves it. */

    bool is_busy, is_evicted;
    int64_t idle_since_ms;
    struct tw_connection *next, **link;
};

/* Set the first two, and zero the rest. */
struct tw_connections {
    pthread_mutex_t lock;
    size_t limit;

    struct tw_connection *all;
    size_t regular, surplus; /* Not counting the evicted. */
    uint64_t evictions;
};

/* NULL if memory ran out. Remove it before its socket is closed. */
struct tw_connection *tw_connections_add(struct tw_connections *connections, int socket);
void tw_connections_remove(struct tw_connections *connections, struct tw_connection *connection);

/* A busy one is never evicted. */
void tw_connections_set_busy(struct tw_connections *connections, struct tw_connection *connection,
                             bool is_busy);

struct tw_connection_counts {
    size_t open;
    uint64_t evictions;
};

struct tw_connection_counts tw_connections_count(struct tw_connections *connections);
