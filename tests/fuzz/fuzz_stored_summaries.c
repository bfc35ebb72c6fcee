/* Prefix sums of both kinds, with their Elias-Fano lists; and checkpoints. */
#include "storage/summaries/checkpoints.h"
#include "storage/summaries/prefix_sums.h"
#include "tests/fuzz/blocks.h"

enum { ITEMS = 1100, KEYS = 5, STEP_NS = 1000, END_NS = ITEMS * STEP_NS };

static tw_block_id sums_roots[2], checkpoints_root;

static bool write_summaries(struct tw_store *store, struct tw_error *err)
{
    struct tw_budget budget = { TW_MIB(1) };
    struct tw_prefix_sums_writer writer = { .store = store, .budget = &budget };
    struct tw_prefix_sums_builder ticks = { 0 };
    struct tw_prefix_sums_builder stretches = { 0 };
    struct tw_checkpoints_builder checkpoints = { .store = store };
    bool ok = true;

    tw_checkpoints_begin(&checkpoints, 0);
    for (int64_t ts_ns = STEP_NS; ok && ts_ns < END_NS; ts_ns += STEP_NS) {
        tw_prefix_sums_add(&writer, &ticks, (struct tw_prefix_sums_item){ ts_ns, 1 });
        tw_prefix_sums_add(&writer, &stretches,
                           (struct tw_prefix_sums_item){ ts_ns + tw_fuzz_random(9),
                                                         tw_fuzz_random(900), tw_fuzz_random(7) });
        tw_checkpoints_add(&checkpoints, tw_fuzz_random(KEYS), 1 + tw_fuzz_random(900), 12);
        if (tw_checkpoints_are_due(&checkpoints))
            ok = tw_checkpoints_note(&checkpoints, ts_ns + 1, err);
    }
    sums_roots[0] = tw_prefix_sums_finish(&writer, &ticks, TW_PREFIX_SUMS_INSTANTS);
    sums_roots[1] = tw_prefix_sums_finish(&writer, &stretches, TW_PREFIX_SUMS_STRETCHES);
    checkpoints_root = ok ? tw_checkpoints_finish(&checkpoints, END_NS, err) : TW_NO_BLOCK;
    ok = checkpoints_root && tw_prefix_sums_writer_check(&writer, err);
    tw_checkpoints_builder_free(&checkpoints);
    tw_prefix_sums_writer_free(&writer);
    return ok;
}

static bool read_sums(struct tw_store *store, tw_block_id root, struct tw_error *err)
{
    static const int64_t edges[] = { 0, 5000, 5500, END_NS / 3, END_NS - 9000, END_NS };
    double amounts[TW_ARRAY_LEN(edges) - 1] = { 0 };
    struct tw_prefix_sums_cursor cursor = { 0 };
    struct tw_prefix_sums_item item;
    uint64_t sum;
    bool ok = tw_prefix_sums_open(&cursor, (struct tw_cached_store){ store }, root, err) &&
              tw_prefix_sums_between(&cursor, edges, TW_ARRAY_LEN(amounts), amounts, err) &&
              tw_prefix_sums_seek(&cursor, END_NS * 9 / 10, &sum, err);
    enum tw_step step = ok ? TW_STEP_ITEM : TW_STEP_FAILED;

    while (step == TW_STEP_ITEM)
        step = tw_prefix_sums_next(&cursor, &item, err);
    tw_prefix_sums_cursor_free(&cursor);
    return step == TW_STEP_END;
}

static bool replay(void *context, int64_t from, int64_t to, struct tw_error *err)
{
    (void)context;
    (void)err;
    tw_require(from < to);
    return true;
}

static bool read_summaries(struct tw_store *store, struct tw_error *err)
{
    int64_t totals[KEYS] = { 0 };
    const struct tw_checkpoints_query query = { store, checkpoints_root, totals, KEYS, replay };

    return read_sums(store, sums_roots[0], err) && read_sums(store, sums_roots[1], err) &&
           tw_checkpoints_sum(&query, END_NS / 4, END_NS - 9000, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tw_fuzz_blocks(&(struct tw_stored_target){ write_summaries, read_summaries }, data, size);
    return 0;
}
