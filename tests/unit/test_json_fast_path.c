/* The vector fast path through Trace Event JSON, held against the portable parser. */
#include "readers/json/events.h"
#include "readers/json/fast_path.h"
#include "readers/json/phases.h"
#include "tests/unit/batches.h"
#include "tests/unit/support.h"

enum { USUAL_ELEMENTS = 26 };

/* The usual ones come first. */
// NOLINTBEGIN(bugprone-suspicious-missing-comma)
static const char *const elements[] = {
    "{\"ph\":\"B\",\"cat\":\"app\",\"name\":\"Service::step\",\"pid\":1064,\"tid\":1065,"
    "\"ts\":5000000006.415,\"args\":{\"item\":42453}}",
    "{\"ph\":\"X\",\"cat\":\"app\",\"name\":\"f\",\"pid\":0,\"tid\":10,\"ts\":999999999999999.9990,"
    "\"dur\":999999999999999.9,\"args\":{\"a\":0,\"b\":123456789012345}}",
    "{\"ts\":7.,\"ph\":\"E\",\"pid\":3}",
    "{\"name\": \"a name that is longer than one vector, by some way\", \"ph\": \"X\", \"ts\": 01, "
    "\"dur\": 0.05, \"tid\": 4, \"args\": {}}",
    "{\n  \"ph\":\"E\" ,\n  \"name\":\"null\",\"cat\":\"other\",\"ts\":1,\"ts\":2\n}",
    "{\"ph\":\"B\",\"name\":\"a name that is longer than one vector, by some day\",\"ts\":3}",
    "{\"ph\":\"E\",\"ts\":4.25,\"args\":{\"a_key_that_is_longer_than_one_vector\":5}}",
    "{\"ph\":\"X\",\"cat\":\"kernel\",\"name\":\"f\",\"ts\":1,\"dur\":2,\"args\":{\"device\":1}}",
    "{\"ph\":\"X\",\"cat\":\"gpu_memset\",\"name\":\"f\",\"pid\":3,\"ts\":1,\"dur\":2}",
    "{\"ph\":\"X\",\"cat\":\"gpu_memset\",\"name\":\"f\",\"pid\":4,\"ts\":1,\"dur\":2}",
    "{\"ph\":\"X\",\"cat\":\"gpu\",\"name\":\"f\",\"pid\":4,\"ts\":1,\"dur\":2}",
    "{\"ph\":\"X\",\"cat\":\"Trace\",\"name\":\"f\",\"pid\":\"Spans\",\"ts\":1,\"dur\":2}",
    "{\"ph\":\"X\",\"cat\":\"Tracer\",\"name\":\"f\",\"pid\":\"Spans\",\"ts\":1,\"dur\":2}",
    "{\"ph\":\"X\",\"cat\":\"critical path component\",\"name\":\"f\",\"ts\":1,\"dur\":2}",
    "{\"ph\":\"B\",\"name\":\"f\",\"ts\":1,\"args\":{\"a\":1,\"pid\":2}}",
    "{\"ph\":\"B\",\"name\":\"f\",\"ts\":1,\"args\":{\"a\":-1,\"b\":\"\",\"c\":1234567890123456789,"
    "\"d\":\"x\"}}",
    "{\"ph\":\"B\",\"name\":\"f\",\"ts\":1,\"args\":{\"a\":1.5,\"b\":[1,{\"c\":\"]\"}],\"a "
    "b\":\"\\n\",\"e\":true}}",
    "{\"ph\":\"B\",\"cat\":\"a\\tb\",\"name\":\"\\u0041\",\"ts\":1e3,\"pid\":007,\"dur\":1}",
    "{\"ph\":\"X\",\"name\":\"f\",\"ts\":1.0009,\"dur\":2.00090}",
    "{\"ph\":\"X\",\"name\":\"f\",\"ts\":3912195496322344.871,\"dur\":612195496322344.1}",
    "{\"args\":{},\"cat\":\"cc\",\"dur\":5,\"name\":\"a\",\"ph\":\"X\",\"tdur\":1,\"tid\":-1,"
    "\"ts\":-3,\"tts\":7}",
    "{\"args\":{},\"cat\":\"cc\",\"name\":\"a\",\"ph\":\"I\",\"pid\":2,\"s\":\"p\",\"ts\":3,"
    "\"tts\":7}",
    "{\"args\":{},\"bp\":\"e\",\"cat\":\"cc\",\"id\":12,\"name\":\"a\",\"ph\":\"f\",\"pid\":2,"
    "\"ts\":3}",
    "{\"ph\":\"s\",\"id\":\"0x1f\",\"ts\":3,\"name\":\"a\"}",
    "{\"ph\":\"b\",\"cat\":\"node.consol\",\"id\":\"0x0\",\"ts\":3,\"name\":\"a\",\"args\":{\"n\":"
    "1,\"m\":2}}",
    "{\"ph\":\"e\",\"cat\":\"node\",\"id\":0,\"ts\":4}",
    "{\"ph\":\"b\",\"cat\":\"node.console\",\"id\":\"0x0\",\"ts\":3,\"name\":\"a\",\"args\":{\"n\":"
    "1,\"m\":2}}",
    "{\"ph\":\"S\",\"id\":1,\"ts\":3,\"name\":\"a\"}",
    "{\"ph\":\"b\",\"id\":1,\"scope\":\"x\",\"ts\":3,\"name\":\"a\"}",
    "{\"ph\":\"b\",\"id2\":{\"local\":\"0x1\"},\"ts\":3,\"name\":\"a\"}",
    "{\"ph\":\"B\",\"name\":\"f\",\"ts\":1,\"bind_id\":1,\"flow_in\":false}",
    "{\"ph\":\"B\",\"name\":\"f\",\"ts\":1,\"args\":{\"a\":\"\\n\"}}",
    "{\"ph\":\"X\",\"name\":\"Total f\",\"ts\":1,\"dur\":2,\"args\":{\"count\":1,\"avg ms\":2}}",
    "{\"ph\":\"X\",\"name\":\"\",\"ts\":1234567890123456,\"tid\":-1,\"tts\":5}",
    "{\"ph\":\"C\",\"name\":\"c\",\"ts\":1,\"args\":{\"a\":1}}",
    "{\"ph\":\"i\",\"name\":\"untimed\"}",
};
// NOLINTEND(bugprone-suspicious-missing-comma)

