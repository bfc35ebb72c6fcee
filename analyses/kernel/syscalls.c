#include "analyses/kernel/syscalls.h"

#include "analyses/engine/engine.h"

enum { FIRST_COMMON_NUMBER = 424 }; /* From here on, all architectures agree. */

/* clang-format off */
static const char *const x86_64_names[] = {
    "read", "write", "open", "close", "stat", "fstat", "lstat", "poll", "lseek", "mmap", "mprotect",
    "munmap", "brk", "rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "ioctl", "pread64",
    "pwrite64", "readv", "writev", "access", "pipe", "select", "sched_yield", "mremap", "msync",
    "mincore", "madvise", "shmget", "shmat", "shmctl", "dup", "dup2", "pause", "nanosleep",
    "getitimer", "alarm", "setitimer", "getpid", "sendfile", "socket", "connect", "accept",
    "sendto", "recvfrom", "sendmsg", "recvmsg", "shutdown", "bind", "listen", "getsockname",
    "getpeername", "socketpair", "setsockopt", "getsockopt", "clone", "fork", "vfork", "execve",
    "exit", "wait4", "kill", "uname", "semget", "semop", "semctl", "shmdt", "msgget", "msgsnd",
    "msgrcv", "msgctl", "fcntl", "flock", "fsync", "fdatasync", "truncate", "ftruncate", "getdents",
    "getcwd", "chdir", "fchdir", "rename", "mkdir", "rmdir", "creat", "link", "unlink", "symlink",
    "readlink", "chmod", "fchmod", "chown", "fchown", "lchown", "umask", "gettimeofday",
    "getrlimit", "getrusage", "sysinfo", "times", "ptrace", "getuid", "syslog", "getgid", "setuid",
    "setgid", "geteuid", "getegid", "setpgid", "getppid", "getpgrp", "setsid", "setreuid",
    "setregid", "getgroups", "setgroups", "setresuid", "getresuid", "setresgid", "getresgid",
    "getpgid", "setfsuid", "setfsgid", "getsid", "capget", "capset", "rt_sigpending",
    "rt_sigtimedwait", "rt_sigqueueinfo", "rt_sigsuspend", "sigaltstack", "utime", "mknod",
    "uselib", "personality", "ustat", "statfs", "fstatfs", "sysfs", "getpriority", "setpriority",
    "sched_setparam", "sched_getparam", "sched_setscheduler", "sched_getscheduler",
    "sched_get_priority_max", "sched_get_priority_min", "sched_rr_get_interval", "mlock", "munlock",
    "mlockall", "munlockall", "vhangup", "modify_ldt", "pivot_root", "_sysctl", "prctl",
    "arch_prctl", "adjtimex", "setrlimit", "chroot", "sync", "acct", "settimeofday", "mount",
    "umount2", "swapon", "swapoff", "reboot", "sethostname", "setdomainname", "iopl", "ioperm",
    "create_module", "init_module", "delete_module", "get_kernel_syms", "query_module", "quotactl",
    "nfsservctl", "getpmsg", "putpmsg", "afs_syscall", "tuxcall", "security", "gettid", "readahead",
    "setxattr", "lsetxattr", "fsetxattr", "getxattr", "lgetxattr", "fgetxattr", "listxattr",
    "llistxattr", "flistxattr", "removexattr", "lremovexattr", "fremovexattr", "tkill", "time",
    "futex", "sched_setaffinity", "sched_getaffinity", "set_thread_area", "io_setup", "io_destroy",
    "io_getevents", "io_submit", "io_cancel", "get_thread_area", "lookup_dcookie", "epoll_create",
    "epoll_ctl_old", "epoll_wait_old", "remap_file_pages", "getdents64", "set_tid_address",
    "restart_syscall", "semtimedop", "fadvise64", "timer_create", "timer_settime", "timer_gettime",
    "timer_getoverrun", "timer_delete", "clock_settime", "clock_gettime", "clock_getres",
    "clock_nanosleep", "exit_group", "epoll_wait", "epoll_ctl", "tgkill", "utimes", "vserver",
    "mbind", "set_mempolicy", "get_mempolicy", "mq_open", "mq_unlink", "mq_timedsend",
    "mq_timedreceive", "mq_notify", "mq_getsetattr", "kexec_load", "waitid", "add_key",
    "request_key", "keyctl", "ioprio_set", "ioprio_get", "inotify_init", "inotify_add_watch",
    "inotify_rm_watch", "migrate_pages", "openat", "mkdirat", "mknodat", "fchownat", "futimesat",
    "newfstatat", "unlinkat", "renameat", "linkat", "symlinkat", "readlinkat", "fchmodat",
    "faccessat", "pselect6", "ppoll", "unshare", "set_robust_list", "get_robust_list", "splice",
    "tee", "sync_file_range", "vmsplice", "move_pages", "utimensat", "epoll_pwait", "signalfd",
    "timerfd_create", "eventfd", "fallocate", "timerfd_settime", "timerfd_gettime", "accept4",
    "signalfd4", "eventfd2", "epoll_create1", "dup3", "pipe2", "inotify_init1", "preadv", "pwritev",
    "rt_tgsigqueueinfo", "perf_event_open", "recvmmsg", "fanotify_init", "fanotify_mark",
    "prlimit64", "name_to_handle_at", "open_by_handle_at", "clock_adjtime", "syncfs", "sendmmsg",
    "setns", "getcpu", "process_vm_readv", "process_vm_writev", "kcmp", "finit_module",
    "sched_setattr", "sched_getattr", "renameat2", "seccomp", "getrandom", "memfd_create",
    "kexec_file_load", "bpf", "execveat", "userfaultfd", "membarrier", "mlock2", "copy_file_range",
    "preadv2", "pwritev2", "pkey_mprotect", "pkey_alloc", "pkey_free", "statx", "io_pgetevents",
    "rseq", "uretprobe", "uprobe",
};

