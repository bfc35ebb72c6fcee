/* A chart of an arbitrary state system, and the storing of losses that overlap. */
#include "analyses/common/views/state_chart.h"
#include "analyses/events/analysis.h"
#include "storage/state/state_builder.h"
#include "tests/unit/support.h"

struct record {
    struct tw_sink sink;
    struct tw_buffer text;
};

static void note_entry(struct tw_sink *sink, const struct tw_entry *entry)
{
    tw_buffer_printf(&((struct record *)sink)->text, "%d<%d %.*s%s; ", entry->id, entry->parent,
                     TW_STR_ARG(entry->labels[0]), entry->has_data ? "*" : "");
}

static void note_series(struct tw_sink *sink, const struct tw_xy_series *series)
{
    struct tw_buffer *text = &((struct record *)sink)->text;

    tw_buffer_printf(text, "%.*s:", TW_STR_ARG(series->name));
    for (size_t i = 0; i < series->count; i++)
        tw_buffer_printf(text, " %g", series->y[i]);
}

static struct tw_state *make_state(struct tw_store *store)
{
    struct tw_budget budget = { .limit_bytes = TW_MIB(1) };
    struct tw_error err;
    struct tw_state_builder *builder = tw_state_builder_create(store, &budget, &err);

    assert_ok(builder, &err);
    tw_attr mixed = tw_state_path(builder, TW_ROOT_ATTR, "disks/sda");
    tw_attr words = tw_state_path(builder, TW_ROOT_ATTR, "owners/sda");
    struct tw_value word = TW_STRING(tw_names_printf(tw_state_builder_names(builder), "off"));

    tw_state_set(builder, words, 0, word, TW_NO_DETAIL);
    tw_state_set(builder, mixed, 5, TW_REAL(2.5), TW_NO_DETAIL);
    tw_state_set(builder, mixed, 20, word, TW_NO_DETAIL);
    tw_state_set(builder, mixed, 21, TW_INTEGER(-9), TW_NO_DETAIL);
    tw_state_set(builder, mixed, 22, TW_INTEGER(4), TW_NO_DETAIL);
    tw_state_set(builder, mixed, 45, TW_NULL, TW_NO_DETAIL);
    assert_ok(tw_state_close(builder, (struct tw_range){ 0, 50 }, &err), &err);
    tw_state_builder_destroy(builder);
    struct tw_state *state = tw_state_open(store, &err);

    assert_ok(state, &err);
    return state;
}

static void any_state_system_charts_the_attributes_that_hold_numbers(void **unused)
{
    static const int64_t instants[] = { 0, 10, 20, 30, 40, 50 };
    static const uint32_t entries[] = { 0, 1, 2, 3, 4, 5 };
    struct tw_sampling sampling = { .instants = instants, .count = TW_ARRAY_LEN(instants) };
    struct record record = { { .entry = note_entry, .series = note_series } };
    struct tw_view view = { .trace_name = "t", .id_limit = 100 };
    struct tw_error err;
    struct tw_store *store = tw_store_create(tw_test_path("state").text, NULL, &err);

    (void)unused;
    assert_ok(store, &err);
    struct tw_state *state = make_state(store);

    assert_ok(tw_peaks_write(store, state, NULL, NULL, &err), &err);
    struct tw_peaks *peaks = tw_peaks_open(store, state, &err);
    struct tw_state_chart chart = { .peaks = peaks };

    assert_ok(peaks && tw_state_chart_tree(&chart, &view, &record.sink, &err) &&
                  tw_state_chart_series(&chart, &view, entries, TW_ARRAY_LEN(entries), &sampling,
                                        &record.sink, &err),
              &err);
    assert_string_equal(record.text.data, "1<0 disks; 2<1 sda*; t/disks/sda: 0 2.5 0 -9 4 0");
    view.id_limit = 4;
    assert_false(tw_state_chart_tree(&chart, &view, &record.sink, &err));
    assert_int_equal(err.code, TW_ERR_LIMIT);
    tw_buffer_free(&record.text);
    tw_peaks_destroy(peaks);
    tw_state_destroy(state);
    tw_store_close(store);
}

/* Loss i begins at 10 * i, and lost i + 1 events. Returns those that touch `range`. */
static tw_arrow_list store_losses(int count, int64_t (*length_of)(int), struct tw_range range)
{
    const struct tw_analysis_class *analysis = &tw_events_analysis;
    struct tw_budget budget = { .limit_bytes = TW_MIB(1) };
    struct tw_error err;
    struct tw_build build = { tw_store_create(tw_test_path("losses").text, NULL, &err), &budget };
    struct tw_batch batch = { 0 };
    tw_arrow_list found = { 0 };

    for (int i = 0; i < count; i++) {
        struct tw_event *event = tw_batch_add(&batch, 10 * i, TW_NO_NAME);

        event->kind = TW_EVENT_LOST;
        event->flags = TW_EVENT_DERIVED;
        event->lost.count = i + 1;
        event->lost.duration_ns = length_of(i);
    }
    assert_ok(build.store, &err);
    void *builder = analysis->begin(&build, &err);

    assert_ok(builder && analysis->consume(builder, &(struct tw_feed){ .batch = &batch }, &err) &&
                  analysis->finish(builder, (struct tw_range){ 0, 10 * count }, &err),
              &err);
    analysis->discard(builder);
    struct tw_events_result *result = analysis->open(build.store, NULL, &err);

    assert_ok(result && tw_arrows_query(&result->losses, range, 10000, &found, &err), &err);
    analysis->close(result);
    tw_batch_free(&batch);
    tw_store_close(build.store);
    return found;
}

static int64_t varied_length(int i)
{
    return i * 37 % 400;
}

static void losses_that_overlap_keep_their_own_times(void **unused)
{
    struct tw_range range = { 5000, 6000 };
    tw_arrow_list found = store_losses(2000, varied_length, range);
    size_t expected = 0;

    (void)unused;
    for (int i = 0; i < 2000; i++)
        expected += 10 * i <= range.end_ns && 10 * i + varied_length(i) >= range.start_ns;
    assert_int_equal(found.count, expected);
    for (size_t i = 0; i < found.count; i++) {
        struct tw_loss loss = tw_loss_unpack(found.items[i]);

        assert_int_equal(loss.times.start_ns, 10 * (loss.count - 1));
        assert_int_equal(loss.times.end_ns - loss.times.start_ns,
                         varied_length((int)loss.count - 1));
        assert_int_equal(loss.cpu, TW_NO_CPU);
    }
    free(found.items);
}

static int64_t nested_length(int i)
{
    return i ? 1000000 - 20 * i : INT64_MAX;
}

static void thousands_of_losses_open_at_once_are_all_kept(void **unused)
{
    tw_arrow_list found = store_losses(3000, nested_length, (struct tw_range){ 50000, 50000 });

    (void)unused;
    assert_int_equal(found.count, 3000);
    free(found.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_state_system_charts_the_attributes_that_hold_numbers),
        cmocka_unit_test(losses_that_overlap_keep_their_own_times),
        cmocka_unit_test(thousands_of_losses_open_at_once_are_all_kept),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
