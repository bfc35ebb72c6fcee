#include "readers/json/links.h"

#include "readers/json/numbers.h"

/* A counter's name is repeated in each of its series. */
enum { MAX_COUNTER_NAME_BYTES = 1024 };

int64_t tw_json_id_number(struct tw_str text)
{
    struct tw_str rest = text;
    int64_t number;
    uint64_t bits;

    if (tw_plain_integer(text, &number))
        return number;
    if (tw_str_starts(text, TW_STR("0x")) && tw_str_take_hex(&rest, &bits) && !rest.size)
        return (int64_t)bits;
    return (int64_t)tw_hash(text, TW_HASH_STABLE);
}

/* From `id`, `id2.global` or `id2.local`; absent if there is none. */
static struct tw_token find_id(const struct tw_json_parser *parser, bool *is_local)
{
    const struct tw_token *id = tw_json_other(parser, "id");
    struct tw_member member;

    *is_local = false;
    if (id->type)
        return *id;
    const struct tw_token *id2 = tw_json_other(parser, "id2");
    struct tw_scanner scanner = tw_scanner_of(id2->text);

    if (id2->type != TW_TOKEN_NESTED || !tw_scan_char(&scanner, '{') ||
        !tw_scan_member(&scanner, &member))
        return *id;
    *is_local = tw_token_is(&member.key, TW_STR("local"));
    return member.value;
}

/* An id holds within its category, its `scope`, and `further` unless that is absent. */
static tw_name scope_of(struct tw_json_parser *parser, struct tw_token further)
{
    const struct tw_token scope = *tw_json_other(parser, "scope");
    struct tw_buffer *joined = &parser->key;

    if (!scope.type && !further.type)
        return parser->category.name;
    joined->size = 0;
    tw_buffer_add_str(joined, tw_batch_text(parser->batch, parser->category.name));
    tw_buffer_add_byte(joined, '\n');
    tw_token_append(&scope, joined);
    tw_buffer_add_byte(joined, '\n');
    tw_token_append(&further, joined);
    return tw_batch_intern(parser->batch, tw_buffer_str(joined));
}

static bool require_id(struct tw_json_parser *parser, int64_t *number, bool *is_local)
{
    struct tw_token id = find_id(parser, is_local);

    if (id.type)
        *number = tw_json_id_number(tw_token_text(&id, &parser->text));
    else
        tw_json_warn(parser, TW_WARN_MISSING_ID);
    return id.type;
}

void tw_json_make_async(struct tw_json_parser *parser, struct tw_event *event,
                        enum tw_event_kind kind, bool nests)
{
    bool is_local;

    if (!require_id(parser, &event->async.id, &is_local))
        return;
    event->kind = kind;
    event->variant = (nests ? TW_ASYNC_NESTS : 0) | (is_local ? 0 : TW_ASYNC_GLOBAL);
    bool pairs_by_name =
        !nests || (!event->async.id && tw_json_is_timer_category(parser->category.spelling));

    event->async.scope = scope_of(parser, pairs_by_name ? parser->record.name : TW_NO_TOKEN);
}

void tw_json_make_flow(struct tw_json_parser *parser, struct tw_event *event,
                       enum tw_flow_step step)
{
    bool is_local;

    if (!require_id(parser, &event->flow.id, &is_local))
        return;
    event->kind = TW_EVENT_FLOW;
    event->variant = step;
    if (step == TW_FLOW_END && !tw_token_is(tw_json_other(parser, "bp"), TW_STR("e")))
        event->variant = TW_FLOW_END_AT_NEXT;
    event->flow.scope = scope_of(parser, is_local ? parser->record.pid : TW_NO_TOKEN);
}

/* A call or an instant may carry its flow itself, in `bind_id`, `flow_in` and `flow_out`. */
void tw_json_add_bound_flow(struct tw_json_parser *parser, int64_t duration_ns)
{
    const struct tw_token *id = tw_json_other(parser, "bind_id");

    if (!id->type)
        return;
    bool comes_in = tw_token_is(tw_json_other(parser, "flow_in"), TW_STR("true"));
    bool goes_out = tw_token_is(tw_json_other(parser, "flow_out"), TW_STR("true"));

    if (!comes_in && !goes_out)
        return;
    struct tw_event *event = tw_batch_add_derived(parser->batch, TW_EVENT_FLOW);

    event->variant = !comes_in ? TW_FLOW_START : goes_out ? TW_FLOW_STEP : TW_FLOW_END;
    event->flow.name = event->name;
    event->flow.scope = tw_batch_constant(parser->batch, "\nbind_id");
    event->flow.id = tw_json_id_number(tw_token_text(id, &parser->text));
    event->flow.call_duration_ns = duration_ns;
}

/* Leaves "NAME " or "NAME id: ID " in the parser's `key`. */
static void begin_series_name(struct tw_json_parser *parser)
{
    struct tw_buffer *name = &parser->key;
    bool is_local;
    struct tw_token id = find_id(parser, &is_local);

    name->size = 0;
    tw_token_append(&parser->record.name, name);
    if (id.type) {
        tw_buffer_add_str(name, TW_STR(" id: "));
        tw_token_append(&id, name);
    }
    name->size = TW_MIN(name->size, MAX_COUNTER_NAME_BYTES);
    if (name->size)
        tw_buffer_add_byte(name, ' ');
}

void tw_json_make_counters(struct tw_json_parser *parser, struct tw_event *event)
{
    begin_series_name(parser);
    size_t shared_bytes = parser->key.size;

    for (size_t i = 0; i < parser->record.args.count; i++) {
        const struct tw_member *series = &parser->record.args.items[i];
        int64_t integer;
        double real = 0;
        bool is_integer = tw_str_to_int(series->value.text, &integer);

        if (!is_integer && !tw_short_real(series->value.text, &real) &&
            !tw_str_to_real(series->value.text, &real)) {
            tw_json_warn(parser, TW_WARN_BAD_COUNTER_VALUE);
            continue;
        }
        if (event->kind == TW_EVENT_COUNTER)
            event = tw_batch_add_derived(parser->batch, TW_EVENT_COUNTER);
        event->kind = TW_EVENT_COUNTER;
        event->variant = is_integer ? TW_COUNTER_INTEGER : TW_COUNTER_REAL;
        if (is_integer)
            event->counter.integer = integer;
        else
            event->counter.real = real;
        parser->key.size = shared_bytes;
        tw_token_append(&series->key, &parser->key);
        event->counter.name = tw_batch_intern(parser->batch, tw_buffer_str(&parser->key));
    }
}
