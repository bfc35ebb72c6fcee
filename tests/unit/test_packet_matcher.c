#include "analyses/packets/matcher.h"
#include "analyses/packets/sorter.h"
#include "tests/unit/support.h"

enum { HOSTS = 3, PACKETS = 1500, RUN_PACKETS = 200 };

struct fixture {
    struct tw_packets_result results[HOSTS];
    struct tw_matcher matcher;
};

/* Few keys, around the wrap of `seq`, so that many repeat and overlap. */
static struct tw_tcp_packet random_packet(uint64_t *seed, uint64_t number)
{
    struct tw_tcp_packet packet = { .ts_ns = (int64_t)number * 10, .number = number };

    packet.ack = 1 + (uint32_t)tw_test_random(seed, 20);
    packet.seq = (uint32_t)tw_test_random(seed, 12) * 100 - 600;
    packet.payload_bytes = (uint32_t)tw_test_random(seed, 4) * 100;
    packet.ports = (uint32_t)tw_test_random(seed, 2);
    packet.flags = (uint8_t)tw_test_random(seed, 2);
    packet.type = tw_test_random(seed, 2) ? TW_PACKET_SEND : TW_PACKET_RECEIVE;
    return packet;
}

static void fill(struct tw_packets_result *result, uint64_t seed)
{
    struct tw_error err;
    struct tw_store *store = tw_store_create(tw_test_path("packets").text, NULL, &err);
    struct tw_packet_sorter sorters[] = { { store, RUN_PACKETS }, { store, RUN_PACKETS } };

    assert_ok(store, &err);
    tw_store_abandon(store);
    result->source.store = store;
    result->tables[TW_PACKET_LOG].count = PACKETS;
    for (uint64_t i = 0; i < PACKETS; i++) {
        struct tw_tcp_packet packet = random_packet(&seed, i);

        assert_ok(tw_packet_sorter_add(&sorters[packet.type], &packet, &err), &err);
    }
    for (size_t i = 0; i < TW_ARRAY_LEN(sorters); i++) {
        struct tw_packet_table *table = &result->tables[TW_PACKET_SENDS + i];

        table->order = TW_BY_KEY;
        assert_ok(tw_packet_sorter_finish(&sorters[i], table, NULL, &err), &err);
        tw_packet_sorter_free(&sorters[i]);
    }
}

static int set_up(void **state)
{
    static struct fixture fixture;
    struct tw_error err;

    for (size_t i = 0; i < HOSTS; i++) {
        const struct tw_clock_map clock = { (int64_t)i * 333, (int64_t)i * TW_DRIFT_ONE / 100 };

        fill(&fixture.results[i], i + 1);
        assert_ok(tw_matcher_add(&fixture.matcher, i, &fixture.results[i], clock, &err), &err);
    }
    *state = &fixture;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;

    for (size_t i = 0; i < HOSTS; i++) {
        for (size_t table = 0; table < TW_PACKET_TABLES; table++)
            free(fixture->results[i].tables[table].blocks.items);
        tw_store_close(fixture->results[i].source.store);
    }
    tw_matcher_free(&fixture->matcher);
    return 0;
}

static void merged_runs_are_in_order_and_each_record_is_found(void **state)
{
    struct tw_packet_cursor *cursors = ((struct fixture *)*state)->matcher.hosts.items[0].cursors;
    struct tw_packet_cursor *sends = &cursors[TW_PACKET_SENDS];

    assert_int_equal(sends->table->count + cursors[TW_PACKET_RECEIVES].table->count, PACKETS);
    for (uint64_t i = 1; i < sends->table->count; i++) {
        uint64_t rank = 1 + i * 7919 % (sends->table->count - 1);
        const struct tw_tcp_packet packet = *tw_packet_at(sends, rank);

        assert_true(tw_packets_by_key(tw_packet_at(sends, rank - 1), &packet) < 0);
        assert_int_equal(tw_packet_rank_of(sends, &packet), rank);
    }
}

static void a_link_is_the_same_from_both_ends(void **state)
{
    struct tw_matcher *matcher = &((struct fixture *)*state)->matcher;
    tw_seen_packets receives = { 0 };
    size_t matched = 0;

    for (struct tw_packet_host *host = matcher->hosts.items; host < matcher->hosts.items + HOSTS;
         host++) {
        struct tw_packet_cursor *cursor = &host->cursors[TW_PACKET_RECEIVES];

        for (uint64_t rank = 0; rank < cursor->table->count; rank++) {
            const struct tw_seen_packet receive = { host, *tw_packet_at(cursor, rank) };
            struct tw_seen_packet send;
            size_t listed = 0;

            if (!tw_find_send(matcher, &receive, &send))
                continue;
            receives.count = 0;
            assert_true(tw_find_receives(matcher, &send, &receives));
            for (size_t i = 0; i < receives.count; i++)
                listed += receives.items[i].host == host &&
                          receives.items[i].packet.number == receive.packet.number;
            assert_int_equal(listed, 1);
            matched++;
        }
    }
    assert_true(matched > PACKETS && !matcher->err.code);
    free(receives.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merged_runs_are_in_order_and_each_record_is_found),
        cmocka_unit_test(a_link_is_the_same_from_both_ends),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
