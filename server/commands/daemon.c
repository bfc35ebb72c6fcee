#include "server/commands/daemon.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "analyses/workspace/folders.h"
#include "analyses/workspace/intake.h"
#include "analyses/workspace/library.h"
#include "base/os/confinement.h"
#include "server/cli/config_file.h"
#include "server/cli/offline.h"
#include "server/cli/pipes.h"

/* Theia's launcher allows one second. Everything on disk is safe at any moment, so whatever is
 * still busy by then, such as a slow fsync, is not waited for. */
enum { STOP_PATIENCE_US = 800000 };

struct server {
    struct tw_api api;
    struct tw_guard guard;
    struct tw_scheduler *scheduler;
    struct tw_engine *engine;
    struct tw_http *http;
    struct tw_access_log *log;
    struct tw_buffer tls_certificate, tls_key;
    char address[320];
    unsigned pipe_count;
};

static bool write_upload(void *upload, struct tw_str bytes, struct tw_error *err)
{
    return tw_upload_write(upload, bytes, err);
}

/* A pipe cannot be read again, so its trace is kept as an upload. */
static bool add_piped_trace(struct server *server, const char *operand, const char *owner,
                            tw_trace_rows *traces, struct tw_error *err)
{
    char name[64];
    size_t size = strftime(name, sizeof name, "piped-%Y%m%d-%H%M%S",
                           gmtime_r(&(time_t){ time(NULL) }, &(struct tm){ 0 }));
    sigset_t none;
    sigset_t blocked;

    snprintf(name + size, sizeof name - size, "-%d-%u", getpid(), ++server->pipe_count);
    struct tw_upload *upload = tw_upload_begin(server->api.uploads, name, 0, err);

    /* The pipe may never end, so a signal must. The next start removes what was written. */
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, &blocked);
    bool ok = upload && tw_pipe_drain(operand, write_upload, upload, err);

    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    ok = ok &&
         tw_upload_finish(upload, &(struct tw_upload_terms){ owner, .is_for_experiment = true },
                          traces, err);
    tw_upload_destroy(upload);
    return ok;
}

/* Several traces, such as the ranks of a job, are named after their folder or archive. */
static bool open_experiment(struct server *server, const char *operand, const char *owner,
                            const tw_trace_rows *traces, struct tw_error *err)
{
    struct tw_new_experiment wanted = { traces->items[0].name, owner, .renames = true };
    struct tw_experiment *experiment = NULL;
    struct tw_path resolved;

    if (!tw_names_pipe(operand) && (traces->count > 1 || tw_is_folder_of_traces(operand, false))) {
        if (!tw_path_resolve(&resolved, operand, err))
            return false;
        wanted.name = tw_path_base(resolved.text).data;
    }
    bool ok = tw_list_uuids(traces, &wanted.traces, err) &&
              tw_workspace_add_experiment(server->api.workspace, &wanted, &experiment, err);

    if (ok && !server->api.launched.text[0])
        server->api.launched = experiment->uuid;
    if (ok)
        printf("Opened %s as %s/experiments/%s\n", operand, server->address, experiment->uuid.text);
    tw_experiment_release(experiment);
    free(wanted.traces.items);
    return ok;
}

static bool open_operand(struct server *server, const char *operand, struct tw_error *err)
{
    struct tw_owner owner = tw_owner_of_account(geteuid());
    struct tw_error warning = { TW_OK };
    tw_trace_rows traces = { 0 };
    bool ok = (tw_names_pipe(operand) ? add_piped_trace(server, operand, owner.name, &traces, err)
                                      : tw_uploads_add_path(server->api.uploads, operand,
                                                            owner.name, &traces, &warning, err)) &&
              open_experiment(server, operand, owner.name, &traces, err);

    if (ok && warning.code)
        tw_print_error(&warning);
    tw_trace_rows_free(&traces);
    return ok;
}

static bool add_trace_root(struct server *server, const char *named, struct tw_error *err)
{
    tw_words *roots = &server->api.trace_roots;
    struct tw_path root;
    struct stat status;

    if (!tw_confine_to(named, &root, err))
        return tw_fail(err, err->code, "--trace-root: %.480s", err->message);
    if (stat(root.text, &status) != 0 || !S_ISDIR(status.st_mode))
        return tw_fail(err, TW_ERR_INVALID, "--trace-root: '%.400s' is not a folder", named);
    return (tw_array_push(roots, NULL) && (*tw_array_last(roots) = strdup(root.text))) ||
           tw_fail_memory(err);
}

static bool allow_each(const tw_words *paths, struct tw_error *err)
{
    struct tw_path resolved;

    for (size_t i = 0; i < paths->count; i++) {
        if (!tw_names_pipe(paths->items[i]) && !tw_confine_to(paths->items[i], &resolved, err))
            return false;
    }
    return true;
}

/* Besides the roots, it may read the uploads and what the command line names. */
static bool confine(struct server *server, const struct tw_invocation *invocation,
                    struct tw_error *err)
{
    const struct tw_serve_settings *options = invocation->settings;
    /* On loopback, tokens and a public name mean that a proxy brings others in. */
    bool is_shared = !server->guard.on_loopback || options->proxy_authenticates ||
                     (options->requires_tokens && options->allowed_hosts.count);
    struct tw_path resolved;

    if (!is_shared && !options->trace_roots.count)
        return true;
    for (size_t i = 0; i < options->trace_roots.count; i++) {
        if (!add_trace_root(server, options->trace_roots.items[i], err))
            return false;
    }
    return tw_confine_to(tw_uploads_folder(server->api.uploads), &resolved, err) &&
           allow_each(&invocation->operands, err) &&
           allow_each(&invocation->engine.symbol_files, err);
}

