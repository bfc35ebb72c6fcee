#include "analyses/callgraph/layout.h"

#include "analyses/callgraph/measures.h"
#include "analyses/callstack/flame_chart.h"

/* By place among the nodes plus one; 0 is the root. */
struct links {
    uint32_t first_child, next_sibling;
};

/* Until a box is placed, its `end_ns` is its weight. */
static int by_weight_then_name(const void *left, const void *right)
{
    const struct tw_flame_box *a = left;
    const struct tw_flame_box *b = right;
    int order = TW_COMPARE(a->end_ns, b->end_ns);

    return order ? order : tw_str_compare(a->name, b->name);
}

/* Appends the boxes of the callees of `place` from `from_ns` on, and returns where they end.
 * Callees that overlap each other can outweigh their caller: they shrink to end at `until_ns`. */
static int64_t add_callees(struct tw_flame_layout *layout, const struct links *links,
                           uint32_t place, int64_t from_ns, int64_t until_ns)
{
    struct tw_flame_box *boxes = layout->boxes.items + layout->boxes.count;
    const uint64_t room_ns = (uint64_t)(until_ns - from_ns);
    tw_u128 all_ns = 0;
    size_t count = 0;

    for (uint32_t child = links[place].first_child; child; child = links[child].next_sibling) {
        const struct tw_flame_node *node = &layout->nodes.items[child - 1];

        all_ns += (uint64_t)node->weight_ns;
        boxes[count++] = (struct tw_flame_box){ .end_ns = node->weight_ns,
                                                .name = node->name,
                                                .node = child - 1 };
    }
    qsort(boxes, count, sizeof *boxes, by_weight_then_name);
    for (size_t i = 0; i < count && from_ns < until_ns; i++, layout->boxes.count++) {
        int64_t width_ns = boxes[i].end_ns;

        if (all_ns > room_ns)
            width_ns = TW_MAX((int64_t)((tw_u128)width_ns * room_ns / all_ns), 1);
        boxes[i].start_ns = from_ns;
        boxes[i].end_ns = from_ns = TW_MIN(from_ns + width_ns, until_ns);
    }
    return from_ns;
}

bool tw_flame_lay_out(struct tw_flame_layout *layout, struct tw_error *err)
{
    struct links *links = tw_alloc(layout->nodes.count + 1, sizeof *links, err);
    bool ok = links && tw_array_reserve(&layout->boxes, layout->nodes.count + 1);

    layout->boxes.count = layout->row_ends.count = 0;
    for (uint32_t place = 1; ok && place <= layout->nodes.count; place++) {
        const struct tw_flame_node *node = &layout->nodes.items[place - 1];

        if (node->weight_ns > 0) {
            links[place].next_sibling = links[node->parent].first_child;
            links[node->parent].first_child = place;
        }
    }
    layout->weight_ns = ok ? add_callees(layout, links, 0, 0, TW_TIME_MAX) : 0;
    for (size_t at = 0; ok && at < layout->boxes.count;) {
        size_t row_end = layout->boxes.count;

        ok = tw_array_push(&layout->row_ends, row_end);
        for (; at < row_end; at++) {
            struct tw_flame_box *box = &layout->boxes.items[at];

            add_callees(layout, links, box->node + 1, box->start_ns, box->end_ns);
        }
    }
    free(links);
    return ok || tw_fail_memory(err);
}

void tw_flame_layout_free(struct tw_flame_layout *layout)
{
    free(layout->nodes.items);
    free(layout->boxes.items);
    free(layout->row_ends.items);
    tw_buffer_free(&layout->label);
}

/* Where a row lies in `boxes`; it is empty below the deepest. */
struct row {
    size_t first, end;
};

static struct row row_at(const struct tw_flame_layout *layout, size_t depth)
{
    if (depth >= layout->row_ends.count)
        return (struct row){ 0, 0 };
    return (struct row){ depth ? layout->row_ends.items[depth - 1] : 0,
                         layout->row_ends.items[depth] };
}

static struct tw_look look_of(struct tw_flame_layout *layout, const struct tw_flame_box *box)
{
    const struct tw_flame_node *node = &layout->nodes.items[box->node];
    struct tw_look look = { node->style ? node->style : tw_flame_style(box->name), box->name };

    if (layout->unit == TW_UNIT_NS)
        return look;
    tw_buffer_clear(&layout->label);
    tw_buffer_printf(&layout->label, "%.*s (%s)", TW_STR_ARG(box->name),
                     tw_weight_text((double)node->weight_ns, layout->measure, layout->unit).text);
    if (!layout->label.failed)
        look.label = tw_buffer_str(&layout->label);
    return look;
}

/* Sends, or without a sink only counts, the boxes and the gaps between them from `min_tier` up. */
static size_t send_boxes(struct tw_flame_layout *layout, struct row row, struct tw_range range,
                         unsigned min_tier, struct tw_sink *sink)
{
    size_t count = 0;

    for (int64_t at_ns = 0, until_ns; at_ns < layout->weight_ns && at_ns <= range.end_ns;
         at_ns = until_ns) {
        const struct tw_flame_box *box =
            row.first < row.end ? &layout->boxes.items[row.first] : NULL;
        bool is_gap = !box || at_ns < box->start_ns;

        until_ns = !box ? layout->weight_ns : is_gap ? box->start_ns : box->end_ns;
        row.first += !is_gap;
        if (until_ns <= range.start_ns || tw_tier(at_ns, until_ns) < min_tier)
            continue;
        count++;
        if (sink) {
            struct tw_look look = is_gap ? (struct tw_look){ 0 } : look_of(layout, box);

            sink->state(sink, at_ns, until_ns, &look);
        }
    }
    return count;
}

void tw_flame_send_row(struct tw_flame_layout *layout, uint32_t entry, size_t depth,
                       struct tw_window window, struct tw_sink *sink)
{
    struct row row = row_at(layout, depth);
    bool all_fit =
        window.is_exhaustive || send_boxes(layout, row, window.range, 1, NULL) <= window.samples;

    sink->row(sink, entry);
    send_boxes(layout, row, window.range,
               all_fit ? 1 : tw_tier_for_samples(window.range, window.samples), sink);
}

const struct tw_flame_box *tw_flame_box_at(const struct tw_flame_layout *layout, size_t depth,
                                           int64_t at_ns)
{
    for (struct row row = row_at(layout, depth); row.first < row.end; row.first++) {
        const struct tw_flame_box *box = &layout->boxes.items[row.first];

        if (box->start_ns <= at_ns && at_ns < box->end_ns)
            return box;
    }
    return NULL;
}
