#include "base/os/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os/child_wire.h"
#include "base/os/files.h"
#include "base/os/pool.h"

#define MAX_MESSAGE_BYTES TW_MIB(1024)

struct tw_child {
    struct tw_child_options options;
    pid_t pid; /* -1 once it has been reaped. */
    int channel;
    int niceness;
    enum tw_child_end end;
    struct tw_error error;
};

struct tw_child *tw_child_start(const struct tw_child_options *options, struct tw_error *err)
{
    struct tw_child *child = tw_alloc(1, sizeof *child, err);
    const int buffer_bytes = TW_MIB(1);
    int ends[2];

    if (!child)
        return NULL;
    *child = (struct tw_child){ *options, .pid = -1, .channel = -1,
                                .niceness = getpriority(PRIO_PROCESS, 0) };
    if (!options->limits.message_bytes || options->limits.message_bytes > MAX_MESSAGE_BYTES)
        child->options.limits.message_bytes = MAX_MESSAGE_BYTES;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) {
        /* Room for a whole message lets the child work on while this side is busy. */
        setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes);
        child->channel = ends[0];
        child->pid = tw_child_spawn(options, ends[1], err);
        close(ends[1]);
    } else {
        tw_error_set_errno(err, TW_ERR_IO, "cannot start %s", options->subject);
    }
    if (child->pid >= 0)
        return child;
    tw_child_destroy(child);
    return NULL;
}

/* Gives its wait status. The signal does not change that of a child that is already exiting. */
static int reap(struct tw_child *child)
{
    int status = 0;

    if (child->pid < 0)
        return 0;
    kill(child->pid, SIGKILL);
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    child->pid = -1;
    return status;
}

void tw_child_destroy(struct tw_child *child)
{
    if (!child)
        return;
    reap(child);
    tw_close(child->channel);
    free(child);
}

enum tw_child_end tw_child_end_of(const struct tw_child *child)
{
    return child->end;
}

/* Ends the child, whose error has been set. Always false. */
static bool stop(struct tw_child *child, enum tw_child_end end)
{
    reap(child);
    child->end = end;
    return false;
}

static bool stop_at_time_limit(struct tw_child *child, enum tw_child_end end, const char *what,
                               unsigned limit_ms)
{
    tw_error_set(&child->error, TW_ERR_LIMIT, "%s was stopped: it %s %g s", child->options.subject,
                 what, limit_ms / 1000.0);
    return stop(child, end);
}

static bool stop_at_size_limit(struct tw_child *child, const char *what, size_t limit_bytes)
{
    tw_error_set(&child->error, TW_ERR_LIMIT, "%s was stopped: it passed the %s limit of %g MiB",
                 child->options.subject, what, (double)limit_bytes / (double)TW_MIB(1));
    return stop(child, TW_CHILD_OVER_SIZE);
}

static bool stop_after_signal(struct tw_child *child, int signal)
{
    bool from_outside = signal == SIGKILL || signal == SIGTERM || signal == SIGINT ||
                        signal == SIGHUP || signal == SIGXFSZ;
    const char *meaning = sigdescr_np(signal);

    tw_error_set(&child->error, TW_ERR_IO, "%s %s signal %d (%s)", child->options.subject,
                 from_outside ? "was killed by" : "crashed with", signal,
                 meaning ? meaning : "unknown");
    return stop(child, from_outside ? TW_CHILD_STOPPED : TW_CHILD_CRASHED);
}

