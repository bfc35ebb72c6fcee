/* While calls nest, a call's caller is in the row above it, and the rows are walked depth first.
 * From a stack's first overlap on, rows tell nothing of callers: they are merged by start,
 * and each caller is looked up among the calls that are open. A stack whose frames name their
 * callers is merged throughout, and keeps the last call of each row in `callers`. */
#include "analyses/callgraph/walk.h"

enum { MOST_OPEN_SPANS = 8192 }; /* Finding a caller may look at each. */
enum { LEAST_RUNAWAY_DEPTH = 256 };

static const struct tw_record no_call = { .start_ns = INT64_MAX };

struct open_call {
    int64_t end_ns;
    uint32_t path, depth;       /* The root's is 0. */
    bool is_unfinished_to_root; /* It and all its callers, so that its callees weigh as roots. */
};

static const struct open_call root_call = { INT64_MAX, .is_unfinished_to_root = true };

/* One depth of the stack. */
struct row {
    struct tw_intervals cursor;
    const struct tw_record *next; /* Or `no_call`; NULL until the row is opened. */
    struct open_call last;
};

struct caller {
    struct open_call call;
    int64_t callees_end_ns; /* The latest so far. */
    uint32_t row;
};

enum method { WALK_NESTED, WALK_MERGED, WALK_SAMPLES };

struct tw_walker {
    struct row *rows; /* The root, each depth, and one with no calls. */
    uint32_t row_count, depth;
    tw_attr next_attr; /* Of the first row that has not been opened. */
    enum method method;
    bool names_callers;
    struct tw_walk_totals totals;
    struct tw_path_table table;
    struct tw_name_map state_names;
    const struct tw_state *state;
    tw_name (*name)(void *context, const struct tw_record *call); /* Optional. */
    void *name_context;
    struct tw_families *families;    /* Only if it coarsens. */
    bool skips_unfinished, flattens; /* On the stack in hand. */
    unsigned coarsened;
    struct tw_buffer scratch;
    TW_ARRAY(uint32_t) heap;         /* For merging: the rows, by their next call. */
    TW_ARRAY(struct caller) callers; /* The root, and then by start. Some may have ended. */
};

struct tw_walker *tw_walker_create(const struct tw_state *state, tw_call_paths *paths,
                                   struct tw_names *names, struct tw_error *err)
{
    struct tw_walker *walker = tw_alloc(1, sizeof *walker, err);

    if (!walker)
        return NULL;
    walker->state = state;
    if (tw_path_table_begin(&walker->table, paths) &&
        tw_name_map_bind(&walker->state_names, tw_state_names(state), names))
        return walker;
    tw_walker_destroy(walker);
    tw_fail_memory(err);
    return NULL;
}

static void close_rows(struct tw_walker *walker)
{
    for (uint32_t i = 0; i < walker->row_count; i++)
        tw_intervals_free(&walker->rows[i].cursor);
    free(walker->rows);
    walker->rows = NULL;
    walker->row_count = 0;
}

void tw_walker_destroy(struct tw_walker *walker)
{
    if (!walker)
        return;
    close_rows(walker);
    tw_path_table_free(&walker->table);
    tw_name_map_free(&walker->state_names);
    tw_buffer_free(&walker->scratch);
    free(walker->heap.items);
    free(walker->callers.items);
    free(walker);
}

static inline bool advance(struct row *row, struct tw_error *err)
{
    row->next = &no_call;
    return tw_series_next(&row->cursor.records, &row->next, err) != TW_STEP_FAILED;
}

/* A stack may be too deep for all its rows to have a block in memory. So they are opened one after
 * another as the walk reaches them, and closed when it has passed their last call. */
TW_RARE static bool open_row(struct tw_walker *walker, struct row *row, struct tw_error *err)
{
    tw_intervals_seek_valued(&row->cursor, walker->state, walker->next_attr);
    walker->next_attr = tw_state_next_sibling(walker->state, walker->next_attr);
    return advance(row, err);
}

/* Starts on `count` rows from `attr` on. */
static bool open_rows(struct tw_walker *walker, tw_attr attr, uint32_t count, struct tw_error *err)
{
    close_rows(walker);
    walker->rows = tw_alloc((size_t)count + 2, sizeof *walker->rows, err);
    if (!walker->rows)
        return false;
    walker->row_count = count + 2;
    walker->depth = 0;
    walker->next_attr = attr;
    walker->totals = (struct tw_walk_totals){ 0 };
    walker->rows[0].next = walker->rows[count + 1].next = &no_call;
    walker->rows[0].last = root_call;
    return !count || open_row(walker, &walker->rows[1], err);
}

