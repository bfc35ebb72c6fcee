#include "storage/segments/segments_window.h"

/* Each window reads a leaf of every list, so it grows with their number. */
enum { SEGMENTS_PER_LIST = 1024, LEAST_SEGMENTS = 1 << 17, MOST_SEGMENTS = 1 << 20 };

enum { MOST_READS_OF_EACH = 2 };

struct filling {
    struct tw_window *window;
    size_t limit;
};

void tw_window_free(struct tw_window *window)
{
    free(window->segments.items);
    free(window->order.items);
}

struct tw_window_reader tw_window_reader_of(const struct tw_segment_list_set *lists,
                                            const atomic_bool *cancel)
{
    size_t limit =
        TW_MIN(TW_MAX(lists->list_count * SEGMENTS_PER_LIST, LEAST_SEGMENTS), MOST_SEGMENTS);
    struct tw_range span = { TW_TIME_MAX, TW_TIME_MIN };
    uint64_t count = 0;

    for (size_t i = 0; i < lists->list_count; i++) {
        const struct tw_segment_list *list = lists->list(lists->context, i);

        if (!list->count)
            continue;
        span.start_ns = TW_MIN(span.start_ns, list->span.start_ns);
        span.end_ns = TW_MAX(span.end_ns, list->span.end_ns);
        count += list->count;
    }
    return (struct tw_window_reader){ lists, cancel, limit, span, span, count };
}

static int by_time(const void *left, const void *right)
{
    return TW_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/* Ends the window sooner, so that about half of what it holds is left for the next. */
static void halve(struct tw_window *window)
{
    struct tw_held_segment *held = window->segments.items;
    int64_t starts[63];
    size_t kept = 0;

    for (size_t i = 0; i < TW_ARRAY_LEN(starts); i++)
        starts[i] = held[i * window->segments.count / TW_ARRAY_LEN(starts)].start_ns;
    qsort(starts, TW_ARRAY_LEN(starts), sizeof *starts, by_time);
    window->starts.end_ns = TW_MAX(starts[TW_ARRAY_LEN(starts) / 2] - 1, window->starts.start_ns);
    for (size_t i = 0; i < window->segments.count; i++) {
        if (held[i].start_ns <= window->starts.end_ns)
            held[kept++] = held[i];
    }
    window->segments.count = kept;
}

static bool hold(struct tw_segment_scan *scan, const struct tw_segment *segments, size_t count,
                 struct tw_error *err)
{
    const struct filling *filling = scan->context;
    struct tw_window *window = filling->window;

    if (!tw_array_reserve(&window->segments, window->segments.count + count))
        return tw_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        window->segments.items[window->segments.count + i] =
            (struct tw_held_segment){ segments[i].start_ns, segments[i].end_ns, segments[i].key };
    window->segments.count += count;
    while (window->segments.count + count > filling->limit) {
        if (window->starts.start_ns == window->starts.end_ns) {
            window->is_crowded = true;
            window->segments.count = 0;
            tw_segment_scan_stop(scan);
        } else {
            halve(window);
            scan->range = window->starts;
        }
    }
    return true;
}

/* The next window, which should come out mostly full. */
static struct tw_range plan(const struct tw_window_reader *reader)
{
    struct tw_range range = reader->unread;
    double width_ns = ((double)(reader->like.end_ns - reader->like.start_ns) + 1) * 0.8 *
                      (double)reader->limit / ((double)reader->like_count + 1);

    if (width_ns < (double)(range.end_ns - range.start_ns))
        range.end_ns = range.start_ns + (int64_t)width_ns;
    return range;
}

enum tw_step tw_window_read(struct tw_window_reader *reader, struct tw_window *window,
                            struct tw_error *err)
{
    if (reader->unread.start_ns > reader->unread.end_ns)
        return TW_STEP_END;
    window->starts = plan(reader);
    window->segments.count = 0;
    window->is_crowded = false;
    struct tw_segment_scan scan = { window->starts, window->starts.start_ns, reader->cancel, hold,
                                    &(struct filling){ window, reader->limit } };

    if (!tw_segment_list_set_scan(reader->lists, &scan, err))
        return TW_STEP_FAILED;
    /* Long segments in a list ordered by end make its leaves reach into many windows. */
    if (scan.read_count > MOST_READS_OF_EACH * reader->limit)
        reader->limit = TW_MIN(2 * reader->limit, MOST_SEGMENTS);
    reader->like = window->starts;
    reader->like_count = window->is_crowded ? reader->limit : window->segments.count;
    reader->unread.start_ns = window->starts.end_ns + 1;
    return TW_STEP_ITEM;
}

bool tw_window_slice(struct tw_window *window, struct tw_error *err)
{
    const struct tw_held_segment *held = window->segments.items;
    const size_t count = window->segments.count;
    uint32_t *ends = window->slice_ends;
    struct tw_range starts = { TW_TIME_MAX, TW_TIME_MIN };
    unsigned shift = 0;

    if (!count)
        return true;
    if (!tw_array_extend(&window->order, count + TW_WINDOW_LOOKAHEAD))
        return tw_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        starts.start_ns = TW_MIN(starts.start_ns, held[i].start_ns);
        starts.end_ns = TW_MAX(starts.end_ns, held[i].start_ns);
    }
    while ((starts.end_ns - starts.start_ns) >> shift >= TW_WINDOW_SLICES)
        shift++;
    memset(window->slice_ends, 0, sizeof window->slice_ends);
    for (size_t i = 0; i < count; i++)
        ends[((held[i].start_ns - starts.start_ns) >> shift) + 1]++;
    for (size_t slice = 1; slice < TW_WINDOW_SLICES; slice++)
        ends[slice] += ends[slice - 1];
    for (uint32_t i = 0; i < count; i++)
        window->order.items[ends[(held[i].start_ns - starts.start_ns) >> shift]++] = i;
    return true;
}
