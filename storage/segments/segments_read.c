#include "base/vectors.h"
#include "storage/segments/segments_format.h"
#include "storage/store/block_cache.h"

struct walk {
    struct tw_store *store;
    size_t key_limit;
    struct tw_segment_scan *scan;
    struct tw_sums *sums; /* If set, it takes the summaries that lie within the range. */
    const struct tw_segment_list_set *set;
    size_t list_number;
    struct tw_buffer blocks[TW_SEGMENT_LIST_MAX_LEVELS]; /* From the root down. */
    struct tw_segment leaf[TW_LEAF_SEGMENTS];
};

static inline bool is_in_gap(const struct tw_segment_scan *scan, struct tw_range starts)
{
    return starts.start_ns >= scan->gap_start_ns && starts.end_ns < scan->gap_end_ns;
}

static inline bool may_be_wanted(const struct tw_segment_scan *scan, struct tw_range starts,
                                 int64_t last_end_ns)
{
    starts.start_ns = TW_MAX(starts.start_ns, scan->first_start_ns);
    starts.end_ns = TW_MIN(starts.end_ns, scan->range.end_ns);
    return starts.start_ns <= starts.end_ns && last_end_ns >= scan->range.start_ns &&
           !is_in_gap(scan, starts);
}

/* Decodes the times of the segments that the scan wants into `walk->leaf`, and their indexes in the
 * block into `places`. Returns how many there are. */
static size_t decode_times(struct walk *walk, struct tw_decoder *in, size_t count, uint16_t *places)
{
    const struct tw_segment_scan wanted = *walk->scan;
    const uint64_t by_end_mask = tw_decode_byte(in) ? UINT64_MAX : 0;
    int64_t time_ns = tw_decode_signed(in);
    uint64_t steps[TW_LEAF_SEGMENTS], lengths[TW_LEAF_SEGMENTS];
    size_t kept = 0;

    tw_unpack_wide(in, steps, count);
    tw_unpack_wide(in, lengths, count);
    for (size_t i = 0; i < count; i++) {
        time_ns = tw_advance(time_ns, steps[i]);
        int64_t start_ns = tw_advance(time_ns, 0 - (lengths[i] & by_end_mask));
        int64_t end_ns = tw_advance(start_ns, lengths[i]);

        if (may_be_wanted(&wanted, (struct tw_range){ start_ns, start_ns }, end_ns)) {
            walk->leaf[kept].start_ns = start_ns;
            walk->leaf[kept].end_ns = end_ns;
            places[kept++] = (uint16_t)i;
        }
    }
    return kept;
}

/* Keeps the segments that the scan wants, and returns how many they are. */
TW_CLONED static size_t decode_leaf(struct walk *walk, struct tw_decoder *in)
{
    const size_t count = tw_decode_below(in, TW_LEAF_SEGMENTS + 1);
    uint64_t values[TW_LEAF_SEGMENTS];
    uint32_t keys[TW_LEAF_SEGMENTS], owners[TW_LEAF_SEGMENTS];
    uint16_t places[TW_LEAF_SEGMENTS];
    const size_t kept = decode_times(walk, in, count, places);

    if (!kept) {
        tw_decode_bytes(in, tw_decoder_left(in));
        return 0;
    }
    tw_unpack(in, keys, count);
    tw_unpack(in, owners, count);
    tw_unpack_wide(in, values, count);
    if (in->failed || tw_decoder_left(in) || tw_highest_of(keys, count) >= walk->key_limit) {
        tw_decoder_fail(in);
        return 0;
    }
    for (size_t i = 0; i < kept; i++) {
        walk->leaf[i].key = keys[places[i]];
        walk->leaf[i].owner = owners[places[i]];
        walk->leaf[i].value = (int64_t)values[places[i]];
    }
    return kept;
}

static bool visit_leaf(struct walk *walk, struct tw_decoder *in, struct tw_error *err)
{
    size_t count = decode_leaf(walk, in);

    if (walk->set && walk->set->translate)
        walk->set->translate(walk->set->context, walk->list_number, walk->leaf, count);
    return !count || walk->scan->take(walk->scan, walk->leaf, count, err);
}

static bool visit(struct walk *walk, const struct tw_segment_list *list, size_t depth,
                  struct tw_error *err)
{
    const struct tw_range range = walk->scan->range;
    struct tw_buffer *block = &walk->blocks[depth];

