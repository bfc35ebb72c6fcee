#include "api/response/table_lines.h"

#include "base/text/units.h"

/* One trace's lines. */
struct strand {
    const struct tw_part *part;
    void *cursor;
    uint64_t size;
    uint64_t rank; /* Of the next line that the cursor will give. */
    bool has_line; /* The cursor is on one that has not been passed. */
    int64_t ts_ns; /* Of that line, as the client sees it. */
};

struct tw_table_lines {
    const struct tw_table_class *class;
    uint64_t size;
    struct strand *current; /* NULL after a seek. */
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
        struct strand *strand = &lines->strands[lines->count];

        *strand = (struct strand){ part, lines->class->open(&part->view, err),
                                   lines->class->size(&part->view) };
        if (!strand->cursor) {
            tw_table_close(lines);
            return NULL;
        }
        lines->size += strand->size;
    }
    return lines;
}

void tw_table_close(struct tw_table_lines *lines)
{
    for (size_t i = 0; lines && i < lines->count; i++)
        lines->class->close(lines->strands[i].cursor);
    free(lines);
}

uint64_t tw_table_size(const struct tw_table_lines *lines)
{
    return lines->size;
}

/* `ts_ns` may be one past the last valid time. A clock map clamps times, so the ends need care. */
static bool count_before(const struct tw_table_lines *lines, const struct strand *strand,
                         int64_t ts_ns, uint64_t *count, struct tw_error *err)
{
    int64_t own_ns = tw_clock_first_from(&strand->part->clock, ts_ns);

    if (ts_ns <= TW_TIME_MIN || ts_ns > TW_TIME_MAX)
        own_ns = ts_ns;
    *count = own_ns > TW_TIME_MAX ? strand->size : 0;
    return own_ns <= TW_TIME_MIN || own_ns > TW_TIME_MAX ||
           lines->class->rank_at(strand->cursor, own_ns, count, err);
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

static bool advance(const struct tw_table_lines *lines, struct strand *strand, struct tw_error *err)
{
    strand->has_line = false;
    if (strand->rank >= strand->size)
        return true;
    enum tw_step step = lines->class->next(strand->cursor, &strand->ts_ns, err);

    strand->rank++;
    strand->has_line = step == TW_STEP_ITEM;
    strand->ts_ns = tw_part_public_time(strand->part, strand->ts_ns);
    return step != TW_STEP_FAILED;
}

bool tw_table_seek(struct tw_table_lines *lines, uint64_t rank, struct tw_error *err)
{
    lines->current = NULL;
    lines->strands[0].rank = rank;
    if (lines->count > 1 && !share_rank(lines, rank, err))
        return false;
    for (struct strand *strand = lines->strands; strand < lines->strands + lines->count; strand++) {
        if ((strand->rank < strand->size &&
             !lines->class->seek(strand->cursor, strand->rank, err)) ||
            !advance(lines, strand, err))
            return false;
    }
    return true;
}

bool tw_table_next(struct tw_table_lines *lines, struct tw_error *err)
{
    if (lines->current && !advance(lines, lines->current, err))
        return false;
    lines->current = NULL;
    for (struct strand *strand = lines->strands; strand < lines->strands + lines->count; strand++) {
        if (strand->has_line && (!lines->current || strand->ts_ns < lines->current->ts_ns))
            lines->current = strand;
    }
    return lines->current ||
           tw_fail(err, TW_ERR_CORRUPT, "the table has fewer lines than its index says");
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