/* The channel closed before the child sent its result. Finds the cause from its exit status. */
static bool stop_after_exit(struct tw_child *child)
{
    const struct tw_child_options *options = &child->options;
    int status = reap(child);

    if (WIFSIGNALED(status))
        return stop_after_signal(child, WTERMSIG(status));
    switch (WEXITSTATUS(status)) {
    case TW_EXIT_MEMORY:
        return stop_at_size_limit(child, "memory", options->limits.memory_bytes);
    case TW_EXIT_CPU:
        return stop_at_time_limit(child, TW_CHILD_OVER_TIME, "passed the CPU time limit of",
                                  options->limits.cpu_ms);
    case TW_EXIT_SPIN:
        return stop_at_time_limit(child, TW_CHILD_HUNG, "hung, with no result in a CPU time of",
                                  options->limits.silence_cpu_ms);
    case TW_EXIT_VERSION:
        tw_error_set(&child->error, TW_ERR_IO,
                     "cannot start %s: '%s' is not of version " TW_VERSION "; restart Tracewell",
                     options->subject, options->program);
        return stop(child, TW_CHILD_STOPPED);
    case TW_EXIT_NOT_LOADED:
        tw_error_set(&child->error, TW_ERR_IO, "cannot start %s: '%s' lacks a shared library",
                     options->subject, options->program);
        return stop(child, TW_CHILD_STOPPED);
    default:
        tw_error_set(&child->error, TW_ERR_IO, "%s ended unexpectedly, with exit status %d",
                     options->subject, WEXITSTATUS(status));
        return stop(child, TW_CHILD_CRASHED);
    }
}

static bool may_go_on(struct tw_child *child)
{
    return tw_go_on(child->options.cancel, &child->error) || stop(child, TW_CHILD_STOPPED);
}

/* Whether the child's working thread is running, is waiting for a processor, or has run since
 * `*cpu_ticks`, which this updates. The whole process would always look busy, because of the thread
 * that watches its limits. */
static bool is_at_work(const struct tw_child *child, int64_t *cpu_ticks)
{
    /* Fields of /proc/PID/stat, counted from the state; see proc(5). */
    enum { USER_TIME_FIELD = 11, SYSTEM_TIME_FIELD };
    char text[512];

    snprintf(text, sizeof text, "/proc/%d/task/%d/stat", child->pid, child->pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof text);
    const char *name_end = size > 0 ? memrchr(text, ')', (size_t)size) : NULL;
    int64_t before = *cpu_ticks;

    tw_close(fd);
    if (!name_end)
        return false;
    struct tw_str fields = tw_str_trim(tw_str_between(name_end + 1, text + size));
    bool is_runnable = tw_str_starts(fields, TW_STR("R"));

    *cpu_ticks = 0;
    for (int i = 0; i <= SYSTEM_TIME_FIELD; i++) {
        struct tw_str field = tw_str_take_until(&fields, ' ');
        int64_t ticks;

        if (i >= USER_TIME_FIELD && tw_str_to_int(field, &ticks))
            *cpu_ticks += ticks;
    }
    return is_runnable || *cpu_ticks != before;
}

/* The server lowers the priority of a thread whose query takes long, and the child must follow. */
static void follow_priority(struct tw_child *child)
{
    int niceness = getpriority(PRIO_PROCESS, 0);

    if (niceness > child->niceness && child->pid > 0) {
        child->niceness = niceness;
        setpriority(PRIO_PGRP, (id_t)child->pid, niceness);
        tw_thread_set_niceness(child->pid, niceness);
    }
}

/* The child's silence is counted in ticks of this loop and not by the clock, so that time for which
 * this process was suspended does not count against the child. */
static bool wait_for(struct tw_child *child, short events)
{
    struct pollfd channel = { child->channel, events, 0 };
    unsigned silence_ms = child->options.limits.silence_ms;
    int64_t cpu_ticks = -1;

    for (uint64_t idle_ms = 0; may_go_on(child);) {
        follow_priority(child);
        if (poll(&channel, 1, TW_CHILD_TICK_MS) > 0)
            return true;
        if (!silence_ms)
            continue;
        idle_ms = is_at_work(child, &cpu_ticks) ? 0 : idle_ms + TW_CHILD_TICK_MS;
        if (idle_ms >= silence_ms)
            return stop_at_time_limit(child, TW_CHILD_HUNG, "hung, and did no work for",
                                      silence_ms);
    }
    return false;
}

