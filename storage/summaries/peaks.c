/* An attribute's block is its first interval's start, and then (length, lowest, highest) for each
 * group of intervals that is full and has another interval after it. */
#include "storage/summaries/peaks.h"

#include <math.h>

#include "storage/store/part.h"

#define PEAKS_PART "peaks"

enum {
    GROUP_INTERVALS = 128,
    FEWEST_SKIPPED = 3, /* Reading through fewer groups is faster than seeking past them. */
};

struct group {
    int64_t start_ns, end_ns;
    double lowest, highest;
};

static bool is_number(struct tw_value value)
{
    return value.type == TW_VALUE_INTEGER || (value.type == TW_VALUE_REAL && isfinite(value.real));
}

static double number_of(struct tw_value value)
{
    if (!is_number(value))
        return 0;
    return value.type == TW_VALUE_REAL ? value.real : (double)value.integer;
}

static void add_real(struct tw_buffer *out, double value)
{
    tw_buffer_add_varint(out, tw_value_pack(TW_REAL(value)));
}

static double decode_real(struct tw_decoder *in)
{
    return tw_value_unpack(TW_VALUE_REAL, tw_decode_varint(in)).real;
}

/* Passes over frames of no length, which a seek would not find again. */
static enum tw_step next_interval(struct tw_intervals *cursor, struct tw_interval *interval,
                                  struct tw_error *err)
{
    enum tw_step step;

    do
        step = tw_intervals_next(cursor, interval, err);
    while (step == TW_STEP_ITEM && interval->start_ns == interval->end_ns);
    return step;
}

/* A number that was set at the very end of the span has no interval, and is kept as a fact. */
static struct tw_value final_value(const struct tw_state *state, tw_attr attr)
{
    return tw_state_fact(state, attr, "final");
}

struct writer {
    struct tw_store *store;
    const struct tw_state *state;
    struct tw_intervals cursor;
    struct tw_buffer groups, list;
};

static bool write_attr(struct writer *writer, tw_attr attr, struct tw_error *err)
{
    struct tw_interval interval;
    struct group group = { 0 };
    size_t count = 0;
    bool has_number = is_number(final_value(writer->state, attr));
    enum tw_step step;

    tw_buffer_clear(&writer->groups);
    tw_intervals_seek(&writer->cursor, writer->state, attr, TW_TIME_MIN);
    while ((step = next_interval(&writer->cursor, &interval, err)) == TW_STEP_ITEM) {
        double value = number_of(interval.value);

        has_number |= is_number(interval.value);
        if (!count) {
            tw_buffer_add_signed(&writer->groups, interval.start_ns);
        } else if (count % GROUP_INTERVALS == 0) {
            tw_buffer_add_varint(&writer->groups, (uint64_t)(interval.start_ns - group.start_ns));
            add_real(&writer->groups, group.lowest);
            add_real(&writer->groups, group.highest);
        }
        if (count++ % GROUP_INTERVALS == 0)
            group = (struct group){ interval.start_ns, 0, value, value };
        group.lowest = TW_MIN(group.lowest, value);
        group.highest = TW_MAX(group.highest, value);
    }
    if (step == TW_STEP_FAILED || !has_number)
        return step != TW_STEP_FAILED;
    tw_block_id block = TW_NO_BLOCK;

    if (count > (size_t)FEWEST_SKIPPED * GROUP_INTERVALS) {
        if (tw_buffer_check(&writer->groups, err))
            block = tw_store_append(writer->store, tw_buffer_str(&writer->groups), err);
        if (!block)
            return false;
    }
    tw_buffer_add_varint(&writer->list, attr);
    tw_buffer_add_varint(&writer->list, block);
    return true;
}

static bool choose_attrs(const struct tw_state *state, const char *pattern, tw_attrs *attrs)
{
    if (pattern)
        return tw_state_match(state, TW_ROOT_ATTR, pattern, attrs);
    for (tw_attr attr = 1; attr < tw_state_attr_count(state); attr++) {
        if (!tw_array_push(attrs, attr))
            return false;
    }
    return true;
}

bool tw_peaks_write(struct tw_store *store, const struct tw_state *state, const char *pattern,
                    const atomic_bool *cancel, struct tw_error *err)
{
    struct writer writer = { .store = store, .state = state };
    tw_attrs attrs = { 0 };
    bool ok = choose_attrs(state, pattern, &attrs) || tw_fail_memory(err);

    for (size_t i = 0; ok && i < attrs.count; i++)
        ok = tw_go_on(cancel, err) && write_attr(&writer, attrs.items[i], err);
    ok = ok && tw_store_put(store, PEAKS_PART, &writer.list, err);
    free(attrs.items);
    tw_intervals_free(&writer.cursor);
    tw_buffer_free(&writer.groups);
    tw_buffer_free(&writer.list);
    return ok;
}

static int by_attr(const void *left, const void *right)
{
    return TW_COMPARE(((const struct tw_numeric_attr *)left)->attr,
                      ((const struct tw_numeric_attr *)right)->attr);
}

static bool decode_attrs(void *into, struct tw_decoder *in)
{
    struct tw_peaks *peaks = into;

    while (tw_decoder_left(in)) {
        struct tw_numeric_attr numeric = { .attr = tw_decode_below(
                                               in, tw_state_attr_count(peaks->state)) };

        numeric.groups = tw_decode_below(in, UINT32_MAX);
        if (!tw_array_push(&peaks->attrs, numeric))
            return false;
    }
    tw_array_sort(&peaks->attrs, by_attr);
    return true;
}

struct tw_peaks *tw_peaks_open(struct tw_store *store, const struct tw_state *state,
                               struct tw_error *err)
{
    struct tw_peaks *peaks = tw_alloc(1, sizeof *peaks, err);

