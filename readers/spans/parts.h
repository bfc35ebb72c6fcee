/* The outside of a file of spans, taken apart as a stream.
 *
 * Spans come in groups that share a context: the spans of an OTLP resource, or of a Jaeger trace
 * with its table of processes. A splitter knows only this nesting. It gives each span and each
 * piece of context as its bytes, in the order of the file, and never holds a whole group. */
#pragma once

#include "readers/common/input/input.h"

#define TW_MAX_PART_BYTES TW_MIB(16)

enum tw_part_kind {
    TW_PART_NONE,
    TW_PART_SPAN,
    TW_PART_SCOPE,    /* Of the OTLP spans that follow. Empty where a scope ends. */
    TW_PART_CONTEXT,  /* An OTLP resource, or Jaeger's `processes`. It may follow its spans. */
    TW_PART_TRACE_ID, /* Of a Jaeger trace. It too may follow its spans. */
    TW_PART_GROUP_END,
};

struct tw_part {
    enum tw_part_kind kind;
    struct tw_str bytes; /* Valid until the next is taken. */
    uint64_t offset;
};

enum tw_span_syntax { TW_SYNTAX_OTLP, TW_SYNTAX_JAEGER, TW_SYNTAX_ZIPKIN, TW_SYNTAX_PROTOBUF };

/* What stands before each protobuf message. */
enum tw_framing { TW_FRAMING_NONE, TW_FRAMING_BIG_ENDIAN, TW_FRAMING_VARINT, TW_FRAMING_COUNT };

enum { TW_MAX_PART_DEPTH = 16 };

/* Start with `input`, `syntax` and `framing` set. For a probe, `input` is NULL, and `window` holds
 * all that there is, padded for a scanner. The owner frees `window`. */
struct tw_splitter {
    struct tw_input *input;
    enum tw_span_syntax syntax;
    enum tw_framing framing;
    struct tw_notes *notes; /* Takes the warnings. */

    struct tw_buffer window;
    size_t at;              /* In the window. */
    uint64_t window_offset; /* Of its first byte. */
    bool is_drained;        /* The window reaches the end of the input. */
    bool has_ended;
    bool has_other_signals; /* It has met logs or metrics. */
    uint64_t wasted_bytes;  /* Scanned in vain, because of damage. */
    size_t depth;
    struct tw_part_level {
        uint8_t role;
        bool is_array, needs_comma; /* In JSON. */
        uint64_t end;               /* In protobuf. */
    } levels[TW_MAX_PART_DEPTH];
};

/* Damage is a warning. It may end the stream, or a group with no TW_PART_GROUP_END if it is the
 * last. */
enum tw_step tw_split_json(struct tw_splitter *splitter, struct tw_part *part,
                           struct tw_error *err);
enum tw_step tw_split_protobuf(struct tw_splitter *splitter, struct tw_part *part,
                               struct tw_error *err);

/* For those two. */

static inline struct tw_str tw_splitter_ahead(const struct tw_splitter *splitter)
{
    return tw_str_skip(tw_buffer_str(&splitter->window), splitter->at);
}

static inline uint64_t tw_splitter_offset(const struct tw_splitter *splitter)
{
    return splitter->window_offset + splitter->at;
}

/* Makes at least `size` bytes lie ahead, unless the input ends first. */
TW_NODISCARD bool tw_splitter_fill(struct tw_splitter *splitter, size_t size, struct tw_error *err);
