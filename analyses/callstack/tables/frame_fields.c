/* A frame names each of its events by a time, and by how many others of that instant come first.
 * Rows in time order find the opening event a few steps on from the last one. The closing event can
 * be any way ahead, but seldom has arguments: those that do are copied out of their block, once. */
#include "analyses/callstack/tables/frame_fields.h"

#include "analyses/callstack/stacks.h"
#include "analyses/common/tables/blocks.h"
#include "analyses/common/tables/field_objects.h"
#include "base/event/layout.h"

enum { NEAR_EVENTS = 16, NEAR_BLOCKS = 8, KNOWN_LAYOUTS = 64 };

#define MOST_ENDS_BYTES TW_MIB(64) /* Past it, all copies are dropped. */

/* What has been learnt about one block of events. */
struct tw_sql_block {
    uint32_t last_instant_events; /* How many have its last time; 0 until it has been read. */
    /* Its ends that have arguments, with only those, and with their ordinal in the block as
     * `tid`. NULL until they are asked for. */
    struct tw_batch *ends;
};

static struct tw_batch no_ends;
static TW_ARRAY(struct tw_sql_block *) blocks_with_ends;
static size_t ends_bytes;
static struct tw_event_cursor ahead;

/* Where an event is, if anywhere: its block, and how many of its instant precede it in there. */
struct place {
    int64_t ts_ns;
    uint32_t ordinal;
    size_t block;
};