bool tw_walk_samples(struct tw_walker *walker, tw_attr samples, struct tw_error *err)
{
    walker->method = WALK_SAMPLES;
    return open_rows(walker, samples, 1, err);
}

void tw_walker_name_with(struct tw_walker *walker,
                         tw_name (*name)(void *context, const struct tw_record *call),
                         void *context)
{
    walker->name = name;
    walker->name_context = context;
}

void tw_walker_limit_paths(struct tw_walker *walker, size_t most)
{
    walker->table.most_paths = most;
}

void tw_walker_coarsen(struct tw_walker *walker, struct tw_families *families)
{
    walker->families = families;
}

unsigned tw_walker_coarsened(const struct tw_walker *walker)
{
    return walker->coarsened;
}

TW_RARE static tw_name map_name(struct tw_walker *walker, tw_name name)
{
    struct tw_name_map *map = &walker->state_names;
    struct tw_str text = tw_names_text_in_turn(map->from, name);
    struct tw_str shown = walker->families ? tw_family_name(walker->families, text) : text;

    if (shown.data != text.data)
        walker->coarsened |= TW_NUMBERED_NAMES_MERGED;
    return map->known.items[name] = tw_names_intern(map->to, shown);
}

static inline tw_name name_of(struct tw_walker *walker, const struct tw_record *record)
{
    const struct tw_payload *call = &record->payload;

    if (TW_UNLIKELY(walker->name))
        return walker->name(walker->name_context, record);
    if (call->tag == TW_VALUE_STRING && call->value < walker->state_names.known.count) {
        tw_name known = walker->state_names.known.items[call->value];

        return known == TW_UNMAPPED_NAME ? map_name(walker, (tw_name)call->value) : known;
    }
    tw_buffer_clear(&walker->scratch);
    tw_state_format(walker->state, tw_value_unpack(call->tag, call->value), &walker->scratch);
    return tw_names_intern(walker->state_names.to, tw_buffer_str(&walker->scratch));
}

/* Fails for a key of 0, which is what a failure to find the path gives. */
static inline bool hand_over(tw_walked *taken, struct tw_segment segment, struct tw_error *err)
{
    return segment.key && (tw_array_push(taken, segment) || tw_fail_memory(err));
}

/* Hands over a call, and describes it in `opened`. */
static inline bool take_call(struct tw_walker *walker, const struct tw_record *call,
                             const struct open_call *caller, struct open_call *opened,
                             tw_walked *taken, struct tw_error *err)
{
    struct tw_walk_totals *totals = &walker->totals;
    bool is_unfinished = call->payload.second & TW_FRAME_UNFINISHED;
    uint32_t path = tw_path_for(&walker->table, caller->path, name_of(walker, call),
                                is_unfinished ? TW_PATH_UNFINISHED : TW_PATH_CALL, err);

    totals->depth = TW_MAX(totals->depth, caller->depth + 1);
    if (caller->is_unfinished_to_root) {
        int64_t length_ns = call->end_ns - call->start_ns;

        if (is_unfinished && walker->skips_unfinished &&
            caller->depth == TW_MOST_UNFINISHED_CALLERS) {
            walker->coarsened |= TW_UNFINISHED_CALLERS_SKIPPED;
            *opened = (struct open_call){ call->end_ns, caller->path, caller->depth, true };
            return hand_over(taken, (struct tw_segment){ call->start_ns, call->start_ns, path },
                             err);
        }
        totals->weight = tw_add_saturating(totals->weight, is_unfinished ? 0 : length_ns);
        totals->outermost_ns =
            tw_add_saturating(totals->outermost_ns, caller->depth ? 0 : length_ns);
    }
    *opened = (struct open_call){ call->end_ns, path, caller->depth + 1,
                                  is_unfinished & caller->is_unfinished_to_root };
    return hand_over(taken, (struct tw_segment){ call->start_ns, call->end_ns, path }, err);
}

/* Of two calls with one start the one above goes first, unless the other had already ended. */
static inline bool comes_before(const struct tw_record *call, const struct tw_record *above)
{
    return TW_UNLIKELY(call->start_ns == above->start_ns)
               ? call->end_ns == call->start_ns && call->payload.first < above->payload.first
               : call->start_ns < above->start_ns;
}

/* Merged rows. */

static bool goes_first(const struct tw_walker *walker, size_t place, size_t other)
{
    const struct row *a = &walker->rows[walker->heap.items[place]];
    const struct row *b = &walker->rows[walker->heap.items[other]];

    if (walker->names_callers)
        return a->next->start_ns == b->next->start_ns
                   ? a->next->payload.first < b->next->payload.first
                   : a->next->start_ns < b->next->start_ns;
    return a > b ? comes_before(a->next, b->next) : !comes_before(b->next, a->next);
}

