#include "api/response/table_lines.h"

#include "base/text/units.h"

/* A cursor holds a decoded block. With a thousand traces, only those whose lines are being read
 * keep theirs, and only up to a budget; the others' are opened again when their turn comes. */
enum { KEPT_AFTER_SEEK = 64, CURSOR_BYTES = 64 << 10, LINE_BYTES = 128, BLOCK_LINES = 4096 };
#define CURSORS_BUDGET_BYTES TW_MIB(96)

/* One trace's lines. */
struct strand {
    const struct tw_part *part;
    void *cursor; /* Or NULL. */
    uint64_t size;
    uint64_t rank; /* Of the line after the one that it is on. */
    int64_t ts_ns; /* Of the line that it is on, as the client sees it. */
};

struct tw_table_lines {
    const struct tw_table_class *class;
    uint64_t size;
    size_t cursor_bytes;
    struct strand *current;         /* NULL after a seek, and otherwise the top of the heap. */
    TW_ARRAY(struct strand *) heap; /* Those that are on a line that has not been passed. */
    size_t count;
    struct strand strands[];
};

static bool part_has_column(const struct tw_part *part, size_t column)
{
    const struct tw_table_class *class = part->view.output->table;

    return !class->has_column || class->has_column(&part->view, column);
}

bool tw_table_list_columns(const tw_parts *parts, tw_table_columns *columns, struct tw_error *err)
{
    static const struct tw_column trace = { "Trace", TW_DATA_STRING, "The trace that has it" };
    static const struct tw_column time = { "Timestamp ns", TW_DATA_TIMESTAMP,
                                           "The time, in nanoseconds" };
    const struct tw_column *own = parts->items[0].view.output->columns;
    bool ok = parts->count == 1 ||
              tw_array_push(columns, (struct tw_table_column){ 0, trace, TW_COLUMN_TRACE });
    size_t place = 0;

    for (; ok && own[place].name; place++) {
        bool is_had = false;

        for (size_t i = 0; !is_had && i < parts->count; i++)
            is_had = part_has_column(&parts->items[i], place);
        ok = !is_had || tw_array_push(columns, (struct tw_table_column){
                                                   (int64_t)place + 1, own[place], TW_COLUMN_OWN });
    }
    return (ok && tw_array_push(columns, (struct tw_table_column){ (int64_t)place + 1, time,
                                                                   TW_COLUMN_TIME })) ||
           tw_fail_memory(err);
}

struct tw_table_lines *tw_table_open(const tw_parts *parts, struct tw_error *err)
{
    struct tw_table_lines *lines =
        tw_alloc(1, sizeof *lines + parts->count * sizeof(struct strand), err);

    if (!lines)
        return NULL;
    lines->class = parts->items[0].view.output->table;
    for (; lines->count < parts->count; lines->count++) {
        const struct tw_part *part = &parts->items[lines->count];

        lines->strands[lines->count] =
            (struct strand){ part, .size = lines->class->size(&part->view) };
        lines->size += lines->strands[lines->count].size;
    }
    if (tw_array_reserve(&lines->heap, lines->count))
        return lines;
    tw_fail_memory(err);
    tw_table_close(lines);
    return NULL;
}

static size_t weight_of(const struct strand *strand)
{
    return CURSOR_BYTES + TW_MIN(strand->size, BLOCK_LINES) * LINE_BYTES;
}

static bool open_cursor(struct tw_table_lines *lines, struct strand *strand, struct tw_error *err)
{
    if (!strand->cursor) {
        strand->cursor = lines->class->open(&strand->part->view, err);
        lines->cursor_bytes += strand->cursor ? weight_of(strand) : 0;
    }
    return strand->cursor;
}

static void close_cursor(struct tw_table_lines *lines, struct strand *strand)
{
    if (!strand->cursor)
        return;
    lines->class->close(strand->cursor);
    lines->cursor_bytes -= weight_of(strand);
    strand->cursor = NULL;
}

void tw_table_close(struct tw_table_lines *lines)
{
    if (!lines)
        return;
    for (size_t i = 0; i < lines->count; i++)
        close_cursor(lines, &lines->strands[i]);
    free(lines->heap.items);
    free(lines);
}

uint64_t tw_table_size(const struct tw_table_lines *lines)
{
    return lines->size;
}

/* `ts_ns` may be one past the last valid time. A clock map clamps times, so the ends need care. */
static bool count_before(struct tw_table_lines *lines, struct strand *strand, int64_t ts_ns,
                         uint64_t *count, struct tw_error *err)
{
    int64_t own_ns = tw_clock_first_from(&strand->part->clock, ts_ns);

    if (ts_ns <= TW_TIME_MIN || ts_ns > TW_TIME_MAX)
        own_ns = ts_ns;
    *count = own_ns > TW_TIME_MAX ? strand->size : 0;
    return own_ns <= TW_TIME_MIN || own_ns > TW_TIME_MAX ||
           (open_cursor(lines, strand, err) &&
            lines->class->rank_at(strand->cursor, own_ns, count, err));
}

/* Leaves each strand's share in its `rank`. */
bool tw_table_rank_at(struct tw_table_lines *lines, int64_t ts_ns, uint64_t *rank,
                      struct tw_error *err)
{
    *rank = 0;
    for (struct strand *strand = lines->strands; strand < lines->strands + lines->count; strand++) {
        if (!count_before(lines, strand, ts_ns, &strand->rank, err))
            return false;
        *rank += strand->rank;
    }
    return true;
}

