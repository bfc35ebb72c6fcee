/* A list of segments with its sums, and the segment index over it. */
#include "storage/segments/segment_index.h"
#include "storage/store/part.h"
#include "tests/fuzz/blocks.h"

enum { SEGMENTS = 20000, KEYS = 3, STEP_NS = 10, LONGEST_NS = 600, END_NS = SEGMENTS * STEP_NS };

static const struct tw_segment_list *only_list(const void *list, size_t number)
{
    (void)number;
    return list;
}

static struct tw_segment_list_set set_of(struct tw_store *store, const struct tw_segment_list *list)
{
    return (struct tw_segment_list_set){ .store = store,
                                         .list_count = 1,
                                         .stored_key_limit = KEYS,
                                         .key_limit = KEYS,
                                         .longest_ns = LONGEST_NS,
                                         .context = list,
                                         .list = only_list };
}

static bool write_segments(struct tw_store *store, struct tw_error *err)
{
    struct tw_segment_list_writer *writer = tw_segment_list_writer_create(store, NULL, err);
    struct tw_segment_list list = { 0 };
    const struct tw_segment_list_set set = set_of(store, &list);
    struct tw_buffer bytes = { 0 };
    bool ok = writer;

    for (int64_t start_ns = 0; ok && start_ns < END_NS; start_ns += STEP_NS) {
        const struct tw_segment segment = { start_ns,
                                            start_ns + LONGEST_NS / (1 + tw_fuzz_random(8)),
                                            tw_fuzz_random(KEYS), tw_fuzz_random(4),
                                            tw_fuzz_random(100) };

        ok = tw_segment_list_add(writer, &segment, err);
    }
    ok = ok && tw_segment_list_finish(writer, &list, err);
    tw_segment_list_encode(&list, &bytes);
    ok = ok && tw_store_put(store, "list", &bytes, err) &&
         tw_segment_index_build(&set, store, "index", 1, NULL, err);
    tw_buffer_free(&bytes);
    tw_segment_list_writer_destroy(writer);
    return ok;
}

static bool decode_list(void *list, struct tw_decoder *in)
{
    *(struct tw_segment_list *)list = tw_segment_list_decode(in);
    return true;
}

static bool read_segments(struct tw_store *store, struct tw_error *err)
{
    const struct tw_range range = { -1, END_NS - 1000 };
    const struct tw_segment_list_query query = { store, range, TW_EDGES_CLIPPED, KEYS };
    struct tw_segment_list list;
    const struct tw_segment_list_set set = set_of(store, &list);
    struct tw_segment_index index = { 0 };
    struct tw_segment_index_cursor cursor = { .index = &index };
    const struct tw_segment *segment;
    struct tw_sums sums = { 0 };
    bool ok = tw_part_load(store, "list", decode_list, &list, err) &&
              tw_segment_list_sum(&list, &query, &sums, err) &&
              tw_segment_index_open(&index, &set, store, "index", err) &&
              tw_segment_index_sum(&index, range, NULL, &sums, err) &&
              tw_segment_index_seek_time(&cursor, range.end_ns, err) &&
              tw_segment_index_next(&cursor, &segment, err) != TW_STEP_FAILED;

    for (size_t i = 0; i < sums.keys.count; i++)
        tw_require(sums.keys.items[i] < KEYS);
    tw_sums_free(&sums);
    tw_segment_index_cursor_free(&cursor);
    tw_segment_index_free(&index);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tw_fuzz_blocks(&(struct tw_stored_target){ write_segments, read_segments }, data, size);
    return 0;
}
