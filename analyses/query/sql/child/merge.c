#include "analyses/query/sql/child/merge.h"

static int by_start(const void *left, const void *right, void *all_tracks)
{
    const struct tw_sql_track *tracks = all_tracks;
    const struct tw_sql_track *a = &tracks[((const struct tw_sql_stretch *)left)->track];
    const struct tw_sql_track *b = &tracks[((const struct tw_sql_stretch *)right)->track];

    if (a->trace != b->trace)
        return TW_COMPARE(a->trace->number, b->trace->number);
    return a->span.start_ns != b->span.start_ns ? TW_COMPARE(a->span.start_ns, b->span.start_ns)
                                                : TW_COMPARE(a, b);
}

static bool sort_tracks(struct tw_sql_scan *scan)
{
    const tw_sql_tracks *tracks = &scan->relation->tracks;
    struct tw_sql_stretch *sorted = tw_alloc(tracks->count + 1, sizeof *sorted, &scan->row.err);

    if (!sorted)
        return false;
    for (size_t i = 0; i < tracks->count; i++)
        tw_sql_scan_next_stretch(scan, &sorted[i]);
    qsort_r(sorted, tracks->count, sizeof *sorted, by_start, tracks->items);
    scan->stretches = sorted;
    scan->visited = 0;
    return true;
}

bool tw_sql_merge_start(struct tw_sql_merge *merge, struct tw_sql_relation *relation)
{
    merge->whole.relation = relation;
    merge->whole.in_time_order = true;
    merge->has_lanes = relation->table->reader && !tw_sql_has_time_order(relation);
    return tw_sql_scan_start(&merge->whole) &&
           (relation->table->reader || sort_tracks(&merge->whole));
}

/* False if the lane has no more rows, or on failure. */
static bool step(struct tw_sql_merge *merge, struct tw_sql_scan *lane)
{
    enum tw_step result = tw_sql_scan_next(lane);

    if (result == TW_STEP_FAILED)
        merge->whole.row.err = lane->row.err;
    return result == TW_STEP_ITEM;
}

static void add_lane(struct tw_sql_merge *merge, size_t first_track, size_t track_count)
{
    struct tw_sql_scan **place = &merge->lanes[merge->count];

    if (!*place)
        *place = tw_alloc(1, sizeof **place, &merge->whole.row.err);
    struct tw_sql_scan *lane = *place;

    if (!lane)
        return;
    lane->relation = merge->whole.relation;
    if (!tw_sql_scan_start(lane)) {
        merge->whole.row.err = lane->row.err;
        return;
    }
    lane->visited = first_track;
    lane->visit_count = first_track + track_count;
    merge->count += step(merge, lane);
}

static void take_next_trace(struct tw_sql_merge *merge)
{
    const tw_sql_tracks *tracks = &merge->whole.relation->tracks;
    const size_t first = merge->next_track;
    size_t end = first;

    while (end < tracks->count && tracks->items[end].trace == tracks->items[first].trace)
        end++;
    const size_t together = end - first > TW_SQL_MOST_MERGED_TRACKS ? end - first : 1;

    for (size_t at = first; at < end && !merge->whole.row.err.code; at += together)
        add_lane(merge, at, together);
    merge->next_track = end;
}

struct tw_sql_scan *tw_sql_merge_lanes(struct tw_sql_merge *merge)
{
    struct tw_sql_scan **lanes = merge->lanes;
    const struct tw_error *err = &merge->whole.row.err;

    if (merge->count && !step(merge, lanes[merge->given])) {
        struct tw_sql_scan *spare = lanes[merge->given];

        for (size_t i = merge->given + 1; i < merge->count; i++)
            lanes[i - 1] = lanes[i];
        lanes[--merge->count] = spare;
    }
    while (!merge->count && !err->code && merge->next_track < merge->whole.relation->tracks.count)
        take_next_trace(merge);
    merge->given = 0;
    for (size_t i = 1; i < merge->count; i++) {
        if (lanes[i]->row.start_ns < lanes[merge->given]->row.start_ns)
            merge->given = i;
    }
    return merge->count && !err->code ? lanes[merge->given] : NULL;
}