static void add_element(struct tw_buffer *text, uint64_t *seed, bool may_damage)
{
    static const char bytes[] = " \n\"\\{}[],:.-+0199eBEXbsfi#\xfa";
    size_t start = text->size;

    tw_buffer_printf(text, "%s,\n", elements[tw_test_random(seed, TW_ARRAY_LEN(elements))]);
    while (may_damage && !tw_test_random(seed, 3)) {
        size_t at = start + tw_test_random(seed, text->size - start);

        if (tw_test_random(seed, 3) || text->size - start < 2)
            text->data[at] = (uint8_t)bytes[tw_test_random(seed, sizeof bytes)];
        else
            memmove(text->data + at, text->data + at + 1, --text->size - at);
    }
}

static void check_both_paths(struct tw_chunk *chunk)
{
    struct tw_buffer fast = { 0 }, portable = { 0 };
    struct tw_batch batch = { 0 };
    struct tw_error err;

    assert_ok(tw_scanner_pad(&chunk->bytes, &err), &err);
    /* Of the exact size, so that a sanitizer sees any read past the padding. */
    chunk->bytes.capacity = chunk->bytes.size + TW_SCANNER_PADDING_BYTES;
    chunk->bytes.data = realloc(chunk->bytes.data, chunk->bytes.capacity);
    tw_json_events_parse(chunk, true, &batch);
    tw_test_describe_batch(&batch, &fast);
    tw_batch_clear(&batch);
    tw_json_events_parse_portably(chunk, true, &batch);
    tw_test_describe_batch(&batch, &portable);
    assert_true(batch.events.count > 0);
    tw_test_assert_same_description(&fast, &portable);
    tw_batch_free(&batch);
    tw_buffer_free(&fast);
    tw_buffer_free(&portable);
    tw_buffer_free(&chunk->bytes);
}

static void both_paths_give_the_same_batch_however_elements_are_damaged(void **unused)
{
    (void)unused;
    for (uint64_t round = 0, seed = 1; round < 40; round++) {
        struct tw_chunk chunk = { 0 };

        /* Sound forms are learned first, or damaged ones might take all the room. */
        for (uint64_t i = 0; i < 4000; i++)
            add_element(&chunk.bytes, &seed, round > 0 && i >= round % 2 * 100);
        check_both_paths(&chunk);
    }
}

static void both_paths_give_the_same_batch_wherever_the_text_ends(void **unused)
{
    (void)unused;
    for (size_t i = 0; i < USUAL_ELEMENTS; i++) {
        for (int size = 0; size <= (int)strlen(elements[i]); size++) {
            struct tw_chunk chunk = { 0 };

            tw_buffer_printf(&chunk.bytes, "%s,%s,%.*s", elements[i], elements[i], size,
                             elements[i]);
            check_both_paths(&chunk);
        }
    }
}

/* Whether, once it has seen the element, the fast path takes it a second time. */
static bool is_learned(const char *element)
{
    struct tw_batch batch = { 0 };
    struct tw_json_parser parser = { .batch = &batch };
    struct tw_json_fast_path *fast = tw_json_fast_path_create(&parser);
    struct tw_buffer text = { 0 };
    struct tw_error err;

    if (!fast)
        skip();
    tw_buffer_printf(&text, " %s %s", element, element);
    assert_ok(tw_scanner_pad(&text, &err), &err);
    struct tw_scanner scanner = tw_scanner_of(tw_buffer_str(&text));

    assert_true(tw_record_scan(&parser.record, &scanner));
    tw_json_add_record(&parser);
    if (batch.events.count > 1) { /* The first call on a GPU also names it. */
        tw_batch_clear(&batch);
        parser = (struct tw_json_parser){ &batch, parser.record, .key = parser.key,
                                          .text = parser.text, .named_gpu = parser.named_gpu };
        tw_json_add_record(&parser);
    }
    tw_json_fast_path_learn(fast, tw_str_between((const char *)text.data, scanner.at));
    tw_json_fast_path_take(fast, &scanner);
    bool took_it = scanner.at == scanner.end;

    assert_int_equal(batch.events.count, 1 + took_it);
    free(fast);
    tw_record_free(&parser.record);
    tw_buffer_free(&parser.key);
    tw_buffer_free(&parser.text);
    tw_batch_free(&batch);
    tw_buffer_free(&text);
    return took_it;
}

static void the_fast_path_takes_usual_elements_and_no_others(void **unused)
{
    (void)unused;
    for (size_t i = 0; i < TW_ARRAY_LEN(elements); i++)
        assert_int_equal(is_learned(elements[i]), i < USUAL_ELEMENTS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_paths_give_the_same_batch_however_elements_are_damaged),
        cmocka_unit_test(both_paths_give_the_same_batch_wherever_the_text_ends),
        cmocka_unit_test(the_fast_path_takes_usual_elements_and_no_others),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
