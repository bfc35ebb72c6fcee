#include "analyses/packets/recorder.h"

#include <string.h>

#include "analyses/common/processes/model.h"
#include "analyses/packets/sorter.h"
#include "base/event/subscription.h"

/* The newest records stay in memory, where a receive can still learn whom it woke. */
enum { RECENT_PACKETS = 16 * TW_BLOCK_PACKETS, RUN_PACKETS = 1 << 16 };
enum { MAX_PAYLOAD_BYTES = 1 << 20, ETHERNET_BYTES = 14 };
enum { TIMER_SOFTIRQ = 1, NET_RX_SOFTIRQ = 3, HRTIMER_SOFTIRQ = 8 };

enum { SEND, RECEIVE, ADDON_SEND, ADDON_RECEIVE };
enum { SEQ, ACK, FLAGS, FROM_PORT, TO_PORT, TCP_WORDS, IP4_WORDS, IP4_BYTES, IP6_PAYLOAD, LENGTH };

#define IP(field) ("network_header." field)
#define TCP(field) IP("transport_header." field)
// clang-format off
#define HEADER_FIELDS { \
    [SEQ] = TCP("seq"), [ACK] = TCP("ack_seq"), [FLAGS] = TCP("flags"), \
    [FROM_PORT] = TCP("source_port"), [TO_PORT] = TCP("dest_port"), \
    [TCP_WORDS] = TCP("data_offset"), [IP4_WORDS] = IP("ihl"), [IP4_BYTES] = IP("tot_len"), \
    [IP6_PAYLOAD] = IP("payload_len"), [LENGTH] = "len" }
#define ADDON_FIELDS { [SEQ] = "seq", [ACK] = "ack_seq", [FLAGS] = "flags" }
// clang-format on

static const struct tw_topic topics[] = {
    [SEND] = { "net_dev_queue", .fields = HEADER_FIELDS },
    [RECEIVE] = { "net_if_receive_skb", .fields = HEADER_FIELDS },
    [ADDON_SEND] = { "inet_sock_local_out", .fields = ADDON_FIELDS },
    [ADDON_RECEIVE] = { "inet_sock_local_in", .fields = ADDON_FIELDS },
};

#define CONTEXT_KINDS                                                                              \
    (TW_KIND(TW_EVENT_SOFTIRQ_ENTRY) | TW_KIND(TW_EVENT_SOFTIRQ_EXIT) | TW_KIND(TW_EVENT_SWITCH) | \
     TW_KIND(TW_EVENT_LOST))

struct cpu {
    enum tw_packet_context context;
    uint64_t in_hand; /* In NET_RX: the number of the last receive plus one, or 0. */
};

struct recorder {
    const struct tw_build *build;
    struct tw_subscription *subscription;
    struct cpu *cpus; /* NULL until a packet is met, so that other traces cost nothing. */
    bool has_waking;  /* Then sched_wakeup, which may run on another CPU, is not the cause. */
    struct tw_packet_table tables[TW_PACKET_TABLES];
    struct tw_packet_sorter sends, receives;
    TW_ARRAY(struct tw_tcp_packet) recent; /* They follow those of the log. */
};

void *tw_packets_begin(const struct tw_build *build, struct tw_error *err)
{
    struct recorder *recorder = tw_alloc(1, sizeof *recorder, err);

    if (!recorder)
        return NULL;
    recorder->build = build;
    recorder->tables[TW_PACKET_SENDS].order = TW_BY_KEY;
    recorder->tables[TW_PACKET_RECEIVES].order = TW_BY_KEY;
    recorder->sends = recorder->receives = (struct tw_packet_sorter){ build->store, RUN_PACKETS };
    recorder->subscription = tw_subscribe(topics, TW_ARRAY_LEN(topics), err);
    if (recorder->subscription)
        return recorder;
    tw_packets_discard(recorder);
    return NULL;
}

void tw_packets_discard(void *builder)
{
    struct recorder *recorder = builder;

    tw_subscription_destroy(recorder->subscription);
    for (size_t i = 0; i < TW_PACKET_TABLES; i++)
        free(recorder->tables[i].blocks.items);
    tw_packet_sorter_free(&recorder->sends);
    tw_packet_sorter_free(&recorder->receives);
    free(recorder->recent.items);
    free(recorder->cpus);
    free(recorder);
}

