/* The fields of a sample, whose layout its attribute gives. */
#pragma once

#include "readers/perf_data/attrs.h"

/* What the record lacks is 0 or empty, or for the ids -1. Arrays are in the file's byte order. */
struct tw_pd_sample {
    const struct tw_pd_attr *attr;
    bool big_endian;
    unsigned mode; /* TW_PD_MODE_KERNEL and the like. */
    int32_t pid, tid, cpu;
    uint64_t ip, time, address, period, weight, data_source;
    struct tw_str counts;   /* Of a group: for each counter its value, its id, and perhaps more. */
    size_t count_bytes;     /* Of each of those. */
    struct tw_str chain;    /* Addresses from the innermost, with marks where the mode changes. */
    struct tw_str raw;      /* A tracepoint's record. */
    struct tw_str branches; /* The latest first. */
    struct tw_str user_regs, user_stack;
    bool is_32_bit; /* Of the program that those two describe. */
};

/* False if the record is too short. */
bool tw_pd_sample_read(struct tw_pd_sample *sample, const struct tw_pd_attr *attr,
                       const struct tw_pd_record *record, bool big_endian);

/* Sets only the ids and the time, of any record that the kernel wrote. False if it has no time. */
bool tw_pd_sample_read_origin(struct tw_pd_sample *sample, const struct tw_pd_attr *attr,
                              const struct tw_pd_record *record, bool big_endian);
