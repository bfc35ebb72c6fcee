#include "analyses/packets/table.h"

#include "base/assert.h"
#include "base/encoding/packing.h"
#include "base/range.h"

enum { TIME, NUMBER, PROVOKED_BY, THREAD, ACK, SEQ, PAYLOAD, PORTS, BITS, COLUMNS };

static uint64_t lead_of(enum tw_packet_order order, const struct tw_tcp_packet *packet)
{
    return order == TW_BY_TIME ? (uint64_t)packet->ts_ns ^ UINT64_C(1) << 63
                               : (uint64_t)packet->ack << 32 | packet->seq;
}

static int compare(enum tw_packet_order order, const struct tw_tcp_packet *a,
                   const struct tw_tcp_packet *b)
{
    if (lead_of(order, a) != lead_of(order, b))
        return TW_COMPARE(lead_of(order, a), lead_of(order, b));
    if (order == TW_BY_KEY && a->flags != b->flags)
        return TW_COMPARE(a->flags, b->flags);
    return a->ts_ns != b->ts_ns ? TW_COMPARE(a->ts_ns, b->ts_ns) : TW_COMPARE(a->number, b->number);
}

int tw_packets_by_key(const void *left, const void *right)
{
    return compare(TW_BY_KEY, left, right);
}

void tw_packet_table_encode(const struct tw_packet_table *table, struct tw_buffer *out)
{
    tw_buffer_add_varint(out, table->count);
    tw_buffer_add_varint(out, table->most_payload_bytes);
    for (size_t i = 0; i < table->blocks.count; i++) {
        tw_buffer_add_varint(out, table->blocks.items[i].id);
        tw_buffer_add_varint(out, table->blocks.items[i].first);
    }
}

bool tw_packet_table_decode(struct tw_packet_table *table, struct tw_decoder *in)
{
    table->count = tw_decode_varint(in);
    table->most_payload_bytes = tw_decode_below(in, UINT32_MAX);
    for (uint64_t rank = 0; rank < table->count && !in->failed; rank += TW_BLOCK_PACKETS) {
        struct tw_packet_block block = { .id = tw_decode_below(in, UINT32_MAX) };

        block.first = tw_decode_varint(in);
        if (!tw_array_push(&table->blocks, block))
            return false;
    }
    return true;
}

bool tw_packet_table_append(struct tw_packet_table *table, struct tw_store *store,
                            const struct tw_tcp_packet *packets, size_t count, struct tw_error *err)
{
    uint64_t columns[COLUMNS][TW_BLOCK_PACKETS];
    struct tw_buffer bytes = { 0 };

    TW_ASSERT(count && count <= TW_BLOCK_PACKETS && table->count % TW_BLOCK_PACKETS == 0);
    for (size_t i = 0; i < count; i++) {
        const struct tw_tcp_packet *packet = &packets[i];

        columns[TIME][i] = (uint64_t)packet->ts_ns;
        columns[NUMBER][i] = packet->number;
        columns[PROVOKED_BY][i] = packet->provoked_by;
        columns[THREAD][i] = packet->thread;
        columns[ACK][i] = packet->ack;
        columns[SEQ][i] = packet->seq;
        columns[PAYLOAD][i] = packet->payload_bytes;
        columns[PORTS][i] = packet->ports;
        columns[BITS][i] =
            packet->flags | (unsigned)packet->type << 8 | (unsigned)packet->context << 10;
        table->most_payload_bytes = TW_MAX(table->most_payload_bytes, packet->payload_bytes);
    }
    for (size_t column = 0; column < COLUMNS; column++)
        tw_pack_wide(columns[column], count, &bytes);
    struct tw_packet_block block = { lead_of(table->order, packets) };

    if (tw_buffer_check(&bytes, err))
        block.id = tw_store_append(store, tw_buffer_str(&bytes), err);
    tw_buffer_free(&bytes);
    table->count += count;
    return block.id && (tw_array_push(&table->blocks, block) || tw_fail_memory(err));
}

static bool load(struct tw_packet_cursor *cursor, size_t block)
{
    uint64_t first = (uint64_t)block * TW_BLOCK_PACKETS;
    size_t count = TW_MIN(cursor->table->count - first, TW_BLOCK_PACKETS);
    uint64_t columns[COLUMNS][TW_BLOCK_PACKETS];
    struct tw_buffer bytes = { 0 };
    bool ok =
        tw_cached_read(cursor->source, cursor->table->blocks.items[block].id, &bytes, cursor->err);
    struct tw_decoder in = tw_buffer_decoder(&bytes);

    for (size_t column = 0; ok && column < COLUMNS; column++)
        tw_unpack_wide(&in, columns[column], count);
    ok = ok && tw_store_check_decoded(cursor->source.store, &in, cursor->err);
    tw_buffer_free(&bytes);
    for (size_t i = 0; ok && i < count; i++) {
        cursor->packets[i] = (struct tw_tcp_packet){
            .ts_ns = tw_time_clamp((int64_t)columns[TIME][i]),
            .number = columns[NUMBER][i],
            .provoked_by = (uint32_t)columns[PROVOKED_BY][i],
            .thread = (uint32_t)columns[THREAD][i],
            .ack = (uint32_t)columns[ACK][i],
            .seq = (uint32_t)columns[SEQ][i],
            .payload_bytes = (uint32_t)columns[PAYLOAD][i],
            .ports = (uint32_t)columns[PORTS][i],
            .flags = (uint8_t)columns[BITS][i],
            .type = columns[BITS][i] >> 8 & 3,
            .context = columns[BITS][i] >> 10 & 3,
        };
    }
    cursor->first = first;
    cursor->end = ok ? first + count : first;
    return ok;
}

const struct tw_tcp_packet *tw_packet_at(struct tw_packet_cursor *cursor, uint64_t rank)
{
    static const struct tw_tcp_packet none;

    if ((rank < cursor->first || rank >= cursor->end) &&
        (rank >= cursor->table->count || cursor->err->code ||
         !load(cursor, rank / TW_BLOCK_PACKETS)))
        return &none;
    return &cursor->packets[rank - cursor->first];
}

/* How many blocks begin before `lead`, or with `inclusive` at it too. */
static uint64_t blocks_before(const struct tw_packet_table *table, uint64_t lead, bool inclusive)
{
    size_t low = 0;

    for (size_t high = table->blocks.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        uint64_t first = table->blocks.items[middle].first;

        if (first < lead || (inclusive && first == lead))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t tw_packet_rank_of(struct tw_packet_cursor *cursor, const struct tw_tcp_packet *wanted)
{
    const struct tw_packet_table *table = cursor->table;
    uint64_t lead = lead_of(table->order, wanted);
    uint64_t low = cursor->first;
    uint64_t high = cursor->end;

    if (low == high || compare(table->order, &cursor->packets[0], wanted) >= 0 ||
        compare(table->order, &cursor->packets[high - low - 1], wanted) < 0) {
        low = blocks_before(table, lead, false);
        low = low ? (low - 1) * TW_BLOCK_PACKETS : 0;
        high = blocks_before(table, lead, true) * TW_BLOCK_PACKETS;
        high = TW_MIN(high, table->count);
    }
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;

        if (compare(table->order, tw_packet_at(cursor, middle), wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
