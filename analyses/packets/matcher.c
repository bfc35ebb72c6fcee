#include "analyses/packets/matcher.h"

/* These keep a search short where a key repeats without end. */
enum { MAX_TIES = 16, MAX_OVERLAPS = 1024 };

void tw_matcher_free(struct tw_matcher *matcher)
{
    free(matcher->hosts.items);
}

bool tw_matcher_add(struct tw_matcher *matcher, size_t trace,
                    const struct tw_packets_result *packets, struct tw_clock_map clock,
                    struct tw_error *err)
{
    if (!packets || !tw_has_packets(packets))
        return true;
    if (!tw_array_extend(&matcher->hosts, matcher->hosts.count + 1))
        return tw_fail_memory(err);
    struct tw_packet_host *host = tw_array_last(&matcher->hosts);

    host->trace = trace;
    host->clock = clock;
    for (size_t i = 0; i < TW_PACKET_TABLES; i++) {
        host->cursors[i].table = &packets->tables[i];
        host->cursors[i].source = packets->source;
        host->cursors[i].err = &matcher->err;
    }
    return true;
}

bool tw_matcher_check(const struct tw_matcher *matcher, struct tw_error *err)
{
    if (matcher->err.code)
        *err = matcher->err;
    return !matcher->err.code;
}

struct tw_packet_host *tw_matcher_host(const struct tw_matcher *matcher, size_t trace)
{
    for (size_t i = 0; i < matcher->hosts.count; i++) {
        if (matcher->hosts.items[i].trace == trace)
            return &matcher->hosts.items[i];
    }
    return NULL;
}

static bool have_same_key(const struct tw_tcp_packet *a, const struct tw_tcp_packet *b)
{
    return a->ack == b->ack && a->seq == b->seq && a->flags == b->flags;
}

/* Resets on unrelated connections all have zeros. */
static bool fits_by_key(const struct tw_tcp_packet *send, const struct tw_tcp_packet *receive)
{
    return have_same_key(send, receive) &&
           (send->seq || send->ack || (send->ports && send->ports == receive->ports));
}

static uint32_t last_byte_of(const struct tw_tcp_packet *packet)
{
    return packet->seq + packet->payload_bytes - 1;
}

/* Sequence numbers wrap, as the unsigned difference does. */
static bool fits_by_bytes(const struct tw_tcp_packet *send, const struct tw_tcp_packet *receive)
{
    return send->ack == receive->ack && receive->payload_bytes &&
           last_byte_of(receive) - send->seq < send->payload_bytes;
}

/* The rank of the first record with the key of `like` at `ts_ns` or later, or where it would be. */
static uint64_t rank_at(struct tw_packet_cursor *cursor, const struct tw_tcp_packet *like,
                        int64_t ts_ns)
{
    return tw_packet_rank_of(
        cursor, &(struct tw_tcp_packet){
                    .ts_ns = ts_ns, .ack = like->ack, .seq = like->seq, .flags = like->flags });
}

static uint64_t count_until(struct tw_packet_cursor *cursor, const struct tw_tcp_packet *like,
                            int64_t ts_ns)
{
    return rank_at(cursor, like, ts_ns) - rank_at(cursor, like, INT64_MIN);
}

/* Goes down through the records of one `ack` whose `seq` is at most `reach` below a number. */
struct descent {
    struct tw_packet_cursor *cursor;
    uint32_t ack, top, reach;
    uint64_t rank;
    unsigned steps;
    bool has_wrapped;
};

static uint64_t rank_after(struct tw_packet_cursor *cursor, uint32_t ack, uint32_t seq)
{
    return rank_at(cursor, &(struct tw_tcp_packet){ .ack = ack, .seq = seq, .flags = UINT8_MAX },
                   INT64_MAX);
}

static struct descent descend(struct tw_packet_cursor *cursor, uint32_t ack, uint32_t top,
                              uint32_t reach)
{
    return (struct descent){ cursor, ack, top, reach, rank_after(cursor, ack, top) };
}

