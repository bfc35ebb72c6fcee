/* The arguments or result that may follow a record. They carry neither types nor a length: those
 * come from the options of the recording, as a list of specs such as "arg1/s,arg2/i32". */
#pragma once

#include "readers/uftrace/modules.h"

struct tw_uftrace_specs {
    /* For arguments and for results: "pattern@specs", with ';' between them. */
    struct tw_str rules[2], automatic_rules[2];
    bool is_glob;
    struct tw_names lists;
    struct tw_buffer scratch;
};

/* It borrows from `info`. */
struct tw_uftrace_specs tw_uftrace_specs_from(struct tw_str info);
void tw_uftrace_specs_free(struct tw_uftrace_specs *specs);

/* Valid until the next call. Empty if the options do not tell. */
struct tw_str tw_uftrace_specs_of(struct tw_uftrace_specs *specs,
                                  struct tw_uftrace_function *function, bool of_result);

/* Adds the values in `bytes` to the last event of `batch`, unless that is NULL.
 * Returns how many bytes they take with their padding, or 0 if they do not fit. */
size_t tw_uftrace_read_values(const struct tw_uftrace_folder *folder, struct tw_str specs,
                              struct tw_str bytes, struct tw_batch *batch);

/* Adds bytes that have no known type, as hexadecimal digits. */
void tw_uftrace_add_bytes(struct tw_batch *batch, struct tw_str name, struct tw_str bytes);
