#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/os/child_wire.h"
#include "base/os/files.h"

static bool find_program(const struct tw_child_options *options, struct tw_path *path,
                         struct tw_error *err)
{
    static const char *const folders[] = { ".", TW_CHILD_FOLDER };
    struct tw_path self = { 0 };

    if (readlink("/proc/self/exe", self.text, sizeof self.text - 1) <= 0)
        return tw_fail_errno(err, TW_ERR_IO, "cannot start %s: cannot read /proc/self/exe",
                             options->subject);
    self.text[tw_path_base(self.text).data - self.text] = '\0';
    for (size_t i = 0; i < TW_ARRAY_LEN(folders); i++) {
        if (!tw_path_format(path, err, "%s%s/%s", self.text, folders[i], options->program))
            return false;
        if (access(path->text, F_OK) == 0)
            return true;
    }
    return tw_fail(err, TW_ERR_UNSUPPORTED,
                   "cannot start %s: the program '%s' is neither in '%.150s' nor in '%.150s%s'",
                   options->subject, options->program, self.text, self.text, TW_CHILD_FOLDER);
}

/* The libraries that the daemon was linked with may be found only through this. */
static char *library_path_setting(void)
{
    for (char **setting = environ; setting && *setting; setting++) {
        if (tw_str_starts(tw_str_of(*setting), TW_STR("LD_LIBRARY_PATH=")))
            return *setting;
    }
    return NULL;
}

/* The descriptors that the child gets from TW_CHILD_CHANNEL onwards. They are copies with higher
 * numbers than that, so that putting one in its place overwrites no other. */
struct handover {
    int copies[1 + TW_CHILD_MAX_FILES];
    int count;
};

static bool copy_descriptors(struct handover *handover, const struct tw_child_options *options,
                             int channel)
{
    for (unsigned i = 0; i <= TW_MIN(options->file_count, TW_CHILD_MAX_FILES); i++) {
        int copy = fcntl(i ? options->files[i - 1] : channel, F_DUPFD_CLOEXEC,
                         TW_CHILD_FIRST_FILE + TW_CHILD_MAX_FILES);

        if (copy < 0)
            return false;
        handover->copies[handover->count++] = copy;
    }
    return true;
}

/* Libraries print freely, so all is dropped but a sanitizer's report. */
static int arrange_descriptors(posix_spawn_file_actions_t *actions, const struct handover *handover)
{
    const int end = TW_CHILD_CHANNEL + handover->count;
    int failure = 0;

    for (int i = 0; !failure && i < handover->count; i++)
        failure =
            posix_spawn_file_actions_adddup2(actions, handover->copies[i], TW_CHILD_CHANNEL + i);
    for (int fd = 0; !failure && fd <= (TW_SANITIZED ? STDOUT_FILENO : STDERR_FILENO); fd++)
        failure = posix_spawn_file_actions_addopen(actions, fd, "/dev/null", O_RDWR, 0);
    return failure ? failure : posix_spawn_file_actions_addclosefrom_np(actions, end);
}

/* The child gets its own process group, so Ctrl-C reaches only the daemon, which then stops it. */
static void arrange_signals(posix_spawnattr_t *attributes)
{
    sigset_t signals;

    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(attributes, &signals);
    posix_spawnattr_setpgroup(attributes, 0);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                             POSIX_SPAWN_SETPGROUP);
}

/* Gives 0 or an errno value. */
static int spawn(pid_t *pid, const char *path, char *const *arguments,
                 const struct handover *handover)
{
    char *const environment[] = {
#if TW_SANITIZED
        "ASAN_OPTIONS=allocator_may_return_null=1:quarantine_size_mb=8:handle_segv=0:"
        "handle_sigbus=0:handle_sigfpe=0",
        "TSAN_OPTIONS=allocator_may_return_null=1:handle_segv=0:handle_sigbus=0:handle_sigfpe=0",
#endif
        library_path_setting(),
        NULL
    };
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int failure = posix_spawn_file_actions_init(&actions);

    if (failure)
        return failure;
    failure = posix_spawnattr_init(&attributes);
    if (!failure) {
        arrange_signals(&attributes);
        failure = arrange_descriptors(&actions, handover);
        if (!failure)
            failure = posix_spawn(pid, path, &actions, &attributes, arguments, environment);
        posix_spawnattr_destroy(&attributes);
    }
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

int tw_child_spawn(const struct tw_child_options *options, int channel, struct tw_error *err)
{
    struct tw_path path;
    char memory[24];
    char cpu[24];
    char silence[24];
    char *const arguments[TW_CHILD_ARG_COUNT + 1] = {
        path.text,
        [TW_CHILD_ARG_VERSION] = TW_VERSION,
        [TW_CHILD_ARG_MEMORY_BYTES] = memory,
        [TW_CHILD_ARG_CPU_MS] = cpu,
        [TW_CHILD_ARG_SILENCE_CPU_MS] = silence,
    };
    struct handover handover = { 0 };
    pid_t pid = -1;

    if (!find_program(options, &path, err))
        return -1;
    snprintf(memory, sizeof memory, "%zu", options->limits.memory_bytes);
    snprintf(cpu, sizeof cpu, "%u", options->limits.cpu_ms);
    snprintf(silence, sizeof silence, "%u", options->limits.silence_cpu_ms);
    int failure = copy_descriptors(&handover, options, channel)
                      ? spawn(&pid, path.text, arguments, &handover)
                      : errno;

    while (handover.count)
        close(handover.copies[--handover.count]);
    if (!failure)
        return pid;
    errno = failure;
    tw_error_set_errno(err, TW_ERR_IO, "cannot start %s from '%.300s'", options->subject,
                       path.text);
    return -1;
}
