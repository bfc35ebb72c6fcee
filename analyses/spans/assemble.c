#include "analyses/spans/assemble.h"

enum {
    MERGED_EVENTS_BYTES = 128, /* Lists about ten records. Any more add no fields. */
    MERGE_CANDIDATES = 8,
};

/* By a record's place. */
struct tw_span_links {
    uint32_t first_child, next_sibling;
    uint32_t walk;  /* The search for cycles that first came here, plus one. */
    uint32_t place; /* In the result. */
};

struct tw_span_start {
    int64_t start_ns, end_ns;
    uint32_t record;
};

void tw_assembler_free(struct tw_assembler *assembler)
{
    free(assembler->records.items);
    free(assembler->spans.items);
    tw_buffer_free(&assembler->merged_events);
    free(assembler->links.items);
    free(assembler->starts.items);
}

/* Merging. */

static bool is_server(const struct tw_span *span)
{
    return span->flags & TW_SPAN_SHARED || tw_span_role(span) == TW_SPAN_SERVER;
}

/* Among namesakes the servers come last, and each side is in the order of time. */
static int by_id(const void *left, const void *right)
{
    const struct tw_span *a = left;
    const struct tw_span *b = right;
    int order = tw_str_compare(a->id, b->id);

    if (order || is_server(a) != is_server(b))
        return order ? order : TW_COMPARE(is_server(a), is_server(b));
    if (a->start_ns != b->start_ns)
        return TW_COMPARE(a->start_ns, b->start_ns);
    return a->service != b->service ? TW_COMPARE(a->service, b->service)
                                    : TW_COMPARE(a->trace, b->trace);
}

static int by_id_timed_first(const void *left, const void *right)
{
    const struct tw_span *a = left;
    const struct tw_span *b = right;

    if ((a->flags ^ b->flags) & TW_SPAN_NO_START && tw_str_equal(a->id, b->id))
        return a->flags & TW_SPAN_NO_START ? 1 : -1;
    return by_id(a, b);
}

static bool may_be_one(const struct tw_span *kept, const struct tw_span *record)
{
    return tw_str_equal(kept->id, record->id) &&
           (kept->service == record->service || !kept->service || !record->service) &&
           ((kept->flags | record->flags) & TW_SPAN_UNNAMED ||
            kept->operation == record->operation || kept->trace != record->trace);
}

/* The span among the `count` kept ones that a record repeats or adds to, or NULL. */
static struct tw_span *find_original(struct tw_span *kept, size_t count,
                                     const struct tw_span *record)
{
    struct tw_span *found = NULL;

    for (size_t back = 1; back <= TW_MIN(count, MERGE_CANDIDATES); back++) {
        struct tw_span *span = &kept[count - back];

        if (!may_be_one(span, record))
            continue;
        if (is_server(span) == is_server(record) &&
            (record->flags & TW_SPAN_NO_START || span->start_ns == record->start_ns))
            return span;
        /* A part that is sent late need not repeat the kind. */
        if (record->flags & TW_SPAN_NO_START && !tw_span_role(record))
            found = span;
    }
    return found;
}

static void merge(struct tw_span *span, const struct tw_span *record, struct tw_buffer *events)
{
    unsigned lacks = span->flags & record->flags & TW_SPAN_NO_END;

    if (!(record->flags & TW_SPAN_NO_END))
        span->end_ns = TW_MAX(span->end_ns, record->end_ns);
    if (!span->parent_id.size)
        span->parent_id = record->parent_id;
    if (span->flags & TW_SPAN_UNNAMED && span->trace == record->trace &&
        (record->service || !span->service)) {
        span->operation = record->operation;
        span->service = record->service;
        span->flags &= record->flags | ~TW_SPAN_UNNAMED;
    }
    if (!tw_span_role(span))
        span->flags |= tw_span_role(record);
    span->flags =
        (uint16_t)((span->flags & ~TW_SPAN_NO_END) | lacks | (record->flags & TW_SPAN_FAILED));
    if (span->events.size + record->events.size <= MERGED_EVENTS_BYTES) {
        size_t start = events->size;

        tw_buffer_add_str(events, span->events);
        tw_buffer_add_str(events, record->events);
        span->events = tw_str_skip(tw_buffer_str(events), start);
    }
}

/* Leaves the records sorted by_id(). */
static bool merge_records(struct tw_assembler *assembler)
{
    tw_span_list *records = &assembler->records;
    size_t repeats = 0;
    size_t kept = 0;

    tw_array_sort(records, by_id_timed_first);
    for (size_t i = 1; i < records->count; i++)
        repeats += tw_str_equal(records->items[i - 1].id, records->items[i].id);
    tw_buffer_clear(&assembler->merged_events);
    /* All the room at once, so that the texts in it never move. */
    if (!repeats || !tw_buffer_room(&assembler->merged_events, repeats * MERGED_EVENTS_BYTES))
        return !repeats;
    for (size_t i = 0; i < records->count; i++) {
        struct tw_span *original = find_original(records->items, kept, &records->items[i]);

        if (original)
            merge(original, &records->items[i], &assembler->merged_events);
        else
            records->items[kept++] = records->items[i];
    }
    records->count = kept;
    tw_array_sort(records, by_id);
    return true;
}

