#include "server/http/guard.h"

#include <arpa/inet.h>
#include <pwd.h>
#include <unistd.h>

enum { LOOPBACK_NET = 127, MAX_HOST_BYTES = 256 };

struct host {
    char name[MAX_HOST_BYTES]; /* Without port or brackets. */
    bool is_address, is_loopback;
};

/* Reads "name", "name:port", "[address]" or "[address]:port". */
static bool read_host(const char *text, struct host *host)
{
    struct tw_str rest = tw_str_of(text);
    bool bracketed = tw_str_take_char(&rest, '[');
    struct tw_str name = tw_str_take_until(&rest, bracketed ? ']' : ':');
    struct in6_addr v6;
    uint8_t v4[4];
    int64_t port;

    if (bracketed)
        tw_str_take_char(&rest, ':');
    if (name.size >= sizeof host->name || (rest.size && !tw_str_to_int(rest, &port)))
        return false;
    snprintf(host->name, sizeof host->name, "%.*s", TW_STR_ARG(name));
    bool is_v4 = !bracketed && inet_pton(AF_INET, host->name, v4) == 1;
    bool is_v6 = bracketed && inet_pton(AF_INET6, host->name, &v6) == 1;

    host->is_address = is_v4 || is_v6;
    host->is_loopback = (is_v4 && v4[0] == LOOPBACK_NET) || (is_v6 && IN6_IS_ADDR_LOOPBACK(&v6)) ||
                        strcasecmp(host->name, "localhost") == 0 ||
                        tw_str_ends(name, TW_STR(".localhost"));
    return true;
}

static bool is_listed(const tw_words *words, const char *wanted)
{
    for (size_t i = 0; i < words->count; i++) {
        if (strcasecmp(words->items[i], wanted) == 0)
            return true;
    }
    return false;
}

static bool is_own_host(const struct tw_guard *guard, const char *header)
{
    char own_name[MAX_HOST_BYTES] = "";
    struct host host;

    if (!read_host(header, &host))
        return false;
    if (host.is_loopback || is_listed(guard->hosts, host.name) || is_listed(guard->hosts, header))
        return true;
    return !guard->on_loopback &&
           (host.is_address || (gethostname(own_name, sizeof own_name - 1) == 0 &&
                                strcasecmp(own_name, host.name) == 0));
}

struct origin {
    struct tw_str scheme, host, port;
};

static struct origin split_origin(const char *text)
{
    struct tw_str rest = tw_str_of(text);
    struct origin origin = { tw_str_take_until(&rest, ':'), TW_STR(""), TW_STR("") };

    if (!tw_str_take(&rest, TW_STR("//")))
        return origin;
    rest.size -= tw_str_ends(rest, TW_STR("/"));
    const char *colon = memrchr(rest.data, ':', rest.size);
    bool has_port = colon && !tw_str_ends(rest, TW_STR("]"));

    origin.host = has_port ? tw_str_between(rest.data, colon) : rest;
    if (has_port)
        origin.port = tw_str_between(colon + 1, tw_str_end(rest));
    return origin;
}

bool tw_guard_check_origin(const char *pattern, struct tw_error *err)
{
    struct origin origin = split_origin(pattern);
    bool is_too_wide =
        tw_str_take(&origin.host, TW_STR("*.")) && !tw_str_find(origin.host, TW_STR("."));

    if (origin.host.size && !is_too_wide && !tw_str_find(origin.scheme, TW_STR("*")) &&
        !tw_str_find(origin.host, TW_STR("*")))
        return true;
    return tw_fail(err, TW_ERR_INVALID,
                   "--allow-origin: '%.100s' is not an origin such as https://ide.example.com",
                   pattern);
}

static bool equal_in_any_case(struct tw_str a, struct tw_str b)
{
    return a.size == b.size && strncasecmp(a.data, b.data, a.size) == 0;
}

/* Editors give each of their web views a subdomain of its own, and may pick a port at random. */
static bool matches_origin(struct origin pattern, struct origin origin)
{
    if (tw_str_take(&pattern.host, TW_STR("*.")))
        tw_str_take_until(&origin.host, '.');
    return equal_in_any_case(pattern.scheme, origin.scheme) &&
           equal_in_any_case(pattern.host, origin.host) &&
           (tw_str_equal(pattern.port, TW_STR("*")) || tw_str_equal(pattern.port, origin.port));
}