static bool write_oldest(struct recorder *recorder, size_t count, struct tw_error *err)
{
    struct tw_tcp_packet *packets = recorder->recent.items;
    bool ok = true;

    for (size_t at = 0; ok && at < count; at += TW_BLOCK_PACKETS)
        ok = tw_packet_table_append(&recorder->tables[TW_PACKET_LOG], recorder->build->store,
                                    &packets[at], TW_MIN(count - at, TW_BLOCK_PACKETS), err);
    for (size_t i = 0; ok && i < count; i++) {
        if (packets[i].type != TW_PACKET_WAKEUP)
            ok = tw_packet_sorter_add(packets[i].type == TW_PACKET_SEND ? &recorder->sends
                                                                        : &recorder->receives,
                                      &packets[i], err);
    }
    recorder->recent.count -= count;
    if (count)
        memmove(packets, packets + count, recorder->recent.count * sizeof *packets);
    return ok;
}

static bool add(struct recorder *recorder, struct cpu *cpu, struct tw_tcp_packet packet,
                struct tw_error *err)
{
    packet.number = recorder->tables[TW_PACKET_LOG].count + recorder->recent.count;
    packet.context = cpu->context;
    if (packet.type == TW_PACKET_RECEIVE)
        cpu->in_hand = cpu->context == TW_IN_NET_RX ? packet.number + 1 : 0;
    else if (cpu->in_hand && packet.number - cpu->in_hand < UINT32_MAX)
        packet.provoked_by = (uint32_t)(packet.number + 1 - cpu->in_hand);
    return (tw_array_push(&recorder->recent, packet) || tw_fail_memory(err)) &&
           (recorder->recent.count < RECENT_PACKETS ||
            write_oldest(recorder, RECENT_PACKETS / 2, err));
}

/* 0 if the event lacks it. */
static int64_t small_field(const struct tw_match *match, size_t field)
{
    int64_t value = 0;

    return tw_match_integer(match, field, &value) ? value & UINT32_MAX : 0;
}

static uint32_t payload_of(const struct tw_match *match)
{
    int64_t ip4_header_bytes = 4 * small_field(match, IP4_WORDS);
    int64_t bytes = small_field(match, ip4_header_bytes ? IP4_BYTES : IP6_PAYLOAD);

    /* A send of over 64 KiB has no length in its header. */
    if (!bytes && ip4_header_bytes)
        bytes = small_field(match, LENGTH) - (match->topic == SEND ? ETHERNET_BYTES : 0);
    bytes -= ip4_header_bytes + 4 * small_field(match, TCP_WORDS);
    return bytes > 0 && bytes <= MAX_PAYLOAD_BYTES ? (uint32_t)bytes : 0;
}

/* The add-on modules put FIN in bit 15, and the other flags downwards from it. */
static uint8_t flags_of_addon(int64_t field)
{
    unsigned flags = 0;

    for (unsigned bit = 0; bit < 8; bit++)
        flags |= (unsigned)(field >> (15 - bit) & 1) << bit;
    return (uint8_t)flags;
}

static bool on_packet(struct recorder *recorder, struct cpu *cpu, const struct tw_match *match,
                      tw_thread_number running, struct tw_error *err)
{
    bool is_send = match->topic == SEND || match->topic == ADDON_SEND;
    int64_t seq, ack, flags;

    if (!tw_match_integer(match, SEQ, &seq) || !tw_match_integer(match, ACK, &ack) ||
        !tw_match_integer(match, FLAGS, &flags)) {
        if (!is_send)
            cpu->in_hand = 0; /* What follows is the doing of a packet that is not TCP. */
        return true;
    }
    struct tw_tcp_packet packet = { .ts_ns = match->event->ts_ns,
                                    .thread = is_send && cpu->context == TW_IN_THREAD ? running : 0,
                                    .ack = (uint32_t)ack,
                                    .seq = (uint32_t)seq,
                                    .type = is_send ? TW_PACKET_SEND : TW_PACKET_RECEIVE };

    if (match->topic == ADDON_SEND || match->topic == ADDON_RECEIVE) {
        packet.flags = flags_of_addon(flags);
    } else {
        packet.flags = (uint8_t)flags;
        packet.payload_bytes = payload_of(match);
        packet.ports = (uint32_t)(small_field(match, FROM_PORT) << 16 |
                                  (small_field(match, TO_PORT) & UINT16_MAX));
    }
    return add(recorder, cpu, packet, err);
}

