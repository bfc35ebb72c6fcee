/* The records of a recording in the file's order, with the compressed ones unpacked. */
#pragma once

#include <zstd.h>

#include "readers/perf_data/header.h"

/* Bytes that have been read, of which those before `at` are used up. */
struct tw_pd_window {
    struct tw_buffer bytes;
    size_t at;
};

/* Start with the first three set. */
struct tw_pd_records {
    int fd;
    const struct tw_pd_header *header;
    uint64_t offset; /* Of the next record in the file. */
    struct tw_pd_window file, unpacked;
    ZSTD_DStream *zstd;
    ZSTD_inBuffer packed; /* What is left of the latest compressed record. It lies in `file`. */
    bool may_unpack_more;
    uint64_t packed_offset, unpacked_bytes;
};

void tw_pd_records_free(struct tw_pd_records *records);

/* The record is valid until the next call. Damage ends the records, with a warning in `notes`. */
enum tw_step tw_pd_records_next(struct tw_pd_records *records, struct tw_pd_record *record,
                                struct tw_notes *notes, struct tw_error *err);
