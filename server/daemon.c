#include "server/daemon.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "server/http.h"

/* Theia's launcher allows one second. Everything on disk is safe at any moment, so whatever is
 * still busy by then, such as a slow fsync, is not waited for. */
enum { STOP_PATIENCE_US = 800000, NAME_TRIES = 100 };

struct server {
    struct tw_api api;
    struct tw_guard guard;
    struct tw_scheduler *scheduler;
    struct tw_engine *engine;
    struct tw_http *http;
    char address[320];
};

/* Like the viewers, it answers a name that is taken with "name(1)", "name(2)" and so on. */
static bool open_trace(struct server *server, const char *path, struct tw_error *err)
{
    struct tw_trace_row trace = { 0 };
    struct tw_experiment *experiment = NULL;
    bool ok = tw_workspace_add_trace(server->api.workspace, path, NULL, &trace, err);

    for (unsigned tries = 0; ok; tries++) {
        char name[TW_MAX_NAME_BYTES + 16];

        snprintf(name, sizeof name, tries ? "%s(%u)" : "%s", trace.name, tries);
        tw_experiment_release(experiment);
        if (tw_workspace_add_experiment(server->api.workspace, name,
                                        &(tw_uuids){ &trace.uuid, 1, 1 }, &experiment, err))
            break;
        ok = err->code == TW_ERR_CONFLICT && tries < NAME_TRIES;
    }
    if (ok)
        printf("Opened %s as %s/experiments/%s\n", path, server->address, experiment->uuid.text);
    tw_experiment_release(experiment);
    tw_trace_row_free(&trace);
    return ok;
}

/* Each open trace holds a few descriptors, and so does each connection. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static bool start(struct server *server, const struct tw_invocation *invocation,
                  struct tw_error *err)
{
    const struct tw_serve_settings *options = invocation->settings;
    struct tw_engine_options engine = invocation->engine;
    struct tw_listeners listeners;

    raise_descriptor_limit();
    server->api.scratch_folder = engine.data_folder;
    server->scheduler = tw_scheduler_create(&server->api, engine.workers, err);
    engine.changed = tw_scheduler_wake;
    engine.context = server->scheduler;
    server->engine = server->scheduler ? tw_engine_create(&engine, err) : NULL;
    server->api.workspace =
        server->engine ? tw_workspace_open(engine.data_folder, server->engine, err) : NULL;
    if (!server->api.workspace || !tw_listen(&listeners, options->host, (unsigned)options->port,
                                             options->proxy_authenticates, err))
        return false;
    server->guard = (struct tw_guard){ &options->allowed_origins, &options->allowed_hosts,
                                       listeners.on_loopback };
    snprintf(server->address, sizeof server->address,
             strchr(options->host, ':') ? "http://[%s]:%u%s" : "http://%s:%u%s", options->host,
             listeners.port, TW_API_PREFIX);
    /* Before the first request is answered, so that whoever sees the server up sees the traces. */
    for (size_t i = 0; i < invocation->operands.count; i++) {
        if (open_trace(server, invocation->operands.items[i], err))
            continue;
        while (listeners.count)
            tw_close(listeners.sockets[--listeners.count]);
        return false;
    }
    server->http = tw_http_start(&listeners, &server->guard, &server->api, server->scheduler, err);
    return server->http;
}

static void exit_at_once(int signal_number)
{
    (void)signal_number;
    _exit(0);
}

static void stop(struct server *server)
{
    if (server->api.workspace)
        tw_workspace_cancel_queries(server->api.workspace);
    if (server->engine)
        tw_engine_stop(server->engine);
    if (server->scheduler)
        tw_scheduler_stop(server->scheduler);
    tw_http_stop(server->http);
    tw_scheduler_destroy(server->scheduler);
    tw_workspace_close(server->api.workspace);
    tw_engine_destroy(server->engine);
}

bool tw_serve(const struct tw_invocation *invocation, struct tw_error *err)
{
    struct server server = { 0 };
    sigset_t stop_signals;
    int received;

    /* Blocked before any thread starts, so that only sigwait() gets them. */
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGTERM);
    sigaddset(&stop_signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    bool ok = start(&server, invocation, err);

    if (ok) {
        /* Launchers do not read this, so nothing more is ever printed: it would fill the pipe. */
        printf("Tracewell " TW_VERSION " is serving %s\n", server.address);
        fflush(stdout);
        clearerr(stdout); /* A launcher may have closed it, which is no failure. */
        sigwait(&stop_signals, &received);
        signal(SIGALRM, exit_at_once);
        setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = STOP_PATIENCE_US }, NULL);
    }
    stop(&server);
    setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
    return ok;
}
