/* A key is a run of 64-bit words, which hash fastest. Each part has one for its type and the size
 * of its text, and then a number, the address of text that stays, or the text itself. */
#include "analyses/query/sql/child/groups.h"

#include "analyses/common/tables/fields.h"

enum { MOST_GROUPS = 1 << 16, MOST_VALUES = 1 << 20, FEWEST_FREED_SLOTS = 1 << 10 };
enum { WORD_BYTES = sizeof(uint64_t), TYPE_BITS = 8, NO_FIELD = TW_FIELD_JSON + 1 };

#define MOST_KEY_BYTES TW_MIB(16)

__extension__ typedef __int128 wide_sum;

struct tw_sql_aggregate {
    wide_sum sum;
    int64_t count, min, max;
    TW_ARRAY(int64_t) values;
};

/* Choosing the key and the measures. */

static const struct tw_sql_added *added_at(const struct tw_sql_groups *groups, unsigned column)
{
    unsigned first = groups->custom->relation->column_count + 1;

    return column >= first ? &groups->custom->added[column - first] : NULL;
}

static unsigned measure_of(const struct tw_sql_groups *groups, unsigned column)
{
    unsigned at = 0;

    while (at < groups->measure_count && groups->measures[at].column != column)
        at++;
    return at;
}

static void add_own_parts(struct tw_sql_groups *groups, uint32_t used, bool of_track)
{
    const struct tw_sql_relation *relation = groups->custom->relation;

    for (unsigned i = 0; i < relation->column_count; i++) {
        if (used >> i & 1 && tw_sql_is_of_track(relation->columns[i].pushdown) == of_track)
            groups->parts[groups->part_count++] =
                (struct tw_sql_key_part){ i, &relation->columns[i] };
    }
}

static void add_added(struct tw_sql_groups *groups, unsigned column)
{
    const struct tw_sql_added *added = added_at(groups, column);
    unsigned at = measure_of(groups, added->column);

    if (added->kind == TW_SQL_ONE_FIELD)
        groups->parts[groups->part_count++] =
            (struct tw_sql_key_part){ column, &groups->custom->relation->columns[added->column],
                                      &added->field };
    if (added->kind == TW_SQL_BUCKET)
        groups->parts[groups->part_count++] =
            (struct tw_sql_key_part){ column, &groups->custom->relation->columns[added->column],
                                      .bucket = added };
    if (added->kind < TW_SQL_COUNT)
        return;
    if (at == groups->measure_count)
        groups->measures[groups->measure_count++] = (struct tw_sql_measure){ added->column };
    groups->measures[at].keeps_values |= added->kind == TW_SQL_VALUES;
}

static void forget(struct tw_sql_groups *groups)
{
    /* Emptying a table costs its size, and a join may scan many times for a few rows. */
    if (groups->keys.slot_mask > TW_MAX(64 * groups->row_counts.count, FEWEST_FREED_SLOTS))
        tw_names_free(&groups->keys);
    tw_names_clear(&groups->keys);
    for (size_t i = 0; groups->value_count && i < groups->aggregates.count; i++)
        free(groups->aggregates.items[i].values.items);
    groups->row_counts.count = groups->aggregates.count = groups->value_count = groups->given = 0;
    groups->round++;
}

void tw_sql_groups_start(struct tw_sql_groups *groups, const struct tw_sql_custom *custom,
                         struct tw_sql_scan *scan, uint32_t used)
{
    forget(groups);
    groups->custom = custom;
    groups->scan = scan;
    groups->track = NULL;
    groups->is_scanned = false;
    groups->part_count = groups->measure_count = 0;
    add_own_parts(groups, used, true);
    groups->track_part_count = groups->part_count;
    add_own_parts(groups, used, false);
    for (unsigned i = 0; i < custom->added_count; i++)
        add_added(groups, custom->relation->column_count + 1 + i);
    groups->is_by_value = true;
    for (unsigned i = groups->track_part_count; i < groups->part_count; i++)
        groups->is_by_value &= groups->parts[i].described->is_of_value;
}