static void sift_down(struct tw_walker *walker, size_t at)
{
    uint32_t *heap = walker->heap.items;

    for (size_t child; (child = 2 * at + 1) < walker->heap.count; at = child) {
        child += child + 1 < walker->heap.count && goes_first(walker, child + 1, child);
        if (!goes_first(walker, child, at))
            return;
        uint32_t row = heap[at];

        heap[at] = heap[child];
        heap[child] = row;
    }
}

TW_RARE static bool begin_merging(struct tw_walker *walker, struct tw_error *err)
{
    walker->method = WALK_MERGED;
    walker->heap.count = walker->callers.count = 0;
    if (!tw_array_reserve(&walker->heap, walker->row_count) ||
        !tw_array_reserve(&walker->callers, (size_t)walker->depth + 1))
        return tw_fail_memory(err);
    for (uint32_t i = 0; i <= walker->depth; i++) {
        int64_t callees_end_ns = i < walker->depth ? walker->rows[i + 1].last.end_ns : INT64_MIN;

        walker->callers.items[walker->callers.count++] =
            (struct caller){ walker->rows[i].last, callees_end_ns, i };
    }
    for (uint32_t i = 1; i < walker->row_count; i++) {
        if (!walker->rows[i].next && !open_row(walker, &walker->rows[i], err))
            return false;
        walker->heap.items[walker->heap.count++] = i;
    }
    for (size_t i = walker->heap.count / 2; i-- > 0;)
        sift_down(walker, i);
    return true;
}

bool tw_walk_calls(struct tw_walker *walker, const struct tw_stack *stack, struct tw_error *err)
{
    walker->method = WALK_NESTED;
    walker->names_callers = tw_state_fact(walker->state, stack->calls, TW_FACT_NAMES_CALLERS).type;
    walker->skips_unfinished = walker->families && stack->depth >= LEAST_RUNAWAY_DEPTH;
    walker->flattens =
        walker->families && tw_state_fact(walker->state, stack->calls, TW_FACT_CONCURRENT).type;
    if (walker->flattens)
        walker->coarsened |= TW_CONCURRENT_CALLS_FLATTENED;
    return open_rows(walker, tw_state_first_child(walker->state, stack->calls), stack->depth,
                     err) &&
           (!walker->flattens || begin_merging(walker, err)) &&
           (!walker->names_callers ||
            (begin_merging(walker, err) &&
             (tw_array_extend(&walker->callers, walker->row_count) || tw_fail_memory(err))));
}

/* For a call of no length at the other's end, only the rows can tell. */
static bool contains(const struct caller *caller, const struct tw_record *call, uint32_t row)
{
    return caller->call.end_ns >= call->end_ns &&
           (caller->call.end_ns > call->start_ns || caller->row < row);
}

/* The latest to begin of the calls that contain it. Forgets those on the way that have ended. */
static struct caller *find_caller(struct tw_walker *walker, const struct tw_record *call,
                                  uint32_t row)
{
    struct caller *callers = walker->callers.items;
    size_t found = walker->callers.count - 1;

    if (walker->names_callers)
        return &callers[TW_MIN(call->payload.second >> TW_FRAME_BIT_COUNT, row - 1)];
    while (found && !contains(&callers[found], call, row))
        found--;
    size_t kept = found + 1;

    for (size_t i = kept; i < walker->callers.count; i++) {
        if (callers[i].call.end_ns > call->start_ns)
            callers[kept++] = callers[i];
    }
    walker->callers.count = kept;
    return &callers[found];
}

static bool take_merged(struct tw_walker *walker, const struct tw_record *call, uint32_t row,
                        tw_walked *taken, struct tw_error *err)
{
    if (walker->flattens)
        return take_call(walker, call, &root_call, &(struct open_call){ 0 }, taken, err);
    struct caller *caller = find_caller(walker, call, row);
    struct caller callee = { .callees_end_ns = INT64_MIN, .row = row };
    struct tw_segment overlap = { call->start_ns, TW_MIN(call->end_ns, caller->callees_end_ns),
                                  .owner = 1 };

    caller->callees_end_ns = TW_MAX(caller->callees_end_ns, call->end_ns);
    if (caller->call.depth && overlap.start_ns < overlap.end_ns) {
        overlap.key =
            tw_path_for(&walker->table, caller->call.path, TW_NO_NAME, TW_PATH_OVERLAP, err);
        if (!hand_over(taken, overlap, err))
            return false;
    }
    if (!take_call(walker, call, &caller->call, &callee.call, taken, err))
        return false;
    if (walker->names_callers)
        walker->callers.items[row] = callee;
    return walker->names_callers || tw_array_push(&walker->callers, callee) || tw_fail_memory(err);
}

