#include "server/http/peer.h"

#include <ifaddrs.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/os/files.h"

enum { IPV4_AT = 12, IPV4_BYTES = 4 }; /* In a mapped address. */

/* An IPv4 address is held mapped, since either end may use a socket of either family for it. */
struct endpoint {
    struct in6_addr address;
    in_port_t port; /* In network order. */
};

struct ends {
    struct endpoint peer, own;
};

static struct endpoint endpoint_of(const struct sockaddr *address)
{
    struct endpoint mapped = { .address.s6_addr = { [10] = 0xff, 0xff } };
    union tw_address copy = { 0 };

    memcpy(&copy, address, address->sa_family == AF_INET6 ? sizeof copy.v6 : sizeof copy.v4);
    if (address->sa_family == AF_INET6)
        return (struct endpoint){ copy.v6.sin6_addr, copy.v6.sin6_port };
    memcpy(mapped.address.s6_addr + IPV4_AT, &copy.v4.sin_addr, IPV4_BYTES);
    mapped.port = copy.v4.sin_port;
    return mapped;
}

static bool is_loopback(const struct in6_addr *address)
{
    return IN6_IS_ADDR_LOOPBACK(address) ||
           (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[IPV4_AT] == IN_LOOPBACKNET);
}

bool tw_address_is_loopback(const struct sockaddr *address)
{
    const struct endpoint endpoint = endpoint_of(address);

    return is_loopback(&endpoint.address);
}

/* Fails once the connection has been reset. */
static bool find_ends(int socket, struct ends *ends)
{
    union tw_address peer = { 0 };
    union tw_address own = { 0 };

    if (getpeername(socket, &peer.any, &(socklen_t){ sizeof peer }) != 0 ||
        getsockname(socket, &own.any, &(socklen_t){ sizeof own }) != 0)
        return false;
    *ends = (struct ends){ endpoint_of(&peer.any), endpoint_of(&own.any) };
    return true;
}

/* True also if that cannot be told. */
static bool may_be_local(const struct in6_addr *address)
{
    struct ifaddrs *interfaces;
    bool found = false;

    if (is_loopback(address) || getifaddrs(&interfaces) != 0)
        return true;
    for (const struct ifaddrs *each = interfaces; each && !found; each = each->ifa_next) {
        int family = each->ifa_addr ? each->ifa_addr->sa_family : AF_UNSPEC;

        if (family == AF_INET || family == AF_INET6) {
            const struct endpoint own = endpoint_of(each->ifa_addr);

            found = IN6_ARE_ADDR_EQUAL(&own.address, address);
        }
    }
    freeifaddrs(interfaces);
    return found;
}

/* A socket that its process has closed has no inode, and is listed as root's. */
static struct tw_peer owner(uint64_t uid, uint64_t inode)
{
    return (struct tw_peer){ inode ? TW_PEER_USER : TW_PEER_UNKNOWN, (uid_t)uid };
}

/* One look-up in the kernel's hash table. False if it gave no answer about this socket. */
static bool ask_sock_diag(const struct ends *ends, struct tw_peer *peer)
{
    size_t skipped = IN6_IS_ADDR_V4MAPPED(&ends->peer.address) ? IPV4_AT : 0;
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        { sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST },
        { skipped ? AF_INET : AF_INET6, IPPROTO_TCP, .idiag_states = UINT32_MAX,
          .id = { ends->peer.port, ends->own.port,
                  .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } },
    };
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } reply;
    struct sockaddr_nl sender = { 0 };
    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

    memcpy(request.body.id.idiag_src, ends->peer.address.s6_addr + skipped,
           sizeof(struct in6_addr) - skipped);
    memcpy(request.body.id.idiag_dst, ends->own.address.s6_addr + skipped,
           sizeof(struct in6_addr) - skipped);
    bool answered = kernel >= 0 && send(kernel, &request, sizeof request, 0) == sizeof request &&
                    recvfrom(kernel, &reply, sizeof reply, MSG_DONTWAIT, (struct sockaddr *)&sender,
                             &(socklen_t){ sizeof sender }) == sizeof reply;

    tw_close(kernel);
    /* For a socket that is gone, the kernel answers with any that listens on its port. */
    if (!answered || sender.nl_pid != 0 || reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY ||
        reply.body.idiag_state == TCP_LISTEN)
        return false;
    *peer = owner(reply.body.idiag_uid, reply.body.idiag_inode);
    return true;
}

/* As the kernel's tables have it: each 32 bits of the address as a number, and then the port. */
static char *print_endpoint(char *to, const struct endpoint *endpoint, size_t skipped)
{
    for (size_t at = skipped; at < sizeof endpoint->address; at += sizeof(uint32_t)) {
        uint32_t word;

        memcpy(&word, endpoint->address.s6_addr + at, sizeof word);
        to += sprintf(to, "%08X", word);
    }
    return to + sprintf(to, ":%04X ", ntohs(endpoint->port));
}

static bool search_table(const char *path, const struct ends *ends, size_t skipped,
                         struct tw_peer *peer)
{
    /* The columns after the addresses: state, queues, timer, retransmits, uid, timeout, inode. */
    enum { UID_COLUMN = 4, INODE_COLUMN = 6 };
    FILE *table = fopen(path, "re");
    char wanted[96] = ": ";
    char line[512];

    if (!table)
        return false;
    print_endpoint(print_endpoint(wanted + strlen(wanted), &ends->peer, skipped), &ends->own,
                   skipped);
    while (peer->kind != TW_PEER_USER && fgets(line, sizeof line, table)) {
        const char *found = strstr(line, wanted);
        struct tw_str rest = tw_str_of(found ? found + strlen(wanted) : "");
        struct tw_str columns[INODE_COLUMN + 1];
        int64_t uid;
        int64_t inode;

        for (size_t i = 0; i < TW_ARRAY_LEN(columns); i++) {
            rest = tw_str_trim(rest);
            columns[i] = tw_str_take_until(&rest, ' ');
        }
        if (tw_str_to_int(columns[UID_COLUMN], &uid) &&
            tw_str_to_int(columns[INODE_COLUMN], &inode))
            *peer = owner((uint64_t)uid, (uint64_t)inode);
    }
    fclose(table);
    return peer->kind == TW_PEER_USER;
}

static void search_proc(const struct ends *ends, struct tw_peer *peer)
{
    /* A table that changes while it is read may skip a line. */
    enum { TRIES = 2 };

    for (int i = 0; i < TRIES; i++) {
        if ((IN6_IS_ADDR_V4MAPPED(&ends->peer.address) &&
             search_table("/proc/self/net/tcp", ends, IPV4_AT, peer)) ||
            search_table("/proc/self/net/tcp6", ends, 0, peer))
            return;
    }
}

static struct tw_peer identify(int socket, bool uses_sock_diag)
{
    const struct tw_peer unknown = { TW_PEER_UNKNOWN };
    struct tw_peer peer = unknown;
    struct ends ends;

    if (!find_ends(socket, &ends))
        return unknown;
    if (!may_be_local(&ends.peer.address))
        return (struct tw_peer){ TW_PEER_REMOTE };
    if (!uses_sock_diag || !ask_sock_diag(&ends, &peer))
        search_proc(&ends, &peer);
    /* After a reset, the same ports may already be those of another user's connection. */
    return find_ends(socket, &ends) ? peer : unknown;
}

struct tw_peer tw_peer_of(int socket)
{
    return identify(socket, true);
}

struct tw_peer tw_peer_from_proc(int socket)
{
    return identify(socket, false);
}