static bool is_allowed_origin(const struct tw_guard *guard, struct tw_caller caller)
{
    struct tw_str rest = tw_str_of(caller.origin);

    for (size_t i = 0; i < guard->origins->count; i++) {
        if (matches_origin(split_origin(guard->origins->items[i]), split_origin(caller.origin)))
            return true;
    }
    if (tw_str_starts(rest, TW_STR("vscode-webview://")))
        return true;
    /* Its own is the one that it was reached under, which a tunnel or a proxy may have changed. */
    return (tw_str_take(&rest, TW_STR("http://")) || tw_str_take(&rest, TW_STR("https://"))) &&
           caller.host && strcasecmp(rest.data, caller.host) == 0;
}

static bool header_is(const char *header, const char *value)
{
    return header && strcmp(header, value) == 0;
}

/* An image, a script or a frame sends no Origin. A page on another port is of the same "site".
 * A link that the user follows is let in: its page cannot read the answer. */
static bool is_embedded_elsewhere(struct tw_caller caller)
{
    bool is_link = header_is(caller.fetch_mode, "navigate") &&
                   (!caller.fetch_dest || header_is(caller.fetch_dest, "document"));

    return !caller.origin && !is_link &&
           (header_is(caller.fetch_site, "cross-site") ||
            header_is(caller.fetch_site, "same-site"));
}

bool tw_guard_admit(const struct tw_guard *guard, struct tw_caller caller, struct tw_error *err)
{
    if (caller.host && !is_own_host(guard, caller.host))
        return tw_fail(err, TW_ERR_INVALID,
                       "The Host '%.200s' is not this server's; see --allow-host", caller.host);
    if (caller.origin && !is_allowed_origin(guard, caller))
        return tw_fail(err, TW_ERR_INVALID,
                       "The origin '%.200s' may not use this server; see --allow-origin",
                       caller.origin);
    if (is_embedded_elsewhere(caller))
        return tw_fail(err, TW_ERR_INVALID,
                       "Another site may not embed this server's answers; it can fetch them with "
                       "CORS if --allow-origin names it");
    return true;
}

bool tw_guard_allow_user(struct tw_guard *guard, const char *user, struct tw_error *err)
{
    struct passwd entry;
    struct passwd *found = NULL;
    char strings[16384];
    int64_t uid;

    if (strcmp(user, "*") == 0) {
        guard->allows_any_user = true;
        return true;
    }
    if (getpwnam_r(user, &entry, strings, sizeof strings, &found) == 0 && found)
        uid = found->pw_uid;
    else if (!tw_str_to_int(tw_str_of(user), &uid) || uid < 0 || uid >= UINT32_MAX)
        return tw_fail(err, TW_ERR_INVALID, "--allow-user: there is no user '%.100s'", user);
    return tw_array_push(&guard->users, (uid_t)uid) || tw_fail_memory(err);
}

bool tw_guard_admit_peer(const struct tw_guard *guard, int socket, struct tw_peer *peer,
                         struct tw_error *err)
{
    if (guard->allows_any_user)
        return true;
    if (peer->kind == TW_PEER_UNKNOWN)
        *peer = tw_peer_of(socket);
    /* Only --proxy-auth lets a server without tokens listen beyond loopback. */
    if (peer->kind == TW_PEER_REMOTE && !guard->on_loopback)
        return true;
    if (peer->kind != TW_PEER_USER)
        return tw_fail(err, TW_ERR_FORBIDDEN,
                       "The server cannot tell which user made this connection; start it with "
                       "--auth, or with --allow-user '*' to let in every user of its machine");
    for (size_t i = 0; i < guard->users.count; i++) {
        if (peer->uid == guard->users.items[i])
            return true;
    }
    return peer->uid == 0 || peer->uid == geteuid() ||
           tw_fail(err, TW_ERR_FORBIDDEN,
                   "This server belongs to another user, who can let you in with --allow-user %u, "
                   "or with --auth and a token",
                   peer->uid);
}
