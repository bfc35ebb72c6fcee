/* The names of system calls that a trace gives only by number. They are looked up at query time,
 * because a reader may learn the architecture after the last event. */
#pragma once

#include "analyses/kernel/analysis.h"

#define TW_NUMBERED_SYSCALL "syscall " /* With the number after it, the recorded name. */

struct tw_syscall_namer {
    const struct tw_names *names;
    enum tw_syscall_table table;
};

/* What can happen in only a few calls, whose numbers then give the table away. */
enum tw_milestone { TW_MILESTONE_FORK, TW_MILESTONE_EXEC, TW_MILESTONE_EXIT };

/* The table in which this call does that, if any. No other architecture uses those numbers so. */
enum tw_syscall_table tw_syscall_table_of(enum tw_milestone milestone, int64_t number);

/* Whether it does that on i386 or 32-bit Arm. */
bool tw_syscall_is_32_bit(enum tw_milestone milestone, int64_t number);

/* A bit for each table that gives the number this name, unless all do. */
unsigned tw_syscall_tables_with(int64_t number, struct tw_str name);

enum { TW_SYSCALL_ARGUMENTS = 6 };

/* Reads up to `most` arguments from a raw event's text, and returns how many there were.
 * "(3, 7ffd5a10, 0)" is hexadecimal, as is a lone word; "[3, 2147310096, 0]" is decimal. One that
 * is no number, or decimal and from -2^32 to 0, is 0. */
size_t tw_syscall_arguments(struct tw_str text, uint64_t *values, size_t most);

/* execve and execveat: on x86-64, in the generic table, on i386, and on 32-bit Arm. */
static inline bool tw_syscall_may_exec(int64_t number)
{
    return (number == 59) | (number == 322) | (number == 221) | (number == 281) | (number == 11) |
           (number == 358) | (number == 387);
}

/* `architecture` is the trace's property, or NULL. Calls keep their numbers unless it and the
 * trace's own evidence point to one table between them. */
struct tw_syscall_namer tw_syscall_namer_for(const struct tw_kernel_result *kernel,
                                             const char *architecture);
struct tw_syscall_namer tw_syscall_namer_of(const struct tw_kernel_result *kernel,
                                            const struct tw_index *index);

/* The call of this name, one of the state system's, that a thread was in at an instant. */
static inline struct tw_syscall tw_syscall_at(const struct tw_kernel_result *kernel,
                                              tw_thread_number thread, int64_t ts_ns, tw_name name)
{
    return (struct tw_syscall){ name,
                                name && tw_evidence_is_compat(&kernel->evidence, thread, ts_ns) };
}

/* The text lives as long as the result. */
struct tw_str tw_syscall_label(const struct tw_syscall_namer *namer, struct tw_syscall call);
