#include "server/http/connections.h"

#include <stdlib.h>
#include <sys/socket.h>

#include "api/request/cpu_limit.h"

/* One that is younger may be about to send its request. */
enum { FEWEST_IDLE_MS = 1000 };

static size_t *count_of(struct tw_connections *connections, bool is_surplus)
{
    return is_surplus ? &connections->surplus : &connections->regular;
}

/* Ends the one of that kind which is idle the longest, if it has been since `latest_ms`. */
static void evict(struct tw_connections *connections, bool is_surplus, int64_t latest_ms)
{
    struct tw_connection *oldest = NULL;

    for (struct tw_connection *each = connections->all; each; each = each->next) {
        if (each->is_surplus == is_surplus && !each->is_busy && !each->is_evicted &&
            each->idle_since_ms <= (oldest ? oldest->idle_since_ms : latest_ms))
            oldest = each;
    }
    if (!oldest)
        return;
    shutdown(oldest->socket, SHUT_RDWR);
    oldest->is_evicted = true;
    --*count_of(connections, is_surplus);
    connections->evictions++;
}

struct tw_connection *tw_connections_add(struct tw_connections *connections, int socket)
{
    struct tw_connection *connection = calloc(1, sizeof *connection);
    int64_t now_ms = tw_clock_ms(CLOCK_MONOTONIC);

    if (!connection)
        return NULL;
    pthread_mutex_lock(&connections->lock);
    if (connections->regular >= connections->limit)
        evict(connections, false, now_ms - FEWEST_IDLE_MS);
    /* If the spare places filled up, the library would stop accepting. */
    if (connections->surplus >= TW_SPARE_CONNECTIONS - 1)
        evict(connections, true, INT64_MAX);
    *connection = (struct tw_connection){ socket, connections->regular >= connections->limit,
                                          .idle_since_ms = now_ms, .next = connections->all,
                                          .link = &connections->all };
    if (connection->next)
        connection->next->link = &connection->next;
    connections->all = connection;
    ++*count_of(connections, connection->is_surplus);
    pthread_mutex_unlock(&connections->lock);
    return connection;
}

void tw_connections_remove(struct tw_connections *connections, struct tw_connection *connection)
{
    pthread_mutex_lock(&connections->lock);
    *connection->link = connection->next;
    if (connection->next)
        connection->next->link = connection->link;
    *count_of(connections, connection->is_surplus) -= !connection->is_evicted;
    pthread_mutex_unlock(&connections->lock);
    free(connection);
}

void tw_connections_set_busy(struct tw_connections *connections, struct tw_connection *connection,
                             bool is_busy)
{
    pthread_mutex_lock(&connections->lock);
    if (connection->is_busy)
        connection->idle_since_ms = tw_clock_ms(CLOCK_MONOTONIC);
    connection->is_busy = is_busy;
    pthread_mutex_unlock(&connections->lock);
}

struct tw_connection_counts tw_connections_count(struct tw_connections *connections)
{
    pthread_mutex_lock(&connections->lock);
    struct tw_connection_counts counts = { connections->regular + connections->surplus,
                                           connections->evictions };

    pthread_mutex_unlock(&connections->lock);
    return counts;
}