/* Keys. */

static inline void add_words(struct tw_buffer *key, unsigned type, size_t size, uint64_t value)
{
    uint8_t *to = tw_buffer_room(key, 2 * sizeof value);

    if (!to)
        return;
    tw_store64(to, size << TYPE_BITS | type);
    tw_store64(to + WORD_BYTES, value);
    key->size += 2 * sizeof value;
}

static size_t padded(size_t size)
{
    return size - size % WORD_BYTES + WORD_BYTES;
}

static void add_text(struct tw_buffer *key, unsigned type, struct tw_str text)
{
    uint8_t *to = tw_buffer_room(key, WORD_BYTES + padded(text.size));

    if (!to)
        return;
    tw_store64(to, text.size << TYPE_BITS | type);
    tw_store64(to + padded(text.size), 0);
    memcpy(to + WORD_BYTES, text.data, text.size);
    key->size += WORD_BYTES + padded(text.size);
}

static inline void add_cell(struct tw_buffer *key, const struct tw_sql_key_part *part,
                            struct tw_cell cell)
{
    if (cell.type != TW_CELL_TEXT)
        add_words(key, cell.type, 0, cell.type ? (uint64_t)cell.integer : 0);
    else if (part->described->is_lasting)
        add_words(key, cell.type, cell.text.size, (uintptr_t)cell.text.data);
    else
        add_text(key, cell.type, cell.text);
}

static inline void add_part(struct tw_sql_groups *groups, const struct tw_sql_key_part *part)
{
    struct tw_field field;

    if (part->bucket)
        add_words(&groups->key, TW_CELL_INTEGER, 0,
                  (uint64_t)((tw_sql_scan_cell(groups->scan, part->bucket->column).integer -
                              part->bucket->origin) /
                             part->bucket->width));
    else if (!part->field)
        add_cell(&groups->key, part, tw_sql_scan_cell(groups->scan, part->column));
    else if (!part->described->find_field(&groups->scan->row, *part->field, &field))
        add_words(&groups->key, NO_FIELD, 0, 0);
    else if (tw_field_holds_text(field.type))
        add_text(&groups->key, field.type, field.text);
    else
        add_words(&groups->key, field.type, 0, field.bits);
}

static inline void begin_key(struct tw_sql_groups *groups)
{
    if (groups->track != groups->scan->row.track) {
        groups->track = groups->scan->row.track;
        groups->round++;
        groups->key.size = 0;
        for (unsigned i = 0; i < groups->track_part_count; i++)
            add_part(groups, &groups->parts[i]);
        groups->track_key_bytes = groups->key.size;
    }
    groups->key.size = groups->track_key_bytes;
}

/* Takes one part off the front of a key. */
static struct tw_sql_key_value take_part(const struct tw_sql_key_part *part, const char **key)
{
    unsigned type = (uint8_t)tw_load64(*key);
    struct tw_str text = { *key + WORD_BYTES, tw_load64(*key) >> TYPE_BITS };
    uint64_t word = tw_load64(text.data);
    bool is_text = part->field ? tw_field_holds_text(type) : type == TW_CELL_TEXT;
    bool is_address = is_text && !part->field && part->described->is_lasting;
    struct tw_sql_key_value value = { !part->field || type != NO_FIELD };

    *key = text.data + (is_address ? WORD_BYTES : padded(text.size));
    if (is_address) /* NOLINTNEXTLINE(performance-no-int-to-ptr): it was made from one. */
        text.data = (const char *)(uintptr_t)word;
    if (part->field && is_text)
        value.field = (struct tw_field){ *part->field, type, .text = text };
    else if (part->field)
        value.field = (struct tw_field){ *part->field, type, .bits = word };
    else
        value.cell =
            is_text ? tw_cell_text(text) : (struct tw_cell){ type, .integer = (int64_t)word };
    return value;
}

