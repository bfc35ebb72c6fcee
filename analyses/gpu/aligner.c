/* Pairs cannot be checked by their times here, since the clocks may be far apart. Those that rest
 * only on their places could be a whole step off, if the recordings began at different steps. So
 * they count only if the difference of their ends is steady, and the clocks do not already agree.
 */
#include "analyses/gpu/aligner.h"

#include "analyses/gpu/ranks.h"

enum {
    TOLERANCE_NS = 50000,
    SAME_END_NS = 20000,
    LEAST_STEADY_PAIRS = 3,
    NEIGHBOURS = 4, /* How many collectives may be running at once. */
};

static bool applies(const void *result)
{
    return ((const struct tw_gpu *)result)->collectives.list.count;
}

/* The barriers of one trace that another has too. */
struct pairs {
    const struct tw_collectives *own, *others;
    size_t next;
    const struct tw_collective *one, *other;
    bool is_numbered;
    bool is_steady; /* Their ends differ by about as much as those of the pair before. */
};

static bool next_pair(struct pairs *pairs)
{
    const struct tw_collective *one = NULL;
    const struct tw_collective *other = NULL;

    while (!other && pairs->next < pairs->own->list.count) {
        one = &pairs->own->list.items[pairs->next++];
        other =
            tw_is_barrier(one) ? tw_collective_counterpart(pairs->own, one, pairs->others) : NULL;
    }
    if (!other)
        return false;
    pairs->is_numbered = one->seq >= 0 && other->seq >= 0;
    if (pairs->one) {
        const int64_t own_step_ns = tw_time_clamp(one->end_ns - pairs->one->end_ns);
        const int64_t other_step_ns = tw_time_clamp(other->end_ns - pairs->other->end_ns);

        pairs->is_steady = llabs(own_step_ns - other_step_ns) <= TOLERANCE_NS;
    }
    pairs->one = one;
    pairs->other = other;
    return true;
}

static bool has_same_end(const struct tw_collectives *others, const struct tw_collective *one)
{
    const size_t before = tw_collectives_before(others, one->end_ns);

    for (size_t back = 1; back <= TW_MIN(before, NEIGHBOURS); back++) {
        const struct tw_collective *other = &others->list.items[before - back];

        if (other->operation == one->operation && llabs(other->end_ns - one->end_ns) <= SAME_END_NS)
            return true;
    }
    return false;
}

/* Whether most barriers of the time that both traces cover end together as they are. */
static bool clocks_agree(const struct tw_collectives *own, const struct tw_collectives *others)
{
    size_t shared = 0;
    size_t agreeing = 0;

    for (size_t i = 0; i < own->list.count; i++) {
        const struct tw_collective *one = &own->list.items[i];

        if (tw_is_barrier(one) && one->end_ns >= others->list.items[0].start_ns &&
            one->start_ns <= tw_array_last(&others->list)->end_ns) {
            shared++;
            agreeing += has_same_end(others, one);
        }
    }
    return agreeing > shared / 2;
}

static bool places_are_sure(struct pairs pairs)
{
    size_t count = 0;
    size_t steady = 1; /* The first has nothing to differ from. */

    while (next_pair(&pairs)) {
        count++;
        steady += pairs.is_steady;
    }
    return steady >= LEAST_STEADY_PAIRS && steady >= count - count / 4 &&
           !clocks_agree(pairs.own, pairs.others);
}

/* False if there is no evidence for these two. */
static bool report(const struct tw_ranks *ranks, size_t trace, size_t reference,
                   struct tw_clock_evidence *evidence)
{
    struct pairs pairs = { &ranks->items[trace].gpu->collectives,
                           &ranks->items[reference].gpu->collectives };
    const bool trusts_places = places_are_sure(pairs);
    bool has_evidence = false;

    while (next_pair(&pairs)) {
        const struct tw_moment end = { trace, pairs.one->end_ns };
        const struct tw_moment other_end = { reference, pairs.other->end_ns };

        if (!pairs.is_numbered && !(trusts_places && pairs.is_steady))
            continue;
        tw_evidence_coincides(evidence, end, other_end);
        tw_evidence_precedes(evidence, (struct tw_moment){ trace, pairs.one->start_ns }, other_end);
        tw_evidence_precedes(evidence, (struct tw_moment){ reference, pairs.other->start_ns }, end);
        has_evidence = true;
    }
    return has_evidence;
}

static bool gather(struct tw_experiment *experiment, const void *const *results,
                   struct tw_clock_evidence *evidence, struct tw_error *err)
{
    struct tw_ranks ranks = { 0 };

    for (size_t i = 0; i < experiment->trace_count; i++)
        tw_ranks_add(&ranks, results[i],
                     results[i] ? &tw_index_events(experiment->traces[i].index)->notes : NULL,
                     (struct tw_clock_map){ 0 });
    for (size_t trace = 1; trace < ranks.count; trace++) {
        for (size_t reference = 0; reference < ranks.count; reference++) {
            if (!tw_go_on(&experiment->cancel, err))
                return false;
            if (tw_ranks_are_peers(&ranks, trace, reference) &&
                report(&ranks, trace, reference, evidence))
                break;
        }
    }
    return true;
}

const struct tw_aligner tw_collectives_aligner = {
    .source = "collectives",
    .tolerance_ns = TOLERANCE_NS,
    .applies = applies,
    .gather = gather,
};
