#include "base/event/subscription.h"
#include "tests/unit/support.h"

enum { SEND, KERNEL, LOSS };
enum { SEQ, LABEL };

static const struct tw_topic topics[] = {
    [SEND] = { .names = "net_dev_queue|inet_sock_local_out",
               .fields = { [SEQ] = "seq|header.tcp.seq", [LABEL] = "label|header.a.label" } },
    [KERNEL] = { .names = "kernel|Kernel",
                 .key = "cat",
                 .kinds = TW_KIND(TW_EVENT_CALL_COMPLETE),
                 .fields = { [SEQ] = "stream" } },
    [LOSS] = { .kinds = TW_KIND(TW_EVENT_LOST) },
};

struct fixture {
    struct tw_batch batch;
    struct tw_subscription *subscription;
};

static int set_up(void **state)
{
    static struct fixture fixture;
    struct tw_error err = { 0 };

    fixture = (struct fixture){ .subscription = tw_subscribe(topics, TW_ARRAY_LEN(topics), &err) };
    *state = &fixture;
    return !fixture.subscription;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    struct tw_error err = { 0 };
    bool ok = tw_subscription_check(fixture->subscription, &err);

    tw_subscription_destroy(fixture->subscription);
    tw_batch_free(&fixture->batch);
    return !ok;
}

static struct tw_event *add(struct fixture *fixture, const char *name, enum tw_event_kind kind)
{
    struct tw_event *event =
        tw_batch_add(&fixture->batch, 0, tw_batch_intern(&fixture->batch, tw_str_of(name)));

    event->kind = kind;
    return event;
}

static void add_field(struct fixture *fixture, const char *name, enum tw_field_type type,
                      const char *text)
{
    tw_fields_add(&fixture->batch,
                  &(struct tw_field){ tw_str_of(name), type, .text = tw_str_of(text) });
}

static bool start(struct fixture *fixture)
{
    tw_kinds kinds = 0;

    for (size_t i = 0; i < fixture->batch.events.count; i++)
        kinds |= TW_KIND(fixture->batch.events.items[i].kind);
    return tw_subscription_start(fixture->subscription, &fixture->batch, kinds);
}

static const struct tw_match *expect(struct fixture *fixture, size_t topic, size_t place)
{
    const struct tw_match *match = tw_subscription_next(fixture->subscription);

    assert_non_null(match);
    assert_int_equal(match->topic, topic);
    assert_int_equal(match->place, place);
    return match;
}

/* The match of a new batch of one packet with one field. */
static const struct tw_match *packet_with(struct fixture *fixture, const char *name,
                                          enum tw_field_type type, const char *text)
{
    tw_batch_clear(&fixture->batch);
    add(fixture, "net_dev_queue", TW_EVENT_OTHER);
    add_field(fixture, name, type, text);
    assert_true(start(fixture));
    return expect(fixture, SEND, 0);
}

static int64_t seq_or(const struct tw_match *match, int64_t absent)
{
    tw_match_integer(match, SEQ, &absent);
    return absent;
}

static void events_match_in_order_by_name_or_kind(void **state)
{
    add(*state, "net_dev_queued", TW_EVENT_OTHER);
    add(*state, "inet_sock_local_out", TW_EVENT_OTHER);
    tw_batch_add_derived(&((struct fixture *)*state)->batch, TW_EVENT_COUNTER);
    tw_batch_add_untimed(&((struct fixture *)*state)->batch, TW_EVENT_LOST);
    add(*state, "net_dev_queue", TW_EVENT_INSTANT);

    assert_true(start(*state));
    expect(*state, SEND, 1);
    expect(*state, LOSS, 3);
    expect(*state, SEND, 4);
    assert_null(tw_subscription_next(((struct fixture *)*state)->subscription));
}

static void a_batch_without_the_names_is_not_read(void **state)
{
    struct fixture *fixture = *state;

    packet_with(fixture, "seq", TW_FIELD_TEXT, "1");
    tw_batch_clear(&fixture->batch);
    add(fixture, "sched_switch", TW_EVENT_SWITCH);
    add(fixture, "work", TW_EVENT_CALL_COMPLETE);

    assert_false(start(fixture));
    assert_null(tw_subscription_next(fixture->subscription));
}

