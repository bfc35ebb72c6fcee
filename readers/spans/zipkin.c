/* Zipkin's JSON of version 2. */
#include "readers/spans/span.h"

static void decode_id(const struct tw_token *value, struct tw_buffer *id)
{
    tw_token_copy(value, id);
    tw_lower_case(id);
}

static void decode_tags(struct tw_span_decoder *decoder, struct tw_str tags)
{
    struct tw_scanner scanner = tw_scanner_inside(tags, '{');

    for (struct tw_member tag; tw_scan_member(&scanner, &tag);) {
        if (TW_TOKEN_IS(tag.key, "error") && !TW_TOKEN_IS(tag.value, "false"))
            decoder->variant |= TW_SPAN_FAILED;
        tw_span_add_token(decoder, tw_token_text(&tag.key, &decoder->key), &tag.value);
    }
}

static void decode_endpoint(struct tw_span_decoder *decoder, const struct tw_token *endpoint)
{
    struct tw_token service = tw_member_named(endpoint->text, TW_STR("serviceName"));

    tw_token_copy(&service, &decoder->service);
    tw_token_copy(endpoint, &decoder->resource.out);
}

void tw_zipkin_decode_span(struct tw_span_decoder *decoder, struct tw_str bytes)
{
    struct tw_scanner scanner = tw_scanner_inside(bytes, '{');
    struct tw_token start = TW_NO_TOKEN;
    struct tw_token duration = TW_NO_TOKEN;

    for (struct tw_member member; tw_scan_member(&scanner, &member);) {
        const struct tw_token *value = &member.value;

        if (TW_TOKEN_IS(member.key, "traceId"))
            decode_id(value, &decoder->trace_id);
        else if (TW_TOKEN_IS(member.key, "id"))
            decode_id(value, &decoder->span_id);
        else if (TW_TOKEN_IS(member.key, "parentId"))
            decode_id(value, &decoder->parent_id);
        else if (TW_TOKEN_IS(member.key, "name"))
            tw_token_copy(value, &decoder->name);
        else if (TW_TOKEN_IS(member.key, "kind"))
            tw_span_set_role(decoder, value->text);
        else if (TW_TOKEN_IS(member.key, "timestamp")) /* Zipkin takes 0 for absent. */
            start = TW_TOKEN_IS(member.value, "0") ? TW_NO_TOKEN : *value;
        else if (TW_TOKEN_IS(member.key, "duration"))
            duration = *value;
        else if (TW_TOKEN_IS(member.key, "shared"))
            decoder->variant |= TW_TOKEN_IS(member.value, "true") ? TW_SPAN_SHARED : 0;
        else if (TW_TOKEN_IS(member.key, "localEndpoint"))
            decode_endpoint(decoder, value);
        else if (TW_TOKEN_IS(member.key, "tags"))
            decode_tags(decoder, value->text);
        else
            tw_span_add_token(decoder, tw_token_text(&member.key, &decoder->key), value);
    }
    decoder->is_malformed |= scanner.at + 1 != scanner.end;
    tw_span_set_micros(decoder, &start, &duration);
}
