/* Preloaded into the daemon by tests/integration/faults.py, to make the nth call of some kind go
 * wrong. The two share the file named by FAULT_SHIM_PLAN, so the plan can change while it runs. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum fault {
    NONE,
    KILL,      /* At a call that changes the disk. Of a write, half is done first. */
    FULL_DISK, /* From a call that needs space onwards. */
    NO_MEMORY, /* At one allocation. */
    HOLD_READ, /* At a large read of a file, until the plan changes. */
};

enum { LARGE_READ_BYTES = 1 << 16, HOLD_POLL_US = 1000 };

static struct plan {
    _Atomic int64_t fault, nth;
    _Atomic int64_t calls; /* Of the fault's kind, so far. */
} * plan;

/* Declares `next`, the function that this one hides. */
#define FIND_NEXT(name)                                                                            \
    static __typeof__(name) *_Atomic found;                                                        \
    if (!found)                                                                                    \
        found = __extension__(__typeof__(name) *) dlsym(RTLD_NEXT, #name);                         \
    __typeof__(name) *next = found

__attribute__((constructor)) static void map_plan(void)
{
    const char *path = getenv("FAULT_SHIM_PLAN");
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    void *shared = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (shared == MAP_FAILED)
        abort();
    plan = shared;
    close(fd);
}

static bool is_planned(enum fault fault)
{
    return plan && plan->fault == fault;
}

static bool strikes(enum fault fault)
{
    if (!is_planned(fault))
        return false;
    int64_t number = ++plan->calls;

    return fault == FULL_DISK ? number >= plan->nth : number == plan->nth;
}

static bool is_file(int fd)
{
    struct stat status;

    return fd > STDERR_FILENO && fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

static void may_die(void)
{
    if (strikes(KILL))
        raise(SIGKILL);
}

static bool fails_with(enum fault fault, int code)
{
    if (!strikes(fault))
        return false;
    errno = code;
    return true;
}

static bool lacks_space(void)
{
    may_die();
    return fails_with(FULL_DISK, ENOSPC);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

ssize_t write(int fd, const void *bytes, size_t size)
{
    FIND_NEXT(write);

    if (!is_file(fd))
        return next(fd, bytes, size);
    if (strikes(KILL)) {
        next(fd, bytes, size / 2);
        raise(SIGKILL);
    }
    return fails_with(FULL_DISK, ENOSPC) ? -1 : next(fd, bytes, size);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
    FIND_NEXT(pwrite64);

    if (strikes(KILL)) {
        next(fd, bytes, size / 2, offset);
        raise(SIGKILL);
    }
    return fails_with(FULL_DISK, ENOSPC) ? -1 : next(fd, bytes, size, offset);
}

ssize_t read(int fd, void *bytes, size_t size)
{
    FIND_NEXT(read);

    if (size >= LARGE_READ_BYTES && is_file(fd) && strikes(HOLD_READ)) {
        while (is_planned(HOLD_READ))
            usleep(HOLD_POLL_US);
    }
    return next(fd, bytes, size);
}

/* A kill loses nothing that was written, so the tests are spared the wait for the disk. */
int fsync(int fd)
{
    (void)fd;
    return lacks_space() ? -1 : 0;
}

int fdatasync(int fd)
{
    return fsync(fd);
}

int mkdir(const char *path, mode_t mode)
{
    FIND_NEXT(mkdir);

    return access(path, F_OK) != 0 && lacks_space() ? -1 : next(path, mode);
}

int rename(const char *from, const char *to)
{
    FIND_NEXT(rename);

    return lacks_space() ? -1 : next(from, to);
}

int remove(const char *path)
{
    FIND_NEXT(remove);

    may_die();
    return next(path);
}

int unlinkat(int folder, const char *name, int flags)
{
    FIND_NEXT(unlinkat);

    may_die();
    return next(folder, name, flags);
}

void *malloc(size_t size)
{
    FIND_NEXT(malloc);

    return fails_with(NO_MEMORY, ENOMEM) ? NULL : next(size);
}

void *calloc(size_t count, size_t size)
{
    FIND_NEXT(calloc);

    return fails_with(NO_MEMORY, ENOMEM) ? NULL : next(count, size);
}

void *realloc(void *memory, size_t size)
{
    FIND_NEXT(realloc);

    return fails_with(NO_MEMORY, ENOMEM) ? NULL : next(memory, size);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