/* Filling. */

/* The group of the key in hand. False if memory ran out. */
static inline bool find_group(struct tw_sql_groups *groups, uint32_t *group)
{
    size_t count =
        (size_t)(*group = tw_names_intern(&groups->keys, tw_buffer_str(&groups->key))) + 1;

    return (tw_array_extend(&groups->row_counts, count) &&
            tw_array_extend(&groups->aggregates, count * groups->measure_count)) ||
           tw_fail_memory(&groups->scan->row.err);
}

static inline bool find_group_of_row(struct tw_sql_groups *groups, uint32_t *group)
{
    const struct tw_value *value = &groups->scan->row.interval.value;
    bool has_row_parts = groups->part_count > groups->track_part_count;
    bool can_know = groups->is_by_value && (!has_row_parts || value->type == TW_VALUE_STRING);
    tw_name name = has_row_parts ? value->string : TW_NO_NAME;
    struct tw_sql_known_group *known = &groups->known[name % TW_SQL_KNOWN_GROUPS];

    begin_key(groups);
    if (can_know && known->round == groups->round && known->value == name) {
        *group = known->group;
        return true;
    }
    for (unsigned i = groups->track_part_count; i < groups->part_count; i++)
        add_part(groups, &groups->parts[i]);
    if (!find_group(groups, group))
        return false;
    if (can_know)
        *known = (struct tw_sql_known_group){ groups->round, name, *group };
    return true;
}

static inline bool add_row(struct tw_sql_groups *groups)
{
    uint32_t group;

    if (!find_group_of_row(groups, &group))
        return false;
    groups->row_counts.items[group]++;
    for (unsigned i = 0; i < groups->measure_count; i++) {
        struct tw_sql_aggregate *into =
            &groups->aggregates.items[(size_t)group * groups->measure_count + i];
        struct tw_cell cell = tw_sql_scan_cell(groups->scan, groups->measures[i].column);

        if (cell.type == TW_CELL_NULL)
            continue;
        TW_ASSERT(cell.type == TW_CELL_INTEGER);
        into->min = into->count ? TW_MIN(into->min, cell.integer) : cell.integer;
        into->max = into->count ? TW_MAX(into->max, cell.integer) : cell.integer;
        into->sum += cell.integer;
        into->count++;
        groups->value_count += groups->measures[i].keeps_values;
        if (groups->measures[i].keeps_values && !tw_array_push(&into->values, cell.integer))
            return tw_fail_memory(&groups->scan->row.err);
    }
    return true;
}

static bool has_room(const struct tw_sql_groups *groups)
{
    return groups->row_counts.count < MOST_GROUPS && groups->keys.bytes.size < MOST_KEY_BYTES &&
           groups->value_count < MOST_VALUES;
}

/* The column whose values the table has counted beforehand, if those counts are all it takes. */
static const struct tw_sql_column *counted_column(const struct tw_sql_groups *groups)
{
    const struct tw_sql_scan *scan = groups->scan;
    const struct tw_sql_relation *relation = scan->relation;
    const struct tw_sql_column *column = relation->columns + relation->column_count - 1;

    while (column > relation->columns && !column->count_values)
        column--;
    if (!column->count_values || groups->measure_count)
        return NULL;
    for (unsigned i = groups->track_part_count; i < groups->part_count; i++) {
        if (groups->parts[i].described != column)
            return NULL;
    }
    for (unsigned i = 0; i < scan->bound_count; i++) {
        if (relation->columns[scan->bounds[i].column].pushdown != TW_SQL_START)
            return NULL;
    }
    /* Under a drift, the window may hold a few more rows than the bounds do. */
    for (size_t i = 0; i < relation->traces->count; i++) {
        struct tw_sql_trace *trace = &relation->traces->items[i];

        if ((scan->bound_count && trace->clock.drift) || !column->has_counts(trace))
            return NULL;
    }
    return column;
}

