#include "analyses/common/segments/kinds.h"
#include "base/text/units.h"

enum { START_COLUMN, END_COLUMN, DURATION_COLUMN, FIRST_OWN_COLUMN };

struct cursor {
    struct tw_segment_source source;
    struct tw_segment_index_cursor segments;
    const struct tw_segment *segment;
};

static uint64_t size(const struct tw_view *view)
{
    const struct tw_segment_class *class = view->output->context;

    return tw_segment_index_count(class->segment_index(view->result));
}

static void close_cursor(void *data)
{
    struct cursor *cursor = data;

    tw_segment_index_cursor_free(&cursor->segments);
    tw_segment_source_close(&cursor->source);
    free(cursor);
}

static void *open_cursor(const struct tw_view *view, struct tw_error *err)
{
    struct cursor *cursor = tw_alloc(1, sizeof *cursor, err);

    if (!cursor)
        return NULL;
    if (!tw_segment_source_open(&cursor->source, view, err)) {
        close_cursor(cursor);
        return NULL;
    }
    cursor->segments.index = cursor->source.index;
    cursor->segments.cancel = view->cancel;
    return cursor;
}

static bool rank_at(void *data, int64_t ts_ns, uint64_t *rank, struct tw_error *err)
{
    struct cursor *cursor = data;
    bool ok = tw_segment_index_seek_time(&cursor->segments, ts_ns, err);

    *rank = cursor->segments.rank;
    return ok;
}

static bool seek(void *data, uint64_t rank, struct tw_error *err)
{
    (void)err;
    ((struct cursor *)data)->segments.rank = rank;
    return true;
}

static enum tw_step next(void *data, int64_t *ts_ns, struct tw_error *err)
{
    struct cursor *cursor = data;
    enum tw_step step = tw_segment_index_next(&cursor->segments, &cursor->segment, err);

    if (step == TW_STEP_ITEM)
        *ts_ns = cursor->segment->start_ns;
    return step;
}

static bool cell(void *data, size_t column, struct tw_buffer *text, struct tw_error *err)
{
    const struct cursor *cursor = data;
    const struct tw_segment *segment = cursor->segment;

    if (column >= FIRST_OWN_COLUMN) {
        cursor->source.class->cell(&cursor->source, segment, column - FIRST_OWN_COLUMN, text);
    } else {
        int64_t ts_ns = column == START_COLUMN ? segment->start_ns : segment->end_ns;
        struct tw_label label =
            column == DURATION_COLUMN
                ? tw_label_grouped(segment->end_ns - segment->start_ns)
                : tw_label_time_of_day(tw_view_shown_time(cursor->source.view, ts_ns));

        tw_buffer_add_str(text, tw_str_of(label.text));
    }
    return tw_buffer_check(text, err);
}

const struct tw_table_class tw_segment_table = {
    .size = size,
    .open = open_cursor,
    .close = close_cursor,
    .rank_at = rank_at,
    .seek = seek,
    .next = next,
    .cell = cell,
};
