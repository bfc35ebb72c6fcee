#include "analyses/gpu/ranks.h"

#include <stdio.h>

/* PyTorch's own numbers prove a pair, so its times need only agree as well as clocks do. */
enum { NUMBERED_SLACK_NS = 100000 };

static bool read_count(const struct tw_notes *notes, const char *key, int32_t *count)
{
    const char *text = tw_notes_get(notes, key);
    int64_t value;

    if (!text || !tw_str_to_int(tw_str_of(text), &value) || value < 0 || value > INT32_MAX)
        return false;
    *count = (int32_t)value;
    return true;
}

static bool may_share_job(const struct tw_rank *a, const struct tw_rank *b)
{
    return a->gpu && b->gpu && a->is_given == b->is_given && a->world_size == b->world_size;
}

void tw_ranks_add(struct tw_ranks *ranks, const struct tw_gpu *gpu, const struct tw_notes *notes,
                  struct tw_clock_map clock)
{
    TW_ASSERT(ranks->count < TW_MAX_EXPERIMENT_TRACES);
    struct tw_rank *rank = &ranks->items[ranks->count++];

    *rank = (struct tw_rank){ 0 };
    if (!gpu || !tw_gpu_applies(gpu))
        return;
    *rank = (struct tw_rank){ gpu, notes, clock };
    rank->is_given = read_count(notes, TW_PROPERTY_RANK, &rank->number);
    read_count(notes, TW_PROPERTY_WORLD_SIZE, &rank->world_size);
    for (size_t before = ranks->count - 1; before-- > 0;) {
        const struct tw_rank *other = &ranks->items[before];

        if (!may_share_job(other, rank) || (rank->is_given && other->number != rank->number))
            continue;
        if (rank->is_given)
            rank->run = other->run + 1;
        else
            rank->number = other->number + 1;
        break;
    }
    while (!may_share_job(&ranks->items[rank->job], rank) ||
           ranks->items[rank->job].run != rank->run)
        rank->job++;
}

bool tw_ranks_of(struct tw_ranks *ranks, const struct tw_experiment *experiment,
                 struct tw_error *err)
{
    for (size_t i = 0; i < experiment->trace_count; i++) {
        const struct tw_trace *trace = &experiment->traces[i];

        if (tw_index_status(trace->index).state != TW_INDEX_READY) {
            tw_ranks_add(ranks, NULL, NULL, (struct tw_clock_map){ 0 });
            continue;
        }
        const struct tw_gpu *gpu = tw_index_result(trace->index, &tw_gpu_analysis, err);

        if (!gpu)
            return false;
        tw_ranks_add(ranks, gpu, &tw_index_events(trace->index)->notes, tw_trace_clock(trace));
    }
    return true;
}

bool tw_rank_has_peers(const struct tw_ranks *ranks, size_t trace)
{
    const struct tw_rank *rank = &ranks->items[trace];
    bool has_peers = rank->is_given && (rank->world_size > 1 || rank->number > 0);

    for (size_t i = 0; !has_peers && i < ranks->count; i++)
        has_peers = tw_ranks_are_peers(ranks, trace, i);
    return has_peers;
}

static struct tw_range on_axis(const struct tw_rank *rank, const struct tw_collective *collective)
{
    return tw_clock_range_to_axis(&rank->clock,
                                  (struct tw_range){ collective->start_ns, collective->end_ns });
}

void tw_ranks_meet(const struct tw_ranks *ranks, size_t trace,
                   const struct tw_collective *collective, struct tw_meeting *meeting)
{
    const struct tw_rank *own = &ranks->items[trace];
    const struct tw_range times = on_axis(own, collective);

    meeting->parts[0] = (struct tw_part){ (uint32_t)trace, collective, times.start_ns };
    meeting->count = 1;
    meeting->last = 0;
    for (uint32_t i = 0; i < ranks->count; i++) {
        const struct tw_collective *other =
            tw_ranks_are_peers(ranks, trace, i)
                ? tw_collective_counterpart(&own->gpu->collectives, collective,
                                            &ranks->items[i].gpu->collectives)
                : NULL;

        if (!other)
            continue;
        const struct tw_range its = on_axis(&ranks->items[i], other);
        const int64_t slack_ns = collective->seq >= 0 && other->seq >= 0 ? NUMBERED_SLACK_NS : 0;

        /* Recordings may begin at different steps, or lose events. */
        if (its.start_ns > times.end_ns + slack_ns || times.start_ns > its.end_ns + slack_ns)
            continue;
        if (its.start_ns > meeting->parts[meeting->last].start_ns)
            meeting->last = meeting->count;
        meeting->parts[meeting->count++] = (struct tw_part){ i, other, its.start_ns };
    }
}

size_t tw_group_size(const struct tw_rank *rank, const struct tw_collective *collective)
{
    char key[192];
    int32_t size = 0;

    if (collective->group_size || !collective->group)
        return collective->group_size ? collective->group_size : (size_t)rank->world_size;
    snprintf(key, sizeof key, TW_PROPERTY_GROUP "%s.pg_size",
             tw_names_text(rank->gpu->names, collective->group).data);
    read_count(rank->notes, key, &size);
    return (size_t)size;
}
