#include "analyses/query/sql/child/time_order.h"

#include "analyses/query/sql/child/scan.h"

enum {
    FIRST_ROWS = 1 << 8, /* The first slice is short, for a query that wants only a few rows. */
    FEWEST_ROWS = 1 << 13,
    MOST_ROWS = 1 << 18,
    ROWS_PER_TRACK = 256, /* They pay for the seek into it. */
    GROWTH = 4,
    ROWS_AHEAD = 8,
    DIGIT_BITS = 11,
    FEWEST_RADIX_SORTED = 256,
};

struct tw_sql_unread {
    struct tw_sql_stretch stretch;
    int64_t next_start_ns; /* After the slice in hand. */
};

struct tw_sql_held_row {
    struct tw_interval interval;
    uint32_t track, twins_before;
};

struct tw_sql_sort_key {
    uint64_t offset_ns; /* From the earliest row. */
    uint32_t row;
};

void tw_sql_time_order_start(struct tw_sql_scan *scan)
{
    struct tw_sql_time_order *order = &scan->order;

    /* A second scan is one of many in a join, which will want these events again. */
    scan->row.is_in_time_order = !order->wanted_rows;
    order->is_on = true;
    order->is_one_instant = false;
    order->unread.count = order->keys.count = order->given = 0;
}

static bool take_next_trace(struct tw_sql_scan *scan)
{
    struct tw_sql_time_order *order = &scan->order;
    const struct tw_sql_track *tracks = scan->relation->tracks.items;
    const struct tw_sql_trace *trace = NULL;

    for (struct tw_sql_stretch stretch; tw_sql_scan_next_stretch(scan, &stretch);) {
        if (trace && tracks[stretch.track].trace != trace) {
            scan->visited--;
            break;
        }
        trace = tracks[stretch.track].trace;
        if (!tw_array_push(&order->unread,
                           (struct tw_sql_unread){ stretch, stretch.starts.start_ns }))
            return tw_fail_memory(&scan->row.err);
    }
    order->length_ns = UINT64_MAX;
    order->wanted_rows = FIRST_ROWS;
    return trace;
}

/* Moves on past the slice in hand. False if the trace has nothing after it. */
static bool drop_what_was_read(struct tw_sql_time_order *order)
{
    size_t kept = 0;

    order->from_ns = INT64_MAX;
    for (size_t i = 0; i < order->unread.count; i++) {
        struct tw_sql_unread unread = order->unread.items[i];

        if (unread.next_start_ns > unread.stretch.starts.end_ns)
            continue;
        unread.stretch.starts.start_ns = unread.next_start_ns;
        order->from_ns = TW_MIN(order->from_ns, unread.next_start_ns);
        order->unread.items[kept++] = unread;
    }
    order->unread.count = kept;
    return kept;
}

static void rewind_slice(struct tw_sql_scan *scan, int64_t until_ns)
{
    scan->order.until_ns = until_ns;
    scan->order.entered = scan->order.rows.count = 0;
    scan->is_in_track = false;
}

/* Reads the slice's next row, track by track. */
static bool read_slice(struct tw_sql_scan *scan)
{
    struct tw_sql_time_order *order = &scan->order;

    while (!tw_sql_scan_next_in_track(scan)) {
        struct tw_sql_unread *unread = order->unread.items + order->entered;

        if (order->entered)
            unread[-1].next_start_ns = scan->next_start_ns;
        if (scan->row.err.code || order->entered == order->unread.count)
            return false;
        struct tw_sql_stretch stretch = unread->stretch;

        order->entered++;
        stretch.starts.end_ns = TW_MIN(stretch.starts.end_ns, order->until_ns);
        scan->next_start_ns = stretch.starts.start_ns;
        if (stretch.starts.start_ns > order->until_ns || tw_sql_scan_enter(scan, &stretch))
            continue;
        /* It is not done with, if the scan's window only begins after the slice. */
        if (scan->window.starts.start_ns > order->until_ns)
            scan->next_start_ns = scan->window.starts.start_ns;
    }
    return true;
}

static int by_offset(const void *left, const void *right)
{
    const struct tw_sql_sort_key *a = left;
    const struct tw_sql_sort_key *b = right;

    return a->offset_ns != b->offset_ns ? TW_COMPARE(a->offset_ns, b->offset_ns)
                                        : TW_COMPARE(a->row, b->row);
}

static void sort_by_digit(struct tw_sql_time_order *order, unsigned shift)
{
    const uint64_t mask = (1 << DIGIT_BITS) - 1;
    const size_t count = order->keys.count;
    __typeof__(order->keys) from = order->keys;
    uint32_t places[(1 << DIGIT_BITS) + 1] = { 0 };

    for (size_t i = 0; i < count; i++)
        places[(from.items[i].offset_ns >> shift & mask) + 1]++;
    for (size_t digit = 0; digit < mask; digit++)
        places[digit + 1] += places[digit];
    order->keys = order->spare_keys;
    for (size_t i = 0; i < count; i++)
        order->keys.items[places[from.items[i].offset_ns >> shift & mask]++] = from.items[i];
    order->keys.count = count;
    order->spare_keys = from;
}

