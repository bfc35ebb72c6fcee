/* One trace: its metadata, and what its environment tells of where it was recorded. */
#pragma once

#include "readers/common/linux/task_state.h"
#include "readers/ctf/packets.h"

struct tw_ctf_trace {
    struct tw_ctf_schema schema; /* First, so that a chain's leads to its trace. */
    bool is_kernel;
    struct tw_kernel kernel;
    const char *host;   /* May be empty. */
    bool is_other_host; /* Than that of the folder's kernel, or else of its first trace. */
    bool is_described;
    struct tw_ctf_class **classes; /* By an event layout's number. NULL until one is met. */
};

/* Reads a metadata file, and leaves its text in `text`. `name` is the file's, for warnings. Where
 * the metadata is not valid, `*trace` is NULL and there is a warning, but no failure. */
TW_NODISCARD bool tw_ctf_trace_load(struct tw_ctf_trace **trace, const char *path, const char *name,
                                    struct tw_buffer *text, struct tw_ctf_budget *budget,
                                    struct tw_notes *notes, struct tw_error *err);
void tw_ctf_trace_destroy(struct tw_ctf_trace *trace); /* Accepts NULL. */

/* Sets the properties that its environment gives. */
void tw_ctf_trace_describe(const struct tw_ctf_trace *trace, struct tw_notes *notes);

static inline struct tw_ctf_trace *tw_ctf_trace_of(const struct tw_ctf_chain *chain)
{
    return (struct tw_ctf_trace *)chain->schema;
}