static const char *const generic_names[] = {
    "io_setup", "io_destroy", "io_submit", "io_cancel", "io_getevents", "setxattr", "lsetxattr",
    "fsetxattr", "getxattr", "lgetxattr", "fgetxattr", "listxattr", "llistxattr", "flistxattr",
    "removexattr", "lremovexattr", "fremovexattr", "getcwd", "lookup_dcookie", "eventfd2",
    "epoll_create1", "epoll_ctl", "epoll_pwait", "dup", "dup3", "fcntl", "inotify_init1",
    "inotify_add_watch", "inotify_rm_watch", "ioctl", "ioprio_set", "ioprio_get", "flock",
    "mknodat", "mkdirat", "unlinkat", "symlinkat", "linkat", "renameat", "umount2", "mount",
    "pivot_root", "nfsservctl", "statfs", "fstatfs", "truncate", "ftruncate", "fallocate",
    "faccessat", "chdir", "fchdir", "chroot", "fchmod", "fchmodat", "fchownat", "fchown", "openat",
    "close", "vhangup", "pipe2", "quotactl", "getdents64", "lseek", "read", "write", "readv",
    "writev", "pread64", "pwrite64", "preadv", "pwritev", "sendfile", "pselect6", "ppoll",
    "signalfd4", "vmsplice", "splice", "tee", "readlinkat", "newfstatat", "fstat", "sync", "fsync",
    "fdatasync", "sync_file_range", "timerfd_create", "timerfd_settime", "timerfd_gettime",
    "utimensat", "acct", "capget", "capset", "personality", "exit", "exit_group", "waitid",
    "set_tid_address", "unshare", "futex", "set_robust_list", "get_robust_list", "nanosleep",
    "getitimer", "setitimer", "kexec_load", "init_module", "delete_module", "timer_create",
    "timer_gettime", "timer_getoverrun", "timer_settime", "timer_delete", "clock_settime",
    "clock_gettime", "clock_getres", "clock_nanosleep", "syslog", "ptrace", "sched_setparam",
    "sched_setscheduler", "sched_getscheduler", "sched_getparam", "sched_setaffinity",
    "sched_getaffinity", "sched_yield", "sched_get_priority_max", "sched_get_priority_min",
    "sched_rr_get_interval", "restart_syscall", "kill", "tkill", "tgkill", "sigaltstack",
    "rt_sigsuspend", "rt_sigaction", "rt_sigprocmask", "rt_sigpending", "rt_sigtimedwait",
    "rt_sigqueueinfo", "rt_sigreturn", "setpriority", "getpriority", "reboot", "setregid", "setgid",
    "setreuid", "setuid", "setresuid", "getresuid", "setresgid", "getresgid", "setfsuid",
    "setfsgid", "times", "setpgid", "getpgid", "getsid", "setsid", "getgroups", "setgroups",
    "uname", "sethostname", "setdomainname", "getrlimit", "setrlimit", "getrusage", "umask",
    "prctl", "getcpu", "gettimeofday", "settimeofday", "adjtimex", "getpid", "getppid", "getuid",
    "geteuid", "getgid", "getegid", "gettid", "sysinfo", "mq_open", "mq_unlink", "mq_timedsend",
    "mq_timedreceive", "mq_notify", "mq_getsetattr", "msgget", "msgctl", "msgrcv", "msgsnd",
    "semget", "semctl", "semtimedop", "semop", "shmget", "shmctl", "shmat", "shmdt", "socket",
    "socketpair", "bind", "listen", "accept", "connect", "getsockname", "getpeername", "sendto",
    "recvfrom", "setsockopt", "getsockopt", "shutdown", "sendmsg", "recvmsg", "readahead", "brk",
    "munmap", "mremap", "add_key", "request_key", "keyctl", "clone", "execve", "mmap", "fadvise64",
    "swapon", "swapoff", "mprotect", "msync", "mlock", "munlock", "mlockall", "munlockall",
    "mincore", "madvise", "remap_file_pages", "mbind", "get_mempolicy", "set_mempolicy",
    "migrate_pages", "move_pages", "rt_tgsigqueueinfo", "perf_event_open", "accept4", "recvmmsg",
    [260] = "wait4", "prlimit64", "fanotify_init", "fanotify_mark", "name_to_handle_at",
    "open_by_handle_at", "clock_adjtime", "syncfs", "setns", "sendmmsg", "process_vm_readv",
    "process_vm_writev", "kcmp", "finit_module", "sched_setattr", "sched_getattr", "renameat2",
    "seccomp", "getrandom", "memfd_create", "bpf", "execveat", "userfaultfd", "membarrier",
    "mlock2", "copy_file_range", "preadv2", "pwritev2", "pkey_mprotect", "pkey_alloc", "pkey_free",
    "statx", "io_pgetevents", "rseq", "kexec_file_load",
};

