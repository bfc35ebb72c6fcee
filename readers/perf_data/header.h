/* All that a recording says about itself. A file has it in sections before and after the data,
 * and a pipe in records. */
#pragma once

#include "base/event/notes.h"
#include "readers/perf_data/attrs.h"

/* Zeroed, it is empty. */
struct tw_pd_header {
    bool big_endian;
    uint64_t data_offset, data_end; /* Within the file. */
    struct tw_pd_attrs attrs;
    struct tw_buffer tracing_data; /* The formats of the tracepoints. */
    struct tw_names texts;
    struct tw_map build_ids; /* From a path to its build id, both in `texts`. */
    char architecture[32];
    unsigned kernel_version; /* As TW_KERNEL() gives, or 0. */
};

void tw_pd_header_free(struct tw_pd_header *header);

/* Adds properties and any damage to `notes`. Free the header whatever the result. */
TW_NODISCARD bool tw_pd_header_read(struct tw_pd_header *header, int fd, struct tw_notes *notes,
                                    struct tw_error *err);

/* Takes in a record that perf itself wrote, if it belongs to the header. */
TW_NODISCARD bool tw_pd_header_add(struct tw_pd_header *header, const struct tw_pd_record *record,
                                   struct tw_notes *notes, struct tw_error *err);

/* A build id in hexadecimal, interned in `names`. */
tw_name tw_pd_build_id(struct tw_str bytes, struct tw_names *names);
