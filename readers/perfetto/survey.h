/* A packet may need what later ones tell: a track's descriptor, a clock snapshot, a process's
 * namespace, or symbols. At the first such need, the whole file is read for all of these. */
#pragma once

#include "base/buffer.h"

struct tw_perfetto;

/* A zeroed one has not been made yet. */
struct tw_survey {
    bool is_done;
    bool lacks_start; /* The recorder overwrote its oldest packets. */
    bool is_synced;
    uint64_t to_host_ns;        /* If so: from a further machine's boot time to the host's. */
    struct tw_buffer snapshots; /* Each is sized. */
};

/* Does nothing after the first call. Pointers to tracks are invalid after it. */
void tw_survey(struct tw_perfetto *in);
