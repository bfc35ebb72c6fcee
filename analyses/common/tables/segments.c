#include "analyses/common/tables/segments.h"

struct straddler {
    struct tw_segment segment;
    size_t place;
};

/* A segment index is read by start, so the segments that began before the window and reach into it
 * are fetched first. They are few: as many as were open at once. */
struct cursor {
    TW_ARRAY(struct straddler) straddlers;
    size_t given;
    int64_t from_ns;
    struct tw_segment_index_cursor rest;
};

static bool take_straddlers(struct tw_segment_scan *scan, const struct tw_segment *segments,
                            size_t count, struct tw_error *err)
{
    struct cursor *cursor = scan->context;

    for (size_t i = 0; i < count; i++) {
        struct straddler straddler = { segments[i], cursor->straddlers.count };

        if (segments[i].start_ns < cursor->from_ns &&
            !tw_array_push(&cursor->straddlers, straddler))
            return tw_fail_memory(err);
    }
    return true;
}

/* The order of a segment index: by start, and the longer first. */
static int in_order(const void *left, const void *right)
{
    const struct straddler *a = left;
    const struct straddler *b = right;

    if (a->segment.start_ns != b->segment.start_ns)
        return TW_COMPARE(a->segment.start_ns, b->segment.start_ns);
    if (a->segment.end_ns != b->segment.end_ns)
        return TW_COMPARE(b->segment.end_ns, a->segment.end_ns);
    return TW_COMPARE(a->place, b->place);
}

static bool seek(struct tw_sql_row *row, const struct tw_sql_window *window)
{
    const struct tw_segment_index *index = row->track->source;
    struct cursor *cursor = row->cursor;
    int64_t from_ns = tw_sql_window_from(window);
    struct tw_segment_scan scan = { .range = { from_ns, from_ns },
                                    .first_start_ns = window->starts.start_ns,
                                    .take = take_straddlers,
                                    .context = cursor };

    if (cursor->rest.index != index) {
        tw_segment_index_cursor_free(&cursor->rest);
        cursor->rest = (struct tw_segment_index_cursor){ .index = index };
    }
    cursor->from_ns = from_ns;
    cursor->given = cursor->straddlers.count = 0;
    if (scan.first_start_ns < from_ns && !tw_segment_list_set_scan(&index->lists, &scan, &row->err))
        return false;
    tw_array_sort(&cursor->straddlers, in_order);
    return tw_segment_index_seek_time(&cursor->rest, from_ns, &row->err);
}

static enum tw_step next(struct tw_sql_row *row)
{
    struct cursor *cursor = row->cursor;
    const struct tw_segment *segment = NULL;
    enum tw_step step = TW_STEP_ITEM;

    if (cursor->given < cursor->straddlers.count)
        segment = &cursor->straddlers.items[cursor->given++].segment;
    else
        step = tw_segment_index_next(&cursor->rest, &segment, &row->err);
    if (step == TW_STEP_ITEM) {
        row->item = segment;
        row->start_ns = segment->start_ns;
        row->end_ns = segment->end_ns;
        row->owner = segment->owner;
    }
    return step;
}

const struct tw_sql_reader tw_sql_segment_reader = { seek, next, .seek_rows = 2000,
                                                     .cursor_bytes = sizeof(struct cursor) };

struct tw_cell tw_sql_get_owner_tid(struct tw_sql_row *row)
{
    return tw_sql_tid(row, row->owner);
}

struct tw_cell tw_sql_get_owner_pid(struct tw_sql_row *row)
{
    return tw_sql_pid_of_thread(row, row->owner);
}

struct tw_cell tw_sql_get_owner_utid(struct tw_sql_row *row)
{
    return tw_sql_utid(row, row->owner);
}
