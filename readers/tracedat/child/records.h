/* Turns the ring buffer's records into events, by a plan that is made once for each type. */
#pragma once

#include "readers/common/linux/plan.h"
#include "readers/common/subprocess/sender.h"
#include "readers/tracedat/child/columns.h"
#include "readers/tracedat/layout.h"

enum { TW_DAT_TYPES = 1 << 16, TW_DAT_KNOWN_THREADS = 1024, TW_DAT_KNOWN_STATES = 32 };
enum { TW_DAT_MAX_EXTRA_FIELDS = 2 };

struct tw_dat_type;

/* It lives as long as the program. */
struct tw_dat_records {
    struct tw_sender *sender;
    struct tep_handle *tep;
    bool big_endian;
    bool has_function_graph; /* Then markers cannot share a thread's stack with its calls. */
    int function_graph_id;
    struct tw_kernel kernel;
    struct tw_dat_type *types[TW_DAT_TYPES];
    struct tw_dat_thread {
        int64_t tid;
        struct tw_shared_name comm;
    } threads[TW_DAT_KNOWN_THREADS];
    struct tw_dat_state {
        uint64_t bits;
        char letters[16]; /* Empty if the format gives none that make sense. */
    } states[TW_DAT_KNOWN_STATES];
    size_t state_count;
};

void tw_dat_records_begin(struct tw_dat_records *records, struct tep_handle *tep,
                          const struct tw_dat_layout *layout);

bool tw_dat_is_function_graph(const struct tw_dat_records *records,
                              const struct tep_record *record);

/* Such as "sched". Empty if the record's type is not known. */
struct tw_str tw_dat_subsystem(struct tw_dat_records *records, const struct tep_record *record);

/* Its time must be valid. Up to TW_DAT_MAX_EXTRA_FIELDS of `extra` follow its own fields. */
TW_NODISCARD bool tw_dat_records_add(struct tw_dat_records *records, struct tep_record *record,
                                     const struct tw_field *extra, size_t extra_count,
                                     struct tw_error *err);
