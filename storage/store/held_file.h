/* A file that stays readable without always taking a descriptor, so that thousands can be open.
 *
 * While the process has descriptors to spare, a file keeps its own. Otherwise it is opened again by
 * its path for each use, and one page of it is mapped in the descriptor's place. That page is never
 * touched: it keeps the file's locks, and keeps its inode from passing to another file, so that a
 * replacement is always noticed. Thread-safe. */
#pragma once

#include <sys/stat.h>

struct tw_held_file {
    int fd;     /* Or -1, and then the rest is set. */
    char *path; /* Where it was. */
    void *page;
    dev_t device;
    ino_t inode;
};

/* Takes over `fd`, of a file with this status. */
struct tw_held_file tw_held_file_of(int fd, const struct stat *status);
void tw_held_file_close(const struct tw_held_file *file);

/* A descriptor to give back, or -1 with `errno` set: to ESTALE if the path leads to it no more. */
int tw_held_file_borrow(const struct tw_held_file *file);
void tw_held_file_give_back(const struct tw_held_file *file, int fd); /* Accepts -1. */
