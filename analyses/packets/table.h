/* A table of packet records in a store, sorted in one of two orders. It is written in bounded
 * memory, and read by rank. */
#pragma once

#include "base/array.h"
#include "storage/store/block_cache.h"

/* Both enums are stored. */
enum tw_packet_type { TW_PACKET_SEND, TW_PACKET_RECEIVE, TW_PACKET_WAKEUP };
enum tw_packet_context { TW_IN_THREAD, TW_IN_NET_RX, TW_IN_TIMER, TW_IN_OTHER_SOFTIRQ };

/* A TCP packet as one host saw it, or a wakeup that one caused. */
struct tw_tcp_packet {
    int64_t ts_ns;
    uint64_t number;      /* Its rank among all of the trace's records, in time order. */
    uint32_t provoked_by; /* In NET_RX: how many records back the receive in hand is, or 0. */
    uint32_t thread;      /* The sender, the first that a receive woke, or the one woken; or 0. */
    uint32_t ack, seq;
    uint32_t payload_bytes; /* 0 if the event does not tell. */
    uint32_t ports;         /* The source's above the destination's, or 0. */
    uint8_t flags;          /* As on the wire. */
    uint8_t type, context;
};

/* By key is by `ack`, `seq`, `flags` and then time. The segments that offload cuts a packet into
 * share its `ack`, and so lie together. */
enum tw_packet_order { TW_BY_TIME, TW_BY_KEY };

enum { TW_BLOCK_PACKETS = 128 };

struct tw_packet_block {
    uint64_t first; /* Its first record's time, or `ack` and `seq`. */
    tw_block_id id;
};

/* Every block but the last is full. Thread-safe. */
struct tw_packet_table {
    enum tw_packet_order order;
    uint64_t count;
    uint32_t most_payload_bytes;
    TW_ARRAY(struct tw_packet_block) blocks;
};

void tw_packet_table_encode(const struct tw_packet_table *table, struct tw_buffer *out);
/* False if memory ran out. The caller frees `blocks.items`. */
TW_NODISCARD bool tw_packet_table_decode(struct tw_packet_table *table, struct tw_decoder *in);

/* Appends a block of records that follow those of the table. */
TW_NODISCARD bool tw_packet_table_append(struct tw_packet_table *table, struct tw_store *store,
                                         const struct tw_tcp_packet *packets, size_t count,
                                         struct tw_error *err);

int tw_packets_by_key(const void *left, const void *right); /* For qsort(). */

/* Set the first three, and zero the rest. Use from one thread at a time. */
struct tw_packet_cursor {
    const struct tw_packet_table *table;
    struct tw_cached_store source;
    struct tw_error *err; /* Keeps the first failure. Records then read as zeros. */
    uint64_t first, end;  /* The ranks in `packets`. */
    struct tw_tcp_packet packets[TW_BLOCK_PACKETS];
};

/* Valid until the cursor is next used. Zeros if the table has no such rank. */
const struct tw_tcp_packet *tw_packet_at(struct tw_packet_cursor *cursor, uint64_t rank);

/* The rank of the first record that is not before `wanted` in the table's order. */
uint64_t tw_packet_rank_of(struct tw_packet_cursor *cursor, const struct tw_tcp_packet *wanted);
