/* The places of this source are records of the log, by their numbers: a receive, which stands for
 * the packet on its way and then in hand, or a send that no thread made. */
#include "analyses/packets/causes.h"

#include "analyses/packets/matcher.h"

/* A sleep may end at the sched_wakeup that follows a recorded sched_waking. */
enum { MAX_WAKING_NS = 10000000, MAX_WAKING_RECORDS = 4096 };

struct walk {
    const struct tw_trace *traces;
    struct tw_matcher matcher;
    struct tw_packet_host *host; /* Of the trace that is asked about. */
};

static void close_walk(void *state)
{
    tw_matcher_free(&((struct walk *)state)->matcher);
    free(state);
}

static void *open_walk(struct tw_experiment *experiment, const struct tw_trace *trace,
                       const void *result, struct tw_error *err)
{
    struct walk *walk = tw_alloc(1, sizeof *walk, err);

    (void)result;
    for (size_t i = 0; walk && i < experiment->trace_count; i++) {
        const struct tw_trace *each = &experiment->traces[i];
        struct tw_error failed;

        if (!tw_matcher_add(&walk->matcher, i,
                            tw_index_result(each->index, &tw_packets_analysis, &failed),
                            tw_trace_clock(each), err)) {
            close_walk(walk);
            return NULL;
        }
    }
    if (walk) {
        walk->traces = experiment->traces;
        walk->host = tw_matcher_host(&walk->matcher, trace->number);
    }
    return walk;
}

static struct tw_path_place place_of(const struct tw_trace *trace, uint64_t number)
{
    return (struct tw_path_place){ trace, &tw_packet_causes, number };
}

static struct tw_seen_packet record_at(const struct walk *walk, uint64_t number)
{
    return (struct tw_seen_packet){ walk->host,
                                    *tw_packet_at(&walk->host->cursors[TW_PACKET_LOG], number) };
}

/* The receive that ended a thread's sleep. */
static bool find_waker(const struct walk *walk, uint64_t thread, struct tw_range sleep,
                       struct tw_seen_packet *receive)
{
    struct tw_packet_cursor *log = &walk->host->cursors[TW_PACKET_LOG];
    uint64_t rank = tw_packet_rank_of(log, &(struct tw_tcp_packet){ .ts_ns = sleep.end_ns + 1 });
    int64_t from_ns = TW_MAX(sleep.start_ns, sleep.end_ns - MAX_WAKING_NS);

    for (unsigned count = 0; rank && count < MAX_WAKING_RECORDS; count++) {
        const struct tw_tcp_packet *record = tw_packet_at(log, --rank);

        if (record->ts_ns < from_ns)
            break;
        if (record->type == TW_PACKET_WAKEUP && record->thread == thread) {
            *receive = record_at(walk, rank - record->provoked_by);
            return receive->packet.type == TW_PACKET_RECEIVE;
        }
    }
    return false;
}

/* Sets `*sent_ns` to the time of the send in the query's trace. */
static bool find_sender(const struct walk *walk, struct tw_cause_query *query,
                        const struct tw_seen_packet *receive, struct tw_path_place *sender,
                        int64_t *sent_ns)
{
    struct tw_seen_packet send;

    if (!tw_find_send(&walk->matcher, receive, &send))
        return false;
    const struct tw_trace *trace = &walk->traces[send.host->trace];

    *sender = send.packet.thread ? tw_thread_place(trace, send.packet.thread)
                                 : place_of(trace, send.packet.number - send.packet.provoked_by);
    *sent_ns = tw_cause_time_from(query, trace, send.packet.ts_ns);
    if (tw_clock_to_axis(&send.host->clock, send.packet.ts_ns) <=
        tw_clock_to_axis(&receive->host->clock, receive->packet.ts_ns))
        return true;
    tw_cause_note(query, "Packets that arrive before they are sent were not followed: the clocks "
                         "are not aligned.");
    return false;
}

static void explain_sleep(const struct walk *walk, struct tw_cause_query *query)
{
    const struct tw_cause_step *step = &query->answer.step;
    struct tw_seen_packet receive;
    struct tw_path_place sender;
    int64_t sent_ns;

    if (query->answer.verb != TW_VERB_STAY || step->state != TW_STATE_BLOCKED ||
        !tw_str_equal(step->cause, TW_STR("network")) ||
        !find_waker(walk, query->place.id, step->whole, &receive) ||
        !find_sender(walk, query, &receive, &sender, &sent_ns))
        return;
    if (query->at_ns > receive.packet.ts_ns)
        tw_cause_cut(query, receive.packet.ts_ns);
    else
        tw_cause_visit(
            query, query->answer.start_ns, place_of(query->place.trace, receive.packet.number),
            &(struct tw_cause_step){ .link = "packet", .is_inferred = step->is_inferred });
}

static void explain_receive(const struct walk *walk, struct tw_cause_query *query,
                            const struct tw_seen_packet *receive)
{
    struct tw_cause_step step = { TW_STATE_TRANSFER, "packet", .name = TW_STR("network"),
                                  .cause = TW_STR("network") };
    struct tw_path_place sender;
    int64_t sent_ns;

    if (tw_cause_stay(query, receive->packet.ts_ns,
                      &(struct tw_cause_step){ TW_STATE_ACTIVE, .name = TW_STR("NET_RX softirq") }))
        return;
    if (find_sender(walk, query, receive, &sender, &sent_ns) &&
        tw_cause_move(query, TW_MIN(sent_ns, query->at_ns), sender, &step))
        return;
    step.state = TW_STATE_BLOCKED; /* On a host that was not traced. */
    tw_cause_stay(query, query->floor_ns, &step);
}

static void explain_send(struct tw_cause_query *query, const struct tw_tcp_packet *send)
{
    static const struct {
        const char *name, *cause;
    } origins[] = {
        [TW_IN_THREAD] = { "unknown sender", "" },
        [TW_IN_NET_RX] = { "NET_RX softirq", "network" },
        [TW_IN_TIMER] = { "timer softirq", "timer" },
        [TW_IN_OTHER_SOFTIRQ] = { "softirq", "interrupt" },
    };

    tw_cause_stay(query, query->floor_ns,
                  &(struct tw_cause_step){ send->context == TW_IN_THREAD ? TW_STATE_UNKNOWN
                                                                         : TW_STATE_BLOCKED,
                                           .name = tw_str_of(origins[send->context].name),
                                           .cause = tw_str_of(origins[send->context].cause) });
}

static bool explain(void *state, struct tw_cause_query *query, struct tw_error *err)
{
    const struct walk *walk = state;

    if (!query->place.owner) {
        explain_sleep(walk, query);
    } else {
        const struct tw_seen_packet record = record_at(walk, query->place.id);

        if (record.packet.type == TW_PACKET_RECEIVE)
            explain_receive(walk, query, &record);
        else
            explain_send(query, &record.packet);
    }
    return tw_matcher_check(&walk->matcher, err);
}

const struct tw_cause_source tw_packet_causes = {
    .rank = TW_RANK_HINT,
    .applies = tw_has_packets,
    .open = open_walk,
    .close = close_walk,
    .explain = explain,
};
