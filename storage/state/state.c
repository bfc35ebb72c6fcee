#include "storage/state/state.h"

#include <inttypes.h>

#include "storage/state/state_names.h"
#include "storage/store/block_cache.h"

struct node {
    tw_attr parent, first_child, next_sibling;
    tw_name name;
    tw_block_id series;
    uint32_t first_fact; /* Facts are linked by index plus one. */
};

struct fact {
    tw_name key;
    uint32_t next;
    struct tw_value value;
};

struct tw_state {
    struct tw_store *store;
    uint64_t cache_serial;
    struct tw_range span;
    struct tw_names names;
    TW_ARRAY(struct node) nodes;
    TW_ARRAY(struct fact) facts;
};

static bool decode_attributes(struct tw_state *state, struct tw_decoder *in)
{
    state->span.start_ns = tw_decode_signed(in);
    state->span.end_ns = tw_decode_signed(in);
    uint32_t count = tw_decode_count(in);

    if (!tw_array_extend(&state->nodes, TW_MAX(count, 1)))
        return false;
    struct node *nodes = state->nodes.items;

    for (tw_attr attr = 0; attr < count; attr++) {
        nodes[attr].parent = tw_decode_below(in, count);
        nodes[attr].name = tw_decode_below(in, tw_names_limit(&state->names));
        nodes[attr].series = tw_decode_below(in, UINT32_MAX);
    }
    for (tw_attr attr = count; attr-- > 1;) {
        nodes[attr].next_sibling = nodes[nodes[attr].parent].first_child;
        nodes[nodes[attr].parent].first_child = attr;
    }
    return true;
}

static bool decode_facts(struct tw_state *state, struct tw_decoder *in)
{
    while (tw_decoder_left(in)) {
        struct node *node = &state->nodes.items[tw_decode_below(in, state->nodes.count)];
        struct fact fact = { .key = tw_decode_below(in, tw_names_limit(&state->names)),
                             .next = node->first_fact };
        enum tw_value_type type = tw_decode_below(in, TW_VALUE_STRING + 1);

        fact.value = tw_value_unpack(type, tw_decode_varint(in));
        if (!tw_array_push(&state->facts, fact))
            return false;
        node->first_fact = (uint32_t)state->facts.count;
    }
    return true;
}

static bool load(struct tw_state *state, const char *part,
                 bool (*decode)(struct tw_state *, struct tw_decoder *), struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };
    bool ok = tw_store_get(state->store, part, &bytes, err);
    struct tw_decoder in = tw_buffer_decoder(&bytes);

    ok = ok && (decode(state, &in) || tw_fail_memory(err)) &&
         tw_store_check_decoded(state->store, &in, err);
    tw_buffer_free(&bytes);
    return ok;
}

struct tw_state *tw_state_open(struct tw_store *store, struct tw_error *err)
{
    struct tw_state *state = tw_alloc(1, sizeof *state, err);

    if (!state)
        return NULL;
    state->store = store;
    state->cache_serial = tw_cached_store_of(store).serial;
    if (tw_state_names_load(&state->names, store, err) &&
        load(state, "state.attributes", decode_attributes, err) &&
        load(state, "state.facts", decode_facts, err))
        return state;
    tw_state_destroy(state);
    return NULL;
}

void tw_state_destroy(struct tw_state *state)
{
    if (!state)
        return;
    tw_names_free(&state->names);
    free(state->nodes.items);
    free(state->facts.items);
    free(state);
}

struct tw_range tw_state_span(const struct tw_state *state)
{
    return state->span;
}

const struct tw_names *tw_state_names(const struct tw_state *state)
{
    return &state->names;
}

size_t tw_state_attr_count(const struct tw_state *state)
{
    return state->nodes.count;
}

struct tw_str tw_state_name(const struct tw_state *state, tw_attr attr)
{
    return tw_names_text(&state->names, state->nodes.items[attr].name);
}

tw_name tw_state_name_number(const struct tw_state *state, tw_attr attr)
{
    return state->nodes.items[attr].name;
}

