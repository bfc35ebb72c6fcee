#include "analyses/workspace/clocks/join.h"

#include <string.h>

#include "analyses/workspace/clocks/origins.h"

/* A set of traces goes by the number of its first. */
struct member {
    size_t set;
    bool is_placed;
};

struct join {
    struct tw_placement *traces;
    size_t count;
    const struct tw_clock_evidence *evidence;
    const struct tw_clock_fit *fits;
    struct member *members;
    bool *differ; /* By two sets: they are known not to be on one clock. */
};

static const struct tw_clock_map identity;

static void unite(struct join *join, size_t one, size_t other)
{
    size_t kept = TW_MIN(join->members[one].set, join->members[other].set);
    size_t gone = TW_MAX(join->members[one].set, join->members[other].set);

    for (size_t i = 0; kept != gone && i < join->count; i++) {
        if (join->members[i].set == gone)
            join->members[i].set = kept;
        join->differ[kept * join->count + i] |= join->differ[gone * join->count + i];
        join->differ[i * join->count + kept] |= join->differ[i * join->count + gone];
    }
}

static bool are_same(const char *one, const char *other)
{
    return one && other && strcmp(one, other) == 0;
}

static bool overlap(const struct tw_placement *one, const struct tw_placement *other)
{
    return one->has_times && other->has_times && one->span.start_ns <= other->span.end_ns &&
           other->span.start_ns <= one->span.end_ns;
}

static void mark_differences(struct join *join)
{
    for (size_t i = 0; i < join->count * join->count; i++) {
        const char *one = join->traces[i / join->count].clock_uuid;
        const char *other = join->traces[i % join->count].clock_uuid;

        join->differ[i] = one && other && !are_same(one, other);
    }
    for (size_t i = 0; i < join->evidence->pairs.count; i++) {
        const struct tw_pair_evidence *pair = &join->evidence->pairs.items[i];
        struct tw_clock_point worst;

        if (tw_pair_evidence_violation_ns(pair, &identity, &identity, &worst) >
            pair->aligner->tolerance_ns)
            join->differ[pair->own * join->count + pair->other] =
                join->differ[pair->other * join->count + pair->own] = true;
    }
}

/* A clock's UUID settles it. A host's name is weaker, since two machines may have the same. */
static void group_by_clock(struct join *join)
{
    const struct tw_placement *traces = join->traces;

    mark_differences(join);
    for (size_t i = 0; i < join->count; i++) {
        join->members[i].set = i;
        for (size_t j = 0; j < i; j++) {
            if (are_same(traces[i].clock_uuid, traces[j].clock_uuid))
                unite(join, i, j);
        }
    }
    for (size_t i = 0; i < join->count; i++) {
        for (size_t j = 0; j < i; j++) {
            if (are_same(traces[i].host, traces[j].host) && overlap(&traces[i], &traces[j]) &&
                !join->differ[join->members[i].set * join->count + join->members[j].set])
                unite(join, i, j);
        }
    }
}

static int64_t looseness(const struct tw_clock_fit *fit)
{
    if (!fit->is_consistent)
        return INT64_MAX;
    return fit->is_bounded ? tw_clock_fit_error_ns(fit, fit->covered) : INT64_MAX - 1;
}

/* Of the pairs that have one trace placed; or NULL. */
static const struct tw_pair_evidence *tightest_pair(const struct join *join)
{
    const struct tw_pair_evidence *tightest = NULL;
    int64_t least = 0;

    for (size_t i = 0; i < join->evidence->pairs.count; i++) {
        const struct tw_pair_evidence *pair = &join->evidence->pairs.items[i];

        if (join->members[pair->own].is_placed != join->members[pair->other].is_placed &&
            (!tightest || looseness(&join->fits[i]) < least)) {
            tightest = pair;
            least = looseness(&join->fits[i]);
        }
    }
    return tightest;
}

static size_t unplaced_of(const struct join *join, const struct tw_pair_evidence *pair)
{
    return join->members[pair->own].is_placed ? pair->other : pair->own;
}

static size_t placed_of(const struct join *join, const struct tw_pair_evidence *pair)
{
    return pair->own + pair->other - unplaced_of(join, pair);
}

/* Fits the unplaced group of `tightest` to the axis: by that pair `alone`, or by all like it. */
static bool fit_group(const struct join *join, const struct tw_pair_evidence *tightest, bool alone,
                      struct tw_placement *placement)
{
    size_t group = join->members[unplaced_of(join, tightest)].set;
    struct tw_pair_evidence pool = { .aligner = tightest->aligner };
    bool ok = true;

    for (size_t i = 0; ok && i < join->evidence->pairs.count; i++) {
        const struct tw_pair_evidence *pair = &join->evidence->pairs.items[i];
        size_t placed = placed_of(join, pair);

        if (pair->aligner == pool.aligner && (!alone || pair == tightest) &&
            join->members[unplaced_of(join, pair)].set == group && join->members[placed].is_placed)
            ok = tw_pair_evidence_pool(&pool, pair, unplaced_of(join, pair),
                                       &join->traces[placed].fit.map);
    }
    tw_pair_evidence_finish(&pool);
    ok = ok && tw_clock_fit(&pool, &placement->fit);
    placement->evidence_count = pool.of[TW_TOGETHER].count
                                    ? pool.of[TW_TOGETHER].count
                                    : pool.of[TW_OWN_FIRST].count + pool.of[TW_OTHER_FIRST].count;
    tw_pair_evidence_free(&pool);
    return ok;
}

