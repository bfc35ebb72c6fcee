/* What a trace's metadata declares, in one form for CTF 1.8 and CTF 2. The words are those of
 * CTF 2, except that its field classes are called types here. */
#pragma once

#include "base/names.h"
#include "readers/ctf/metadata/ranges.h"

enum { TW_CTF_MAX_NESTING = 64, TW_CTF_MAX_NUMBER_BITS = 1 << 16, TW_CTF_UUID_BYTES = 16 };

enum tw_ctf_kind {
    TW_CTF_INTEGER, /* Also booleans, bit arrays and bit maps. */
    TW_CTF_VARINT,
    TW_CTF_REAL,
    TW_CTF_STRING, /* It ends with a NUL. */
    TW_CTF_TEXT,   /* It has a length in bytes. */
    TW_CTF_STRUCTURE,
    TW_CTF_ARRAY, /* Also BLOBs, as arrays of bytes. */
    TW_CTF_OPTIONAL,
    TW_CTF_VARIANT,
};

enum tw_ctf_byte_order { TW_CTF_ORDER_OF_TRACE, TW_CTF_LITTLE_ENDIAN, TW_CTF_BIG_ENDIAN };
enum tw_ctf_encoding {
    TW_CTF_UTF8,
    TW_CTF_UTF16BE,
    TW_CTF_UTF16LE,
    TW_CTF_UTF32BE,
    TW_CTF_UTF32LE,
    TW_CTF_ENCODINGS
};

/* In the order in which they are decoded. */
enum tw_ctf_scope {
    TW_CTF_PACKET_HEADER,
    TW_CTF_PACKET_CONTEXT,
    TW_CTF_EVENT_HEADER,
    TW_CTF_COMMON_CONTEXT,
    TW_CTF_SPECIFIC_CONTEXT,
    TW_CTF_PAYLOAD,
    TW_CTF_SCOPES
};

enum tw_ctf_role {
    TW_CTF_ROLE_CLOCK,
    TW_CTF_ROLE_EVENT_CLASS,
    TW_CTF_ROLE_MAGIC,
    TW_CTF_ROLE_UUID,
    TW_CTF_ROLE_STREAM_CLASS,
    TW_CTF_ROLE_STREAM,
    TW_CTF_ROLE_TOTAL_BITS,
    TW_CTF_ROLE_CONTENT_BITS,
    TW_CTF_ROLE_END_CLOCK,
    TW_CTF_ROLE_DISCARDED,
    TW_CTF_ROLE_SEQUENCE,
    TW_CTF_ROLE_CPU, /* Not CTF's: the packet context's `cpu_id`. */
    TW_CTF_ROLES
};

#define TW_CTF_ROLE(name) (1U << TW_CTF_ROLE_##name)

/* Where a length or a selector is. */
struct tw_ctf_location {
    enum { TW_CTF_RELATIVE, TW_CTF_ABSOLUTE, TW_CTF_IN_ENVIRONMENT } kind;
    enum tw_ctf_scope origin; /* Of an absolute one. */
    size_t levels_up;         /* Of a relative one: structures to leave before the search begins. */
    const tw_name *path;
    size_t count;
};

/* A structure's member, a variant's option, or what an array or an optional field holds. */
struct tw_ctf_member {
    tw_name name;
    tw_name shown; /* The name without the underscore with which TSDL escapes it. */
    const struct tw_ctf_type *type;
    struct tw_ctf_ranges selected_by; /* In CTF 2. */
};

/* Aliases share types, so one does not change once it is complete. */
struct tw_ctf_type {
    enum tw_ctf_kind kind;
    uint32_t alignment; /* In bits. */
    unsigned nesting;   /* Levels of types below it. */
    unsigned roles;
    uint64_t length; /* Bits of a number, bytes of text, or elements; unless it has a location. */
    const struct tw_ctf_location *location;
    const struct tw_ctf_member *members;
    size_t member_count;

    enum tw_ctf_byte_order order;
    enum tw_ctf_encoding encoding;
    bool is_reversed; /* Its bits go in the other order than is usual for its byte order. */
    bool is_signed, is_hex, is_boolean;
    bool is_character; /* In TSDL, an array of it is text. */
    unsigned exponent_bits;
    tw_name clock;                 /* That TSDL maps it to. */
    struct tw_ctf_ranges mappings; /* Their meanings are names. */
    struct tw_ctf_range_table labels;
    size_t longest_label;
};

struct tw_ctf_clock {
    tw_name name;
    uint64_t frequency;
    int64_t offset_ns; /* A valid time. */
    char uuid[37];     /* In lower case. May be empty. */
};

struct tw_ctf_setting {
    tw_name key, value; /* A number is in decimal. */
};

struct tw_ctf_stream_class {
    uint64_t id;
    tw_name clock; /* In CTF 2. TSDL maps fields to it. */
    const struct tw_ctf_type *packet_context, *event_header, *common_context;
};

struct tw_ctf_event_class {
    uint64_t id, stream_id;
    bool has_stream_id;
    tw_name name;
    const struct tw_ctf_type *specific_context, *payload;
};

/* Any of the types of scopes may be NULL. */
struct tw_ctf_metadata {
    struct tw_ctf_arena arena;
    struct tw_names names;
    bool is_tsdl;
    bool is_big_endian; /* For TW_CTF_ORDER_OF_TRACE. */
    bool has_uuid;
    uint8_t uuid[TW_CTF_UUID_BYTES];
    tw_name identity; /* The chunks and snapshots of one trace share it. May be empty. */
    const struct tw_ctf_type *packet_header;
    TW_ARRAY(struct tw_ctf_setting) environment;
    TW_ARRAY(struct tw_ctf_clock) clocks;
    TW_ARRAY(struct tw_ctf_stream_class) streams;
    TW_ARRAY(struct tw_ctf_event_class) events;

    /* Damage that it was read in spite of. */
    bool is_cut;
    bool lost_epoch;      /* A clock's offset was out of range, and was left out. */
    struct tw_error flaw; /* Why the first declaration that was left out is not valid; or TW_OK. */
};

static inline struct tw_str tw_ctf_text(const struct tw_ctf_metadata *metadata, tw_name name)
{
    return tw_names_text(&metadata->names, name);
}

static inline bool tw_ctf_name_is(const struct tw_ctf_metadata *metadata, tw_name name,
                                  const char *text)
{
    return tw_str_equal(tw_ctf_text(metadata, name), tw_str_of(text));
}

static inline unsigned tw_ctf_unit_bytes(enum tw_ctf_encoding encoding)
{
    return encoding == TW_CTF_UTF8 ? 1 : encoding < TW_CTF_UTF32BE ? 2 : 4;
}

/* Whether reading may go on after this failure. If so, the first is kept as the flaw. */
static inline bool tw_ctf_tolerate(struct tw_ctf_metadata *metadata, const struct tw_error *err)
{
    if (err->code == TW_ERR_UNREADABLE && !metadata->flaw.code)
        metadata->flaw = *err;
    return err->code == TW_ERR_UNREADABLE;
}
