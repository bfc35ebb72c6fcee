/* Finds which send goes with which receive, among all the traces of an experiment.
 *
 * A send fits a receive if their `seq`, `ack` and flags are the same. Addresses change under NAT,
 * so ports only break ties. Offload cuts and merges packets, and a send then fits if it has the
 * same `ack` and holds the receive's last byte. Use from one thread at a time. */
#pragma once

#include "analyses/packets/analysis.h"
#include "base/clock_map.h"

struct tw_packet_host {
    size_t trace; /* Its place in the experiment. */
    struct tw_clock_map clock;
    struct tw_packet_cursor cursors[TW_PACKET_TABLES];
};

/* Zeroed, it has no traces. It must not be moved once it has one. */
struct tw_matcher {
    TW_ARRAY(struct tw_packet_host) hosts;
    struct tw_error err; /* The first failure to read. Answers after it mean nothing. */
};

void tw_matcher_free(struct tw_matcher *matcher);

/* Add all the traces before any other call. One with no packets, or NULL, is left out. */
TW_NODISCARD bool tw_matcher_add(struct tw_matcher *matcher, size_t trace,
                                 const struct tw_packets_result *packets, struct tw_clock_map clock,
                                 struct tw_error *err);
TW_NODISCARD bool tw_matcher_check(const struct tw_matcher *matcher, struct tw_error *err);

/* NULL if the trace was left out. */
struct tw_packet_host *tw_matcher_host(const struct tw_matcher *matcher, size_t trace);

struct tw_seen_packet {
    struct tw_packet_host *host;
    struct tw_tcp_packet packet;
};

/* The send on `sender` that cannot have come after the receive, whatever the clocks say: the first
 * that fits. False if there is none, or if the receive repeats, for then the first recorded on one
 * host may not be the first on the other. */
bool tw_find_first_send(const struct tw_seen_packet *receive, struct tw_packet_host *sender,
                        struct tw_tcp_packet *send);

/* The send that was received: on the axis, the last before the receive that fits. If the clocks put
 * none before it, that of tw_find_first_send(). */
bool tw_find_send(const struct tw_matcher *matcher, const struct tw_seen_packet *receive,
                  struct tw_seen_packet *send);

typedef TW_ARRAY(struct tw_seen_packet) tw_seen_packets;

/* Appends the receives for which tw_find_send() gives this send. False if memory ran out. */
TW_NODISCARD bool tw_find_receives(const struct tw_matcher *matcher,
                                   const struct tw_seen_packet *send, tw_seen_packets *receives);