/* The sort is stable, so a caller goes before a callee that starts with it. */
static bool sort_rows(struct tw_sql_time_order *order, struct tw_error *err)
{
    const struct tw_sql_held_row *rows = order->rows.items;
    size_t count = order->rows.count;
    int64_t first_ns = INT64_MAX;
    uint64_t bits = 0;

    if (!tw_array_reserve(&order->keys, count) || !tw_array_reserve(&order->spare_keys, count))
        return tw_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        first_ns = TW_MIN(first_ns, rows[i].interval.start_ns);
    for (uint32_t i = 0; i < count; i++) {
        order->keys.items[i] =
            (struct tw_sql_sort_key){ (uint64_t)(rows[i].interval.start_ns - first_ns), i };
        bits |= order->keys.items[i].offset_ns;
    }
    order->keys.count = count;
    if (count < FEWEST_RADIX_SORTED) {
        tw_array_sort(&order->keys, by_offset);
        return true;
    }
    for (unsigned shift = bits ? (unsigned)__builtin_ctzll(bits) : 0; shift < 64 && bits >> shift;
         shift += DIGIT_BITS)
        sort_by_digit(order, shift);
    return true;
}

/* Member by member, as the reader has just written them: a wider load would wait for its stores. */
static inline void hold_row(const struct tw_sql_scan *scan, struct tw_sql_held_row *held)
{
    const struct tw_interval *interval = &scan->row.interval;

    held->interval.start_ns = interval->start_ns;
    held->interval.end_ns = interval->end_ns;
    held->interval.value.type = interval->value.type;
    held->interval.value.integer = interval->value.integer;
    held->interval.detail = interval->detail;
    held->track = (uint32_t)scan->identity.track;
    held->twins_before = (uint32_t)scan->identity.twins_before;
}

/* False if the slice has too many rows, or on failure. What it did hold is sorted. */
static bool hold_slice(struct tw_sql_scan *scan)
{
    struct tw_sql_time_order *order = &scan->order;
    size_t most = GROWTH * order->wanted_rows;

    while (order->rows.count < most && read_slice(scan)) {
        if (!tw_array_reserve(&order->rows, order->rows.count + 1))
            return tw_fail_memory(&scan->row.err);
        hold_row(scan, &order->rows.items[order->rows.count++]);
    }
    return !scan->row.err.code && sort_rows(order, &scan->row.err) && order->rows.count < most;
}

static int64_t start_at(const struct tw_sql_time_order *order, size_t place)
{
    return order->rows.items[order->keys.items[place].row].interval.start_ns;
}

static void plan_next_slice(struct tw_sql_time_order *order)
{
    size_t count = order->keys.count;
    size_t enough = TW_MAX(TW_MIN(order->unread.count * ROWS_PER_TRACK, MOST_ROWS), FEWEST_ROWS);
    int64_t from_ns = count && order->from_ns == TW_TIME_MIN ? start_at(order, 0) : order->from_ns;

    order->wanted_rows = TW_MIN(GROWTH * order->wanted_rows, enough);
    double factor = TW_MIN((double)order->wanted_rows / (double)(count + 1), GROWTH);
    double length_ns = ((double)(order->until_ns - from_ns) + 1) * factor;

    order->length_ns = length_ns < 0x1p63 ? (uint64_t)length_ns : UINT64_MAX;
}

static void take_slice(struct tw_sql_scan *scan)
{
    struct tw_sql_time_order *order = &scan->order;
    uint64_t left_ns = (uint64_t)(TW_TIME_MAX - order->from_ns);

    order->given = 0;
    rewind_slice(scan, order->from_ns + (int64_t)TW_MIN(order->length_ns, left_ns));
    while (!hold_slice(scan) && !scan->row.err.code) {
        int64_t crowded_ns = start_at(order, order->keys.count / GROWTH);

        order->is_one_instant = crowded_ns == order->from_ns;
        order->keys.count = 0;
        rewind_slice(scan, crowded_ns - !order->is_one_instant);
        if (order->is_one_instant)
            return;
    }
    plan_next_slice(order);
}

static void give_held_row(struct tw_sql_scan *scan)
{
    struct tw_sql_time_order *order = &scan->order;
    const struct tw_sql_sort_key *key = &order->keys.items[order->given++];
    const struct tw_sql_held_row *held = &order->rows.items[key->row];
    struct tw_sql_row *row = &scan->row;

    if (order->given + ROWS_AHEAD < order->keys.count)
        tw_prefetch_item(&order->rows.items[key[ROWS_AHEAD].row]);
    row->track = &scan->relation->tracks.items[held->track];
    row->interval = held->interval;
    row->start_ns = held->interval.start_ns;
    row->end_ns = held->interval.end_ns;
    scan->identity = (struct tw_sql_identity){ held->track, row->start_ns, row->end_ns, row->owner,
                                               held->twins_before };
}

bool tw_sql_next_in_time(struct tw_sql_scan *scan)
{
    struct tw_sql_time_order *order = &scan->order;

    while (order->given == order->keys.count && !scan->row.err.code) {
        if (order->is_one_instant && read_slice(scan))
            return true;
        order->is_one_instant = false;
        if (!drop_what_was_read(order) && !(take_next_trace(scan) && drop_what_was_read(order)))
            return false;
        take_slice(scan);
    }
    if (!scan->row.err.code)
        give_held_row(scan);
    return !scan->row.err.code;
}
