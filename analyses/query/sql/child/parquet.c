#include "analyses/query/sql/child/parquet.h"

#include "analyses/common/tables/parquet_type.h"

enum { KNOWN_TRACKS = 1 << 12 };

/* A column as the page in hand takes it. */
struct target {
    const struct tw_sql_column *described;
    struct tw_parquet_column *column;
    /* Of a column of the track: its value in each known track, and whether those are all alike. */
    struct tw_parquet_value *known;
    bool varies;
};

/* In time order the tracks take turns, so what is the same all along each is remembered for a row
 * group. A row only notes its track, and those columns are then filled one at a time. */
struct pages {
    struct tw_parquet *parquet;
    size_t group;
    struct target targets[TW_SQL_MAX_COLUMNS];
    struct list {
        struct target *items[TW_SQL_MAX_COLUMNS];
        size_t count;
    } of_track, of_time, of_row;

    const struct tw_sql_track *tracks[KNOWN_TRACKS];
    size_t learnt_count, last_learnt;
    uint16_t waiting[TW_PARQUET_PAGE_ROWS]; /* Places in `tracks`. */
    size_t waiting_count;
};

/* Sorts the columns by how the next page takes them. */
static void begin_page(struct pages *pages, size_t count)
{
    const bool begins_group = pages->group != tw_parquet_group(pages->parquet);

    pages->group = tw_parquet_group(pages->parquet);
    pages->of_track.count = pages->of_time.count = pages->of_row.count = 0;
    if (begins_group) {
        memset(pages->tracks, 0, sizeof pages->tracks);
        pages->learnt_count = 0;
    }
    for (struct target *target = pages->targets; target < pages->targets + count; target++) {
        struct list *list = target->known && !target->column->chunk.has_strings ? &pages->of_track
                            : target->described->get                            ? &pages->of_row
                                                                                : &pages->of_time;

        list->items[list->count++] = target;
        target->varies &= !begins_group;
    }
}

static inline struct tw_parquet_value value_of(const struct target *target, struct tw_sql_row *row)
{
    row->text_key = 0;
    const struct tw_cell cell = target->described->get(row);

    return tw_parquet_value_of(target->column, &cell,
                               target->described->is_lasting ? (uintptr_t)cell.text.data
                                                             : row->text_key);
}

static void put_waiting(struct pages *pages)
{
    for (size_t i = 0; pages->waiting_count && i < pages->of_track.count; i++) {
        const struct target *target = pages->of_track.items[i];

        if (target->varies)
            tw_parquet_put_picked(target->column, target->known, pages->waiting,
                                  pages->waiting_count);
        else
            tw_parquet_put_same(target->column, target->known[pages->last_learnt],
                                pages->waiting_count);
    }
    pages->waiting_count = 0;
}

TW_RARE static void learn_track(struct pages *pages, struct tw_sql_row *row, size_t place)
{
    if (pages->tracks[place])
        put_waiting(pages);
    for (size_t i = 0; i < pages->of_track.count; i++) {
        struct target *target = pages->of_track.items[i];
        const struct tw_parquet_value value = value_of(target, row);
        const struct tw_parquet_value last =
            pages->learnt_count ? target->known[pages->last_learnt] : value;

        target->varies |= value.is_null != last.is_null || value.bits != last.bits;
        target->known[place] = value;
    }
    pages->tracks[place] = row->track;
    pages->last_learnt = place;
    pages->learnt_count++;
}

static inline void put_row(struct pages *pages, struct tw_sql_scan *scan)
{
    struct tw_sql_row *row = &scan->row;
    const size_t place = (size_t)(row->track - scan->relation->tracks.items) % KNOWN_TRACKS;
    const int64_t start_ns = tw_sql_time(row->track->trace, row->start_ns);
    const int64_t end_ns = tw_sql_time(row->track->trace, row->end_ns);

    if (pages->tracks[place] != row->track)
        learn_track(pages, row, place);
    pages->waiting[pages->waiting_count++] = (uint16_t)place;
    for (size_t i = 0; i < pages->of_time.count; i++) {
        const struct target *target = pages->of_time.items[i];

        tw_parquet_put(target->column, (struct tw_parquet_value){
                                           tw_sql_pick_time(target->described, start_ns, end_ns) });
    }
    for (size_t i = 0; i < pages->of_row.count; i++)
        tw_parquet_put(pages->of_row.items[i]->column, value_of(pages->of_row.items[i], row));
}

static bool put_rows(struct pages *pages, struct tw_sql_merge *rows, size_t count,
                     struct tw_error *err)
{
    for (struct tw_sql_scan *scan = &rows->whole;;) {
        size_t room = tw_parquet_page_rows(pages->parquet);

        begin_page(pages, count);
        while (room-- && !tw_parquet_text_is_full(pages->targets->column) &&
               (scan = tw_sql_merge_next(rows)))
            put_row(pages, scan);
        put_waiting(pages);
        if (!scan)
            return tw_sql_merge_check(rows, err);
        if (!tw_parquet_end_rows(pages->parquet, err))
            return false;
    }
}

bool tw_sql_write_parquet(struct tw_sql_merge *rows, const struct tw_sql_column *const *columns,
                          size_t count, struct tw_str note, struct tw_byte_sink sink,
                          struct tw_error *err)
{
    const size_t known_count = TW_MIN(rows->whole.relation->tracks.count + 1, KNOWN_TRACKS);
    struct tw_parquet_field fields[TW_SQL_MAX_COLUMNS];
    struct pages *pages = tw_alloc(1, sizeof *pages, err);
    struct tw_parquet_value *known =
        pages ? tw_alloc(count * known_count, sizeof *known, err) : NULL;

    for (size_t i = 0; i < count; i++)
        fields[i] = (struct tw_parquet_field){ tw_str_of(columns[i]->name),
                                               tw_sql_parquet_type(columns[i]->type) };
    struct tw_parquet *parquet = known ? tw_parquet_create(fields, count, sink, err) : NULL;

    for (size_t i = 0; parquet && i < count; i++)
        pages->targets[i] =
            (struct target){ columns[i], &tw_parquet_columns(parquet)[i],
                             tw_sql_is_of_track(columns[i]->pushdown) ? known + i * known_count
                                                                      : NULL };
    if (parquet)
        pages->parquet = parquet;
    bool ok = parquet && put_rows(pages, rows, count, err) && tw_parquet_finish(parquet, note, err);

    tw_parquet_destroy(parquet);
    free(known);
    free(pages);
    return ok;
}