static void a_key_is_found_in_a_slot_or_an_added_field(void **state)
{
    struct fixture *fixture = *state;
    const char *categories[] = { "cpu_op", "kernel" };

    for (size_t i = 0; i < 2; i++) {
        struct tw_event *event = add(fixture, "kernel", TW_EVENT_CALL_COMPLETE);

        event->layout = tw_batch_constant(&fixture->batch, "ph='X cat=s1 stream=n2");
        event->slot.name[1] = tw_batch_constant(&fixture->batch, categories[i]);
        event->slot.number[2] = 7;
    }
    add(fixture, "gemm", TW_EVENT_FLOW);
    add_field(fixture, "cat", TW_FIELD_TEXT, "Kernel");
    add(fixture, "gemm", TW_EVENT_CALL_COMPLETE);
    add_field(fixture, "cat", TW_FIELD_TEXT, "Kernel");

    assert_true(start(fixture));
    assert_int_equal(seq_or(expect(fixture, KERNEL, 1), -1), 7);
    assert_int_equal(seq_or(expect(fixture, KERNEL, 3), -1), -1);
    assert_null(tw_subscription_next(fixture->subscription));
}

static void text_is_read_as_the_number_that_it_holds(void **state)
{
    static const struct {
        const char *text;
        int64_t number;
    } cases[] = {
        { "42", 42 },     { "-3", -3 },
        { "0x1f", 31 },   { "0x7211 BR_FAILED_REPLY", 0x7211 },
        { "12.0", 12 },   { "18446744073709551615", -1 },
        { "true", 1 },    { "18446744073709551616", 99 },
        { "12.5", 99 },   { "12ms", 99 },
        { "stream", 99 }, { "", 99 },
    };

    for (size_t i = 0; i < TW_ARRAY_LEN(cases); i++)
        assert_int_equal(seq_or(packet_with(*state, "seq", TW_FIELD_TEXT, cases[i].text), 99),
                         cases[i].number);
}

static void members_are_found_inside_json(void **state)
{
    const struct tw_match *match =
        packet_with(*state, "header", TW_FIELD_JSON,
                    "{\"seq\":1, \"t\":{\"seq\":2}, \"a.label\":\"x\\ty\", \"tcp\" : "
                    "{\"ack_seq\":[{\"seq\":3}],\"seq\":4.5}}");
    struct tw_str label = TW_STR("");
    double real = 0;

    assert_true(tw_match_real(match, SEQ, &real) && real == 4.5);
    assert_true(tw_match_text(match, LABEL, &label) && tw_str_equal(label, TW_STR("x\ty")));
}

static void broken_json_has_no_members(void **state)
{
    static const char *const broken[] = { "",
                                          "{",
                                          "[1]",
                                          "{\"tcp\":",
                                          "{\"tcp\":7}",
                                          "{\"x\":\"\\",
                                          "{\"tcp\":{},\"seq\":1}",
                                          "{\"tcp\":{\"seq\":" };

    for (size_t i = 0; i < TW_ARRAY_LEN(broken); i++)
        assert_int_equal(seq_or(packet_with(*state, "header", TW_FIELD_JSON, broken[i]), -1), -1);
}

static void the_first_alternative_wins_wherever_it_stands(void **state)
{
    struct fixture *fixture = *state;
    struct tw_str text = TW_STR("");

    add(fixture, "net_dev_queue", TW_EVENT_OTHER);
    add_field(fixture, "header", TW_FIELD_JSON, "{\"tcp\":{\"seq\":1}}");
    tw_fields_add_integer(&fixture->batch, TW_STR("seq"), 2);
    tw_fields_add_integer(&fixture->batch, TW_STR("seq"), 3);

    assert_true(start(fixture));
    assert_true(tw_match_text(expect(fixture, SEND, 0), SEQ, &text));
    assert_true(tw_str_equal(text, TW_STR("2")));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(events_match_in_order_by_name_or_kind),
        TEST(a_batch_without_the_names_is_not_read),
        TEST(a_key_is_found_in_a_slot_or_an_added_field),
        TEST(text_is_read_as_the_number_that_it_holds),
        TEST(members_are_found_inside_json),
        TEST(broken_json_has_no_members),
        TEST(the_first_alternative_wins_wherever_it_stands),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
