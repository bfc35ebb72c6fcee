#include "server/http/listeners.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>

#include "base/os/files.h"
#include "server/http/peer.h"

/* False with `errno` set. */
static bool add_socket(struct tw_listeners *listeners, union tw_address address)
{
    bool is_v6 = address.any.sa_family == AF_INET6;
    in_port_t *port = is_v6 ? &address.v6.sin6_port : &address.v4.sin_port;
    socklen_t size = is_v6 ? sizeof address.v6 : sizeof address.v4;
    int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    *port = htons((uint16_t)listeners->port);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) != 0 ||
        bind(fd, &address.any, size) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, &address.any, &size) != 0) {
        int cause = errno;

        tw_close(fd);
        errno = cause;
        return false;
    }
    listeners->port = ntohs(*port);
    listeners->sockets[listeners->count++] = fd;
    return true;
}

static bool add_address(struct tw_listeners *listeners, const struct addrinfo *found,
                        const char *host, bool allow_remote, struct tw_error *err)
{
    union tw_address address = { 0 };

    memcpy(&address, found->ai_addr, TW_MIN(found->ai_addrlen, sizeof address));
    listeners->on_loopback &= tw_address_is_loopback(&address.any);
    if (!listeners->on_loopback && !allow_remote)
        return tw_fail(err, TW_ERR_INVALID,
                       "listening on %s would let anyone who can reach it read this user's traces; "
                       "give --auth, or --proxy-auth if a proxy controls access",
                       host);
    if (add_socket(listeners, address))
        return true;
    /* A machine may lack one of the two protocols. */
    bool may_skip = errno == EAFNOSUPPORT || errno == EADDRNOTAVAIL;

    tw_error_set_errno(err, TW_ERR_IO, "cannot listen on %s port %u", host, listeners->port);
    return may_skip;
}

bool tw_listen(struct tw_listeners *listeners, const char *host, unsigned port, bool allow_remote,
               struct tw_error *err)
{
    const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
    struct addrinfo *found;
    /* With no name, getaddrinfo gives both loopback addresses, whatever /etc/hosts says. */
    int problem = getaddrinfo(strcmp(host, "localhost") == 0 ? NULL : host, "0", &hints, &found);
    bool ok = true;

    *listeners = (struct tw_listeners){ .port = port, .on_loopback = true };
    if (problem)
        return tw_fail(err, TW_ERR_INVALID, "cannot listen on %s: %s", host, gai_strerror(problem));
    for (const struct addrinfo *each = found; ok && each && listeners->count < TW_MAX_LISTENERS;
         each = each->ai_next)
        ok = add_address(listeners, each, host, allow_remote, err);
    freeaddrinfo(found);
    while (!ok && listeners->count)
        tw_close(listeners->sockets[--listeners->count]);
    return listeners->count > 0;
}