static bool on_wakeup(struct recorder *recorder, struct cpu *cpu, const struct tw_event *event,
                      tw_thread_number woken, struct tw_error *err)
{
    uint64_t written = recorder->tables[TW_PACKET_LOG].count;

    recorder->has_waking |= event->variant == TW_WAKEUP_WAKING;
    if (!cpu->in_hand || !woken || (recorder->has_waking && event->variant != TW_WAKEUP_WAKING))
        return true;
    if (cpu->in_hand > written && !recorder->recent.items[cpu->in_hand - 1 - written].thread)
        recorder->recent.items[cpu->in_hand - 1 - written].thread = woken;
    return add(recorder, cpu,
               (struct tw_tcp_packet){ event->ts_ns, .thread = woken, .type = TW_PACKET_WAKEUP },
               err);
}

static enum tw_packet_context context_of(int64_t softirq)
{
    if (softirq == NET_RX_SOFTIRQ)
        return TW_IN_NET_RX;
    return softirq == TIMER_SOFTIRQ || softirq == HRTIMER_SOFTIRQ ? TW_IN_TIMER
                                                                  : TW_IN_OTHER_SOFTIRQ;
}

static struct cpu *cpu_of(const struct recorder *recorder, const struct tw_event *event)
{
    return &recorder->cpus[event->cpu - TW_NO_CPU];
}

/* Earlier batches were not read. A CPU is in a softirq if the next thing it does is to leave one.
 */
static bool start_following(struct recorder *recorder, const struct tw_batch *batch,
                            struct tw_error *err)
{
    recorder->cpus = tw_alloc(TW_MAX_CPUS + 1, sizeof *recorder->cpus, err);
    for (size_t i = batch->events.count; recorder->cpus && i--;) {
        const struct tw_event *event = &batch->events.items[i];

        if (tw_event_is(event, CONTEXT_KINDS))
            cpu_of(recorder, event)->context =
                event->kind == TW_EVENT_SOFTIRQ_EXIT ? context_of(event->irq.vector) : TW_IN_THREAD;
    }
    return recorder->cpus;
}

bool tw_packets_consume(void *builder, const struct tw_feed *feed, struct tw_error *err)
{
    struct recorder *recorder = builder;
    struct tw_subscription *subscription = recorder->subscription;
    const struct tw_match *match = tw_subscription_start(subscription, feed->batch, feed->kinds)
                                       ? tw_subscription_next(subscription)
                                       : NULL;
    bool ok = !match || recorder->cpus || start_following(recorder, feed->batch, err);

    for (size_t i = 0; ok && recorder->cpus && i < feed->batch->events.count; i++) {
        const struct tw_event *event = &feed->batch->events.items[i];
        struct cpu *cpu = cpu_of(recorder, event);

        if (match && match->place == i) {
            ok = on_packet(recorder, cpu, match, feed->actors[i].self, err);
            match = tw_subscription_next(subscription);
        } else if (event->kind == TW_EVENT_WAKEUP) {
            ok = on_wakeup(recorder, cpu, event, feed->actors[i].subject, err);
        } else if (tw_event_is(event, CONTEXT_KINDS)) {
            *cpu =
                (struct cpu){ event->kind == TW_EVENT_SOFTIRQ_ENTRY ? context_of(event->irq.vector)
                                                                    : TW_IN_THREAD };
        }
    }
    return ok && tw_subscription_check(subscription, err);
}

bool tw_packets_finish(void *builder, struct tw_range span, struct tw_error *err)
{
    struct recorder *recorder = builder;
    struct tw_packet_table *tables = recorder->tables;
    const atomic_bool *cancel = recorder->build->cancel;
    struct tw_buffer bytes = { 0 };
    bool ok =
        write_oldest(recorder, recorder->recent.count, err) &&
        tw_packet_sorter_finish(&recorder->sends, &tables[TW_PACKET_SENDS], cancel, err) &&
        tw_packet_sorter_finish(&recorder->receives, &tables[TW_PACKET_RECEIVES], cancel, err);

    (void)span;
    for (size_t i = 0; ok && i < TW_PACKET_TABLES; i++)
        tw_packet_table_encode(&tables[i], &bytes);
    ok = ok && tw_store_put(recorder->build->store, TW_PACKETS_PART, &bytes, err);
    tw_buffer_free(&bytes);
    return ok;
}
