#include "analyses/callgraph/field_values.h"

#include <inttypes.h>

#include "base/event/fields.h"
#include "base/hash.h"
#include "storage/state/state_types.h"

enum {
    MOST_VALUES = 1 << 22,
    MOST_TEXT_BYTES = 128 << 20,
    MOST_VALUE_BYTES = 1024,
    ORDINAL_LIMIT = 1 << 27,
};

bool tw_split_rules_add(struct tw_split_rules *rules, struct tw_str text)
{
    /* The last one, since a name may be "operator=". */
    const char *sign = text.size ? memrchr(text.data, '=', text.size) : NULL;
    struct tw_split_rule rule = { .field = text };

    if (sign)
        rule = (struct tw_split_rule){ tw_str_between(text.data, sign),
                                       tw_str_between(sign + 1, tw_str_end(text)) };
    if (rules->count == TW_MAX_SPLIT_RULES || !rule.field.size || sign == text.data)
        return false;
    rules->items[rules->count++] = rule;
    return true;
}

void tw_field_values_free(struct tw_field_values *values)
{
    free(values->values.items);
    tw_names_free(&values->texts);
    tw_map_free(&values->lookalikes);
}

static bool is_end(const struct tw_event *event)
{
    return event->kind == TW_EVENT_CALL_END || event->kind == TW_EVENT_ASYNC_END;
}

static bool may_be_in(const struct tw_event *event, struct tw_range range)
{
    if (event->kind == TW_EVENT_CALL_BEGIN || event->kind == TW_EVENT_ASYNC_BEGIN)
        return event->ts_ns <= range.end_ns;
    if (is_end(event))
        return event->ts_ns >= range.start_ns;
    return event->kind == TW_EVENT_CALL_COMPLETE && event->ts_ns <= range.end_ns &&
           tw_add_saturating(event->ts_ns, event->call.duration_ns) >= range.start_ns;
}

static uint64_t span_id_of(const struct tw_batch *batch, const struct tw_event *event)
{
    if (event->kind != TW_EVENT_ASYNC_BEGIN && event->kind != TW_EVENT_ASYNC_END)
        return 0;
    return tw_hash(tw_batch_text(batch, event->async.scope), TW_HASH_STABLE) +
           (uint64_t)event->async.id;
}

/* A hash of the whole keeps apart long values that begin alike, as those of templates do. */
static void shorten(struct tw_buffer *text)
{
    if (text->size <= MOST_VALUE_BYTES)
        return;
    uint64_t hash = tw_hash(tw_buffer_str(text), TW_HASH_STABLE);

    text->size = MOST_VALUE_BYTES;
    while (text->size && (text->data[text->size] & 0xc0) == 0x80) /* Not inside a character. */
        text->size--;
    tw_buffer_printf(text, "…%016" PRIx64, hash);
}