static bool open_data(struct server *server, const struct tw_invocation *invocation,
                      struct tw_error *err)
{
    const struct tw_serve_settings *options = invocation->settings;
    struct tw_engine_options engine = invocation->engine;
    struct tw_api *api = &server->api;
    struct tw_work_limits limits = options->work;

    api->scratch_folder = engine.data_folder;
    limits.query_workers = engine.workers;
    limits.upload_workers = (unsigned)options->uploads.at_once;
    server->scheduler = tw_scheduler_create(api, limits, err);
    engine.changed = tw_scheduler_wake;
    engine.context = server->scheduler;
    server->engine = server->scheduler ? tw_engine_create(&engine, err) : NULL;
    api->workspace =
        server->engine ? tw_workspace_open(engine.data_folder, server->engine, err) : NULL;
    if (api->workspace)
        api->uploads = tw_uploads_open(engine.data_folder, api->workspace, options->uploads, err);
    if (api->uploads && options->requires_tokens)
        api->tokens = tw_tokens_open(engine.data_folder, err);
    return api->uploads && (api->tokens || !options->requires_tokens);
}

static bool open_named_files(struct server *server, const struct tw_serve_settings *options,
                             struct tw_error *err)
{
    if (options->tls_key &&
        !(tw_read_small_text(options->tls_certificate, &server->tls_certificate, err) &&
          tw_read_small_text(options->tls_key, &server->tls_key, err)))
        return false;
    if (options->access_log)
        server->log = tw_access_log_open(options->access_log, err);
    return server->log || !options->access_log;
}

static bool set_up_guard(struct tw_guard *guard, const struct tw_serve_settings *options,
                         struct tw_error *err)
{
    bool ok = true;

    guard->origins = &options->allowed_origins;
    guard->hosts = &options->allowed_hosts;
    for (size_t i = 0; ok && i < guard->origins->count; i++)
        ok = tw_guard_check_origin(guard->origins->items[i], err);
    for (size_t i = 0; ok && i < options->allowed_users.count; i++)
        ok = tw_guard_allow_user(guard, options->allowed_users.items[i], err);
    return ok;
}

static bool start(struct server *server, const struct tw_invocation *invocation,
                  struct tw_error *err)
{
    const struct tw_serve_settings *options = invocation->settings;
    struct tw_listeners listeners;

    if (!set_up_guard(&server->guard, options, err) || !open_named_files(server, options, err) ||
        !open_data(server, invocation, err) ||
        !tw_listen(&listeners, options->host, (unsigned)options->port,
                   options->requires_tokens || options->proxy_authenticates, err))
        return false;
    server->guard.on_loopback = listeners.on_loopback;
    snprintf(server->address, sizeof server->address,
             strchr(options->host, ':') ? "%s://[%s]:%u%s" : "%s://%s:%u%s",
             options->tls_key ? "https" : "http", options->host, listeners.port, TW_API_PREFIX);
    bool ok = confine(server, invocation, err);

    /* Before the first request is answered, so that whoever sees the server up sees the traces. */
    for (size_t i = 0; ok && i < invocation->operands.count; i++)
        ok = open_operand(server, invocation->operands.items[i], err);
    ok = ok && tw_workspace_start_upkeep(server->api.workspace, &options->workspace, err);
    const struct tw_http_options http = { &server->guard,
                                          &server->api,
                                          server->scheduler,
                                          server->log,
                                          options->http,
                                          (const char *)server->tls_certificate.data,
                                          (const char *)server->tls_key.data };

    if (ok)
        server->http = tw_http_start(&listeners, &http, err);
    while (!ok && listeners.count)
        tw_close(listeners.sockets[--listeners.count]);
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
    if (server->api.uploads)
        tw_uploads_cancel(server->api.uploads);
    if (server->engine)
        tw_engine_stop(server->engine);
    if (server->scheduler)
        tw_scheduler_stop(server->scheduler);
    tw_http_stop(server->http);
    tw_scheduler_destroy(server->scheduler);
    tw_uploads_close(server->api.uploads);
    tw_tokens_close(server->api.tokens);
    tw_workspace_close(server->api.workspace);
    tw_engine_destroy(server->engine);
    tw_access_log_close(server->log);
    tw_buffer_free(&server->tls_certificate);
    tw_buffer_free(&server->tls_key);
    for (size_t i = 0; i < server->api.trace_roots.count; i++)
        free((char *)server->api.trace_roots.items[i]);
    free(server->api.trace_roots.items);
    free(server->guard.users.items);
}

/* SIGHUP reopens the log. In a terminal and with no log, it means that the terminal has closed. */
static void wait_for_stop(struct server *server, const sigset_t *signals, bool is_in_terminal)
{
    for (int received; sigwait(signals, &received) == 0 && received == SIGHUP;) {
        if (server->log)
            tw_access_log_reopen(server->log);
        else if (is_in_terminal)
            return;
    }
}

bool tw_serve(const struct tw_invocation *invocation, struct tw_error *err)
{
    struct server server = { 0 };
    sigset_t signals;

    /* Blocked before any thread starts, so that only sigwait() gets them. */
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    bool ok = start(&server, invocation, err);

    if (ok) {
        printf("The viewer is at %.*s/\n", (int)(strlen(server.address) - strlen(TW_API_PREFIX)),
               server.address);
        /* Launchers do not read this, so nothing more is ever printed: it would fill the pipe. */
        printf("Tracewell " TW_VERSION " is serving %s\n", server.address);
        fflush(stdout);
        clearerr(stdout); /* A launcher may have closed it, which is no failure. */
        wait_for_stop(&server, &signals, isatty(STDOUT_FILENO));
        signal(SIGALRM, exit_at_once);
        setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = STOP_PATIENCE_US }, NULL);
    }
    stop(&server);
    setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
    return ok;
}