static bool read_exactly(struct tw_child *child, void *to, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = recv(child->channel, (char *)to + done, size - done, MSG_DONTWAIT);

        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || (errno != EAGAIN && errno != EINTR))
            return stop_after_exit(child);
        else if (!wait_for(child, POLLIN))
            return false;
    }
    return true;
}

static bool stop_after_nonsense(struct tw_child *child)
{
    tw_error_set(&child->error, TW_ERR_IO, "%s sent a malformed message", child->options.subject);
    return stop(child, TW_CHILD_CRASHED);
}

static bool read_error(struct tw_child *child, size_t size)
{
    struct tw_error sent;

    if (size != sizeof sent)
        return stop_after_nonsense(child);
    if (!read_exactly(child, &sent, size))
        return false;
    sent.message[sizeof sent.message - 1] = '\0';
    child->error = sent;
    return stop(child, TW_CHILD_FAILED);
}

static bool read_message(struct tw_child *child, size_t size, struct tw_buffer *message)
{
    if (size > child->options.limits.message_bytes)
        return stop_at_size_limit(child, "message size", child->options.limits.message_bytes);
    tw_buffer_clear(message);
    if (!tw_buffer_room(message, size)) {
        tw_fail_memory(&child->error);
        return stop(child, TW_CHILD_STOPPED);
    }
    if (!read_exactly(child, message->data, size))
        return false;
    message->size = size;
    return true;
}

/* False once the child has ended, well or not. */
static bool receive(struct tw_child *child, struct tw_buffer *message)
{
    struct tw_frame frame = { TW_FRAME_ALIVE, 0 };

    while (frame.type == TW_FRAME_ALIVE) {
        if (child->end || !may_go_on(child) || !read_exactly(child, &frame, sizeof frame))
            return false;
    }
    switch (frame.type) {
    case TW_FRAME_MESSAGE:
        return read_message(child, frame.size, message);
    case TW_FRAME_ERROR:
        return read_error(child, frame.size);
    case TW_FRAME_DONE:
        tw_error_set(&child->error, TW_ERR_IO, "%s has already ended", child->options.subject);
        return stop(child, TW_CHILD_DONE);
    default:
        return stop_after_nonsense(child);
    }
}

enum tw_step tw_child_receive(struct tw_child *child, struct tw_buffer *message,
                              struct tw_error *err)
{
    if (receive(child, message))
        return TW_STEP_ITEM;
    if (child->end == TW_CHILD_DONE)
        return TW_STEP_END;
    *err = child->error;
    return TW_STEP_FAILED;
}

/* After a failed send: reads the child's remaining messages to learn why it ended. Always false. */
static bool learn_end(struct tw_child *child)
{
    struct tw_buffer unread = { 0 };

    while (receive(child, &unread))
        continue;
    tw_buffer_free(&unread);
    return false;
}

static bool write_exactly(struct tw_child *child, struct tw_str bytes)
{
    while (bytes.size) {
        ssize_t count = send(child->channel, bytes.data, bytes.size, MSG_DONTWAIT | MSG_NOSIGNAL);

        if (count >= 0)
            bytes = tw_str_skip(bytes, (size_t)count);
        else if (errno != EAGAIN && errno != EINTR)
            return learn_end(child);
        else if (!wait_for(child, POLLOUT))
            return false;
    }
    return true;
}

bool tw_child_send(struct tw_child *child, struct tw_str message, struct tw_error *err)
{
    const struct tw_frame frame = { TW_FRAME_MESSAGE, (uint32_t)message.size };

    if (!child->end && message.size > child->options.limits.message_bytes)
        stop_at_size_limit(child, "message size", child->options.limits.message_bytes);
    if (!child->end && may_go_on(child) &&
        write_exactly(child, (struct tw_str){ (const char *)&frame, sizeof frame }) &&
        write_exactly(child, message))
        return true;
    *err = child->error;
    return false;
}