/* The place of an event's first value, or of whatever would follow it. */
static size_t place_of(const struct tw_field_values *values, int64_t ts_ns, uint32_t ordinal)
{
    size_t low = 0;

    for (size_t high = values->values.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct tw_field_value *value = &values->values.items[middle];

        if (value->ts_ns == ts_ns ? value->ordinal < ordinal : value->ts_ns < ts_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_of(const struct tw_field_values *values, size_t place, int64_t ts_ns,
                  uint32_t ordinal)
{
    return place < values->values.count && values->values.items[place].ts_ns == ts_ns &&
           values->values.items[place].ordinal == ordinal;
}

struct pass {
    struct tw_field_values *values;
    struct tw_event_cursor cursor;
    uint32_t ordinal; /* Of the event in hand. */
    struct tw_buffer text;
};

typedef bool event_taker(struct pass *pass, const struct tw_event *event, struct tw_error *err);

static bool take_values(struct pass *pass, const struct tw_event *event, struct tw_error *err)
{
    struct tw_field_values *values = pass->values;

    values->has_complete_calls |= event->kind == TW_EVENT_CALL_COMPLETE;
    for (uint32_t rule = 0; rule < values->rules->count; rule++) {
        struct tw_field field;

        if (!tw_fields_find(&pass->cursor.batch, event, values->rules->items[rule].field, &field))
            continue;
        pass->text.size = 0;
        tw_field_format(&field, &pass->text);
        shorten(&pass->text);
        if (!pass->text.size)
            continue;
        if (values->values.count == MOST_VALUES || values->texts.bytes.size > MOST_TEXT_BYTES ||
            pass->ordinal >= ORDINAL_LIMIT)
            return tw_fail(err, TW_ERR_LIMIT,
                           "cannot split the calls: a trace has over %d values of the fields, or "
                           "over %d MiB of different ones",
                           MOST_VALUES, MOST_TEXT_BYTES >> 20);
        struct tw_field_value value = {
            .ts_ns = event->ts_ns,
            .ordinal = pass->ordinal,
            .is_end = is_end(event),
            .rule = rule,
            .text = tw_names_intern(&values->texts, tw_buffer_str(&pass->text)),
            .span_id = span_id_of(&pass->cursor.batch, event),
        };

        values->has_ends |= value.is_end;
        if (!tw_array_push(&values->values, value))
            return tw_fail_memory(err);
    }
    return true;
}

static bool take_lookalike(struct pass *pass, const struct tw_event *event, struct tw_error *err)
{
    struct tw_field_values *values = pass->values;

    if (event->kind != TW_EVENT_CALL_COMPLETE)
        return true;
    int64_t end_ns = tw_add_saturating(event->ts_ns, event->call.duration_ns);
    size_t place = place_of(values, end_ns, 0);

    return !is_of(values, place, end_ns, 0) || !values->values.items[place].is_end ||
           tw_map_put(&values->lookalikes, (uint64_t)event->ts_ns, pass->ordinal, 1) ||
           tw_fail_memory(err);
}

static bool run_pass(struct pass *pass, event_taker *take, struct tw_range range,
                     const atomic_bool *cancel, struct tw_error *err)
{
    const struct tw_event *event;
    enum tw_step step;

    if (!tw_events_seek_time(&pass->cursor, INT64_MIN, err))
        return false;
    for (int64_t last_ns = INT64_MIN;
         (step = tw_events_next(&pass->cursor, &event, err)) == TW_STEP_ITEM;
         last_ns = event->ts_ns) {
        pass->ordinal = event->ts_ns == last_ns ? pass->ordinal + 1 : 0;
        if (!tw_go_on(cancel, err) || (may_be_in(event, range) && !take(pass, event, err)))
            return false;
    }
    return step == TW_STEP_END;
}

bool tw_field_values_read(struct tw_field_values *values, const struct tw_index *index,
                          struct tw_range range, const atomic_bool *cancel, struct tw_error *err)
{
    struct pass pass = { values, tw_index_cursor(index) };
    bool ok = run_pass(&pass, take_values, range, cancel, err) &&
              (!values->has_ends || !values->has_complete_calls ||
               run_pass(&pass, take_lookalike, range, cancel, err)) &&
              tw_buffer_check(&pass.text, err) && tw_names_check(&values->texts, err);

    tw_event_cursor_free(&pass.cursor);
    tw_buffer_free(&pass.text);
    return ok;
}

static const struct tw_field_value *value_at(const struct tw_field_values *values, int64_t ts_ns,
                                             uint32_t ordinal, struct tw_str name)
{
    for (size_t at = place_of(values, ts_ns, ordinal); is_of(values, at, ts_ns, ordinal); at++) {
        struct tw_str wanted = values->rules->items[values->values.items[at].rule].name;

        if (!wanted.size || tw_str_equal(wanted, name))
            return &values->values.items[at];
    }
    return NULL;
}

const struct tw_field_value *tw_field_value_of(const struct tw_field_values *values,
                                               const struct tw_record *frame, struct tw_str name)
{
    const struct tw_field_value *value =
        value_at(values, frame->start_ns, frame->payload.first, name);

    if (value || !values->has_ends || frame->payload.second & TW_FRAME_UNFINISHED ||
        tw_map_get(&values->lookalikes, (uint64_t)frame->start_ns, frame->payload.first))
        return value;
    value = value_at(values, frame->end_ns, frame->payload.second >> TW_FRAME_BIT_COUNT, name);
    return value && value->is_end ? value : NULL;
}
