/* Reads a closed state system. Thread-safe. An attribute must be below tw_state_attr_count(). */
#pragma once

#include "storage/series/series.h"
#include "storage/state/state_types.h"

struct tw_state;

/* Loads the tree; intervals stay in `store`, which must outlive it. */
struct tw_state *tw_state_open(struct tw_store *store, struct tw_error *err);
void tw_state_destroy(struct tw_state *state); /* Accepts NULL. */

struct tw_range tw_state_span(const struct tw_state *state);
const struct tw_names *tw_state_names(const struct tw_state *state);

/* The tree. TW_ROOT_ATTR also stands for "none". Children are in the order made. */

size_t tw_state_attr_count(const struct tw_state *state);
struct tw_str tw_state_name(const struct tw_state *state, tw_attr attr);
tw_name tw_state_name_number(const struct tw_state *state, tw_attr attr);
tw_attr tw_state_parent(const struct tw_state *state, tw_attr attr);
tw_attr tw_state_first_child(const struct tw_state *state, tw_attr attr);
tw_attr tw_state_next_sibling(const struct tw_state *state, tw_attr attr);
tw_attr tw_state_find(const struct tw_state *state, tw_attr parent, const char *name);

/* Appends the attributes under `from` that match `pattern`: names with '/' between them, where a
 * lone '*' stands for any one name. The empty pattern matches `from`. False if memory ran out. */
TW_NODISCARD bool tw_state_match(const struct tw_state *state, tw_attr from, const char *pattern,
                                 tw_attrs *found);

/* What tw_state_describe() recorded, or null. */
struct tw_value tw_state_fact(const struct tw_state *state, tw_attr attr, const char *key);

/* Intervals. Those of one attribute tile the span, null ones included. */

/* A zeroed cursor is ready for tw_intervals_seek(), and can be used again for another. */
struct tw_intervals {
    /* A reader may also take these as they are: tw_intervals_next() shows what they mean. */
    struct tw_series_cursor records;
};

/* Prepares to read the intervals that end at `from_ns` or later, in order, with frames of zero
 * length. It leaves out the null one before the attribute's first change. */
void tw_intervals_seek(struct tw_intervals *cursor, const struct tw_state *state, tw_attr attr,
                       int64_t from_ns);

/* The same, but it may leave out intervals shorter than `least_ns`, and is then faster. */
void tw_intervals_seek_long(struct tw_intervals *cursor, const struct tw_state *state, tw_attr attr,
                            int64_t from_ns, int64_t least_ns);
/* The same through the block cache, for a reader that takes little from each of many attributes. */
void tw_intervals_seek_cached(struct tw_intervals *cursor, const struct tw_state *state,
                              tw_attr attr, int64_t from_ns);
/* Prepares to read all the intervals that are not null. */
void tw_intervals_seek_valued(struct tw_intervals *cursor, const struct tw_state *state,
                              tw_attr attr);
void tw_intervals_free(struct tw_intervals *cursor);

/* Call it right after a seek. */
static inline void tw_intervals_skip_nulls(struct tw_intervals *cursor)
{
    cursor->records.filter.min_tag = TW_VALUE_NULL + 1;
}

static inline enum tw_step tw_intervals_next(struct tw_intervals *cursor,
                                             struct tw_interval *interval, struct tw_error *err)
{
    const struct tw_record *record;
    enum tw_step step = tw_series_next(&cursor->records, &record, err);

    if (step == TW_STEP_ITEM)
        *interval =
            (struct tw_interval){ record->start_ns,
                                  record->end_ns,
                                  tw_value_unpack(record->payload.tag, record->payload.value),
                                  { record->payload.first, record->payload.second } };
    return step;
}

/* The interval that holds `ts_ns`. Outside the span it is null and of no length. */
TW_NODISCARD bool tw_state_at(const struct tw_state *state, tw_attr attr, int64_t ts_ns,
                              struct tw_interval *interval, struct tw_error *err);

typedef TW_ARRAY(struct tw_interval) tw_interval_list;

/* Replaces `row` with whole intervals of some length, in order, that start by the range's end and
 * end after its start: all of them if there are at most `samples` (1 or more); otherwise at most
 * 2 * samples + 3, including each that lasts one sample's share of the range. */
TW_NODISCARD bool tw_state_row(const struct tw_state *state, tw_attr attr, struct tw_range range,
                               uint32_t samples, tw_interval_list *row, struct tw_error *err);

/* The same for the intervals that are not null and start within the range, whatever their length:
 * all of them if there are at most `samples`, and otherwise a spread. */
TW_NODISCARD bool tw_state_starts(const struct tw_state *state, tw_attr attr, struct tw_range range,
                                  uint32_t samples, tw_interval_list *row, struct tw_error *err);

/* Appends the value as text; null is empty. */
void tw_state_format(const struct tw_state *state, struct tw_value value, struct tw_buffer *out);
