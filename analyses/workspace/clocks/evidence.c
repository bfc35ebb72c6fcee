#include "analyses/workspace/clocks/evidence.h"

/* The hull of millions of real packets has a few dozen points. */
enum { MAX_HULL_POINTS = 1024, MAX_SAMPLE_POINTS = 256 };

static int by_own_time(const void *left, const void *right)
{
    const struct tw_clock_point *a = left;
    const struct tw_clock_point *b = right;

    return a->own_ns != b->own_ns ? TW_COMPARE(a->own_ns, b->own_ns)
                                  : TW_COMPARE(a->other_ns, b->other_ns);
}

/* 1 if the way from `a` through `b` to `c` turns left, -1 if right, and 0 if it is straight. */
static int turn(struct tw_clock_point a, struct tw_clock_point b, struct tw_clock_point c)
{
    tw_i128 left = (tw_i128)(b.own_ns - a.own_ns) * (c.other_ns - a.other_ns);
    tw_i128 right = (tw_i128)(b.other_ns - a.other_ns) * (c.own_ns - a.own_ns);

    return TW_COMPARE(left, right);
}

static void keep_every_other(tw_clock_points *points)
{
    points->count = (points->count + 1) / 2;
    for (size_t i = 0; i < points->count; i++)
        points->items[i] = points->items[2 * i];
}

/* Andrew's monotone chain. The map passes below the points whose own event is the first, so those
 * keep their lower hull, and the others their upper. */
static void reduce_to_hull(tw_clock_points *points, enum tw_relation relation)
{
    struct tw_clock_point *hull = points->items;
    int outward = relation == TW_OWN_FIRST ? 1 : -1;
    size_t count = 0;

    tw_array_sort(points, by_own_time);
    for (size_t i = 0; i < points->count; i++) {
        struct tw_clock_point point = points->items[i];

        if (count && hull[count - 1].own_ns == point.own_ns) {
            if (relation == TW_OWN_FIRST)
                continue;
            count--;
        }
        while (count > 1 && turn(hull[count - 2], hull[count - 1], point) != outward)
            count--;
        hull[count++] = point;
    }
    points->count = count;
    if (count > MAX_HULL_POINTS)
        keep_every_other(points);
}

static bool add_to_hull(struct tw_point_summary *summary, enum tw_relation relation,
                        struct tw_clock_point point)
{
    if (summary->hull.count == 2 * (size_t)MAX_HULL_POINTS)
        reduce_to_hull(&summary->hull, relation);
    return tw_array_push(&summary->hull, point);
}

static bool add_point(struct tw_point_summary *summary, enum tw_relation relation,
                      struct tw_clock_point point)
{
    bool is_sampled = !(summary->count++ & ((UINT64_C(1) << summary->halvings) - 1));

    if (is_sampled && summary->sample.count == MAX_SAMPLE_POINTS) {
        keep_every_other(&summary->sample);
        summary->halvings++;
    }
    return (!is_sampled || tw_array_push(&summary->sample, point)) &&
           (relation == TW_TOGETHER || add_to_hull(summary, relation, point));
}

static enum tw_relation mirrored(enum tw_relation relation)
{
    return relation == TW_TOGETHER    ? relation
           : relation == TW_OWN_FIRST ? TW_OTHER_FIRST
                                      : TW_OWN_FIRST;
}

static bool record(struct tw_clock_evidence *evidence, enum tw_relation relation,
                   struct tw_moment own, struct tw_moment other)
{
    uint64_t traces = (uint64_t)own.trace << 32 | other.trace;
    uint32_t place = tw_map_get(&evidence->places, (uintptr_t)evidence->aligner, traces);

    if (!place) {
        place = (uint32_t)evidence->pairs.count + 1;
        if (!tw_array_push(&evidence->pairs, (struct tw_pair_evidence){ evidence->aligner,
                                                                        own.trace, other.trace }) ||
            !tw_map_put(&evidence->places, (uintptr_t)evidence->aligner, traces, place))
            return false;
    }
    return add_point(
        &evidence->pairs.items[place - 1].of[relation], relation,
        (struct tw_clock_point){ tw_time_clamp(own.ts_ns), tw_time_clamp(other.ts_ns) });
}

