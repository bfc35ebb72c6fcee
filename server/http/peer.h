/* Who is at the other end of a TCP connection. The kernel knows the owner of each socket on this
 * machine, and tells it through sock_diag or, more slowly, /proc/net/tcp. Thread-safe. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/types.h>

union tw_address {
    struct sockaddr_in6 v6; /* The largest is first, so that `{ 0 }` clears all. */
    struct sockaddr_in v4;
    struct sockaddr any;
};

enum tw_peer_kind {
    TW_PEER_UNKNOWN, /* It may be local, but has closed its socket, or the kernel does not tell. */
    TW_PEER_USER,
    TW_PEER_REMOTE, /* Its address is not one of this machine's. */
};

struct tw_peer {
    enum tw_peer_kind kind;
    uid_t uid; /* For TW_PEER_USER. */
};

struct tw_peer tw_peer_of(int socket);

/* The same without sock_diag, as on a kernel that lacks it. For tests. */
struct tw_peer tw_peer_from_proc(int socket);

/* Takes IPv4, IPv6, and IPv4 mapped into IPv6. */
bool tw_address_is_loopback(const struct sockaddr *address);
