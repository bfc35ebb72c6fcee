/* libbabeltrace2's graph: a source for each trace, and a sink with an iterator on every stream.
 * Its muxer is not used, since that stops where time steps back, as it does in intact traces. */
#pragma once

#include <babeltrace2/babeltrace.h>

#include "base/array.h"
#include "base/error.h"

/* Folders that hold the chunks of one trace. */
struct tw_ctf_trace {
    const char *uuid;
    TW_ARRAY(const char *) folders;
};

/* Called within the sink, with the iterators. One that could not be made is NULL. */
typedef bool tw_ctf_consumer(void *context, bt_message_iterator **iterators, size_t count,
                             struct tw_error *err);

/* Call it before the others. `root` is left out of the paths in the library's messages. */
TW_NODISCARD bool tw_ctf_graph_prepare(const char *root, struct tw_error *err);

/* Opens the traces, or fails with TW_ERR_UNREADABLE before any call of `consume`. With no
 * consumer it only tries that. A crash while opening is such a failure too. */
TW_NODISCARD bool tw_ctf_graph_run(const struct tw_ctf_trace *traces, size_t count,
                                   tw_ctf_consumer *consume, void *context, struct tw_error *err);

/* Only tries to open the trace, and takes the reason for a failure from the library's log, the only
 * place where it says what is wrong with metadata. */
TW_NODISCARD bool tw_ctf_graph_try_aloud(const struct tw_ctf_trace *trace, struct tw_error *err);

/* Takes the library's pending error, without which its next call would abort. Always false. */
bool tw_ctf_fail(struct tw_error *err);

/* The part of a path that is below the root. */
const char *tw_ctf_below_root(const char *path);
