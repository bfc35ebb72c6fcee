#include "analyses/spans/request.h"

#include <strings.h>

#define HALF_SUFFIX ":shared"

struct tw_span_id tw_span_id_of(const struct tw_span *span)
{
    struct tw_span_id id;
    struct tw_str suffix = span->flags & TW_SPAN_SERVER_HALF ? TW_STR(HALF_SUFFIX) : TW_STR("");
    size_t size = TW_MIN(span->id.size, sizeof id.text - sizeof HALF_SUFFIX);

    memcpy(mempcpy(id.text, span->id.data, size), suffix.data, suffix.size + 1);
    id.size = size + suffix.size;
    return id;
}

bool tw_span_has_id(const struct tw_span *span, const char *id)
{
    struct tw_span_id own = tw_span_id_of(span);
    bool is_hex = span->id.size == 16 && strspn(own.text, "0123456789abcdef") == 16;

    return (is_hex ? strcasecmp(own.text, id) : strcmp(own.text, id)) == 0;
}

struct tw_sort_key tw_trace_id_key(struct tw_str trace_id)
{
    if (trace_id.size == 32)
        tw_str_take(&trace_id, TW_STR("0000000000000000"));
    return (struct tw_sort_key){ tw_hash(trace_id, TW_HASH_STABLE),
                                 tw_hash(trace_id, ~TW_HASH_STABLE) };
}

struct tw_range tw_request_range(const struct tw_request *request)
{
    struct tw_range range = { TW_TIME_MAX, TW_TIME_MIN };

    for (uint32_t i = 0; i < request->count; i++) {
        range.start_ns = TW_MIN(range.start_ns, request->spans[i].start_ns);
        range.end_ns = TW_MAX(range.end_ns, request->spans[i].end_ns);
    }
    return range;
}

void tw_span_encode(const struct tw_span *spans, uint32_t place, struct tw_buffer *out)
{
    const struct tw_span *span = &spans[place];
    bool has_parent = span->parent != TW_NO_SPAN;

    tw_buffer_add_varint(out, span->flags);
    tw_buffer_add_varint(out, has_parent ? place - span->parent : 0);
    tw_buffer_add_sized(out, span->id);
    if (!has_parent || span->flags & TW_SPAN_SERVER_HALF)
        tw_buffer_add_sized(out, span->parent_id);
    tw_buffer_add_sized(out, span->events);
    tw_buffer_add_signed(out, span->start_ns - (place ? spans[place - 1].start_ns : 0));
    tw_buffer_add_varint(out, (uint64_t)tw_span_length(span));
    tw_buffer_add_signed(out, span->shift_ns);
    tw_buffer_add_varint(out, (uint64_t)span->self_ns);
    tw_buffer_add_varint(out, span->operation);
}

void tw_span_decode(struct tw_span *spans, uint32_t place, size_t operation_count,
                    struct tw_decoder *in)
{
    struct tw_span span = { .flags = (uint16_t)tw_decode_below(in, UINT16_MAX + 1), .size = 1 };
    uint32_t distance = tw_decode_below(in, (size_t)place + 1);

    span.parent = distance ? place - distance : TW_NO_SPAN;
    span.id = tw_decode_sized(in);
    span.parent_id =
        !distance || span.flags & TW_SPAN_SERVER_HALF ? tw_decode_sized(in) : spans[span.parent].id;
    span.events = tw_decode_sized(in);
    span.start_ns =
        tw_advance(place ? spans[place - 1].start_ns : 0, (uint64_t)tw_decode_signed(in));
    span.end_ns = tw_advance(span.start_ns, tw_decode_varint(in));
    span.shift_ns = tw_decode_signed(in);
    span.self_ns = (int64_t)tw_decode_varint(in);
    span.operation = tw_decode_below(in, operation_count);
    if (!tw_time_is_valid(span.start_ns) || !tw_time_is_valid(span.end_ns) ||
        span.end_ns < span.start_ns || !tw_time_is_valid(span.shift_ns) || span.self_ns < 0)
        tw_decoder_fail(in);
    spans[place] = span;
}

void tw_spans_count_subtrees(struct tw_span *spans, uint32_t count)
{
    for (uint32_t i = count; i-- > 0;) {
        if (spans[i].parent != TW_NO_SPAN)
            spans[spans[i].parent].size += spans[i].size;
    }
}

bool tw_span_next_record(struct tw_decoder *events, struct tw_span_record *record)
{
    record->ts_ns = tw_decode_signed(events);
    record->ordinal = (uint32_t)tw_decode_varint(events);
    return !events->failed;
}

static struct tw_str next_text(struct tw_fields *fields)
{
    struct tw_field field;

    return tw_fields_next(fields, &field) && field.type == TW_FIELD_TEXT ? field.text : TW_STR("");
}

struct tw_fields tw_span_fields(const struct tw_batch *batch, const struct tw_event *event,
                                struct tw_span *ids)
{
    struct tw_fields fields = tw_fields_of(batch, event);

    fields.layout = TW_STR(""); /* Leaves out what the event's slots hold. */
    ids->id = next_text(&fields);
    ids->parent_id = next_text(&fields);
    return fields;
}
