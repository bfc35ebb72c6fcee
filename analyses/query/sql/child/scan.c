#include "analyses/query/sql/child/scan.h"

#include "analyses/common/tables/schema.h"
#include "base/assert.h"

void tw_sql_relation_init(struct tw_sql_relation *relation, const struct tw_sql_table *table,
                          const tw_sql_traces *traces)
{
    /* It has no type because a sum has no affinity: neither converts what it is compared with. */
    const struct tw_sql_column sum = { TW_SQL_SUM_COLUMN, TW_SQL_ANY, TW_SQL_END,
                                       .is_hidden = true };
    const struct tw_sql_column *column;

    relation->table = table;
    relation->traces = traces;
    for (size_t i = 0; i < traces->count; i++)
        relation->event_count += traces->items[i].event_count;
    for (size_t i = 0; (column = tw_sql_column_at(table, i)); i++) {
        TW_ASSERT(relation->column_count + 2 <= TW_SQL_MAX_COLUMNS);
        relation->columns[relation->column_count++] = *column;
        if (column->pushdown == TW_SQL_END)
            relation->columns[relation->column_count++] = sum;
    }
}

bool tw_sql_has_many_tracks(const struct tw_sql_relation *relation)
{
    for (unsigned i = 0; i + 1 < relation->column_count; i++) {
        if (tw_sql_is_of_track(relation->columns[i].pushdown))
            return true;
    }
    return relation->table->has_many_tracks;
}

bool tw_sql_has_time_order(const struct tw_sql_relation *relation)
{
    const struct tw_sql_reader *reader = relation->table->reader;

    return !tw_sql_has_many_tracks(relation) || (reader && reader->gives_intervals);
}

static enum tw_sql_pushdown pushdown_of(const struct tw_sql_scan *scan,
                                        const struct tw_sql_test *test)
{
    return scan->relation->columns[test->column].pushdown;
}

/* Narrows bounds on own times to those that may pass a test on the axis. */
static void narrow_times(const struct tw_sql_test *test, const struct tw_clock_map *clock,
                         int64_t *least_ns, int64_t *most_ns)
{
    struct tw_range axis = TW_ALL_TIME;

    if (!clock->drift) {
        tw_sql_narrow(test, clock->offset_ns, least_ns, most_ns);
        return;
    }
    tw_sql_narrow(test, 0, &axis.start_ns, &axis.end_ns);
    int64_t first_ns = tw_clock_first_from(clock, tw_time_clamp(axis.start_ns));
    int64_t last_ns = tw_clock_last_until(clock, tw_time_clamp(axis.end_ns));

    /* Times that the map takes beyond the bounds of time are shown at them. */
    if (axis.start_ns > TW_TIME_MIN)
        *least_ns = TW_MAX(*least_ns, first_ns);
    if (axis.end_ns < TW_TIME_MAX)
        *most_ns = TW_MIN(*most_ns, last_ns);
}

static void narrow_window(struct tw_sql_scan *scan, const struct tw_sql_test *test)
{
    const struct tw_clock_map *clock = &scan->row.track->trace->clock;
    struct tw_sql_window *window = &scan->window;
    int64_t most_ns = INT64_MAX;

    if (pushdown_of(scan, test) == TW_SQL_START)
        narrow_times(test, clock, &window->starts.start_ns, &window->starts.end_ns);
    else if (pushdown_of(scan, test) == TW_SQL_END) /* A row starts by its end. */
        narrow_times(test, clock, &window->least_end_ns, &window->starts.end_ns);
    else if (pushdown_of(scan, test) == TW_SQL_DURATION)
        tw_sql_narrow(test, 0, &window->least_ns, &most_ns);
}

/* Turns the tests and bounds on time into a window in the time of the track in hand. False if no
 * row of the stretch can be within it. */