bool tw_walk_span(struct tw_walker *walker, const struct tw_record *span, bool is_first,
                  tw_walked *taken, struct tw_error *err)
{
    if (is_first) {
        walker->names_callers = false;
        walker->callers.count = 0;
        if (!tw_array_push(&walker->callers, (struct caller){ root_call, INT64_MIN }))
            return tw_fail_memory(err);
    }
    if (walker->callers.count > MOST_OPEN_SPANS)
        return tw_fail(err, TW_ERR_LIMIT, "over %d async spans of one id are open at once",
                       MOST_OPEN_SPANS);
    return take_merged(walker, span, 1, taken, err);
}

static enum tw_step walk_merged(struct tw_walker *walker, tw_walked *taken, size_t enough,
                                struct tw_error *err)
{
    while (taken->count < enough) {
        uint32_t number = walker->heap.items[0];
        struct row *row = &walker->rows[number];

        if (row->next == &no_call)
            return TW_STEP_END;
        if (!take_merged(walker, row->next, number, taken, err) || !advance(row, err))
            return TW_STEP_FAILED;
        sift_down(walker, 0);
    }
    return TW_STEP_ITEM;
}

/* A call's callees are the calls one row down that begin before the next call in its own row. So
 * each row is read only forwards. */
static enum tw_step walk_nested(struct tw_walker *walker, tw_walked *taken, size_t enough,
                                struct tw_error *err)
{
    struct row *above = &walker->rows[walker->depth];
    uint32_t depth = walker->depth;

    while (taken->count < enough) {
        struct row *row = above + 1;
        const struct tw_record *call = row->next;

        if (!comes_before(call, above->next)) {
            if (!depth)
                return TW_STEP_END;
            depth--;
            above--;
            continue;
        }
        if (TW_UNLIKELY(call->payload.second & TW_FRAME_OVERLAPS)) {
            walker->depth = depth;
            return begin_merging(walker, err) ? walk_merged(walker, taken, enough, err)
                                              : TW_STEP_FAILED;
        }
        if (!take_call(walker, call, &above->last, &row->last, taken, err) || !advance(row, err) ||
            (!row[1].next && !open_row(walker, row + 1, err)))
            return TW_STEP_FAILED;
        if (TW_UNLIKELY(row->next == &no_call))
            tw_intervals_free(&row->cursor);
        above = row;
        depth++;
    }
    walker->depth = depth;
    return TW_STEP_ITEM;
}

/* Samples. */

static bool take_sample(struct tw_walker *walker, const struct tw_record *sample, tw_walked *taken,
                        struct tw_error *err)
{
    struct tw_str frames =
        tw_names_text(tw_state_names(walker->state), (tw_name)sample->payload.value);
    struct tw_detail detail = { sample->payload.first, sample->payload.second };
    struct tw_segment frame = { sample->start_ns, sample->start_ns,
                                .value = tw_sample_weight(detail) };
    uint32_t depth = 0;

    for (; frames.size; depth++) {
        tw_name name = tw_names_intern(walker->state_names.to, tw_str_take_until(&frames, '\n'));

        frame.key = tw_path_for(&walker->table, frame.key, name, TW_PATH_CALL, err);
        if (!hand_over(taken, frame, err))
            return false;
    }
    walker->totals.weight = tw_add_saturating(walker->totals.weight, depth ? frame.value : 0);
    walker->totals.depth = TW_MAX(walker->totals.depth, depth);
    return true;
}

static enum tw_step walk_samples(struct tw_walker *walker, tw_walked *taken, size_t enough,
                                 struct tw_error *err)
{
    struct row *row = &walker->rows[1];

    while (row->next != &no_call && taken->count < enough) {
        if (!take_sample(walker, row->next, taken, err) || !advance(row, err))
            return TW_STEP_FAILED;
    }
    return row->next != &no_call ? TW_STEP_ITEM : TW_STEP_END;
}

enum tw_step tw_walk_on(struct tw_walker *walker, tw_walked *taken, size_t enough,
                        struct tw_error *err)
{
    enum tw_step step = walker->method == WALK_NESTED   ? walk_nested(walker, taken, enough, err)
                        : walker->method == WALK_MERGED ? walk_merged(walker, taken, enough, err)
                                                        : walk_samples(walker, taken, enough, err);

    return step == TW_STEP_FAILED || tw_buffer_check(&walker->scratch, err) ? step : TW_STEP_FAILED;
}

struct tw_walk_totals tw_walk_totals(const struct tw_walker *walker)
{
    return walker->totals;
}
