#include "analyses/packets/analysis.h"

#include "analyses/common/links/source.h"
#include "analyses/packets/causes.h"
#include "analyses/packets/matcher.h"
#include "analyses/packets/recorder.h"
#include "analyses/workspace/clocks/aligner.h"
#include "storage/store/part.h"

static bool decode(void *into, struct tw_decoder *in)
{
    struct tw_packets_result *packets = into;
    bool ok = true;

    for (size_t i = 0; ok && i < TW_PACKET_TABLES; i++) {
        packets->tables[i].order = i == TW_PACKET_LOG ? TW_BY_TIME : TW_BY_KEY;
        ok = tw_packet_table_decode(&packets->tables[i], in);
    }
    return ok;
}

static void close_packets(void *result)
{
    struct tw_packets_result *packets = result;

    for (size_t i = 0; i < TW_PACKET_TABLES; i++)
        free(packets->tables[i].blocks.items);
    free(packets);
}

static void *open_packets(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    struct tw_packets_result *packets = tw_alloc(1, sizeof *packets, err);

    (void)sources;
    if (!packets)
        return NULL;
    packets->source = tw_cached_store_of(store);
    if (tw_part_load(store, TW_PACKETS_PART, decode, packets, err))
        return packets;
    close_packets(packets);
    return NULL;
}

bool tw_has_packets(const void *packets)
{
    return ((const struct tw_packets_result *)packets)->tables[TW_PACKET_LOG].count > 0;
}

/* Evidence of the clocks. */

static struct tw_moment moment_of(const struct tw_seen_packet *seen)
{
    return (struct tw_moment){ seen->host->trace, seen->packet.ts_ns };
}

/* In the order of the keys, so that each host's sends are read once from start to end. */
static bool gather_receives(const struct tw_matcher *matcher, struct tw_packet_host *host,
                            const atomic_bool *cancel, struct tw_clock_evidence *evidence,
                            struct tw_error *err)
{
    struct tw_packet_cursor *receives = &host->cursors[TW_PACKET_RECEIVES];

    for (uint64_t rank = 0; rank < receives->table->count; rank++) {
        const struct tw_seen_packet receive = { host, *tw_packet_at(receives, rank) };

        for (size_t i = 0; i < matcher->hosts.count; i++) {
            struct tw_seen_packet send = { &matcher->hosts.items[i] };

            if (tw_find_first_send(&receive, send.host, &send.packet))
                tw_evidence_precedes(evidence, moment_of(&send), moment_of(&receive));
        }
        if (!tw_go_on(cancel, err) || !tw_matcher_check(matcher, err))
            return false;
    }
    return true;
}

static bool gather(struct tw_experiment *experiment, const void *const *results,
                   struct tw_clock_evidence *evidence, struct tw_error *err)
{
    struct tw_matcher matcher = { 0 };
    bool ok = true;

    for (size_t i = 0; ok && i < experiment->trace_count; i++)
        ok = tw_matcher_add(&matcher, i, results[i], (struct tw_clock_map){ 0 }, err);
    for (size_t i = 0; ok && i < matcher.hosts.count; i++)
        ok = gather_receives(&matcher, &matcher.hosts.items[i], &experiment->cancel, evidence, err);
    tw_matcher_free(&matcher);
    return ok;
}

static const struct tw_aligner aligner = {
    .source = "packets",
    .fits_drift = true,
    .applies = tw_has_packets,
    .gather = gather,
};

/* Links. */

#define LINK_KIND "packet"

static struct tw_link_end end_of(const struct tw_seen_packet *seen)
{
    return (struct tw_link_end){ (uint32_t)seen->host->trace, seen->packet.thread,
                                 seen->packet.ts_ns };
}

/* Appends the links that have this end. `others` is scratch. */
static bool add_links(const struct tw_matcher *matcher, const struct tw_seen_packet *seen,
                      tw_seen_packets *others, tw_link_list *found)
{
    bool is_send = seen->packet.type == TW_PACKET_SEND;
    struct tw_seen_packet send;

    others->count = 0;
    bool ok = is_send ? tw_find_receives(matcher, seen, others)
                      : !tw_find_send(matcher, seen, &send) || tw_array_push(others, send);

    for (size_t i = 0; ok && i < others->count; i++) {
        struct tw_link link = { LINK_KIND, TW_STR("TCP") };

        link.ends[TW_CAUSE] = end_of(is_send ? seen : &others->items[i]);
        link.ends[TW_EFFECT] = end_of(is_send ? &others->items[i] : seen);
        ok = tw_array_push(found, link);
    }
    return ok;
}

static bool list_links(const struct tw_matcher *matcher, const struct tw_link_query *query,
                       const atomic_bool *cancel, tw_link_list *found, struct tw_error *err)
{
    struct tw_packet_host *host = tw_matcher_host(matcher, query->trace);
    struct tw_packet_cursor *log = &host->cursors[TW_PACKET_LOG];
    uint8_t type = query->side == TW_CAUSE ? TW_PACKET_SEND : TW_PACKET_RECEIVE;
    uint64_t rank =
        tw_packet_rank_of(log, &(struct tw_tcp_packet){ .ts_ns = query->range.start_ns });
    tw_seen_packets others = { 0 };
    bool ok = true;

    for (; ok && rank < log->table->count && found->count <= query->most; rank++) {
        const struct tw_seen_packet seen = { host, *tw_packet_at(log, rank) };

        if (seen.packet.ts_ns > query->range.end_ns || matcher->err.code)
            break;
        if (seen.packet.type == type &&
            (query->track == TW_ANY_TRACK || query->track == seen.packet.thread))
            ok = tw_go_on(cancel, err) &&
                 (add_links(matcher, &seen, &others, found) || tw_fail_memory(err));
    }
    free(others.items);
    return ok && tw_matcher_check(matcher, err);
}

static bool match(const struct tw_link_scope *scope, const struct tw_link_query *query,
                  tw_link_list *found, struct tw_error *err)
{
    const struct tw_packets_result *own =
        scope->result(scope, query->trace, &tw_packets_analysis, err);
    struct tw_matcher matcher = { 0 };
    bool ok = own;

    if (!own || !tw_has_packets(own))
        return ok;
    for (uint32_t i = 0; ok && i < scope->trace_count; i++) {
        const struct tw_packets_result *packets =
            scope->result(scope, i, &tw_packets_analysis, err);

        /* A trace that failed to be indexed has no packets to offer. */
        ok = (packets || err->code == TW_ERR_UNREADABLE) &&
             tw_matcher_add(&matcher, i, packets, scope->clock(scope, i), err);
        if (ok && !packets)
            *err = (struct tw_error){ 0 };
    }
    ok = ok && list_links(&matcher, query, scope->cancel, found, err);
    tw_matcher_free(&matcher);
    return ok;
}

static const struct tw_link_source links = { LINK_KIND, .match = match };

const struct tw_analysis_class tw_packets_analysis = {
    .id = "packets",
    .version = 1,
    .begin = tw_packets_begin,
    .consume = tw_packets_consume,
    .finish = tw_packets_finish,
    .discard = tw_packets_discard,
    .open = open_packets,
    .close = close_packets,
    .links = &links,
    .causes = &tw_packet_causes,
    .aligner = &aligner,
};
