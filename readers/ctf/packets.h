/* Checks the chain of packets in one of LTTng's stream files. The library refuses a whole trace
 * for one packet that is cut, and never gets past one that is zeroed. */
#pragma once

#include "base/event/notes.h"

struct tw_ctf_stream_file {
    int fd;
    uint64_t size;
    const char *name;  /* For warnings. */
    unsigned sizes_at; /* From the metadata. */
    const atomic_bool *cancel;
};

struct tw_ctf_packets {
    uint64_t count; /* Whole ones, and a last that is cut. */
    bool intact;
};

/* Counts the packets, and warns of damage between them. */
TW_NODISCARD bool tw_ctf_packets_check(const struct tw_ctf_stream_file *file,
                                       struct tw_ctf_packets *packets, struct tw_notes *notes,
                                       struct tw_error *err);

/* Writes those packets to `out`, a cut one with the sizes of what is left of it. */
TW_NODISCARD bool tw_ctf_packets_salvage(const struct tw_ctf_stream_file *file, int out,
                                         struct tw_error *err);