tw_attr tw_state_parent(const struct tw_state *state, tw_attr attr)
{
    return state->nodes.items[attr].parent;
}

tw_attr tw_state_first_child(const struct tw_state *state, tw_attr attr)
{
    return state->nodes.items[attr].first_child;
}

tw_attr tw_state_next_sibling(const struct tw_state *state, tw_attr attr)
{
    return state->nodes.items[attr].next_sibling;
}

tw_attr tw_state_find(const struct tw_state *state, tw_attr parent, const char *name)
{
    tw_attr child = tw_state_first_child(state, parent);

    while (child && !tw_str_equal(tw_state_name(state, child), tw_str_of(name)))
        child = tw_state_next_sibling(state, child);
    return child;
}

static bool match(const struct tw_state *state, tw_attr from, struct tw_str pattern,
                  tw_attrs *found)
{
    if (!pattern.size)
        return tw_array_push(found, from);
    struct tw_str wanted = tw_str_take_until(&pattern, '/');
    bool any = tw_str_equal(wanted, TW_STR("*"));

    for (tw_attr child = tw_state_first_child(state, from); child;
         child = tw_state_next_sibling(state, child)) {
        if ((any || tw_str_equal(tw_state_name(state, child), wanted)) &&
            !match(state, child, pattern, found))
            return false;
    }
    return true;
}

bool tw_state_match(const struct tw_state *state, tw_attr from, const char *pattern,
                    tw_attrs *found)
{
    return match(state, from, tw_str_of(pattern), found);
}

struct tw_value tw_state_fact(const struct tw_state *state, tw_attr attr, const char *key)
{
    for (uint32_t link = state->nodes.items[attr].first_fact; link;) {
        const struct fact *fact = &state->facts.items[link - 1];

        if (tw_str_equal(tw_names_text(&state->names, fact->key), tw_str_of(key)))
            return fact->value;
        link = fact->next;
    }
    return TW_NULL;
}

static void seek(struct tw_intervals *cursor, const struct tw_state *state, tw_attr attr,
                 int64_t from_ns, unsigned min_tier)
{
    cursor->records.cache_serial = 0;
    tw_series_seek(&cursor->records, state->store, state->nodes.items[attr].series,
                   (struct tw_series_filter){ from_ns, min_tier });
}

void tw_intervals_seek(struct tw_intervals *cursor, const struct tw_state *state, tw_attr attr,
                       int64_t from_ns)
{
    seek(cursor, state, attr, from_ns, 0);
}

void tw_intervals_seek_long(struct tw_intervals *cursor, const struct tw_state *state, tw_attr attr,
                            int64_t from_ns, int64_t least_ns)
{
    seek(cursor, state, attr, from_ns, tw_tier(0, TW_MAX(least_ns, 0)));
}

void tw_intervals_seek_cached(struct tw_intervals *cursor, const struct tw_state *state,
                              tw_attr attr, int64_t from_ns)
{
    seek(cursor, state, attr, from_ns, 0);
    cursor->records.cache_serial = state->cache_serial;
}

void tw_intervals_seek_valued(struct tw_intervals *cursor, const struct tw_state *state,
                              tw_attr attr)
{
    seek(cursor, state, attr, INT64_MIN, 0);
    tw_intervals_skip_nulls(cursor);
}

void tw_intervals_free(struct tw_intervals *cursor)
{
    tw_series_cursor_free(&cursor->records);
}

/* The interval that holds `ts_ns`, which must be within the span. The null one before the
 * attribute's first change is not stored, and is made up here. */
static bool find_holder(struct tw_intervals *cursor, const struct tw_state *state, tw_attr attr,
                        int64_t ts_ns, struct tw_interval *interval, struct tw_error *err)
{
    seek(cursor, state, attr, ts_ns + 1, 0);
    enum tw_step step = tw_intervals_next(cursor, interval, err);

    if (step != TW_STEP_ITEM || interval->start_ns > ts_ns)
        *interval = (struct tw_interval){ .start_ns = state->span.start_ns,
                                          .end_ns = step == TW_STEP_ITEM ? interval->start_ns
                                                                         : state->span.end_ns };
    return step != TW_STEP_FAILED;
}

