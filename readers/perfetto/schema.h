/* Names for the numbered fields of a message, so that they can be kept as an event's fields.
 *
 * A schema is written as the message's name and then its fields, with spaces between. A field is
 * [NUMBER=]NAME[:TYPE]. Its number is one more than the last, from 1. With no type it is text or an
 * unsigned number, as the wire says. The types:
 *
 *     i  signed             k  a kernel symbol's id, or an address    b  a log message's id
 *     x  hexadecimal        l  a source location's id                 h  a histogram name's id
 *     r  repeated numbers
 */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "base/text/json.h"
#include "readers/common/protobuf.h"

struct tw_perfetto;

struct tw_schema {
    char *text; /* What the names point into. */
    struct tw_str name;
    const struct tw_tracepoint *tracepoint;
    bool is_marker;     /* See tw_is_typed_marker(). */
    bool stands_alone;  /* It is built in, and none of its fields is an id of interned data. */
    tw_name batch_name; /* A cache for callers: `name` in the batch numbered `batch`. */
    uint32_t batch;
    TW_ARRAY(struct tw_schema_field) fields; /* By number. */
};

/* The messages whose fields have schemas. */
enum tw_schema_family { TW_IN_FTRACE_EVENT, TW_IN_TRACK_EVENT };

/* A zeroed set is empty. */
struct tw_schemas {
    struct tw_map numbers;
    TW_ARRAY(struct tw_schema) all;
    uint16_t tracepoints[1024]; /* As `numbers`, for the low numbers of TW_IN_FTRACE_EVENT. */
};

void tw_schemas_free(struct tw_schemas *schemas);

/* The schema of a field, or NULL if it is not known. Valid until the next call of either. */
struct tw_schema *tw_schema_for(struct tw_perfetto *in, enum tw_schema_family family,
                                uint32_t number);

/* Learns the schema of a tracepoint from a DescriptorProto in the trace. */
void tw_schema_learn(struct tw_perfetto *in, uint32_t number, struct tw_str descriptor);

/* Gives the batch's last event the fields of `message`, the first of them in its `*free` slots.
 * `schema` may be NULL. */
void tw_add_message_fields(struct tw_perfetto *in, const struct tw_schema *schema,
                           struct tw_str message, unsigned *free);

/* Adds one field that has no schema, as "field_NUMBER". A message in it becomes JSON. */
void tw_add_unknown_field(struct tw_perfetto *in, const struct tw_wire *field);

/* Writes bytes of an unknown type as text, a message by its numbers, or hexadecimal digits. */
void tw_write_unknown_bytes(struct tw_json *json, struct tw_str bytes);

/* What has been written, valid until the writer, which is ready again, is next used. */
static inline struct tw_str tw_take_json(struct tw_json *json)
{
    struct tw_str text = tw_buffer_str(&json->out);

    json->out.size = 0;
    json->needs_comma = false;
    return text;
}

/* An interned source location as "function file:line", in the reader's scratch text. */
struct tw_str tw_describe_location(struct tw_perfetto *in, uint64_t id);
