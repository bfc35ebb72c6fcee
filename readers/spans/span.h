/* What the decoders of the three formats share: the span being read, and its way into a batch. */
#pragma once

#include "base/event/fields.h"
#include "base/map.h"
#include "base/text/json.h"
#include "base/text/json_scanner.h"

enum { TW_MAX_SPAN_ID_BYTES = 128 };

#define TW_NO_SPAN_TIME INT64_MIN

/* A process that spans come from. Its texts are in the decoder's `context_names`. */
struct tw_span_origin {
    tw_name service, resource;
};

/* Zeroed, it is ready. Running out of memory shows in tw_span_decoder_check(). */
struct tw_span_decoder {
    bool is_protobuf;
    bool is_malformed; /* Set by what finds a fault, and cleared for each part. */

    /* The context of the group in hand. */
    struct tw_names context_names;
    struct tw_span_origin origin; /* Of all its spans. */
    struct tw_map origins;        /* Or of some: their resource and service, by process id. */
    struct tw_buffer group_trace_id, scope;

    /* The span in hand. */
    struct tw_buffer trace_id, span_id, parent_id, name, service;
    struct tw_json resource;
    int64_t start_ns, end_ns;
    unsigned variant;
    struct tw_batch fields; /* Its one event holds the span's other fields. */

    struct tw_json json; /* Scratch. */
    struct tw_buffer key, text;
};

void tw_span_decoder_free(struct tw_span_decoder *decoder);
TW_NODISCARD bool tw_span_decoder_check(const struct tw_span_decoder *decoder,
                                        struct tw_error *err);
void tw_span_decoder_forget_context(struct tw_span_decoder *decoder);

/* Starts a span, with nothing known of it. */
void tw_span_begin(struct tw_span_decoder *decoder);

/* Adds the span in hand to the batch, or a warning that it cannot be. */
void tw_span_end(struct tw_span_decoder *decoder, uint64_t offset, struct tw_batch *batch);

/* Keeps the span's `service` and `resource` for the rest of the group, and clears them. */
struct tw_span_origin tw_span_keep_origin(struct tw_span_decoder *decoder);
void tw_span_use_origin(struct tw_span_decoder *decoder, struct tw_span_origin origin);

/* Takes "server", "SERVER" or "SPAN_KIND_SERVER". Other words change nothing. */
void tw_span_set_role(struct tw_span_decoder *decoder, struct tw_str word);

/* Sets the times from microseconds. Either token may be absent. */
void tw_span_set_micros(struct tw_span_decoder *decoder, const struct tw_token *start,
                        const struct tw_token *duration);

/* Adds a field with the type that a JSON value has. */
void tw_span_add_token(struct tw_span_decoder *decoder, struct tw_str name,
                       const struct tw_token *value);

/* Empties a writer, for a new value. */
static inline struct tw_json *tw_json_restart(struct tw_json *json)
{
    json->out.size = 0;
    json->needs_comma = false;
    return json;
}

#define TW_TOKEN_IS(token, literal) tw_token_is(&(token), TW_STR(literal))

void tw_lower_case(struct tw_buffer *text);

/* Replaces `out` with the token's text. Null gives none. */
void tw_token_copy(const struct tw_token *token, struct tw_buffer *out);

/* Scanners for the members of an object and the elements of an array. For any other value, they
 * give none. */
struct tw_scanner tw_scanner_inside(struct tw_str value, char bracket);
bool tw_scan_element(struct tw_scanner *scanner, struct tw_token *element);

/* The value of an object's member, or TW_NO_TOKEN. */
struct tw_token tw_member_named(struct tw_str object, struct tw_str name);

/* Each format's decoding of a span's bytes, between tw_span_begin() and tw_span_end(); and of a
 * context's. */
void tw_otlp_decode_span(struct tw_span_decoder *decoder, struct tw_str bytes);
void tw_otlp_decode_resource(struct tw_span_decoder *decoder, struct tw_str bytes);
void tw_otlp_decode_scope(struct tw_span_decoder *decoder, struct tw_str bytes);
void tw_jaeger_decode_span(struct tw_span_decoder *decoder, struct tw_str bytes);
void tw_jaeger_decode_processes(struct tw_span_decoder *decoder, struct tw_str bytes);
void tw_zipkin_decode_span(struct tw_span_decoder *decoder, struct tw_str bytes);

/* Logs and metrics nest in protobuf as spans do, so only their shape tells them apart. A damaged
 * span is neither of these. */
bool tw_otlp_is_span(struct tw_str bytes);
bool tw_otlp_is_other_signal(struct tw_str bytes);