static bool set_window(struct tw_sql_scan *scan, const struct tw_sql_stretch *stretch)
{
    struct tw_sql_window *window = &scan->window;

    window->starts = stretch->starts;
    window->least_end_ns = TW_TIME_MIN;
    window->least_ns = 0;
    for (unsigned i = 0; i < scan->test_count; i++)
        narrow_window(scan, &scan->tests[i]);
    for (const struct tw_sql_bound *bound = scan->bounds; bound < scan->bounds + scan->bound_count;
         bound++) {
        narrow_window(scan, &(struct tw_sql_test){ bound->column, SQLITE_INDEX_CONSTRAINT_GE,
                                                   tw_cell_integer(bound->least) });
        narrow_window(scan, &(struct tw_sql_test){ bound->column, SQLITE_INDEX_CONSTRAINT_LE,
                                                   tw_cell_integer(bound->most) });
    }
    window->least_ns =
        tw_clock_least_own_duration(&scan->row.track->trace->clock, window->least_ns);
    return window->starts.start_ns <= window->starts.end_ns &&
           window->least_end_ns <= stretch->end_ns;
}

void tw_sql_scan_narrow(struct tw_sql_scan *scan, struct tw_sql_bound bound)
{
    unsigned at = 0;

    while (at < scan->bound_count && scan->bounds[at].column != bound.column)
        at++;
    scan->bounds[at] = bound;
    scan->bound_count = TW_MAX(scan->bound_count, at + 1);
    if (scan->is_in_track)
        narrow_window(scan, &(struct tw_sql_test){ bound.column, SQLITE_INDEX_CONSTRAINT_LE,
                                                   tw_cell_integer(bound.most) });
}

static bool is_within_bounds(struct tw_sql_scan *scan)
{
    for (const struct tw_sql_bound *bound = scan->bounds; bound < scan->bounds + scan->bound_count;
         bound++) {
        struct tw_cell cell = tw_sql_scan_cell(scan, bound->column);

        if (cell.type == TW_CELL_NULL || cell.integer < bound->least || cell.integer > bound->most)
            return false;
    }
    return true;
}

/* Applies the tests on the track's columns, or else those on the row's labels. */
static bool passes(struct tw_sql_scan *scan, bool of_track)
{
    for (const struct tw_sql_test *test = scan->tests; test < scan->tests + scan->test_count;
         test++) {
        enum tw_sql_pushdown pushdown = pushdown_of(scan, test);

        if ((of_track ? tw_sql_is_of_track(pushdown) : pushdown == TW_SQL_LABEL) &&
            !tw_sql_may_hold(test, tw_sql_scan_cell(scan, test->column))) {
            struct tw_sql_lookup *lookup = &scan->relation->lookups[test->column];

            lookup->passed_rows += lookup->state == TW_LOOKUP_UNBUILT;
            return false;
        }
    }
    return true;
}

static struct tw_sql_stretch whole_track(size_t track)
{
    return (struct tw_sql_stretch){ .track = (uint32_t)track,
                                    .starts = TW_ALL_TIME,
                                    .end_ns = TW_TIME_MAX };
}

bool tw_sql_scan_next_stretch(struct tw_sql_scan *scan, struct tw_sql_stretch *stretch)
{
    if (scan->visited >= scan->visit_count)
        return false;
    size_t at = scan->visited++;

    *stretch = scan->stretches ? scan->stretches[at] : whole_track(at);
    if (scan->window.located_by)
        stretch->starts = scan->located_starts;
    return true;
}

bool tw_sql_scan_enter(struct tw_sql_scan *scan, const struct tw_sql_stretch *stretch)
{
    const struct tw_sql_reader *reader = scan->relation->table->reader;
    struct tw_sql_row *row = &scan->row;

    row->track = &scan->relation->tracks.items[stretch->track];
    scan->identity = (struct tw_sql_identity){ stretch->track, INT64_MIN };
    scan->next_start_ns = INT64_MAX;
    scan->is_in_track = set_window(scan, stretch) && passes(scan, true) &&
                        (!reader || reader->seek(row, &scan->window));
    return scan->is_in_track;
}

static enum tw_step read_row(struct tw_sql_scan *scan)
{
    const struct tw_sql_reader *reader = scan->relation->table->reader;
    struct tw_sql_identity *identity = &scan->identity;
    struct tw_sql_row *row = &scan->row;
    enum tw_step step = reader ? reader->next(row) : TW_STEP_ITEM;