static const char *const common_names[] = {
    "pidfd_send_signal", "io_uring_setup", "io_uring_enter", "io_uring_register", "open_tree",
    "move_mount", "fsopen", "fsconfig", "fsmount", "fspick", "pidfd_open", "clone3", "close_range",
    "openat2", "pidfd_getfd", "faccessat2", "process_madvise", "epoll_pwait2", "mount_setattr",
    "quotactl_fd", "landlock_create_ruleset", "landlock_add_rule", "landlock_restrict_self",
    "memfd_secret", "process_mrelease", "futex_waitv", "set_mempolicy_home_node", "cachestat",
    "fchmodat2", "map_shadow_stack", "futex_wake", "futex_wait", "futex_requeue", "statmount",
    "listmount", "lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
    "setxattrat", "getxattrat", "listxattrat", "removexattrat", "open_tree_attr", "file_getattr",
    "file_setattr",
};
/* clang-format on */

static const char *name_in(enum tw_syscall_table table, uint64_t number)
{
    if (table == TW_SYSCALLS_UNKNOWN)
        return NULL;
    if (number - FIRST_COMMON_NUMBER < TW_ARRAY_LEN(common_names))
        return common_names[number - FIRST_COMMON_NUMBER];
    if (table == TW_SYSCALLS_X86_64)
        return number < TW_ARRAY_LEN(x86_64_names) ? x86_64_names[number] : NULL;
    return number < TW_ARRAY_LEN(generic_names) ? generic_names[number] : NULL;
}

unsigned tw_syscall_tables_with(int64_t number, struct tw_str name)
{
    unsigned tables = 0;

    for (enum tw_syscall_table table = TW_SYSCALLS_X86_64; table <= TW_SYSCALLS_GENERIC; table++) {
        const char *own = name_in(table, (uint64_t)number);

        if (own && number < FIRST_COMMON_NUMBER && tw_str_equal(tw_str_of(own), name))
            tables |= 1U << table;
    }
    return tables;
}

enum { CALLS_OF_MILESTONE = 3 };

static enum tw_syscall_table only_table(unsigned tables)
{
    return __builtin_popcount(tables) == 1 && tables <= 1U << TW_SYSCALLS_GENERIC
               ? (enum tw_syscall_table)__builtin_ctz(tables)
               : TW_SYSCALLS_UNKNOWN;
}