/* The errors of all the fits on the way to the root add up. */
static int64_t error_over(const struct join *join, const struct tw_placement *trace,
                          struct tw_range own)
{
    struct tw_range axis = tw_clock_range_to_axis(&trace->fit.map, own);
    int64_t sum_ns = 0;

    for (; trace->aligner; trace = &join->traces[trace->against]) {
        int64_t error_ns =
            tw_clock_fit_error_ns(&trace->fit, tw_clock_range_to_own(&trace->fit.map, axis));

        if (error_ns == TW_UNKNOWN_ERROR)
            return error_ns;
        sum_ns = tw_add_saturating(sum_ns, error_ns);
    }
    return sum_ns;
}

static void place_group(struct join *join, size_t group, const struct tw_placement *like)
{
    for (size_t i = 0; i < join->count; i++) {
        struct tw_placement *trace = &join->traces[i];

        if (join->members[i].set != group)
            continue;
        join->members[i].is_placed = true;
        *trace = (struct tw_placement){ trace->clock_uuid, trace->host,          trace->has_times,
                                        trace->span,       trace->origin_ns,     like->fit,
                                        like->aligner,     like->evidence_count, like->against,
                                        like->root };
        trace->error_ns = error_over(join, trace, trace->fit.covered);
        trace->worst_error_ns = error_over(join, trace, trace->span);
    }
}

static bool place_by(struct join *join, const struct tw_pair_evidence *pair, struct tw_error *err)
{
    size_t against = placed_of(join, pair);
    struct tw_placement placement = { .aligner = pair->aligner,
                                      .against = against,
                                      .root = join->traces[against].root };

    if (!fit_group(join, pair, false, &placement) ||
        (!placement.fit.is_consistent && !fit_group(join, pair, true, &placement)))
        return tw_fail_memory(err);
    place_group(join, join->members[unplaced_of(join, pair)].set, &placement);
    return true;
}

static bool place_all(struct join *join, const atomic_bool *cancel, struct tw_error *err)
{
    for (size_t first = 0; first < join->count; first++) {
        if (join->members[first].is_placed)
            continue;
        /* So that no time of a build comes before 0. */
        size_t root =
            join->traces[first].origin_ns ? tw_earliest_origin(join->traces, join->count) : first;

        place_group(join, join->members[root].set, &(struct tw_placement){ .root = root });
        for (const struct tw_pair_evidence *pair; (pair = tightest_pair(join));) {
            if (!tw_go_on(cancel, err) || !place_by(join, pair, err))
                return false;
        }
    }
    return true;
}

static int64_t start_of_set(const struct join *join, size_t set)
{
    int64_t start_ns = TW_TIME_MAX;

    for (size_t i = 0; i < join->count; i++) {
        const struct tw_placement *trace = &join->traces[i];

        if (join->members[i].set == set && trace->has_times)
            start_ns = TW_MIN(start_ns, tw_clock_to_axis(&trace->fit.map, trace->span.start_ns));
    }
    return start_ns;
}

/* Traces stay together if evidence ties them, or if they recorded one clock at the same time. Two
 * runs on one host are not tied. */
static void measure_starts(struct join *join)
{
    struct tw_placement *traces = join->traces;
    size_t first = 0;

    for (size_t i = 0; i < join->count; i++) {
        join->members[i].set = i;
        for (size_t j = 0; j < i; j++) {
            if (overlap(&traces[i], &traces[j]) &&
                (are_same(traces[i].clock_uuid, traces[j].clock_uuid) ||
                 (are_same(traces[i].host, traces[j].host) && traces[i].root == traces[j].root)))
                unite(join, i, j);
        }
    }
    for (size_t i = 0; i < join->evidence->pairs.count; i++) {
        const struct tw_pair_evidence *pair = &join->evidence->pairs.items[i];

        if (!pair->aligner->is_stated)
            unite(join, pair->own, pair->other);
    }
    while (first < join->count && !traces[first].has_times)
        first++;
    for (size_t i = first; i < join->count; i++) {
        if (traces[i].has_times)
            traces[i].to_start_ns = tw_time_clamp(start_of_set(join, join->members[first].set) -
                                                  start_of_set(join, join->members[i].set));
    }
}

bool tw_clocks_join(struct tw_placement *traces, size_t count,
                    const struct tw_clock_evidence *evidence, const struct tw_clock_fit *fits,
                    const atomic_bool *cancel, struct tw_error *err)
{
    struct join join = { traces, count, evidence, fits };

    join.members = tw_alloc(count, sizeof *join.members, err);
    join.differ = tw_alloc(count * count, sizeof *join.differ, err);
    bool ok = join.members && join.differ;

    if (ok)
        group_by_clock(&join);
    ok = ok && place_all(&join, cancel, err);
    if (ok)
        measure_starts(&join);
    free(join.members);
    free(join.differ);
    return ok;
}