static const struct tw_tcp_packet *next_below(struct descent *descent)
{
    while (descent->steps++ < MAX_OVERLAPS) {
        const struct tw_tcp_packet *packet =
            descent->rank ? tw_packet_at(descent->cursor, --descent->rank) : NULL;

        if (packet && packet->ack == descent->ack && descent->top - packet->seq <= descent->reach &&
            descent->has_wrapped == (packet->seq > descent->top))
            return packet;
        if (descent->has_wrapped || descent->top >= descent->reach)
            break;
        descent->has_wrapped = true;
        descent->rank = rank_after(descent->cursor, descent->ack, UINT32_MAX);
    }
    return NULL;
}

/* Of the sends that hold the receive's last byte, the first; or the last before `until_ns`. */
static bool find_by_bytes(struct tw_packet_cursor *sends, const struct tw_tcp_packet *receive,
                          bool wants_first, int64_t until_ns, struct tw_tcp_packet *found)
{
    bool is_found = false;

    if (!receive->payload_bytes)
        return false;
    struct descent descent =
        descend(sends, receive->ack, last_byte_of(receive), sends->table->most_payload_bytes);

    for (const struct tw_tcp_packet *send; (send = next_below(&descent));) {
        if (fits_by_bytes(send, receive) && send->ts_ns < until_ns &&
            (!is_found || (send->number < found->number) == wants_first)) {
            *found = *send;
            is_found = true;
        }
    }
    return is_found;
}

/* A receive that offload merged has the key of its first send, but waited for its last. */
static bool settle_on(struct tw_packet_cursor *sends, const struct tw_tcp_packet *receive,
                      bool has_key, bool wants_first, int64_t until_ns, struct tw_tcp_packet *send)
{
    return (has_key && send->payload_bytes >= receive->payload_bytes) ||
           find_by_bytes(sends, receive, wants_first, until_ns, send) || has_key;
}

bool tw_find_first_send(const struct tw_seen_packet *receive, struct tw_packet_host *sender,
                        struct tw_tcp_packet *send)
{
    const struct tw_tcp_packet *packet = &receive->packet;
    struct tw_packet_cursor *sends = &sender->cursors[TW_PACKET_SENDS];
    struct tw_packet_cursor *own = receive->host->cursors;
    uint64_t rank = rank_at(sends, packet, INT64_MIN);

    *send = *tw_packet_at(sends, rank);
    if (sender == receive->host ||
        !settle_on(sends, packet, rank < sends->table->count && fits_by_key(send, packet), true,
                   INT64_MAX, send))
        return false;
    /* A bridge or a container's interface receives a packet and sends it on, within one trace. */
    uint64_t passed_on = count_until(&own[TW_PACKET_SENDS], packet, INT64_MAX);

    if (count_until(&own[TW_PACKET_RECEIVES], packet, INT64_MAX) > passed_on + 1 ||
        count_until(&own[TW_PACKET_RECEIVES], packet, packet->ts_ns))
        return false;
    return !passed_on ||
           (!count_until(&own[TW_PACKET_SENDS], packet, packet->ts_ns + 1) &&
            !count_until(&sender->cursors[TW_PACKET_RECEIVES], send, send->ts_ns + 1));
}

/* The last that fits before `until_ns`, with the receive's ports if one of the last few has them.
 */
static bool find_last_send(struct tw_packet_cursor *sends, const struct tw_tcp_packet *receive,
                           int64_t until_ns, struct tw_tcp_packet *found)
{
    uint64_t rank = rank_at(sends, receive, until_ns);
    bool has_key = false;

    for (unsigned ties = 0; rank && ties < MAX_TIES; ties++) {
        const struct tw_tcp_packet *send = tw_packet_at(sends, --rank);

        if (!fits_by_key(send, receive))
            break;
        if (!has_key || send->ports == receive->ports)
            *found = *send;
        has_key = true;
        if (send->ports == receive->ports)
            break;
    }
    return settle_on(sends, receive, has_key, false, until_ns, found);
}

