#include "analyses/spans/critical_path.h"

/* Children that were run in turn can seem to overlap a little: by less than this part of their
 * parent's time. */
enum { OVERLAP_PARTS = 100 };

struct walk {
    const struct tw_span *root;
    tw_span_steps *steps;
    tw_span_steps pending;  /* Spans on the path, with their parts of it, yet to be walked. */
    tw_span_steps children; /* These two are of the span in hand. */
    TW_ARRAY(int64_t) edges;
};

static int latest_end_first(const void *left, const void *right)
{
    const struct tw_span_step *a = left;
    const struct tw_span_step *b = right;

    if (a->range.end_ns != b->range.end_ns)
        return TW_COMPARE(b->range.end_ns, a->range.end_ns);
    return a->range.start_ns != b->range.start_ns ? TW_COMPARE(a->range.start_ns, b->range.start_ns)
                                                  : TW_COMPARE(a->span, b->span);
}

static int by_end(const void *left, const void *right)
{
    return latest_end_first(right, left);
}

static int by_time(const void *left, const void *right)
{
    return TW_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static bool list_children(struct walk *walk, struct tw_span_step parent)
{
    const struct tw_span *span = walk->root + parent.span;

    walk->children.count = walk->edges.count = 0;
    for (const struct tw_span *child = span + 1; child < span + span->size; child += child->size) {
        struct tw_span_step part = { tw_span_clip(child, parent.range),
                                     (uint32_t)(child - walk->root) };

        if (tw_span_is_awaited(child, span) && part.range.start_ns < part.range.end_ns &&
            !(tw_array_push(&walk->children, part) &&
              tw_array_push(&walk->edges, part.range.start_ns) &&
              tw_array_push(&walk->edges, part.range.end_ns)))
            return false;
    }
    tw_array_sort(&walk->children, latest_end_first);
    tw_array_sort(&walk->edges, by_time);
    return true;
}

static size_t count_edges_before(const struct walk *walk, int64_t ts_ns)
{
    size_t low = 0;

    for (size_t high = walk->edges.count; low < high;) {
        size_t middle = (low + high) / 2;

        if (walk->edges.items[middle] < ts_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Whether the child came before the one that begins at `next_ns`. If they overlap a little, no
 * other child may begin or end meanwhile. */
static bool precedes(const struct walk *walk, struct tw_range child, int64_t next_ns,
                     struct tw_range parent)
{
    return child.end_ns <= next_ns ||
           (child.start_ns < next_ns &&
            child.end_ns - next_ns <= (parent.end_ns - parent.start_ns - 1) / OVERLAP_PARTS &&
            count_edges_before(walk, child.end_ns + 1) - count_edges_before(walk, next_ns) == 2);
}

static bool add_step(struct walk *walk, uint32_t span, int64_t start_ns, int64_t end_ns)
{
    return start_ns >= end_ns ||
           tw_array_push(walk->steps, (struct tw_span_step){ { start_ns, end_ns }, span });
}

static bool walk_span(struct walk *walk, struct tw_span_step parent)
{
    int64_t at_ns = parent.range.end_ns;

    if (!list_children(walk, parent))
        return false;
    for (size_t i = 0; i < walk->children.count; i++) {
        struct tw_span_step child = walk->children.items[i];

        if (!precedes(walk, child.range, at_ns, parent.range))
            continue;
        child.range.end_ns = TW_MIN(child.range.end_ns, at_ns);
        if (!add_step(walk, parent.span, child.range.end_ns, at_ns) ||
            !tw_array_push(&walk->pending, child))
            return false;
        at_ns = child.range.start_ns;
    }
    return add_step(walk, parent.span, parent.range.start_ns, at_ns);
}

bool tw_span_critical_path(const struct tw_span *root, tw_span_steps *steps, struct tw_error *err)
{
    struct walk walk = { root, steps };

    steps->count = 0;
    bool ok = walk_span(&walk, (struct tw_span_step){ tw_span_range(root), 0 });

    while (ok && walk.pending.count)
        ok = walk_span(&walk, walk.pending.items[--walk.pending.count]);
    tw_array_sort(steps, by_end);
    free(walk.pending.items);
    free(walk.children.items);
    free(walk.edges.items);
    return ok || tw_fail_memory(err);
}