    if (!reader) {
        row->start_ns = row->track->span.start_ns;
        row->end_ns = row->track->span.end_ns;
    }
    if (step == TW_STEP_ITEM && row->start_ns > scan->window.starts.end_ns) {
        scan->next_start_ns = row->start_ns;
        step = TW_STEP_END;
    }
    scan->is_in_track = reader && step == TW_STEP_ITEM;
    /* No bound on time can part rows of the same times, so every scan counts them alike. */
    bool is_twin = row->start_ns == identity->start_ns && row->end_ns == identity->end_ns;

    *identity = (struct tw_sql_identity){ identity->track, row->start_ns, row->end_ns, row->owner,
                                          is_twin ? identity->twins_before + 1 : 0 };
    return step;
}

bool tw_sql_scan_next_in_track(struct tw_sql_scan *scan)
{
    const struct tw_sql_row *row = &scan->row;

    while (scan->is_in_track && !row->err.code) {
        if (read_row(scan) == TW_STEP_ITEM && row->start_ns >= scan->window.starts.start_ns &&
            row->end_ns >= scan->window.least_end_ns &&
            row->end_ns - row->start_ns >= scan->window.least_ns && passes(scan, false) &&
            is_within_bounds(scan))
            return true;
    }
    return false;
}

static bool next_by_track(struct tw_sql_scan *scan)
{
    for (struct tw_sql_stretch stretch; !tw_sql_scan_next_in_track(scan);) {
        if (scan->row.err.code || !tw_sql_scan_next_stretch(scan, &stretch))
            return false;
        tw_sql_scan_enter(scan, &stretch);
    }
    return true;
}

enum tw_step tw_sql_scan_next(struct tw_sql_scan *scan)
{
    bool has_row = scan->order.is_on ? tw_sql_next_in_time(scan) : next_by_track(scan);

    return scan->row.err.code ? TW_STEP_FAILED : has_row ? TW_STEP_ITEM : TW_STEP_END;
}

static void visit_all_tracks(struct tw_sql_scan *scan)
{
    scan->stretches = NULL;
    scan->visited = 0;
    scan->visit_count = scan->relation->tracks.count;
    scan->is_in_track = false;
    scan->window.located_by = NULL;
}

static void look_through_tracks(struct tw_sql_scan *scan, unsigned column)
{
    struct tw_sql_relation *relation = scan->relation;

    for (size_t i = 0; i < relation->tracks.count; i++) {
        struct tw_sql_stretch stretch = whole_track(i);

        scan->row.track = &relation->tracks.items[i];
        stretch.key = tw_sql_key(tw_sql_scan_cell(scan, column));
        if (!tw_sql_lookup_add(&relation->lookups[column], stretch))
            break;
    }
}

static void look_through_rows(struct tw_sql_scan *scan, unsigned column)
{
    const struct tw_sql_row *row = &scan->row;
    unsigned test_count = scan->test_count;
    unsigned bound_count = scan->bound_count;

    scan->test_count = scan->bound_count = 0;
    visit_all_tracks(scan);
    while (next_by_track(scan)) {
        struct tw_sql_stretch stretch = { .key = tw_sql_key(tw_sql_scan_cell(scan, column)),
                                          .track = (uint32_t)scan->identity.track,
                                          .starts = { row->start_ns, row->start_ns },
                                          .end_ns = row->end_ns };

        if (!tw_sql_lookup_add(&scan->relation->lookups[column], stretch))
            break;
    }
    scan->test_count = test_count;
    scan->bound_count = bound_count;
}

/* A lookup is built once doing without it has cost as much as building it does, which happens in
 * joins. So a query is never much slower for it. */