static int64_t axis_time_of(const struct tw_seen_packet *seen)
{
    return tw_clock_to_axis(&seen->host->clock, seen->packet.ts_ns);
}

static bool is_likelier(const struct tw_seen_packet *one, const struct tw_seen_packet *other,
                        uint32_t ports)
{
    if ((one->packet.ports == ports) != (other->packet.ports == ports))
        return one->packet.ports == ports;
    return axis_time_of(one) > axis_time_of(other);
}

bool tw_find_send(const struct tw_matcher *matcher, const struct tw_seen_packet *receive,
                  struct tw_seen_packet *send)
{
    struct tw_packet_host *const end = matcher->hosts.items + matcher->hosts.count;
    struct tw_seen_packet each;

    send->host = NULL;
    for (each.host = matcher->hosts.items; each.host < end; each.host++) {
        int64_t until_ns = each.host == receive->host
                               ? receive->packet.ts_ns
                               : tw_clock_to_own(&each.host->clock, axis_time_of(receive)) + 1;

        if (find_last_send(&each.host->cursors[TW_PACKET_SENDS], &receive->packet, until_ns,
                           &each.packet) &&
            (!send->host || is_likelier(&each, send, receive->packet.ports)))
            *send = each;
    }
    for (each.host = matcher->hosts.items; !send->host && each.host < end; each.host++) {
        if (tw_find_first_send(receive, each.host, &each.packet))
            *send = each;
    }
    return send->host;
}

static bool came_from(const struct tw_matcher *matcher, const struct tw_seen_packet *receive,
                      const struct tw_seen_packet *send)
{
    struct tw_seen_packet found;

    return tw_find_send(matcher, receive, &found) && found.host == send->host &&
           found.packet.number == send->packet.number;
}

/* Those with its key: the host's first, which wrong clocks may put early, and the next few. */
static bool add_same_keys(const struct tw_matcher *matcher, const struct tw_seen_packet *send,
                          struct tw_packet_host *host, tw_seen_packets *found)
{
    struct tw_packet_cursor *receives = &host->cursors[TW_PACKET_RECEIVES];
    uint64_t next =
        rank_at(receives, &send->packet, tw_clock_first_from(&host->clock, axis_time_of(send)));
    uint64_t rank = rank_at(receives, &send->packet, INT64_MIN);

    for (unsigned misses = 0; rank < receives->table->count && misses < MAX_TIES;
         rank = TW_MAX(rank + 1, next)) {
        const struct tw_seen_packet receive = { host, *tw_packet_at(receives, rank) };

        if (!have_same_key(&receive.packet, &send->packet) || matcher->err.code)
            break;
        if (!came_from(matcher, &receive, send))
            misses++;
        else if (!tw_array_push(found, receive))
            return false;
    }
    return true;
}

static bool add_segments(const struct tw_matcher *matcher, const struct tw_seen_packet *send,
                         struct tw_packet_host *host, tw_seen_packets *found)
{
    struct tw_packet_cursor *receives = &host->cursors[TW_PACKET_RECEIVES];
    struct descent descent =
        descend(receives, send->packet.ack, last_byte_of(&send->packet),
                send->packet.payload_bytes + receives->table->most_payload_bytes);

    for (const struct tw_tcp_packet *packet; (packet = next_below(&descent));) {
        const struct tw_seen_packet receive = { host, *packet };

        if (!have_same_key(packet, &send->packet) && fits_by_bytes(&send->packet, packet) &&
            came_from(matcher, &receive, send) && !tw_array_push(found, receive))
            return false;
    }
    return true;
}

bool tw_find_receives(const struct tw_matcher *matcher, const struct tw_seen_packet *send,
                      tw_seen_packets *receives)
{
    for (size_t i = 0; i < matcher->hosts.count; i++) {
        struct tw_packet_host *host = &matcher->hosts.items[i];

        if (!add_same_keys(matcher, send, host, receives) ||
            (send->packet.payload_bytes && !add_segments(matcher, send, host, receives)))
            return false;
    }
    return true;
}