    if (!peaks)
        return NULL;
    *peaks = (struct tw_peaks){ .state = state, .store = store };
    if (tw_part_load(store, PEAKS_PART, decode_attrs, peaks, err))
        return peaks;
    tw_peaks_destroy(peaks);
    return NULL;
}

void tw_peaks_destroy(struct tw_peaks *peaks)
{
    if (peaks)
        free(peaks->attrs.items);
    free(peaks);
}

const struct tw_numeric_attr *tw_peaks_find(const struct tw_peaks *peaks, uint32_t attr)
{
    struct tw_numeric_attr key = { .attr = attr };

    if (!peaks->attrs.count)
        return NULL;
    return bsearch(&key, peaks->attrs.items, peaks->attrs.count, sizeof key, by_attr);
}

struct sampler {
    const struct tw_state *state;
    tw_attr attr;
    TW_ARRAY(struct group) groups;
    size_t next_group; /* The first that does not start before `next`. */
    struct tw_intervals cursor;
    struct tw_interval next; /* The first interval that has not begun, if `step` is an item. */
    enum tw_step step;
    double value;
    struct tw_value final; /* Until it has been taken. */
};

static bool load_groups(struct sampler *sampler, struct tw_store *store, tw_block_id block,
                        struct tw_range range, struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };
    bool ok = tw_store_read(store, block, &bytes, err);
    struct tw_decoder in = tw_buffer_decoder(&bytes);
    struct group group = { .end_ns = tw_decode_signed(&in) };

    while (ok && tw_decoder_left(&in) && group.end_ns < range.end_ns) {
        group.start_ns = group.end_ns;
        group.end_ns = tw_advance(group.start_ns, tw_decode_varint(&in));
        group.lowest = decode_real(&in);
        group.highest = decode_real(&in);
        if (group.end_ns < group.start_ns)
            tw_decoder_fail(&in);
        else if (group.start_ns > range.start_ns)
            ok = tw_array_push(&sampler->groups, group) || tw_fail_memory(err);
    }
    ok = ok && tw_store_check_decoded(store, &in, err);
    tw_buffer_free(&bytes);
    return ok;
}

static void advance(struct sampler *sampler, struct tw_error *err)
{
    sampler->step = next_interval(&sampler->cursor, &sampler->next, err);
}

/* Makes `next` the interval that holds `ts_ns`, or else the first after it. */
static void seek(struct sampler *sampler, int64_t ts_ns, struct tw_error *err)
{
    tw_intervals_seek(&sampler->cursor, sampler->state, sampler->attr,
                      TW_MIN(ts_ns + 1, tw_state_span(sampler->state).end_ns));
    advance(sampler, err);
}

static void widen(struct tw_swing *swing, double lowest, double highest)
{
    swing->lowest = TW_MIN(swing->lowest, lowest);
    swing->highest = TW_MAX(swing->highest, highest);
}

/* If enough whole groups lie from `next` to `until_ns`, takes their extremes and moves past them.
 */
static bool skip_groups(struct sampler *sampler, int64_t until_ns, struct tw_swing *swing,
                        struct tw_error *err)
{
    const struct group *groups = sampler->groups.items;
    size_t count = sampler->groups.count;
    size_t at = sampler->next_group;

    while (at < count && groups[at].start_ns < sampler->next.start_ns)
        at++;
    sampler->next_group = at;
    if (at + FEWEST_SKIPPED > count || groups[at].start_ns != sampler->next.start_ns ||
        groups[at + FEWEST_SKIPPED - 1].end_ns > until_ns)
        return false;
    for (; at < count && groups[at].end_ns <= until_ns; at++)
        widen(swing, groups[at].lowest, groups[at].highest);
    sampler->next_group = at;
    seek(sampler, groups[at - 1].end_ns, err);
    return true;
}

static struct tw_swing swing_until(struct sampler *sampler, int64_t until_ns, struct tw_error *err)
{
    struct tw_swing swing = { sampler->value, INFINITY, -INFINITY };

    while (sampler->step == TW_STEP_ITEM && sampler->next.start_ns <= until_ns) {
        if (skip_groups(sampler, until_ns, &swing, err))
            continue;
        sampler->value = number_of(sampler->next.value);
        widen(&swing, sampler->value, sampler->value);
        advance(sampler, err);
    }
    if (is_number(sampler->final) && until_ns >= tw_state_span(sampler->state).end_ns) {
        sampler->value = number_of(sampler->final);
        sampler->final = TW_NULL;
        widen(&swing, sampler->value, sampler->value);
    }
    if (swing.lowest > swing.highest)
        swing.lowest = swing.highest = swing.before;
    return swing;
}

bool tw_peaks_sample(const struct tw_peaks *peaks, const struct tw_numeric_attr *numeric,
                     const int64_t *edges, size_t count, struct tw_swing *swings,
                     struct tw_error *err)
{
    struct sampler sampler = { .state = peaks->state,
                               .attr = numeric->attr,
                               .final = final_value(peaks->state, numeric->attr) };
    int64_t end_ns = tw_state_span(peaks->state).end_ns;

    if (!numeric->groups || load_groups(&sampler, peaks->store, numeric->groups,
                                        (struct tw_range){ edges[0], edges[count] }, err)) {
        seek(&sampler, edges[0], err);
        swing_until(&sampler, edges[0], err);
    }
    for (size_t i = 0; sampler.step != TW_STEP_FAILED && i < count; i++)
        swings[i] = edges[i] < end_ns || edges[i + 1] == end_ns
                        ? swing_until(&sampler, edges[i + 1], err)
                        : (struct tw_swing){ 0, 0, 0 };
    free(sampler.groups.items);
    tw_intervals_free(&sampler.cursor);
    return sampler.step != TW_STEP_FAILED;
}
