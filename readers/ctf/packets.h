/* Follows the chain of packets in a stream's file, and finds the next where the chain is broken. */
#pragma once

#include "readers/ctf/decoder/layout.h"
#include "readers/ctf/window.h"

/* A trace's metadata, ready for use. */
struct tw_ctf_schema {
    struct tw_ctf_metadata *metadata;
    struct tw_ctf_layout layout;
};

/* What a packet's header and context tell. */
struct tw_ctf_packet {
    struct tw_ctf_span events; /* As far as they are in the file. */
    const struct tw_ctf_stream_layout *class;
    uint64_t bytes;
    bool is_cut;     /* It reaches past the file's end. */
    bool is_foreign; /* Its UUID is not the metadata's. */
    unsigned roles;  /* Those that it has, of the values below. */
    uint64_t stream_id, begin_clock, end_clock, discarded, sequence;
    uint8_t discarded_bits, sequence_bits;
    int16_t cpu;
    uint64_t carried[TW_CTF_MAX_CARRIED];
};

/* A file, and how far it has been read. With the first two members set, it is at its start. */
struct tw_ctf_chain {
    struct tw_ctf_file file;
    const struct tw_ctf_schema *schema;
    struct tw_ctf_packet packet; /* The last that was found. It has no class before the first. */
    bool has_skipped;            /* Damage lies just before that packet. */
    bool is_foreign;
};

/* Moves to the file's next packet, with warnings of any damage on the way. `clock` is the stream's,
 * which a short time is added to. The caller may have moved `packet.events.at` past events. */
enum tw_step tw_ctf_chain_next(struct tw_ctf_chain *chain, uint64_t clock,
                               struct tw_ctf_window *window, struct tw_ctf_reading *reading,
                               struct tw_error *err);