static void consider_lookup(struct tw_sql_scan *scan, const struct tw_sql_test *test)
{
    struct tw_sql_lookup *lookup = &scan->relation->lookups[test->column];
    bool is_of_track = tw_sql_is_of_track(pushdown_of(scan, test));

    if (lookup->state != TW_LOOKUP_UNBUILT)
        return;
    if (!lookup->scans || (!is_of_track && lookup->passed_rows < scan->relation->event_count)) {
        lookup->scans++;
        return;
    }
    if (is_of_track)
        look_through_tracks(scan, test->column);
    else
        look_through_rows(scan, test->column);
    tw_sql_lookup_finish(lookup);
}

/* Takes the key that picks the fewest tracks, unless a label has fewer stretches than a scan
 * without it passed over rows. */
static void choose_visits(struct tw_sql_scan *scan)
{
    bool by_label = false;

    visit_all_tracks(scan);
    for (const struct tw_sql_test *test = scan->tests; test < scan->tests + scan->test_count;
         test++) {
        const struct tw_sql_lookup *lookup = &scan->relation->lookups[test->column];
        bool is_label = pushdown_of(scan, test) == TW_SQL_LABEL;
        size_t count;

        if (!test->has_key || lookup->state != TW_LOOKUP_BUILT)
            continue;
        const struct tw_sql_stretch *found = tw_sql_lookup_find(lookup, test->key, &count);

        if (is_label && !by_label ? count <= lookup->passed_rows / lookup->scans
                                  : is_label == by_label && count < scan->visit_count) {
            scan->stretches = found;
            scan->visit_count = count;
            by_label = is_label;
        }
    }
}

/* Visits only the place of an id, if a test gives one. False if none does. */
static bool locate(struct tw_sql_scan *scan)
{
    for (const struct tw_sql_test *test = scan->tests; test < scan->tests + scan->test_count;
         test++) {
        struct tw_sql_place place = { 0 };
        int64_t value;

        if (pushdown_of(scan, test) != TW_SQL_LOCATED)
            continue;
        visit_all_tracks(scan);
        if (tw_sql_whole_number(test->value, &value))
            scan->relation->columns[test->column].locate(&scan->relation->tracks, value, &place,
                                                         &scan->row.err);
        scan->visited = place.first_track;
        scan->visit_count = place.first_track + place.track_count;
        scan->located_starts = place.starts;
        scan->window.located_by = &scan->relation->columns[test->column];
        scan->window.located = value;
        return true;
    }
    return false;
}

static bool list_tracks(struct tw_sql_relation *relation, struct tw_error *err)
{
    for (size_t i = 0; i < relation->traces->count; i++) {
        struct tw_sql_trace *trace = &relation->traces->items[i];
        size_t first = relation->tracks.count;

        if (!relation->table->list(trace, &relation->tracks, err))
            return false;
        for (size_t track = first; track < relation->tracks.count; track++)
            relation->tracks.items[track].trace = trace;
    }
    relation->is_listed = true;
    return true;
}

bool tw_sql_scan_start(struct tw_sql_scan *scan)
{
    const struct tw_sql_reader *reader = scan->relation->table->reader;
    struct tw_sql_row *row = &scan->row;
    bool is_hopeless = false;

    if (!scan->relation->is_listed && !list_tracks(scan->relation, &row->err))
        return false;
    if (reader && reader->cursor_bytes && !row->cursor)
        row->cursor = tw_alloc(1, reader->cursor_bytes, &row->err);
    scan->order.is_on = row->is_in_time_order = false;
    if (!row->err.code && locate(scan))
        return !row->err.code;
    for (const struct tw_sql_test *test = scan->tests;
         !row->err.code && test < scan->tests + scan->test_count; test++) {
        is_hopeless |= test->value.type == TW_CELL_NULL &&
                       test->operation != SQLITE_INDEX_CONSTRAINT_ISNULL &&
                       test->operation != SQLITE_INDEX_CONSTRAINT_ISNOTNULL;
        if (test->has_key && scan->relation->columns[test->column].get)
            consider_lookup(scan, test);
    }
    choose_visits(scan);
    if (is_hopeless)
        scan->visit_count = 0;
    if (scan->in_time_order && reader && reader->gives_intervals)
        tw_sql_time_order_start(scan);
    return !row->err.code;
}