static bool add_counted(void *context, struct tw_cell value, int64_t rows)
{
    struct tw_sql_groups *groups = context;
    uint32_t group;

    begin_key(groups);
    if (groups->part_count > groups->track_part_count)
        add_cell(&groups->key, &groups->parts[groups->track_part_count], value);
    if (!find_group(groups, &group))
        return false;
    groups->row_counts.items[group] += rows;
    return true;
}

static void take_counts(struct tw_sql_groups *groups, const struct tw_sql_column *column)
{
    struct tw_sql_scan *scan = groups->scan;

    for (struct tw_sql_stretch stretch;
         !scan->row.err.code && tw_sql_scan_next_stretch(scan, &stretch);) {
        if (tw_sql_scan_enter(scan, &stretch))
            column->count_values(&scan->row, scan->window.starts, add_counted, groups);
    }
}

TW_HOT static bool fill(struct tw_sql_groups *groups)
{
    const struct tw_sql_column *counted = counted_column(groups);
    struct tw_error *err = &groups->scan->row.err;

    forget(groups);
    if (counted)
        take_counts(groups, counted);
    while (!counted && has_room(groups) && tw_sql_scan_next(groups->scan) == TW_STEP_ITEM &&
           add_row(groups))
        continue;
    groups->is_scanned = counted || has_room(groups);
    return !err->code && tw_buffer_check(&groups->key, err) && tw_names_check(&groups->keys, err);
}

/* Giving out. */

bool tw_sql_groups_next(struct tw_sql_groups *groups)
{
    do {
        while (groups->given == groups->row_counts.count) {
            if (groups->is_scanned || !fill(groups))
                return false;
        }
        groups->in_hand = groups->given++;
    } while (!groups->row_counts.items[groups->in_hand]); /* Only the empty key has number 0. */
    const char *key = tw_names_text(&groups->keys, (tw_name)groups->in_hand).data;

    for (unsigned i = 0; i < groups->part_count; i++)
        groups->values[groups->parts[i].column] = take_part(&groups->parts[i], &key);
    return true;
}

static struct tw_cell aggregate_cell(const struct tw_sql_aggregate *of, enum tw_sql_added_kind kind,
                                     struct tw_error *err)
{
    if (kind == TW_SQL_COUNT)
        return tw_cell_integer(of->count);
    if (!of->count)
        return TW_NULL_CELL;
    switch (kind) {
    case TW_SQL_SUM:
        if (of->sum != (int64_t)of->sum)
            tw_error_set(err, TW_ERR_INVALID, "integer overflow");
        return tw_cell_integer((int64_t)of->sum);
    case TW_SQL_TOTAL:
        return tw_cell_real((double)of->sum);
    case TW_SQL_VALUES:
        return (struct tw_cell){ TW_CELL_BLOB, .text = { (const char *)of->values.items,
                                                         of->values.count * sizeof(int64_t) } };
    default:
        return tw_cell_integer(kind == TW_SQL_MIN ? of->min : of->max);
    }
}

struct tw_cell tw_sql_groups_cell(struct tw_sql_groups *groups, unsigned column)
{
    const struct tw_sql_added *added = added_at(groups, column);
    const struct tw_sql_key_value *value = &groups->values[column];
    struct tw_sql_row *row = &groups->scan->row;

    if (!added || added->kind == TW_SQL_BUCKET) {
        if (!value->is_there)
            tw_error_set(&row->err, TW_ERR_IO, "SQLite read a column that it had not asked for");
        return value->cell;
    }
    if (added->kind == TW_SQL_ONE_FIELD)
        return value->is_there ? tw_sql_one_field(row, &value->field) : TW_NULL_CELL;
    if (added->kind == TW_SQL_ROW_COUNT)
        return tw_cell_integer(groups->row_counts.items[groups->in_hand]);
    return aggregate_cell(&groups->aggregates.items[groups->in_hand * groups->measure_count +
                                                    measure_of(groups, added->column)],
                          added->kind, &row->err);
}