/* Finds the time of the line by halving, and then deals out the lines of that very instant. */
static bool share_rank(struct tw_table_lines *lines, uint64_t rank, struct tw_error *err)
{
    int64_t low_ns = TW_TIME_MIN;
    uint64_t before;

    for (int64_t high_ns = TW_TIME_MAX; low_ns < high_ns;) {
        int64_t middle_ns = high_ns - (high_ns - low_ns) / 2;

        if (!tw_table_rank_at(lines, middle_ns, &before, err))
            return false;
        if (before == rank)
            return true;
        if (before < rank)
            low_ns = middle_ns;
        else
            high_ns = middle_ns - 1;
    }
    if (!tw_table_rank_at(lines, low_ns, &before, err))
        return false;
    for (size_t i = 0; before < rank && i < lines->count; i++) {
        struct strand *strand = &lines->strands[i];
        uint64_t through;

        if (!count_before(lines, strand, low_ns + 1, &through, err))
            return false;
        uint64_t taken = TW_MIN(through - strand->rank, rank - before);

        strand->rank += taken;
        before += taken;
    }
    return true;
}

static bool goes_before(const struct strand *one, const struct strand *other)
{
    return one->ts_ns != other->ts_ns ? one->ts_ns < other->ts_ns : one < other;
}

static void sift_down(struct tw_table_lines *lines, size_t at)
{
    struct strand **heap = lines->heap.items;

    for (size_t child; (child = 2 * at + 1) < lines->heap.count; at = child) {
        struct strand *parent = heap[at];

        child += child + 1 < lines->heap.count && goes_before(heap[child + 1], heap[child]);
        if (!goes_before(heap[child], parent))
            break;
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static bool fail_short(struct tw_error *err)
{
    return tw_fail(err, TW_ERR_CORRUPT, "the table has fewer lines than its index says");
}

static bool read_line(const struct tw_table_lines *lines, struct strand *strand,
                      struct tw_error *err)
{
    enum tw_step step = lines->class->next(strand->cursor, &strand->ts_ns, err);

    strand->rank++;
    strand->ts_ns = tw_part_public_time(strand->part, strand->ts_ns);
    return step == TW_STEP_ITEM || (step == TW_STEP_END && fail_short(err));
}

/* Puts it on the line of its `rank`. */
static bool seek_line(struct tw_table_lines *lines, struct strand *strand, struct tw_error *err)
{
    return open_cursor(lines, strand, err) &&
           lines->class->seek(strand->cursor, strand->rank, err) && read_line(lines, strand, err);
}

bool tw_table_seek(struct tw_table_lines *lines, uint64_t rank, struct tw_error *err)
{
    lines->current = NULL;
    lines->heap.count = 0;
    lines->strands[0].rank = rank;
    if (lines->count > 1 && !share_rank(lines, rank, err))
        return false;
    for (struct strand *strand = lines->strands; strand < lines->strands + lines->count; strand++) {
        if (strand->rank < strand->size) {
            if (!seek_line(lines, strand, err))
                return false;
            lines->heap.items[lines->heap.count++] = strand;
        }
        if (strand >= lines->strands + KEPT_AFTER_SEEK)
            close_cursor(lines, strand);
    }
    for (size_t at = lines->heap.count / 2; at-- > 0;)
        sift_down(lines, at);
    return true;
}

static bool pass_current(struct tw_table_lines *lines, struct tw_error *err)
{
    struct strand *strand = lines->current;
    bool has_ended = strand->rank >= strand->size;

    if (has_ended)
        lines->heap.items[0] = lines->heap.items[--lines->heap.count];
    else if (!read_line(lines, strand, err))
        return false;
    sift_down(lines, 0);
    if (has_ended || (lines->heap.items[0] != strand && lines->cursor_bytes > CURSORS_BUDGET_BYTES))
        close_cursor(lines, strand);
    return true;
}

bool tw_table_next(struct tw_table_lines *lines, struct tw_error *err)
{
    if (lines->current && !pass_current(lines, err))
        return false;
    lines->current = lines->heap.count ? lines->heap.items[0] : NULL;
    if (!lines->current)
        return fail_short(err);
    if (lines->current->cursor)
        return true;
    lines->current->rank--;
    return seek_line(lines, lines->current, err);
}

bool tw_table_cell(struct tw_table_lines *lines, const struct tw_table_column *column,
                   struct tw_buffer *text, struct tw_error *err)
{
    const struct strand *strand = lines->current;

    tw_buffer_clear(text);
    if (column->source == TW_COLUMN_TRACE) {
        tw_buffer_add_str(text, tw_str_of(strand->part->view.trace_name));
    } else if (column->source == TW_COLUMN_TIME) {
        struct tw_label digits = tw_label_integer(strand->ts_ns);

        tw_buffer_add_str(text, tw_str_of(digits.text));
    } else if (part_has_column(strand->part, (size_t)column->id - 1) &&
               !lines->class->cell(strand->cursor, (size_t)column->id - 1, text, err)) {
        return false;
    }
    return tw_buffer_check(text, err);
}
