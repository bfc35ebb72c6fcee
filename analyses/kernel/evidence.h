/* What only the whole trace tells about how far its records can be trusted. It is gathered while
 * the kernel analysis is built, and applied to the stored states and segments when they are read.
 */
#pragma once

#include "analyses/common/processes/model.h"
#include "storage/store/store.h"

/* How system calls are numbered. Stored in indexes. */
enum tw_syscall_table { TW_SYSCALLS_UNKNOWN, TW_SYSCALLS_X86_64, TW_SYSCALLS_GENERIC };

/* Bits: why a waker may be a guess. Stored in indexes. */
enum tw_doubt {
    /* Its record does not rule out an interrupt, so it holds only if interrupts were traced. */
    TW_DOUBT_CONTEXT = 1 << 0,
    TW_DOUBT_ALWAYS = 1 << 1,
};

enum { TW_DOUBT_BITS = 2, TW_MAX_GAPS = 1 << 20 };

_Static_assert(TW_DOUBT_ALWAYS < 1 << TW_DOUBT_BITS, "every doubt fits in its bits");

/* Bits: the kinds of event that show a wakeup's context. */
enum tw_contexts {
    TW_SHOWS_FLAGS = 1 << 0,    /* An interrupt that a record's own flags tell of. */
    TW_SHOWS_TIMERS = 1 << 1,   /* On x86, the timer's interrupt is not among the handlers. */
    TW_SHOWS_HANDLERS = 1 << 2, /* Of devices, or softirqs. */
};

/* From a start up to an end, of a thread or a CPU. */
struct tw_owned_span {
    uint32_t owner;
    struct tw_range times;
};

typedef TW_ARRAY(struct tw_owned_span) tw_owned_spans; /* Once saved, by owner and time. */

/* Zeroed, it is empty. */
struct tw_evidence {
    TW_ARRAY(struct tw_range) gaps; /* When some CPU lost events. In order, and apart. */
    tw_owned_spans cpu_gaps;        /* The same, by CPU plus one; 0 stands for all. */
    tw_owned_spans compat_spans;    /* When a thread ran a 32-bit program. */
    unsigned tables;   /* A bit for each enum tw_syscall_table that some call points to. */
    unsigned contexts; /* enum tw_contexts */
};

void tw_evidence_free(struct tw_evidence *evidence);

/* Joins it with the gaps that do not end before its start. False if memory ran out. */
TW_NODISCARD bool tw_evidence_add_gap(struct tw_evidence *evidence, struct tw_range gap);

TW_NODISCARD bool tw_evidence_save(struct tw_evidence *evidence, struct tw_store *store,
                                   struct tw_error *err);
TW_NODISCARD bool tw_evidence_load(struct tw_evidence *evidence, struct tw_store *store,
                                   struct tw_error *err);

/* Whether events were lost within `times`. */
bool tw_evidence_has_gap(const struct tw_evidence *evidence, struct tw_range times);

bool tw_evidence_has_cpu_gap(const struct tw_evidence *evidence, int64_t cpu,
                             struct tw_range times);

/* Whether a wait, whose waker has these `doubts`, is inferred and not shown. */
bool tw_evidence_doubts(const struct tw_evidence *evidence, unsigned doubts, struct tw_range wait);

bool tw_evidence_is_compat(const struct tw_evidence *evidence, tw_thread_number thread,
                           int64_t ts_ns);
