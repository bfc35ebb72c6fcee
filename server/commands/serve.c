#include <stdio.h>

#include "server/commands/commands.h"
#include "server/commands/daemon.h"

enum { DEFAULT_PORT = 8080, MAX_PORT = 65535, DAY_S = 86400 };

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
                       "Java key stores are not read; give --tls-cert and --tls-key");
    if (tw_str_starts(rest, TW_STR("-D")) || tw_str_starts(rest, TW_STR("-X")) ||
        tw_str_equal(rest, TW_STR("-vmargs")))
        return true;
    return tw_fail(err, TW_ERR_INVALID, "unknown option");
}

static bool run(const struct tw_invocation *invocation, struct tw_error *err)
{
    const struct tw_serve_settings *settings = invocation->settings;

    if (settings->requires_tokens && settings->allowed_users.count)
        return tw_fail(err, TW_ERR_INVALID,
                       "with --auth, tokens decide who is let in; leave out --allow-user");
    if (!settings->tls_certificate != !settings->tls_key)
        return tw_fail(err, TW_ERR_INVALID, "give both --tls-cert and --tls-key");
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
    { "--allow-user", "USER", "let this local user in too, or '*' for all; may be repeated",
      TW_OPTION_WORDS, AT(allowed_users) },
    { "--auth", NULL, "require a token; see 'tracewell token'", TW_OPTION_SWITCH,
      AT(requires_tokens) },
    { "--proxy-auth", NULL, "a proxy controls access, so listening beyond loopback is safe",
      TW_OPTION_SWITCH, AT(proxy_authenticates) },
    { "--trace-root", "DIR", "read traces and symbols only under this folder; may be repeated",
      TW_OPTION_WORDS, AT(trace_roots) },
    { "--tls-cert", "FILE", "serve HTTPS with this PEM certificate chain", TW_OPTION_TEXT,
      AT(tls_certificate) },
    { "--tls-key", "FILE", "its PEM private key", TW_OPTION_TEXT, AT(tls_key) },
    { "--access-log", "FILE", "log each request; - is standard output; SIGHUP reopens it",
      TW_OPTION_TEXT, AT(access_log) },
    { "--max-body", "MIB", "largest request, other than an upload (default: 4)", TW_OPTION_NUMBER,
      AT(http.body_mib), 1, 1024 },
    { "--max-connections", "N", "connections at once (default: 900)", TW_OPTION_NUMBER,
      AT(http.connections), 1, 65536 },
    { "--connection-timeout", "SECONDS",
      "close a connection that is silent this long (default: 120)", TW_OPTION_NUMBER,
      AT(http.silence_s), 1, DAY_S },
    { "--query-timeout", "SECONDS", "end a query that runs this long (default: 120)",
      TW_OPTION_NUMBER, AT(work.query_s), 1, DAY_S },
    { "--max-queued", "N", "requests running or waiting (default: 512)", TW_OPTION_NUMBER,
      AT(work.pending), 2, 65536 },
    { "--upload-quota", "MIB", "space for all uploads; 0 allows none (default: 20480)",
      TW_OPTION_NUMBER, AT(uploads.quota_mib), 0, INT64_C(1) << 32 },
    { "--max-uploads", "N", "uploads in progress at once (default: 8)", TW_OPTION_NUMBER,
      AT(uploads.at_once), 1, 256 },
    { "--max-open-experiments", "N", "close the idlest to open more (default: 64; 0: no limit)",
      TW_OPTION_NUMBER, AT(workspace.open_experiments), 0, 1 << 20 },
    { "--experiment-timeout", "SECONDS",
      "close an experiment idle this long (default: 1800; 0: never)", TW_OPTION_NUMBER,
      AT(workspace.idle_s), 0, 1 << 30 },
    { NULL },
};

static const struct tw_serve_settings defaults = {
    .host = "localhost",
    .port = DEFAULT_PORT,
    .http = { .body_mib = 4, .connections = 900, .silence_s = 120 },
    .work = { .pending = 512, .query_s = 120 },
    .uploads = { .quota_mib = 20480, .at_once = 8 },
    .workspace = TW_DEFAULT_WORKSPACE_LIMITS,
};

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
