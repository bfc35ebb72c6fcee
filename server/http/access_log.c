#include "server/http/access_log.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "api/request/tokens.h"
#include "base/os/files.h"
#include "base/text/json.h"

/* These keep a line below PIPE_BUF, which a pipe takes whole. */
enum { MAX_PATH_BYTES = 700, MAX_WORD_BYTES = 100 };

struct tw_access_log {
    const char *path;
    pthread_mutex_t lock;
    int fd;
    atomic_uint_least64_t dropped;
};

static int open_file(const char *path)
{
    if (strcmp(path, "-") == 0)
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    return open(path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0600);
}

struct tw_access_log *tw_access_log_open(const char *path, struct tw_error *err)
{
    struct tw_access_log *log = tw_alloc(1, sizeof *log, err);

    if (!log)
        return NULL;
    log->path = path;
    pthread_mutex_init(&log->lock, NULL);
    log->fd = open_file(path);
    if (log->fd >= 0)
        return log;
    tw_error_set_errno(err, TW_ERR_IO, "cannot open the access log '%s'", path);
    tw_access_log_close(log);
    return NULL;
}

void tw_access_log_close(struct tw_access_log *log)
{
    if (!log)
        return;
    tw_close(log->fd);
    pthread_mutex_destroy(&log->lock);
    free(log);
}

void tw_access_log_reopen(struct tw_access_log *log)
{
    int fresh = open_file(log->path);

    if (fresh < 0)
        return;
    pthread_mutex_lock(&log->lock);
    close(log->fd);
    log->fd = fresh;
    pthread_mutex_unlock(&log->lock);
}

/* All but plain ASCII is percent-encoded, so the log is safe in a terminal too. */
static void write_foreign(struct tw_json *json, const char *key, const char *text,
                          size_t most_bytes)
{
    char safe[3 * MAX_PATH_BYTES + 1];
    size_t size = 0;

    if (!text || !*text)
        return;
    for (size_t i = 0; text[i] && i < most_bytes; i++) {
        uint8_t byte = (uint8_t)text[i];

        if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\')
            safe[size++] = text[i];
        else
            size += (size_t)snprintf(safe + size, sizeof safe - size, "%%%02X", byte);
    }
    tw_tokens_mask(safe, size);
    tw_json_str(json, key, (struct tw_str){ safe, size });
}

static void write_time(struct tw_json *json)
{
    struct timespec now;
    struct tm parts;
    char text[64];

    clock_gettime(CLOCK_REALTIME, &now);
    size_t length = strftime(text, sizeof text, "%FT%T", gmtime_r(&now.tv_sec, &parts));

    snprintf(text + length, sizeof text - length, ".%03ldZ", now.tv_nsec / 1000000);
    tw_json_text(json, "time", text);
}

void tw_access_log_write(struct tw_access_log *log, const struct tw_access *access)
{
    struct tw_json json = { 0 };

    tw_json_begin_object(&json, NULL);
    write_time(&json);
    write_foreign(&json, "client", access->client, MAX_WORD_BYTES);
    write_foreign(&json, "forwarded_for", access->forwarded_for, MAX_WORD_BYTES);
    write_foreign(&json, "user", access->user, MAX_WORD_BYTES);
    write_foreign(&json, "method", access->method, MAX_WORD_BYTES);
    write_foreign(&json, "path", access->path, MAX_PATH_BYTES);
    tw_json_int(&json, "status", access->status);
    tw_json_int(&json, "received_bytes", (int64_t)access->received_bytes);
    tw_json_int(&json, "sent_bytes", (int64_t)access->sent_bytes);
    tw_json_int(&json, "duration_us", access->duration_us);
    tw_json_end_object(&json);
    tw_buffer_add_byte(&json.out, '\n');
    pthread_mutex_lock(&log->lock);
    if (json.out.failed || poll(&(struct pollfd){ log->fd, POLLOUT }, 1, 0) <= 0 ||
        !tw_write_all(log->fd, tw_buffer_str(&json.out)))
        log->dropped++;
    pthread_mutex_unlock(&log->lock);
    tw_buffer_free(&json.out);
}

uint64_t tw_access_log_dropped(struct tw_access_log *log)
{
    return log->dropped;
}