    if (!list->count ||
        !may_be_wanted(walk->scan, (struct tw_range){ list->span.start_ns, list->last_start_ns },
                       list->span.end_ns))
        return true;
    bool summarised = walk->sums && list->summary && list->span.start_ns >= range.start_ns &&
                      list->span.end_ns <= range.end_ns;
    struct tw_cached_store source = { walk->store, walk->set ? walk->set->cache_serial : 0 };

    if (!tw_go_on(walk->scan->cancel, err) ||
        !tw_cached_read(source, summarised ? list->summary : list->block, block, err))
        return false;
    struct tw_decoder in = tw_buffer_decoder(block);

    if (summarised) {
        tw_sums_decode(walk->sums, &in, walk->key_limit);
    } else if (tw_decode_byte(&in) == 0) {
        walk->scan->read_count += list->count;
        if (!visit_leaf(walk, &in, err))
            return false;
    } else if (depth + 1 == TW_SEGMENT_LIST_MAX_LEVELS) {
        tw_decoder_fail(&in);
    }
    while (tw_decoder_left(&in)) {
        struct tw_segment_list child = tw_segment_list_decode(&in);

        if (!in.failed && !visit(walk, &child, depth + 1, err))
            return false;
    }
    return tw_store_check_decoded(walk->store, &in, err);
}

/* It does not clear `walk->leaf`, which would cost more than reading a short list. */
static void begin_walk(struct walk *walk, struct tw_store *store, size_t key_limit,
                       struct tw_segment_scan *scan)
{
    memset(walk, 0, offsetof(struct walk, leaf));
    walk->store = store;
    walk->key_limit = key_limit;
    walk->scan = scan;
}

static void end_walk(struct walk *walk)
{
    for (size_t i = 0; i < TW_SEGMENT_LIST_MAX_LEVELS; i++)
        tw_buffer_free(&walk->blocks[i]);
}

bool tw_segment_list_set_scan(const struct tw_segment_list_set *set, struct tw_segment_scan *scan,
                              struct tw_error *err)
{
    struct walk walk;
    bool ok = true;

    begin_walk(&walk, set->store, set->stored_key_limit, scan);
    walk.set = set;
    for (; ok && walk.list_number < set->list_count; walk.list_number++)
        ok = visit(&walk, set->list(set->context, walk.list_number), 0, err);
    end_walk(&walk);
    return ok;
}

static bool sum_clipped(struct tw_segment_scan *scan, const struct tw_segment *segments,
                        size_t count, struct tw_error *err)
{
    (void)err;
    for (const struct tw_segment *segment = segments; segment < segments + count; segment++)
        tw_sums_add_clipped(scan->context, segment, scan->range);
    return true;
}

static bool sum_weighted(struct tw_segment_scan *scan, const struct tw_segment *segments,
                         size_t count, struct tw_error *err)
{
    (void)err;
    for (const struct tw_segment *each = segments; each < segments + count; each++)
        tw_sums_add_one(scan->context, each->key, (struct tw_range){ 0, each->value });
    return true;
}

bool tw_sums_take_segments(struct tw_segment_scan *scan, const struct tw_segment *segments,
                           size_t count, struct tw_error *err)
{
    (void)err;
    for (const struct tw_segment *each = segments; each < segments + count; each++)
        tw_sums_add_one(scan->context, each->key,
                        (struct tw_range){ each->start_ns, each->end_ns });
    return true;
}

bool tw_segment_list_sum(const struct tw_segment_list *list,
                         const struct tw_segment_list_query *query, struct tw_sums *sums,
                         struct tw_error *err)
{
    struct tw_segment_scan scan = { query->range, INT64_MIN, query->cancel,
                                    query->edges == TW_EDGES_CLIPPED    ? sum_clipped
                                    : query->edges == TW_EDGES_WEIGHTED ? sum_weighted
                                                                        : tw_sums_take_segments,
                                    sums };
    struct walk walk;

    begin_walk(&walk, query->store, query->key_limit, &scan);
    walk.sums = sums;
    bool ok = visit(&walk, list, 0, err);

    end_walk(&walk);
    return ok && (!sums->failed || tw_fail_memory(err));
}
