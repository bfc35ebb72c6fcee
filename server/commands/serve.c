#include <stdio.h>

#include "server/commands/commands.h"
#include "server/daemon.h"

enum { DEFAULT_PORT = 8080, MAX_PORT = 65535 };

static bool set_host(struct tw_serve_settings *settings, struct tw_str host, struct tw_error *err)
{
    if (tw_str_ends(host, TW_STR("]")) && tw_str_take_char(&host, '['))
        host.size--;
    if (!host.size || host.size >= sizeof settings->host)
        return tw_fail(err, TW_ERR_INVALID, "the host is empty or too long");
    snprintf(settings->host, sizeof settings->host, "%.*s", TW_STR_ARG(host));
    return true;
}

static bool set_listen(void *context, const char *value, struct tw_error *err)
{
    struct tw_serve_settings *settings = context;
    const char *colon = strrchr(value, ':');

    if (!colon)
        return tw_fail(err, TW_ERR_INVALID, "'%.100s' is not of the form HOST:PORT", value);
    return (colon == value || set_host(settings, tw_str_between(value, colon), err)) &&
           tw_read_number(colon + 1, 0, MAX_PORT, &settings->port, err);
}

/* Users carry over the arguments that they gave to the Java server. */
static bool read_java_option(struct tw_invocation *invocation, const char *word,
                             struct tw_error *err)
{
    struct tw_str rest = tw_str_of(word);

    if (tw_str_take(&rest, TW_STR("-Dtraceserver.host=")))
        return set_host(invocation->settings, rest, err);
    if (strcasecmp(word, "-Dtraceserver.useSSL=true") == 0)
        return tw_fail(err, TW_ERR_UNSUPPORTED,
                       "TLS is not built in; put a proxy in front of the server");
    if (tw_str_starts(rest, TW_STR("-D")) || tw_str_starts(rest, TW_STR("-X")) ||
        tw_str_equal(rest, TW_STR("-vmargs")))
        return true;
    return tw_fail(err, TW_ERR_INVALID, "unknown option");
}

static bool run(const struct tw_invocation *invocation, struct tw_error *err)
{
    const struct tw_serve_settings *settings = invocation->settings;

    for (size_t i = 0; i < settings->allowed_origins.count; i++) {
        const char *origin = settings->allowed_origins.items[i];

        if (!strstr(origin, "://") || strchr(origin, '*'))
            return tw_fail(
                err, TW_ERR_INVALID,
                "--allow-origin: '%.100s' is not an origin such as https://ide.example.com",
                origin);
    }
    return tw_serve(invocation, err);
}

#define AT(member) offsetof(struct tw_serve_settings, member)

static const struct tw_option options[] = {
    { "--listen", "HOST:PORT", "default: localhost:8080; port 0 picks a free one", TW_OPTION_CUSTOM,
      .set = set_listen },
    { "-Dtraceserver.port", "PORT", NULL, TW_OPTION_NUMBER, AT(port), 0, MAX_PORT },
    { "--allow-origin", "ORIGIN", "let this web origin use the API; may be repeated",
      TW_OPTION_WORDS, AT(allowed_origins) },
    { "--allow-host", "NAME", "answer to this Host header too; may be repeated", TW_OPTION_WORDS,
      AT(allowed_hosts) },
    { "--proxy-auth", NULL, "a proxy controls access, so listening beyond loopback is safe",
      TW_OPTION_SWITCH, AT(proxy_authenticates) },
    { NULL },
};

static const struct tw_serve_settings defaults = { .host = "localhost", .port = DEFAULT_PORT };

const struct tw_command tw_serve_command = {
    .name = "serve",
    .operands = "[TRACE]...",
    .summary = "serve the Trace Server Protocol, with these traces opened",
    .most_operands = SIZE_MAX,
    .options = options,
    .default_settings = &defaults,
    .settings_bytes = sizeof defaults,
    .read_other = read_java_option,
    .run = run,
};
