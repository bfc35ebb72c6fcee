#include <arpa/inet.h>
#include <poll.h>
#include <unistd.h>

#include "base/os/files.h"
#include "server/http/peer.h"
#include "tests/unit/support.h"

static struct tw_peer (*const ways[])(int socket) = { tw_peer_of, tw_peer_from_proc };

struct link {
    int client, accepted;
};

static union tw_address address_of(const char *text, in_port_t port)
{
    union tw_address address = { .v6 = { AF_INET6, port } };

    if (inet_pton(AF_INET6, text, &address.v6.sin6_addr) != 1) {
        address.v4 = (struct sockaddr_in){ AF_INET, port };
        assert_int_equal(inet_pton(AF_INET, text, &address.v4.sin_addr), 1);
    }
    return address;
}

/* Root makes the client's socket as another user, so that the two ends have different owners. */
static uid_t client_user(void)
{
    return getuid() ? getuid() : 65533;
}

static struct link connect_through(const char *listening, const char *dialled)
{
    union tw_address address = address_of(listening, 0);
    int listener = socket(address.any.sa_family, SOCK_STREAM, 0);
    struct link link;

    if (bind(listener, &address.any, sizeof address) != 0)
        skip(); /* There is no IPv6. */
    assert_int_equal(listen(listener, 1), 0);
    assert_int_equal(getsockname(listener, &address.any, &(socklen_t){ sizeof address }), 0);
    address = address_of(dialled, address.v4.sin_port);
    assert_int_equal(seteuid(client_user()), 0);
    link.client = socket(address.any.sa_family, SOCK_STREAM, 0);
    assert_int_equal(seteuid(getuid()), 0);
    assert_int_equal(connect(link.client, &address.any, sizeof address), 0);
    link.accepted = accept(listener, NULL, NULL);
    tw_close(listener);
    return link;
}

static void assert_peer_is(struct link link, enum tw_peer_kind kind)
{
    for (size_t i = 0; i < TW_ARRAY_LEN(ways); i++) {
        struct tw_peer peer = ways[i](link.accepted);

        assert_int_equal(peer.kind, kind);
        if (kind == TW_PEER_USER)
            assert_int_equal(peer.uid, client_user());
    }
}

static void the_owner_is_found_in_either_family(void **state)
{
    static const char *const pairs[][2] = { { "127.0.0.1", "127.0.0.1" },
                                            { "127.0.0.2", "127.0.0.2" },
                                            { "::ffff:127.0.0.1", "127.0.0.1" },
                                            { "127.0.0.1", "::ffff:127.0.0.1" },
                                            { "::1", "::1" } };

    (void)state;
    for (size_t i = 0; i < TW_ARRAY_LEN(pairs); i++) {
        struct link link = connect_through(pairs[i][0], pairs[i][1]);

        assert_peer_is(link, TW_PEER_USER);
        shutdown(link.client, SHUT_WR);
        assert_peer_is(link, TW_PEER_USER);
        tw_close(link.client);
        tw_close(link.accepted);
    }
}

static void a_closed_or_reset_socket_is_not_taken_for_roots(void **state)
{
    (void)state;
    for (int resets = 0; resets <= 1; resets++) {
        struct link link = connect_through("127.0.0.1", "127.0.0.1");
        const struct linger linger = { resets, 0 };

        setsockopt(link.client, SOL_SOCKET, SO_LINGER, &linger, sizeof linger);
        tw_close(link.client);
        poll(&(struct pollfd){ link.accepted, POLLIN }, 1, -1);
        assert_peer_is(link, TW_PEER_UNKNOWN);
        tw_close(link.accepted);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_owner_is_found_in_either_family),
        cmocka_unit_test(a_closed_or_reset_socket_is_not_taken_for_roots),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
