/* A state system, with its tree, its series and their peaks; and arrows. */
#include "storage/series/arrows.h"
#include "storage/state/state_builder.h"
#include "storage/summaries/peaks.h"
#include "tests/fuzz/blocks.h"

enum { CHANGES = 900, STEP_NS = 1000, END_NS = CHANGES * STEP_NS };

static bool write_peaks(struct tw_store *store, struct tw_error *err)
{
    struct tw_state *state = tw_state_open(store, err);
    bool ok = state && tw_peaks_write(store, state, NULL, NULL, err);

    tw_state_destroy(state);
    return ok;
}

static bool write_state(struct tw_store *store, struct tw_error *err)
{
    struct tw_budget budget = { TW_MIB(1) };
    struct tw_arrows_builder arrows = { .writer = { .store = store, .budget = &budget } };
    struct tw_state_builder *state = tw_state_builder_create(store, &budget, err);

    if (!state)
        return false;
    tw_attr counter = tw_state_path(state, TW_ROOT_ATTR, "Counters/1");
    tw_attr status = tw_state_path(state, TW_ROOT_ATTR, "Threads/1");
    tw_name name = tw_names_intern(tw_state_builder_names(state), TW_STR("running"));

    tw_state_describe(state, status, "name", TW_STRING(name));
    for (uint32_t i = 0; i < CHANGES; i++) {
        int64_t ts_ns = (int64_t)i * STEP_NS + tw_fuzz_random(STEP_NS);

        tw_state_set(state, counter, ts_ns, i % 9 ? TW_INTEGER(tw_fuzz_random(99)) : TW_REAL(0.5),
                     TW_NO_DETAIL);
        if (i % 200 == 0)
            tw_state_set(state, status, ts_ns, TW_STRING(name), (struct tw_detail){ i, 2 });
        if (i % 20 == 1)
            tw_arrows_add(&arrows, (struct tw_arrow){ ts_ns - i, ts_ns, counter, status });
    }
    bool ok = tw_arrows_finish(&arrows, "arrows", err) &&
              tw_state_close(state, (struct tw_range){ 0, END_NS }, err);

    tw_arrows_builder_free(&arrows);
    tw_state_builder_destroy(state);
    return ok && write_peaks(store, err);
}

static bool read_attribute(const struct tw_state *state, const struct tw_peaks *peaks, tw_attr attr,
                           struct tw_error *err)
{
    static const int64_t edges[] = { 0, END_NS / 9, END_NS };
    const struct tw_numeric_attr *numeric = tw_peaks_find(peaks, attr);
    struct tw_swing swings[TW_ARRAY_LEN(edges) - 1];
    struct tw_interval interval;
    tw_interval_list row = { 0 };
    struct tw_buffer text = { 0 };
    bool ok =
        tw_state_at(state, attr, END_NS / 2, &interval, err) &&
        tw_state_starts(state, attr, (struct tw_range){ 0, END_NS / 9 }, 200, &row, err) &&
        tw_state_row(state, attr, tw_state_span(state), 8, &row, err) &&
        (!numeric || tw_peaks_sample(peaks, numeric, edges, TW_ARRAY_LEN(swings), swings, err));

    tw_buffer_add_str(&text, tw_state_name(state, attr));
    tw_state_format(state, tw_state_fact(state, attr, "name"), &text);
    for (size_t i = 0; ok && i < row.count; i++)
        tw_state_format(state, row.items[i].value, &text);
    tw_buffer_free(&text);
    free(row.items);
    return ok;
}

static bool read_state(struct tw_store *store, struct tw_error *err)
{
    struct tw_state *state = tw_state_open(store, err);
    struct tw_peaks *peaks = state ? tw_peaks_open(store, state, err) : NULL;
    struct tw_arrows arrows;
    tw_arrow_list found = { 0 };
    tw_attrs attrs = { 0 };
    bool ok = peaks && tw_state_match(state, TW_ROOT_ATTR, "*/*", &attrs);

    for (size_t i = 0; ok && i < attrs.count; i++)
        ok = read_attribute(state, peaks, attrs.items[i], err);
    ok = ok && tw_arrows_open(&arrows, store, "arrows", err) &&
         tw_arrows_query(&arrows, (struct tw_range){ 0, END_NS }, 10, &found, err);
    free(found.items);
    free(attrs.items);
    tw_peaks_destroy(peaks);
    tw_state_destroy(state);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tw_fuzz_blocks(&(struct tw_stored_target){ write_state, read_state }, data, size);
    return 0;
}
