#include "server/guard.h"

#include <arpa/inet.h>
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
    size_t length = strlen(wanted);

    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];

        if (strncasecmp(word, wanted, length) == 0 &&
            (!word[length] || strcmp(word + length, "/") == 0))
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

static bool is_allowed_origin(const struct tw_guard *guard, struct tw_caller caller)
{
    struct tw_str rest = tw_str_of(caller.origin);
    struct host host;

    if (tw_str_starts(rest, TW_STR("vscode-webview://")) ||
        is_listed(guard->origins, caller.origin))
        return true;
    if (!tw_str_take(&rest, TW_STR("http://")) && !tw_str_take(&rest, TW_STR("https://")))
        return false;
    return (caller.host && strcasecmp(rest.data, caller.host) == 0) ||
           (read_host(rest.data, &host) && host.is_loopback);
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
    /* An image or a script tag sends no Origin. */
    if (!caller.origin && caller.fetch_site && strcmp(caller.fetch_site, "cross-site") == 0 &&
        !(caller.fetch_mode && strcmp(caller.fetch_mode, "navigate") == 0))
        return tw_fail(err, TW_ERR_INVALID, "Another site may not embed this server's answers");
    return true;
}