/* Parents. */

/* The first record that is not before one with this id, side and start. */
static uint32_t search(const tw_span_list *records, struct tw_str id, bool of_server,
                       int64_t start_ns)
{
    const struct tw_span wanted = { id, .start_ns = start_ns,
                                    .flags = of_server ? TW_SPAN_SERVER : 0 };
    size_t low = 0;

    for (size_t high = records->count; low < high;) {
        size_t middle = (low + high) / 2;

        if (by_id(&records->items[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)low;
}

static bool is_namesake(const tw_span_list *records, uint32_t place, struct tw_str id,
                        bool of_server)
{
    return place < records->count && is_server(&records->items[place]) == of_server &&
           tw_str_equal(records->items[place].id, id);
}

/* Of one side's spans with this id: the last to start by `ts_ns`, or else the first; or none. */
static uint32_t pick(const tw_span_list *records, struct tw_str id, bool of_server, int64_t ts_ns)
{
    uint32_t after = search(records, id, of_server, ts_ns + 1);

    if (is_namesake(records, after - 1, id, of_server))
        return after - 1;
    return is_namesake(records, after, id, of_server) ? after : TW_NO_SPAN;
}

static void pair_halves(tw_span_list *records)
{
    for (uint32_t i = 1; i < records->count; i++) {
        struct tw_span *span = &records->items[i];

        if (!tw_str_equal(span[-1].id, span->id))
            continue;
        uint32_t client =
            is_server(span) ? pick(records, span->id, false, span->start_ns) : TW_NO_SPAN;

        if (client != TW_NO_SPAN && (span->flags & TW_SPAN_SHARED ||
                                     tw_span_role(&records->items[client]) == TW_SPAN_CLIENT)) {
            span->flags |= TW_SPAN_SERVER_HALF;
            span->parent = client;
        } else {
            span->flags |= TW_SPAN_REUSES_ID;
            span[-1].flags |= TW_SPAN_REUSES_ID;
        }
    }
}

static uint32_t find_parent(const tw_span_list *records, const struct tw_span *child)
{
    uint32_t client = pick(records, child->parent_id, false, child->start_ns);
    uint32_t server = pick(records, child->parent_id, true, child->start_ns);

    if (client == TW_NO_SPAN || server == TW_NO_SPAN)
        return TW_MIN(client, server);
    return child->service == records->items[client].service ? client : server;
}

static void find_parents(tw_span_list *records)
{
    for (size_t i = 0; i < records->count; i++)
        records->items[i].parent = TW_NO_SPAN;
    pair_halves(records);
    for (size_t i = 0; i < records->count; i++) {
        struct tw_span *span = &records->items[i];

        if (span->parent == TW_NO_SPAN && span->parent_id.size)
            span->parent = find_parent(records, span);
        if (span->parent != TW_NO_SPAN && records->items[span->parent].flags & TW_SPAN_REUSES_ID)
            span->flags |= TW_SPAN_GUESSED_PARENT;
        else if (span->parent == TW_NO_SPAN && span->parent_id.size)
            span->flags |= TW_SPAN_ORPHAN;
    }
}

/* Makes the earliest span of each cycle a root. */
static void cut_cycles(tw_span_list *records, struct tw_span_links *links)
{
    struct tw_span *spans = records->items;

    for (uint32_t first = 0; first < records->count; first++) {
        uint32_t at = first;

        for (; at != TW_NO_SPAN && !links[at].walk; at = spans[at].parent)
            links[at].walk = first + 1;
        if (at == TW_NO_SPAN || links[at].walk != first + 1)
            continue;
        uint32_t earliest = at;

        for (uint32_t other = spans[at].parent; other != at; other = spans[other].parent)
            earliest = spans[other].start_ns < spans[earliest].start_ns ? other : earliest;
        spans[earliest].parent = TW_NO_SPAN;
        spans[earliest].flags |= TW_SPAN_CYCLIC;
    }
}

/* Order and times. */

static int by_start(const void *left, const void *right)
{
    const struct tw_span_start *a = left;
    const struct tw_span_start *b = right;

    if (a->start_ns != b->start_ns)
        return TW_COMPARE(a->start_ns, b->start_ns);
    return a->end_ns != b->end_ns ? TW_COMPARE(b->end_ns, a->end_ns)
                                  : TW_COMPARE(a->record, b->record);
}

/* Returns the first root. The others are its siblings. */
static uint32_t link_children(struct tw_assembler *assembler)
{
    const struct tw_span *records = assembler->records.items;
    struct tw_span_links *links = assembler->links.items;
    uint32_t first_root = TW_NO_SPAN;

    assembler->starts.count = assembler->records.count;
    for (uint32_t i = 0; i < assembler->records.count; i++) {
        assembler->starts.items[i] =
            (struct tw_span_start){ records[i].start_ns, records[i].end_ns, i };
        links[i].first_child = TW_NO_SPAN;
    }
    tw_array_sort(&assembler->starts, by_start);
    for (size_t i = assembler->starts.count; i-- > 0;) {
        uint32_t record = assembler->starts.items[i].record;
        uint32_t parent = records[record].parent;
        uint32_t *first = parent == TW_NO_SPAN ? &first_root : &links[parent].first_child;

        links[record].next_sibling = *first;
        *first = record;
    }
    return first_root;
}

/* A server cannot begin before it is called. If it seems to, its host's clock is behind, and it is
 * put in the middle of the call, as if the way there and the way back took equally long. */
static void correct_times(struct tw_span *span, const struct tw_span *parent)
{
    int64_t length_ns = tw_span_length(span);
    int64_t shift_ns = span->service == parent->service ? parent->shift_ns : 0;

    if (span->flags & TW_SPAN_NO_START) {
        span->start_ns = span->end_ns = parent->start_ns;
        return;
    }
    if (span->service != parent->service && tw_span_role(span) == TW_SPAN_SERVER &&
        tw_span_role(parent) == TW_SPAN_CLIENT && !(parent->flags & TW_SPAN_NO_START) &&
        span->start_ns < parent->start_ns) {
        int64_t slack_ns = span->flags & TW_SPAN_NO_END ? 0 : tw_span_length(parent) - length_ns;

        shift_ns = parent->start_ns + TW_MAX(slack_ns, 0) / 2 - span->start_ns;
        span->flags |= TW_SPAN_SKEWED;
    }
    span->shift_ns = TW_MIN(tw_time_clamp(shift_ns), TW_TIME_MAX - span->end_ns);
    span->start_ns += span->shift_ns;
    span->end_ns += span->shift_ns;
}

static void put_in_order(struct tw_assembler *assembler)
{
    const struct tw_span *records = assembler->records.items;
    struct tw_span_links *links = assembler->links.items;
    struct tw_span *spans = assembler->spans.items;
    uint32_t count = 0;

    for (uint32_t at = link_children(assembler); at != TW_NO_SPAN;) {
        struct tw_span *span = &spans[count];

        *span = records[at];
        span->size = 1;
        links[at].place = count++;
        if (span->parent != TW_NO_SPAN) {
            span->parent = links[span->parent].place;
            correct_times(span, &spans[span->parent]);
        }
        if (links[at].first_child != TW_NO_SPAN) {
            at = links[at].first_child;
            continue;
        }
        while (links[at].next_sibling == TW_NO_SPAN && records[at].parent != TW_NO_SPAN)
            at = records[at].parent;
        at = links[at].next_sibling;
    }
    assembler->spans.count = count;
    tw_spans_count_subtrees(spans, count);
}

static void find_self_time(struct tw_assembler *assembler, struct tw_span *span)
{
    int64_t covered_until_ns = span->start_ns;

    assembler->starts.count = 0;
    for (const struct tw_span *child = span + 1; child < span + span->size; child += child->size) {
        struct tw_range part = tw_span_clip(child, tw_span_range(span));

        if (tw_span_is_awaited(child, span) && part.start_ns < part.end_ns)
            assembler->starts.items[assembler->starts.count++] =
                (struct tw_span_start){ part.start_ns, part.end_ns };
    }
    tw_array_sort(&assembler->starts, by_start);
    span->self_ns = 0;
    for (size_t i = 0; i < assembler->starts.count; i++) {
        span->self_ns += TW_MAX(assembler->starts.items[i].start_ns - covered_until_ns, 0);
        covered_until_ns = TW_MAX(covered_until_ns, assembler->starts.items[i].end_ns);
    }
    span->self_ns += span->end_ns - covered_until_ns;
}

bool tw_assemble(struct tw_assembler *assembler, struct tw_error *err)
{
    size_t count = assembler->records.count;

    assembler->links.count = 0;
    if (!merge_records(assembler) || !tw_array_extend(&assembler->links, count) ||
        !tw_array_reserve(&assembler->starts, count) || !tw_array_reserve(&assembler->spans, count))
        return tw_fail_memory(err);
    find_parents(&assembler->records);
    cut_cycles(&assembler->records, assembler->links.items);
    put_in_order(assembler);
    for (size_t i = 0; i < assembler->spans.count; i++)
        find_self_time(assembler, &assembler->spans.items[i]);
    assembler->records.count = 0;
    return true;
}
