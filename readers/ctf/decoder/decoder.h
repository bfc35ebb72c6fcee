/* Runs programs. */
#pragma once

#include "readers/ctf/decoder/program.h"
#include "readers/ctf/decoder/values.h"

/* A zeroed one is ready, once the caller has placed its cursor. */
struct tw_ctf_decoder {
    struct tw_field *values; /* For the program's outputs. Their names are left as they are. */
    struct tw_ctf_formatter formatter;
    struct tw_ctf_cursor cursor;
};

/* On failure, the cursor has the fault. Values borrow from its bytes, and from the decoder until
 * the next run. */
TW_NODISCARD bool tw_ctf_run(struct tw_ctf_decoder *decoder, const struct tw_ctf_program *program);

/* For a warning. */
const char *tw_ctf_fault_text(enum tw_ctf_fault fault);
