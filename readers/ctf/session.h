/* All the traces below a folder, and their streams. */
#pragma once

#include "readers/ctf/stream.h"
#include "readers/ctf/trace.h"

/* A zeroed one can be closed. It must stay in place. */
struct tw_ctf_session {
    struct tw_ctf_budget budget;
    TW_ARRAY(struct tw_ctf_trace *) traces;
    TW_ARRAY(struct tw_ctf_chain *) chains; /* Those of a stream lie together. */
    struct tw_ctf_turn *turns;              /* One for each chain. */
    TW_ARRAY(struct tw_ctf_stream) streams; /* In the order of their first files' paths. */
    uint64_t stream_bytes;
    const char *host; /* The kernel's, or else the first; or NULL. */
    bool has_kernel, has_user_space;
};

/* Reads the metadata, and each file's first packet. It sets the reading's limits, and notes the
 * properties. */
TW_NODISCARD bool tw_ctf_session_open(struct tw_ctf_session *session,
                                      struct tw_ctf_reading *reading, struct tw_error *err);
void tw_ctf_session_close(struct tw_ctf_session *session, struct tw_ctf_reading *reading);
