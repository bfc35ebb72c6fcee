/* Runs work that may crash, hang or swell in a program of its own, and exchanges messages with it.
 * The program's side is base/os/child_main.h.
 *
 * The child gets a clean environment, default signals, no descriptors but the channel and those
 * named, and no core file. It ends when this process does, however that happens. Use from one
 * thread at a time; it need not be the one that started the child. */
#pragma once

#include "base/buffer.h"

/* 0 means no limit, except where a default is named. A busy machine alone never makes a child
 * exceed one. `silence_ms` ends a child that is blocked; only a limit on CPU time ends one that
 * spins. */
struct tw_child_limits {
    size_t memory_bytes;     /* Heap and stack. Mapped files do not count. */
    size_t message_bytes;    /* Of one message, either way. By default, and at most, 1 GiB. */
    unsigned cpu_ms;         /* In all. */
    unsigned silence_ms;     /* Of a wait in which it neither runs nor queues for a processor. */
    unsigned silence_cpu_ms; /* Spent since its last message: finds a spin even on a busy host. */
};

enum { TW_CHILD_FIRST_FILE = 4, TW_CHILD_MAX_FILES = 16 };

struct tw_child_options {
    const char *program; /* A file beside this executable, or in TW_CHILD_FOLDER from there. */
    const char *subject; /* The subject of error messages: "the query", "the CTF reader". */
    struct tw_child_limits limits;
    const atomic_bool *cancel; /* Or NULL. Noticed within 10 ms of waiting. */
    /* Open files that the child finds at TW_CHILD_FIRST_FILE onwards. They stay the caller's. */
    int files[TW_CHILD_MAX_FILES];
    unsigned file_count;
};

/* How a child ended, and the code of the error that goes with it. */
enum tw_child_end {
    TW_CHILD_RUNNING,
    TW_CHILD_DONE,
    TW_CHILD_FAILED,    /* It sent an error of its own, which is passed on unchanged. */
    TW_CHILD_CRASHED,   /* By a fault, an abort or an exit that it did not announce: TW_ERR_IO. */
    TW_CHILD_HUNG,      /* It passed a limit on silence: TW_ERR_LIMIT. */
    TW_CHILD_OVER_TIME, /* TW_ERR_LIMIT. */
    TW_CHILD_OVER_SIZE, /* In memory or in a message: TW_ERR_LIMIT. */
    TW_CHILD_STOPPED,   /* Not by its own doing: cancelled, killed, or a failure on this side. */
};

struct tw_child;

/* The options are copied, but their strings and flag must outlive the child. A program that is
 * missing is TW_ERR_UNSUPPORTED. */
struct tw_child *tw_child_start(const struct tw_child_options *options, struct tw_error *err);
void tw_child_destroy(struct tw_child *child); /* Kills it if it still runs. Accepts NULL. */

/* Waits until the child's socket has taken the message. The two sides must take turns: if both
 * send much at once, they wait for each other until a limit ends it. */
TW_NODISCARD bool tw_child_send(struct tw_child *child, struct tw_str message,
                                struct tw_error *err);

/* Replaces `message` with the next one. TW_STEP_END says that the child finished well.
 * After any failure the child is gone, and further calls give the same error. */
enum tw_step tw_child_receive(struct tw_child *child, struct tw_buffer *message,
                              struct tw_error *err);

enum tw_child_end tw_child_end_of(const struct tw_child *child);
