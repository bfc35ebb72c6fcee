/* Links, by either end, and their arrows. */
#include "storage/links/link_store.h"
#include "tests/fuzz/blocks.h"

enum { LINKS = 700, TRACKS = 5, STEP_NS = 1000, END_NS = (LINKS + 10) * STEP_NS };

static bool write_links(struct tw_store *store, struct tw_error *err)
{
    struct tw_budget budget = { TW_MIB(1) };
    struct tw_link_writer *writer = tw_link_writer_create(store, &budget, err);
    bool ok = writer;

    for (uint32_t i = 0; ok && i < LINKS; i++) {
        const int64_t effect_ns = (int64_t)(i + 10) * STEP_NS;
        const struct tw_stored_link link = {
            .ends = { { effect_ns - tw_fuzz_random(9 * STEP_NS), tw_fuzz_random(TRACKS), i % 3 },
                      { effect_ns, tw_fuzz_random(TRACKS), i % 4, .item = i } },
            .name = tw_fuzz_random(40),
        };

        ok = tw_link_writer_add(writer, &link, err);
    }
    ok = ok && tw_link_writer_finish(writer, err);
    tw_link_writer_destroy(writer);
    return ok;
}

static bool visit(void *context, const struct tw_stored_link *link)
{
    const struct tw_link_search *search = context;

    /* A cause is found by an index, which an edit can turn to another link. */
    if (search->side == TW_EFFECT)
        tw_require(link->ends[TW_EFFECT].track == search->track);
    return true;
}

static bool read_links(struct tw_store *store, struct tw_error *err)
{
    const struct tw_range range = { END_NS / 4, END_NS };
    struct tw_link_store links = { 0 };
    tw_arrow_list arrows = { 0 };
    bool ok = tw_link_store_open(&links, store, err) &&
              tw_arrows_query(&links.arrows, range, 20, &arrows, err);

    for (enum tw_link_side side = 0; ok && side < TW_LINK_SIDES; side++) {
        struct tw_link_search search = { side, 2, range, visit, &search };

        ok = tw_link_store_search(&links, &search, err);
    }
    free(arrows.items);
    tw_link_store_free(&links);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tw_fuzz_blocks(&(struct tw_stored_target){ write_links, read_links }, data, size);
    return 0;
}