static void add(struct tw_clock_evidence *evidence, enum tw_relation relation, struct tw_moment one,
                struct tw_moment other)
{
    if (one.trace > other.trace)
        evidence->failed |= !record(evidence, relation, one, other);
    else if (one.trace < other.trace)
        evidence->failed |= !record(evidence, mirrored(relation), other, one);
}

void tw_evidence_precedes(struct tw_clock_evidence *evidence, struct tw_moment cause,
                          struct tw_moment effect)
{
    add(evidence, TW_OWN_FIRST, cause, effect);
}

void tw_evidence_coincides(struct tw_clock_evidence *evidence, struct tw_moment one,
                           struct tw_moment other)
{
    add(evidence, TW_TOGETHER, one, other);
}

void tw_pair_evidence_free(struct tw_pair_evidence *pair)
{
    for (size_t i = 0; i < TW_RELATION_COUNT; i++) {
        free(pair->of[i].hull.items);
        free(pair->of[i].sample.items);
    }
}

void tw_clock_evidence_free(struct tw_clock_evidence *evidence)
{
    for (size_t i = 0; i < evidence->pairs.count; i++)
        tw_pair_evidence_free(&evidence->pairs.items[i]);
    free(evidence->pairs.items);
    tw_map_free(&evidence->places);
}

void tw_pair_evidence_finish(struct tw_pair_evidence *pair)
{
    reduce_to_hull(&pair->of[TW_OWN_FIRST].hull, TW_OWN_FIRST);
    reduce_to_hull(&pair->of[TW_OTHER_FIRST].hull, TW_OTHER_FIRST);
}

static struct tw_clock_point seen_from(struct tw_clock_point point, bool is_mirrored,
                                       const struct tw_clock_map *map)
{
    return (struct tw_clock_point){ is_mirrored ? point.other_ns : point.own_ns,
                                    tw_clock_to_axis(map,
                                                     is_mirrored ? point.own_ns : point.other_ns) };
}

bool tw_pair_evidence_pool(struct tw_pair_evidence *pool, const struct tw_pair_evidence *pair,
                           size_t own, const struct tw_clock_map *map)
{
    bool is_mirrored = own != pair->own;
    bool ok = true;

    for (enum tw_relation relation = 0; relation < TW_RELATION_COUNT; relation++) {
        const struct tw_point_summary *from =
            &pair->of[is_mirrored ? mirrored(relation) : relation];
        struct tw_point_summary *to = &pool->of[relation];

        to->count += from->count;
        for (size_t i = 0; ok && i < from->hull.count; i++)
            ok = add_to_hull(to, relation, seen_from(from->hull.items[i], is_mirrored, map));
        for (size_t i = 0; ok && i < from->sample.count; i++)
            ok = tw_array_push(&to->sample, seen_from(from->sample.items[i], is_mirrored, map));
    }
    return ok;
}

int64_t tw_pair_evidence_violation_ns(const struct tw_pair_evidence *pair,
                                      const struct tw_clock_map *own,
                                      const struct tw_clock_map *other,
                                      struct tw_clock_point *worst)
{
    int64_t most_ns = 0;

    for (enum tw_relation relation = 0; relation < TW_TOGETHER; relation++) {
        const tw_clock_points *hull = &pair->of[relation].hull;

        for (size_t i = 0; i < hull->count; i++) {
            int64_t later_ns = tw_clock_to_axis(own, hull->items[i].own_ns) -
                               tw_clock_to_axis(other, hull->items[i].other_ns);
            int64_t early_ns = relation == TW_OWN_FIRST ? later_ns : -later_ns;

            if (early_ns > most_ns) {
                most_ns = early_ns;
                *worst = hull->items[i];
            }
        }
    }
    return most_ns;
}
