/* Sorts any number of packets by key: in runs of a fixed length, which are then merged. */
#pragma once

#include "analyses/packets/table.h"

/* Set the first two, and zero the rest. */
struct tw_packet_sorter {
    struct tw_store *store; /* Also keeps the runs. */
    size_t run_packets;
    TW_ARRAY(struct tw_tcp_packet) pending;
    TW_ARRAY(struct tw_packet_table) runs;
};

void tw_packet_sorter_free(struct tw_packet_sorter *sorter);

TW_NODISCARD bool tw_packet_sorter_add(struct tw_packet_sorter *sorter,
                                       const struct tw_tcp_packet *packet, struct tw_error *err);

/* Writes them all to an empty table. */
TW_NODISCARD bool tw_packet_sorter_finish(struct tw_packet_sorter *sorter,
                                          struct tw_packet_table *table, const atomic_bool *cancel,
                                          struct tw_error *err);
