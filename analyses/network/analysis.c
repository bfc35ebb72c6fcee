#include "analyses/network/analysis.h"

#include "analyses/common/meters/rates.h"
#include "analyses/common/meters/table.h"
#include "analyses/common/subscriber/subscriber.h"

/* Each interface has a meter for each of these, in this order. A packet that is sent was queued
 * first, so those count only for an interface whose sending is not traced. */
enum { RECEIVED, SENT, QUEUED, TOPICS };
enum { INTERFACE, LENGTH, RESULT };
enum { LONGEST_NAME = 64 };

#define FIELDS .kinds = TW_KIND(TW_EVENT_OTHER), .fields = { [INTERFACE] = "name|dev", "len", "rc" }

static const struct tw_topic topics[TOPICS] = {
    [RECEIVED] = { .names = TW_TRACEPOINT("net", "netif_receive_skb") "|net_if_receive_skb",
                   FIELDS },
    [SENT] = { .names = TW_TRACEPOINT("net", "net_dev_xmit"), FIELDS },
    [QUEUED] = { .names = TW_TRACEPOINT("net", "net_dev_queue"), FIELDS },
};

struct builder {
    struct tw_subscriber subscriber;
    struct tw_meters_builder meters; /* Until the finish, its only names are the interfaces'. */
};

static bool take(void *data, const struct tw_match *match, struct tw_error *err)
{
    struct builder *builder = data;
    struct tw_meters *built = &builder->meters.built;
    const int64_t ts_ns = match->event->ts_ns;
    struct tw_str name;
    int64_t length;
    int64_t result = 0;

    /* A driver that is busy refuses the packet, and is given it again. */
    tw_match_integer(match, RESULT, &result);
    if (result || !tw_match_integer(match, LENGTH, &length) ||
        !tw_match_text(match, INTERFACE, &name) || !name.size)
        return true;
    name.size = TW_MIN(name.size, LONGEST_NAME);
    tw_name interface = tw_names_find(&built->names, name);

    if (!interface) {
        if (!tw_meters_have_room(&builder->meters, &builder->subscriber.build, TOPICS, ts_ns))
            return true;
        interface = tw_names_intern(&built->names, name);
        for (size_t i = 0; i < TOPICS; i++) {
            if (!tw_meters_add(&builder->meters, &builder->subscriber.build,
                               (struct tw_meter){ interface }, err))
                return false;
        }
        if (!tw_names_check(&built->names, err))
            return false;
    }
    const size_t first = (size_t)(interface - 1) * TOPICS;

    if (match->topic != QUEUED || !built->list.items[first + SENT].total)
        tw_meters_count(&builder->meters, first + match->topic, ts_ns, length, 0);
    return true;
}

static void *begin(const struct tw_build *build, struct tw_error *err)
{
    static const struct tw_subscriber_class class = { sizeof(struct builder), topics, TOPICS, 0,
                                                      take };

    return tw_subscriber_create(&class, build, err);
}

static bool finish(void *data, struct tw_range span, struct tw_error *err)
{
    struct builder *builder = data;
    struct tw_meters *built = &builder->meters.built;

    (void)span;
    for (size_t first = 0; first < built->list.count; first += TOPICS) {
        struct tw_meter *meters = &built->list.items[first];

        meters[RECEIVED].name = tw_names_intern(&built->names, TW_STR("received"));
        meters[meters[SENT].total ? SENT : QUEUED].name =
            tw_names_intern(&built->names, TW_STR("sent"));
    }
    return tw_meters_finish(&builder->meters, &builder->subscriber.build, err);
}

static void discard(void *data)
{
    tw_meters_builder_free(&((struct builder *)data)->meters);
    tw_subscriber_destroy(data);
}

static const struct tw_output_class output = {
    .id = "tracewell.network.rates",
    .name = "Network Rates",
    .description = "The bytes a second that each interface received and sent",
    .analysis = &tw_network_analysis,
    TW_RATE_CHART_MEMBERS,
};

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    const struct tw_meters *meters = tw_sql_result(trace, &tw_network_analysis, err);

    return meters && tw_sql_add_meters(meters, tracks, err);
}

static const struct tw_sql_column columns[] = {
    { "interface", TW_SQL_TEXT, TW_SQL_GROUP, tw_sql_get_meter_group, "Such as `eth0`." },
    { "direction", TW_SQL_TEXT, TW_SQL_GROUP, tw_sql_get_meter_name, "`received` or `sent`." },
    TW_SQL_TS,
    { "bytes", TW_SQL_INTEGER, TW_SQL_PLAIN, tw_sql_get_amount, "Its length, as the kernel saw it.",
      .unit = "bytes" },
    { NULL },
};

static const struct tw_sql_table table = { "network_packets",
                                           "One row for each packet that passed an interface.",
                                           columns, list, &tw_sql_meter_reader };

const struct tw_analysis_class tw_network_analysis = {
    .id = "network",
    .version = 2,
    .begin = begin,
    .consume = tw_subscriber_consume,
    .finish = finish,
    .discard = discard,
    .open = tw_meters_open_result,
    .close = tw_meters_close_result,
    .outputs = (const struct tw_output_class *const[]){ &output, NULL },
    .tables = (const struct tw_sql_table *const[]){ &table, NULL },
};