bool tw_state_at(const struct tw_state *state, tw_attr attr, int64_t ts_ns,
                 struct tw_interval *interval, struct tw_error *err)
{
    struct tw_intervals cursor = { 0 };

    *interval = (struct tw_interval){ .start_ns = ts_ns, .end_ns = ts_ns };
    if (ts_ns < state->span.start_ns || ts_ns >= state->span.end_ns)
        return true;
    bool ok = find_holder(&cursor, state, attr, ts_ns, interval, err);

    tw_intervals_free(&cursor);
    return ok;
}

/* Appends what the cursor gives up to `until_ns`, but stops once `row` holds more than `most`. */
static bool collect(struct tw_intervals *cursor, int64_t until_ns, size_t most,
                    tw_interval_list *row, struct tw_error *err)
{
    enum tw_step step = TW_STEP_END;

    for (; row->count <= most; row->count++) {
        if (!tw_array_reserve(row, row->count + 1))
            return tw_fail_memory(err);
        step = tw_intervals_next(cursor, &row->items[row->count], err);
        if (step != TW_STEP_ITEM || row->items[row->count].start_ns > until_ns)
            break;
    }
    return step != TW_STEP_FAILED;
}

bool tw_state_row(const struct tw_state *state, tw_attr attr, struct tw_range range,
                  uint32_t samples, tw_interval_list *row, struct tw_error *err)
{
    int64_t from_ns = TW_MAX(range.start_ns, state->span.start_ns);
    struct tw_intervals cursor = { 0 };
    struct tw_interval first;

    row->count = 0;
    if (from_ns >= state->span.end_ns || range.end_ns < from_ns)
        return true;
    bool ok = find_holder(&cursor, state, attr, from_ns, &first, err) &&
              (tw_array_push(row, first) || tw_fail_memory(err));

    if (ok) {
        seek(&cursor, state, attr, first.end_ns + 1, 1);
        ok = collect(&cursor, range.end_ns, samples, row, err);
    }
    if (ok && row->count > samples) {
        row->count = 1;
        seek(&cursor, state, attr, first.end_ns + 1, tw_tier_for_samples(range, samples));
        ok = collect(&cursor, range.end_ns, SIZE_MAX, row, err);
    }
    tw_intervals_free(&cursor);
    return ok;
}

static void keep_starting_from(tw_interval_list *row, int64_t from_ns)
{
    size_t kept = 0;

    for (size_t i = 0; i < row->count; i++) {
        if (row->items[i].value.type && row->items[i].start_ns >= from_ns)
            row->items[kept++] = row->items[i];
    }
    row->count = kept;
}

bool tw_state_starts(const struct tw_state *state, tw_attr attr, struct tw_range range,
                     uint32_t samples, tw_interval_list *row, struct tw_error *err)
{
    struct tw_intervals cursor = { 0 };
    size_t most = (size_t)samples + 1; /* One may have started earlier. */

    row->count = 0;
    seek(&cursor, state, attr, range.start_ns, 0);
    bool ok = collect(&cursor, range.end_ns, most, row, err);

    if (ok && row->count > most) {
        /* A burst of short intervals may cross no line of the grid, and must still show. */
        row->count = 2;
        seek(&cursor, state, attr, row->items[1].end_ns + 1, tw_tier_for_samples(range, samples));
        ok = collect(&cursor, range.end_ns, SIZE_MAX, row, err);
    }
    keep_starting_from(row, range.start_ns);
    tw_intervals_free(&cursor);
    return ok;
}

void tw_state_format(const struct tw_state *state, struct tw_value value, struct tw_buffer *out)
{
    if (value.type == TW_VALUE_STRING)
        tw_buffer_add_str(out, tw_names_text(&state->names, value.string));
    else if (value.type == TW_VALUE_INTEGER)
        tw_buffer_printf(out, "%" PRId64, value.integer);
    else if (value.type == TW_VALUE_REAL)
        tw_buffer_printf(out, "%.15g", value.real);
}
