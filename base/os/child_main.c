/* A second thread watches the limits and the channel. PR_SET_PDEATHSIG would fire when the thread
 * that spawned the child ends, and resource limits alone neither say which was passed nor work
 * under sanitizers. */
#include "base/os/child_main.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "base/os/child_wire.h"

/* What a sanitizer's shadow memory and red zones multiply the heap by, at most. */
enum { MEMORY_FACTOR = TW_SANITIZED ? 5 : 1 };

static struct {
    struct tw_child_limits limits;
    int statm;
    int64_t memory_at_start;
    atomic_uint frames; /* Sent and received. */
} watch;

/* Resident and not backed by a file. 0 if that cannot be told. */
static int64_t memory_in_use(void)
{
    char line[128];
    ssize_t size = pread(watch.statm, line, sizeof line, 0);
    struct tw_str text = { line, size > 0 ? (size_t)size : 0 };
    int64_t pages[3]; /* Mapped, resident, and resident from files. */

    for (size_t i = 0; i < TW_ARRAY_LEN(pages); i++) {
        if (!tw_str_to_int(tw_str_take_until(&text, ' '), &pages[i]))
            return 0;
    }
    return (pages[1] - pages[2]) * sysconf(_SC_PAGESIZE);
}

static int64_t cpu_time_ms(void)
{
    struct timespec spent;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &spent);
    return (int64_t)spent.tv_sec * 1000 + spent.tv_nsec / 1000000;
}

static void *watch_limits(void *unused)
{
    const struct tw_child_limits *limits = &watch.limits;
    struct pollfd channel = { TW_CHILD_CHANNEL, POLLRDHUP, 0 };
    unsigned frames = 0;
    int64_t last_frame_ms = 0;

    (void)unused;
    while (poll(&channel, 1, TW_CHILD_TICK_MS) <= 0) {
        int64_t spent_ms = cpu_time_ms();
        unsigned frames_now = atomic_load_explicit(&watch.frames, memory_order_relaxed);

        if (frames != frames_now)
            last_frame_ms = spent_ms;
        frames = frames_now;
        if (limits->cpu_ms && spent_ms >= limits->cpu_ms)
            _exit(TW_EXIT_CPU);
        if (limits->silence_cpu_ms && spent_ms - last_frame_ms >= limits->silence_cpu_ms)
            _exit(TW_EXIT_SPIN);
        if (limits->memory_bytes && (memory_in_use() - watch.memory_at_start) / MEMORY_FACTOR >
                                        (int64_t)limits->memory_bytes)
            _exit(TW_EXIT_MEMORY);
    }
    _exit(TW_EXIT_ORPHANED);
}

static void lower_limit(int resource, rlim_t most)
{
    struct rlimit limit;

    if (getrlimit(resource, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max = TW_MIN(limit.rlim_max, most);
        setrlimit(resource, &limit);
    }
}

static bool start_watching(struct tw_error *err)
{
    pthread_attr_t attributes;
    pthread_t thread;

    /* A limit of 1 byte, unlike 0, also stops a core dump that would be piped to a program. */
    lower_limit(RLIMIT_CORE, 1);
    /* A backstop, for memory that is allocated faster than the watching thread polls. Reserved
     * memory counts here, used or not. */
    if (watch.limits.memory_bytes && !TW_SANITIZED)
        lower_limit(RLIMIT_DATA, 2 * (rlim_t)watch.limits.memory_bytes + TW_MIB(16));
    watch.statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    watch.memory_at_start = memory_in_use();
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, TW_MIB(2));
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    int failure = pthread_create(&thread, &attributes, watch_limits, NULL);

    pthread_attr_destroy(&attributes);
    errno = failure;
    return !failure || tw_fail_errno(err, TW_ERR_IO, "cannot start a thread in a child program");
}

static void write_exactly(const void *from, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count =
            send(TW_CHILD_CHANNEL, (const char *)from + done, size - done, MSG_NOSIGNAL);

        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            _exit(TW_EXIT_ORPHANED);
    }
}

static void read_exactly(void *to, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = read(TW_CHILD_CHANNEL, (char *)to + done, size - done);

        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            _exit(TW_EXIT_ORPHANED);
    }
}

/* A size too large for the frame is past the parent's limit too, so it reads no further. */
static void send_frame(enum tw_frame_type type, const void *bytes, size_t size)
{
    const struct tw_frame frame = { type, (uint32_t)TW_MIN(size, UINT32_MAX) };

    atomic_fetch_add_explicit(&watch.frames, 1, memory_order_relaxed);
    write_exactly(&frame, sizeof frame);
    write_exactly(bytes, size);
}

void tw_parent_send(struct tw_str message)
{
    send_frame(TW_FRAME_MESSAGE, message.data, message.size);
}

void tw_parent_keep_alive(void)
{
    send_frame(TW_FRAME_ALIVE, NULL, 0);
}

bool tw_parent_receive(struct tw_buffer *message, struct tw_error *err)
{
    struct tw_frame frame;

    read_exactly(&frame, sizeof frame);
    atomic_fetch_add_explicit(&watch.frames, 1, memory_order_relaxed);
    tw_buffer_clear(message);
    if (!tw_buffer_room(message, frame.size))
        return tw_fail_memory(err);
    read_exactly(message->data, frame.size);
    message->size = frame.size;
    return true;
}

void tw_child_main(int argc, char **argv, bool (*work)(struct tw_error *err))
{
    struct tw_error err = { 0 };

    if (argc != TW_CHILD_ARG_COUNT || strcmp(argv[TW_CHILD_ARG_VERSION], TW_VERSION) != 0) {
        fputs("This program is a part of Tracewell " TW_VERSION ", which starts it.\n", stderr);
        _exit(TW_EXIT_VERSION);
    }
    watch.limits = (struct tw_child_limits){
        .memory_bytes = strtoull(argv[TW_CHILD_ARG_MEMORY_BYTES], NULL, 10),
        .cpu_ms = (unsigned)strtoul(argv[TW_CHILD_ARG_CPU_MS], NULL, 10),
        .silence_cpu_ms = (unsigned)strtoul(argv[TW_CHILD_ARG_SILENCE_CPU_MS], NULL, 10),
    };
    if (start_watching(&err) && work(&err))
        send_frame(TW_FRAME_DONE, NULL, 0);
    else if (err.code == TW_ERR_MEMORY && watch.limits.memory_bytes)
        _exit(TW_EXIT_MEMORY);
    else
        send_frame(TW_FRAME_ERROR, &err, sizeof err);
    _exit(0);
}