enum tw_syscall_table tw_syscall_table_of(enum tw_milestone milestone, int64_t number)
{
    static const char *const names[][CALLS_OF_MILESTONE] = {
        [TW_MILESTONE_FORK] = { "clone", "fork", "vfork" },
        [TW_MILESTONE_EXEC] = { "execve", "execveat" },
        [TW_MILESTONE_EXIT] = { "exit", "exit_group" },
    };
    unsigned tables = 0;

    for (size_t i = 0; i < CALLS_OF_MILESTONE && names[milestone][i]; i++)
        tables |= tw_syscall_tables_with(number, tw_str_of(names[milestone][i]));
    return only_table(tables);
}

bool tw_syscall_is_32_bit(enum tw_milestone milestone, int64_t number)
{
    static const int64_t numbers[][CALLS_OF_MILESTONE] = {
        [TW_MILESTONE_FORK] = { 2, 120, 190 },
        [TW_MILESTONE_EXEC] = { 11, 358, 387 },
        [TW_MILESTONE_EXIT] = { 1, 248, 252 },
    };

    for (size_t i = 0; i < CALLS_OF_MILESTONE; i++) {
        if (numbers[milestone][i] == number)
            return true;
    }
    return false;
}

struct tw_syscall_namer tw_syscall_namer_for(const struct tw_kernel_result *kernel,
                                             const char *architecture)
{
    static const struct {
        const char *name;
        enum tw_syscall_table table;
    } known[] = {
        { "x86_64", TW_SYSCALLS_X86_64 },   { "amd64", TW_SYSCALLS_X86_64 },
        { "aarch64", TW_SYSCALLS_GENERIC }, { "arm64", TW_SYSCALLS_GENERIC },
        { "riscv64", TW_SYSCALLS_GENERIC }, { "loongarch64", TW_SYSCALLS_GENERIC },
    };
    enum tw_syscall_table stated = TW_SYSCALLS_UNKNOWN;

    for (size_t i = 0; architecture && i < TW_ARRAY_LEN(known); i++) {
        if (!strcmp(architecture, known[i].name))
            stated = known[i].table;
    }
    return (struct tw_syscall_namer){ tw_state_names(kernel->state),
                                      only_table(kernel->evidence.tables |
                                                 (architecture ? 1U << stated : 0)) };
}

struct tw_syscall_namer tw_syscall_namer_of(const struct tw_kernel_result *kernel,
                                            const struct tw_index *index)
{
    return tw_syscall_namer_for(
        kernel, tw_notes_get(&tw_index_events(index)->notes, TW_PROPERTY_ARCHITECTURE));
}

struct tw_str tw_syscall_label(const struct tw_syscall_namer *namer, struct tw_syscall call)
{
    struct tw_str text = tw_names_text(namer->names, call.name);
    struct tw_str digits = text;
    int64_t number;
    const char *name = !call.is_compat && tw_str_take(&digits, TW_STR(TW_NUMBERED_SYSCALL)) &&
                               tw_str_to_int(digits, &number)
                           ? name_in(namer->table, (uint64_t)number)
                           : NULL;

    return name ? tw_str_of(name) : text;
}

/* An address with a tag in its top byte, as on Android's heap, is negative or above INT64_MAX. */
static uint64_t take_decimal(struct tw_str *text)
{
    const bool is_negative = tw_str_take_char(text, '-');
    uint64_t size = 0;

    for (; text->size && tw_is_digit(*text->data); *text = tw_str_skip(*text, 1))
        size = 10 * size + (uint64_t)(*text->data - '0');
    const uint64_t bits = is_negative ? -size : size;

    return -bits <= UINT32_MAX ? 0 : bits;
}

size_t tw_syscall_arguments(struct tw_str text, uint64_t *values, size_t most)
{
    bool is_decimal = tw_str_take_char(&text, '[');
    size_t count = 0;

    tw_str_take_char(&text, '(');
    do {
        uint64_t value = 0;

        tw_str_take_blanks(&text);
        if (tw_str_take(&text, TW_STR("0x")) || !is_decimal)
            tw_str_take_hex(&text, &value);
        else
            value = take_decimal(&text);
        values[count++] = value;
    } while (count < most && tw_str_take_char(&text, ','));
    return count;
}
