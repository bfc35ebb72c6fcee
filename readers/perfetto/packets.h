/* Cuts a trace into its packets, and unpacks those that hold compressed ones. */
#pragma once

#include "readers/common/input/input.h"
#include "readers/perfetto/envelope.h"

/* For a packet, and for what a compressed one holds. */
#define TW_MAX_PACKET_BYTES TW_MIB(64)

enum { TW_PACKET_TAG = 0x0a }; /* Field 1 of a Trace, as bytes. */

struct tw_packets;

struct tw_packets *tw_packets_open(const struct tw_source *source, struct tw_error *err);
void tw_packets_close(struct tw_packets *packets); /* Accepts NULL. */

struct tw_packet {
    struct tw_str bytes; /* Valid until the next packet is taken. */
    struct tw_envelope envelope;
    uint64_t offset; /* In the file, of it or of the compressed packet around it. */
    uint64_t gaps;   /* How often damage has been skipped so far. */
};

/* Damage is counted in `notes`. Reading goes on after the next synchronisation marker, if any. */
enum tw_step tw_packets_next(struct tw_packets *packets, struct tw_packet *packet,
                             struct tw_notes *notes, struct tw_error *err);
