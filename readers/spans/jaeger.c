/* Jaeger's JSON, as its query service and its UI's download give it. Ids are opaque text. */
#include "base/text/cell.h"
#include "readers/spans/span.h"

enum { RESOURCE_OF, SERVICE_OF }; /* The second half of a key in `origins`. */

struct tag {
    struct tw_token key, value;
};

static bool next_tag(struct tw_scanner *tags, struct tag *tag)
{
    struct tw_token element;

    if (!tw_scan_element(tags, &element))
        return false;
    struct tw_scanner scanner = tw_scanner_inside(element.text, '{');

    *tag = (struct tag){ TW_NO_TOKEN, TW_NO_TOKEN };
    for (struct tw_member member; tw_scan_member(&scanner, &member);) {
        if (TW_TOKEN_IS(member.key, "key"))
            tag->key = member.value;
        else if (TW_TOKEN_IS(member.key, "value"))
            tag->value = member.value;
    }
    return true;
}

/* Sets the span's service and resource. */
static void decode_process(struct tw_span_decoder *decoder, struct tw_str process)
{
    struct tw_token service = tw_member_named(process, TW_STR("serviceName"));
    struct tw_scanner tags = tw_scanner_inside(tw_member_named(process, TW_STR("tags")).text, '[');
    struct tw_json *json = tw_json_restart(&decoder->resource);

    tw_token_copy(&service, &decoder->service);
    tw_json_begin_object(json, NULL);
    for (struct tag tag; next_tag(&tags, &tag);) {
        int64_t integer;

        tw_cell_write_key(tw_token_text(&tag.key, &decoder->key), json);
        if (tag.value.type == TW_TOKEN_WORD && tw_str_to_int(tag.value.text, &integer))
            tw_json_int(json, NULL, integer);
        else
            tw_json_str(json, NULL, tw_token_text(&tag.value, &decoder->text));
    }
    tw_json_end_object(json);
}

static uint64_t process_key(struct tw_span_decoder *decoder, const struct tw_token *id)
{
    return tw_hash(tw_token_text(id, &decoder->key), tw_hash_table_seed);
}

void tw_jaeger_decode_processes(struct tw_span_decoder *decoder, struct tw_str bytes)
{
    struct tw_scanner scanner = tw_scanner_inside(bytes, '{');

    for (struct tw_member member; tw_scan_member(&scanner, &member);) {
        uint64_t id = process_key(decoder, &member.key);

        decode_process(decoder, member.value.text);
        struct tw_span_origin origin = tw_span_keep_origin(decoder);

        if ((origin.resource && !tw_map_put(&decoder->origins, id, RESOURCE_OF, origin.resource)) ||
            (origin.service && !tw_map_put(&decoder->origins, id, SERVICE_OF, origin.service)))
            decoder->text.failed = true;
    }
}

static void use_process(struct tw_span_decoder *decoder, const struct tw_token *process_id)
{
    uint64_t hash = process_key(decoder, process_id);

    tw_span_use_origin(decoder,
                       (struct tw_span_origin){ tw_map_get(&decoder->origins, hash, SERVICE_OF),
                                                tw_map_get(&decoder->origins, hash, RESOURCE_OF) });
}

static void decode_tags(struct tw_span_decoder *decoder, struct tw_str list)
{
    struct tw_scanner tags = tw_scanner_inside(list, '[');

    for (struct tag tag; next_tag(&tags, &tag);) {
        if (TW_TOKEN_IS(tag.key, "error") && TW_TOKEN_IS(tag.value, "true"))
            decoder->variant |= TW_SPAN_FAILED;
        if (TW_TOKEN_IS(tag.key, "span.kind"))
            tw_span_set_role(decoder, tag.value.text);
        if (!TW_TOKEN_IS(tag.key, "span.kind") || !(decoder->variant & TW_SPAN_ROLE_MASK))
            tw_span_add_token(decoder, tw_token_text(&tag.key, &decoder->key), &tag.value);
    }
}

/* The parent is the first CHILD_OF in the span's own trace, or else the first FOLLOWS_FROM. The
 * references are kept as a field if they say more than that. */
static void decode_references(struct tw_span_decoder *decoder, const struct tw_token *references)
{
    struct tw_scanner scanner = tw_scanner_inside(references->text, '[');
    bool has_caller = false;
    size_t count = 0;

    for (struct tw_token reference; tw_scan_element(&scanner, &reference); count++) {
        struct tw_token type = tw_member_named(reference.text, TW_STR("refType"));
        struct tw_token trace = tw_member_named(reference.text, TW_STR("traceID"));
        struct tw_token span = tw_member_named(reference.text, TW_STR("spanID"));
        bool follows = TW_TOKEN_IS(type, "FOLLOWS_FROM");

        if (has_caller || (follows && decoder->variant & TW_SPAN_FOLLOWS) ||
            (tw_token_is_set(&trace) && !tw_str_equal(tw_token_text(&trace, &decoder->text),
                                                      tw_buffer_str(&decoder->trace_id))))
            continue;
        tw_token_copy(&span, &decoder->parent_id);
        decoder->variant &= ~(unsigned)TW_SPAN_FOLLOWS;
        decoder->variant |= follows ? TW_SPAN_FOLLOWS : 0;
        has_caller = !follows;
    }
    if (count > has_caller)
        tw_span_add_token(decoder, TW_STR("references"), references);
}

void tw_jaeger_decode_span(struct tw_span_decoder *decoder, struct tw_str bytes)
{
    struct tw_scanner scanner = tw_scanner_inside(bytes, '{');
    struct tw_token start = TW_NO_TOKEN;
    struct tw_token duration = TW_NO_TOKEN;
    struct tw_token references = TW_NO_TOKEN;

    for (struct tw_member member; tw_scan_member(&scanner, &member);) {
        const struct tw_token *value = &member.value;

        if (TW_TOKEN_IS(member.key, "traceID"))
            tw_token_copy(value, &decoder->trace_id);
        else if (TW_TOKEN_IS(member.key, "spanID"))
            tw_token_copy(value, &decoder->span_id);
        else if (TW_TOKEN_IS(member.key, "parentSpanID") && !tw_token_is(value, TW_STR("0")))
            tw_token_copy(value, &decoder->parent_id);
        else if (TW_TOKEN_IS(member.key, "operationName"))
            tw_token_copy(value, &decoder->name);
        else if (TW_TOKEN_IS(member.key, "startTime"))
            start = *value;
        else if (TW_TOKEN_IS(member.key, "duration"))
            duration = *value;
        else if (TW_TOKEN_IS(member.key, "references"))
            references = *value;
        else if (TW_TOKEN_IS(member.key, "tags"))
            decode_tags(decoder, value->text);
        else if (TW_TOKEN_IS(member.key, "processID") && !decoder->service.size)
            use_process(decoder, value);
        else if (TW_TOKEN_IS(member.key, "process") && value->type == TW_TOKEN_NESTED)
            decode_process(decoder, value->text);
        else if (TW_TOKEN_IS(member.key, "logs") || TW_TOKEN_IS(member.key, "warnings"))
            tw_span_add_token(decoder, member.key.text, value);
    }
    decoder->is_malformed |= scanner.at + 1 != scanner.end;
    if (!decoder->trace_id.size)
        tw_buffer_add_str(&decoder->trace_id, tw_buffer_str(&decoder->group_trace_id));
    tw_span_set_micros(decoder, &start, &duration);
    decode_references(decoder, &references);
}
