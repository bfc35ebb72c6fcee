/* Each depth of each thread would read the event store anew. But nearly every name has only one
 * category. So once a query has read as many blocks as there are, one more pass learns those. */
#include "analyses/callstack/tables/categories.h"

#include "analyses/callstack/tables/stacks.h"
#include "base/event/fields.h"

enum { UNSEEN, SEVERAL, FIRST_CATEGORY };

static struct categories {
    size_t blocks_read;
    bool is_learnt, has_any;
    struct tw_names texts;      /* Of calls and of categories. */
    TW_ARRAY(uint32_t) by_name; /* One of the above, or FIRST_CATEGORY plus the category. */
} of_traces[TW_CALL_ID_TRACES];

/* It is in `scratch`, and empty if there is none. */
static struct tw_str category_of(const struct tw_batch *batch, const struct tw_event *event,
                                 struct tw_buffer *scratch)
{
    struct tw_field field;

    scratch->size = 0;
    if (tw_fields_find(batch, event, TW_STR("cat"), &field))
        tw_field_format(&field, scratch);
    return tw_buffer_str(scratch);
}

static bool learn(struct categories *known, struct tw_sql_trace *trace, struct tw_error *err)
{
    const tw_kinds openings = TW_KIND(TW_EVENT_CALL_BEGIN) | TW_KIND(TW_EVENT_CALL_COMPLETE) |
                              TW_KIND(TW_EVENT_ASYNC_BEGIN);
    struct tw_event_cursor cursor = { trace->events, &trace->event_index };
    struct tw_buffer scratch = { 0 };
    const struct tw_event *event;
    enum tw_step step =
        tw_events_seek_time(&cursor, TW_TIME_MIN, err) ? TW_STEP_ITEM : TW_STEP_FAILED;

    while (step == TW_STEP_ITEM && (step = tw_events_next(&cursor, &event, err)) == TW_STEP_ITEM) {
        if (!tw_event_is(event, openings))
            continue;
        tw_name name =
            tw_names_intern(&known->texts, tw_batch_text(&cursor.batch, event->call.name));
        uint32_t category =
            FIRST_CATEGORY +
            tw_names_intern(&known->texts, category_of(&cursor.batch, event, &scratch));

        if (!tw_array_extend(&known->by_name, (size_t)name + 1)) {
            scratch.failed = true;
            break;
        }
        uint32_t *slot = &known->by_name.items[name];

        *slot = *slot == UNSEEN || *slot == category ? category : SEVERAL;
        known->has_any |= category > FIRST_CATEGORY;
    }
    known->is_learnt = step != TW_STEP_FAILED && tw_buffer_check(&scratch, err) &&
                       tw_names_check(&known->texts, err);
    tw_event_cursor_free(&cursor);
    tw_buffer_free(&scratch);
    return known->is_learnt;
}

static uint32_t recall(struct categories *known, const struct tw_sql_row *row)
{
    if (!known->has_any)
        return FIRST_CATEGORY;
    tw_name name = tw_names_intern(&known->texts, tw_names_text(tw_state_names(row->track->state),
                                                                row->interval.value.string));

    return name < known->by_name.count ? known->by_name.items[name] : UNSEEN;
}

struct tw_cell tw_sql_get_category(struct tw_sql_row *row)
{
    struct tw_sql_trace *trace = row->track->trace;
    struct categories *known = &of_traces[trace->number];

    if (!known->is_learnt && known->blocks_read > trace->event_index.blocks.count &&
        !learn(known, trace, &row->err))
        return TW_NULL_CELL;
    uint32_t category = known->is_learnt ? recall(known, row) : UNSEEN;

    if (category >= FIRST_CATEGORY)
        return tw_sql_name(&known->texts, category - FIRST_CATEGORY);
    size_t block = row->events.next_block;
    const struct tw_event *event = tw_sql_opening_event(row);

    known->blocks_read += row->events.next_block != block;
    return event && category_of(&row->events.batch, event, &row->text.out).size
               ? tw_sql_written(row)
               : TW_NULL_CELL;
}
