#include "analyses/callgraph/layout.h"

/* The tree of the paths that have a sum, by their place among the sums plus one; 0 is the root. */
struct links {
    uint32_t first_child, next_sibling;
};

static int by_weight_then_name(const void *left, const void *right)
{
    const struct tw_flame_box *a = left;
    const struct tw_flame_box *b = right;
    int order = TW_COMPARE(a->sum->total_ns, b->sum->total_ns);

    return order ? order : tw_str_compare(a->name, b->name);
}

static uint32_t place_of(const struct tw_sums *sums, uint32_t path)
{
    return path < sums->places.count ? sums->places.items[path] : 0;
}

/* Appends the boxes of the callees of `place` from `from_ns` on, and returns where they end.
 * Calls that overlap can outlast their caller; they are cut at `until_ns`, to keep rows in order.
 */
static int64_t add_callees(struct tw_flame_layout *layout, const struct tw_call_index *index,
                           const struct links *links, uint32_t place, int64_t from_ns,
                           int64_t until_ns)
{
    struct tw_flame_box *boxes = layout->boxes.items + layout->boxes.count;
    size_t count = 0;

    for (uint32_t child = links[place].first_child; child; child = links[child].next_sibling) {
        uint32_t path = layout->sums.keys.items[child - 1];

        boxes[count++] = (struct tw_flame_box){ .sum = &layout->sums.sums.items[child - 1],
                                                .path = path,
                                                .name = tw_names_text(
                                                    &index->names, index->paths.items[path].name) };
    }
    qsort(boxes, count, sizeof *boxes, by_weight_then_name);
    for (size_t i = 0; i < count && from_ns < until_ns; i++, layout->boxes.count++) {
        boxes[i].start_ns = from_ns;
        boxes[i].end_ns = from_ns =
            TW_MIN(tw_add_saturating(from_ns, boxes[i].sum->total_ns), until_ns);
    }
    return from_ns;
}

bool tw_flame_lay_out(struct tw_flame_layout *layout, const struct tw_call_index *index,
                      size_t first, size_t end, struct tw_range range, const atomic_bool *cancel,
                      struct tw_error *err)
{
    const struct tw_sums *sums = &layout->sums;

    tw_sums_clear(&layout->sums);
    layout->boxes.count = layout->row_ends.count = 0;
    if (!tw_call_index_sum(index, first, end, range, cancel, &layout->sums, err))
        return false;
    struct links *links = tw_alloc(sums->keys.count + 1, sizeof *links, err);
    bool ok = links && tw_array_reserve(&layout->boxes, sums->keys.count + 1);

    for (uint32_t place = 1; ok && place <= sums->keys.count; place++) {
        uint32_t parent = index->paths.items[sums->keys.items[place - 1]].parent;

        if (sums->sums.items[place - 1].total_ns <= 0 || (parent && !place_of(sums, parent)))
            continue;
        struct links *above = &links[parent ? place_of(sums, parent) : 0];

        links[place].next_sibling = above->first_child;
        above->first_child = place;
    }
    layout->weight_ns = ok ? add_callees(layout, index, links, 0, 0, TW_TIME_MAX) : 0;
    for (size_t at = 0; ok && at < layout->boxes.count;) {
        size_t row_end = layout->boxes.count;

        ok = tw_array_push(&layout->row_ends, row_end);
        for (; at < row_end; at++) {
            struct tw_flame_box *box = &layout->boxes.items[at];

            box->self_ns =
                box->end_ns - add_callees(layout, index, links, place_of(sums, box->path),
                                          box->start_ns, box->end_ns);
        }
    }
    free(links);
    return ok || tw_fail_memory(err);
}

void tw_flame_layout_free(struct tw_flame_layout *layout)
{
    free(layout->boxes.items);
    free(layout->row_ends.items);
    tw_sums_free(&layout->sums);
}

void tw_flame_row(const struct tw_flame_layout *layout, size_t depth, size_t *first, size_t *end)
{
    bool exists = depth < layout->row_ends.count;

    *first = exists && depth ? layout->row_ends.items[depth - 1] : 0;
    *end = exists ? layout->row_ends.items[depth] : 0;
}