/* The place of the first event at `ts_ns` or later. That is often just after `near`. */
static inline size_t first_from(const struct tw_batch *batch, int64_t ts_ns, size_t near)
{
    const struct tw_event *events = batch->events.items;
    size_t low = 0;
    size_t high = batch->events.count;

    if (!near || (near <= high && events[near - 1].ts_ns < ts_ns)) {
        for (low = near; low < TW_MIN(high, near + NEAR_EVENTS); low++) {
            if (events[low].ts_ns >= ts_ns)
                return low;
        }
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (events[middle].ts_ns < ts_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool load(struct tw_sql_row *row, struct tw_event_cursor *cursor, size_t number)
{
    struct tw_sql_trace *trace = row->track->trace;
    const struct tw_batch *batch = &cursor->batch;

    if (cursor->store == trace->events && cursor->next_block == number + 1 && batch->events.count)
        return true;
    if (!tw_sql_load_block(trace, cursor, number, row->is_in_time_order, &row->err))
        return false;
    int64_t last_ns = trace->event_index.blocks.items[number].times.end_ns;

    trace->blocks[number].last_instant_events =
        (uint32_t)(batch->events.count - first_from(batch, last_ns, 0));
    return true;
}

static bool open_events(struct tw_sql_trace *trace, struct tw_error *err)
{
    if (!trace->blocks && tw_sql_events(trace, err))
        trace->blocks = tw_alloc(trace->event_index.blocks.count + 1, sizeof *trace->blocks, err);
    return trace->blocks;
}

/* Sets the block, and makes the ordinal count from there. An instant may go on over several blocks,
 * which `cursor` then reads. False if no block has the event, or on failure. */
static bool locate(struct tw_sql_row *row, struct tw_event_cursor *cursor, struct place *place)
{
    struct tw_sql_trace *trace = row->track->trace;

    if (!open_events(trace, &row->err))
        return false;
    const struct tw_event_block *blocks = trace->event_index.blocks.items;
    size_t count = trace->event_index.blocks.count;
    size_t at = row->events.next_block - 1;

    if (at >= count || place->ts_ns <= blocks[at].times.start_ns ||
        place->ts_ns > blocks[at].times.end_ns)
        at = tw_event_index_block_at(&trace->event_index, place->ts_ns);
    for (; at + 1 < count && blocks[at + 1].times.start_ns == place->ts_ns; at++) {
        if (!trace->blocks[at].last_instant_events && !load(row, cursor, at))
            return false;
        if (place->ordinal < trace->blocks[at].last_instant_events)
            break;
        place->ordinal -= trace->blocks[at].last_instant_events;
    }
    place->block = at;
    return at < count;
}

/* Whether all events of an instant are in the block in hand. */
static inline bool is_well_within(const struct tw_sql_row *row, int64_t ts_ns)
{
    const struct tw_batch *batch = &row->events.batch;

    return row->events.store == row->track->trace->events && batch->events.count &&
           batch->events.items[0].ts_ns < ts_ns && ts_ns < tw_array_last(&batch->events)->ts_ns;
}

/* It is in `row->events`. NULL if there is none, or on failure. */
static const struct tw_event *opening_event(struct tw_sql_row *row)
{
    struct tw_event_cursor *cursor = &row->events;
    struct place place = { row->interval.start_ns, row->interval.detail.first };

    if (row->track->system || !(is_well_within(row, place.ts_ns) ||
                                (locate(row, cursor, &place) && load(row, cursor, place.block))))
        return NULL;
    cursor->at = first_from(&cursor->batch, place.ts_ns, cursor->at);
    size_t at = cursor->at + place.ordinal;

    return at < cursor->batch.events.count && cursor->batch.events.items[at].ts_ns == place.ts_ns
               ? &cursor->batch.events.items[at]
               : NULL;
}

/* An end's argument replaces the begin's. These are no arguments, but tell of the record itself. */
static bool is_argument(struct tw_str name)
{
    static const struct tw_str own[] = {
        TW_STR_INIT("ph"),    TW_STR_INIT("cat"),  TW_STR_INIT("id"),        TW_STR_INIT("id2"),
        TW_STR_INIT("scope"), TW_STR_INIT("tts"),  TW_STR_INIT("buf"),       TW_STR_INIT("type"),
        TW_STR_INIT("ip"),    TW_STR_INIT("addr"), TW_STR_INIT("call_site"), TW_STR_INIT("depth"),
    };

    for (size_t i = 0; i < TW_ARRAY_LEN(own); i++) {
        if (tw_str_equal(name, own[i]))
            return false;
    }
    return true;
}

struct copier {
    const struct tw_batch *from;
    struct tw_batch *ends;
    struct tw_name_map names;
    struct tw_buffer text;
    struct known_layout {
        tw_name whole, arguments;
    } layouts[KNOWN_LAYOUTS];
};

/* The layout with only its arguments, as a name of the copy. */
static tw_name arguments_of(struct copier *copier, tw_name layout)
{
    struct known_layout *known = &copier->layouts[layout % KNOWN_LAYOUTS];

    if (known->whole == layout)
        return known->arguments;
    copier->text.size = 0;
    for (struct tw_str rest = tw_batch_text(copier->from, layout); rest.size;) {
        const char *start = rest.data;

        if (is_argument(tw_layout_take(&rest).name))
            tw_buffer_add_str(&copier->text, tw_str_between(start, rest.data));
    }
    *known = (struct known_layout){ layout,
                                    tw_batch_intern(copier->ends, tw_buffer_str(&copier->text)) };
    return known->arguments;
}

static void copy_end(struct copier *copier, const struct tw_event *end, size_t ordinal)
{
    struct tw_event *copy = tw_batch_add(copier->ends, end->ts_ns, TW_NO_NAME);
    struct tw_fields added = tw_added_fields_of(copier->from, end);

    copy->tid = (int64_t)ordinal;
    copy->layout = arguments_of(copier, end->layout);
    memcpy(copy->slot.number, end->slot.number, sizeof copy->slot.number);
    for (size_t i = 0; copy->layout && i < TW_EVENT_NAME_SLOTS; i++)
        copy->slot.name[i] = tw_name_map_get(&copier->names, end->slot.name[i]);
    for (struct tw_field field; end->fields_size && tw_fields_next(&added, &field);) {
        if (is_argument(field.name))
            tw_fields_add(copier->ends, &field);
    }
    if (!copy->layout && !copy->fields_size && copy != &copier->ends->spare)
        copier->ends->events.count--;
}

static bool copy_ends(const struct tw_batch *from, struct tw_batch *ends, struct tw_error *err)
{
    const struct tw_event *events = from->events.items;
    struct copier copier = { from, ends };
    static size_t last_count; /* Blocks are much alike. */
    bool ok = (tw_name_map_bind(&copier.names, &from->names, &ends->names) &&
               (!last_count || tw_array_reserve(&ends->events, last_count + last_count / 8))) ||
              tw_fail_memory(err);

    for (size_t at = 0, ordinal = 0; ok && at < from->events.count; at++) {
        ordinal = at && events[at].ts_ns == events[at - 1].ts_ns ? ordinal + 1 : 0;
        if (tw_event_is(&events[at], TW_KIND(TW_EVENT_CALL_END) | TW_KIND(TW_EVENT_ASYNC_END)) &&
            (events[at].fields_size || arguments_of(&copier, events[at].layout)))
            copy_end(&copier, &events[at], ordinal);
    }
    ok = ok && tw_buffer_check(&copier.text, err) && tw_batch_check(ends, err);
    last_count = ends->events.count;
    tw_name_map_free(&copier.names);
    tw_buffer_free(&copier.text);
    return ok;
}

static size_t bytes_of(const struct tw_batch *ends)
{
    return ends->events.capacity * sizeof *ends->events.items + ends->fields.capacity +
           ends->names.bytes.capacity + ends->names.slot_mask * sizeof *ends->names.slots;
}

/* Drops the copies of the blocks from `first` up to `last`, or with NULL those of all. */
static void drop_ends(const struct tw_sql_block *first, const struct tw_sql_block *last)
{
    size_t kept = 0;

    for (size_t i = 0; i < blocks_with_ends.count; i++) {
        struct tw_sql_block *block = blocks_with_ends.items[i];

        if (first && ((uintptr_t)block < (uintptr_t)first || (uintptr_t)block >= (uintptr_t)last)) {
            blocks_with_ends.items[kept++] = block;
            continue;
        }
        ends_bytes -= bytes_of(block->ends);
        tw_batch_free(block->ends);
        free(block->ends);
        block->ends = NULL;
    }
    blocks_with_ends.count = kept;
}

static bool keep_ends(struct tw_sql_block *block, const struct tw_batch *from, struct tw_error *err)
{
    struct tw_batch ends = { 0 };
    bool ok = copy_ends(from, &ends, err);

    if (!ok || !ends.events.count) {
        block->ends = ok ? &no_ends : NULL;
        tw_batch_free(&ends);
        return ok;
    }
    if (ends_bytes > MOST_ENDS_BYTES)
        drop_ends(NULL, NULL);
    ends_bytes += bytes_of(&ends);
    block->ends = tw_alloc(1, sizeof ends, err);
    if (block->ends)
        *block->ends = ends;
    return block->ends && (tw_array_push(&blocks_with_ends, block) || tw_fail_memory(err));
}

/* Leaves `row->events` as it is. */
static const struct tw_batch *ends_in(struct tw_sql_row *row, size_t number)
{
    struct tw_sql_block *block = &row->track->trace->blocks[number];
    size_t in_hand = row->events.next_block - 1;
    struct tw_event_cursor *cursor = number == in_hand ? &row->events : &ahead;

    if (block->ends)
        return block->ends;
    if (row->is_in_time_order)
        drop_ends(block - number, block - number + TW_MIN(in_hand, number));
    if (!load(row, cursor, number) || !keep_ends(block, &cursor->batch, &row->err))
        return NULL;
    if (cursor == &ahead && number - in_hand <= NEAR_BLOCKS)
        tw_sql_keep_block(&ahead);
    return block->ends;
}

/* Finds the copy of the closing event. False if it has no arguments, or on failure. */
static bool find_closing(struct tw_sql_row *row, struct tw_sql_event *closing)
{
    static size_t passed; /* The ends before the last row, in the block that it started in. */
    struct place place = { row->interval.end_ns, tw_end_ordinal(&row->interval),
                           row->events.next_block - 1 };
    const struct tw_batch *ends = is_well_within(row, place.ts_ns) || locate(row, &ahead, &place)
                                      ? ends_in(row, place.block)
                                      : NULL;

    if (!ends)
        return false;
    const struct tw_event *events = ends->events.items;
    const bool is_in_hand = place.block + 1 == row->events.next_block;

    if (is_in_hand)
        passed = first_from(ends, row->interval.start_ns, passed);
    for (size_t at = first_from(ends, place.ts_ns, is_in_hand ? passed : 0);
         at < ends->events.count && events[at].ts_ns == place.ts_ns; at++) {
        if (events[at].tid == place.ordinal) {
            *closing = (struct tw_sql_event){ ends, &events[at], (uint32_t)place.block, true };
            return true;
        }
    }
    return false;
}

struct tw_cell tw_sql_get_frame_fields(struct tw_sql_row *row)
{
    const struct tw_event *opening = opening_event(row);
    struct tw_sql_event closing;

    if (!opening)
        return TW_NULL_CELL;
    return tw_has_end_event(&row->interval, opening) && find_closing(row, &closing)
               ? tw_sql_merged_fields(row, &closing, opening)
               : tw_sql_fields(row, opening);
}

bool tw_sql_find_frame_field(struct tw_sql_row *row, struct tw_str name, struct tw_field *field)
{
    const struct tw_event *opening = opening_event(row);
    struct tw_sql_event closing;

    if (!opening)
        return false;
    return (tw_has_end_event(&row->interval, opening) && is_argument(name) &&
            find_closing(row, &closing) &&
            tw_fields_find(closing.batch, closing.event, name, field)) ||
           tw_sql_find_field(row, opening, name, field);
}

struct tw_cell tw_sql_get_category(struct tw_sql_row *row)
{
    struct tw_field field;

    if (!tw_sql_find_frame_field(row, TW_STR("cat"), &field))
        return TW_NULL_CELL;
    if (tw_field_holds_text(field.type))
        return field.text.size ? tw_sql_block_text(row, field.text) : TW_NULL_CELL;
    tw_field_format(&field, &row->text.out);
    return tw_sql_written(row);
}
