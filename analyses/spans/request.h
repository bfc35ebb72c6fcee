/* A request: the spans that share a trace id, as a forest. ("Trace" means a file here, as in the
 * rest of Tracewell.) */
#pragma once

#include "base/event/fields.h"
#include "storage/sort/record_sorter.h"

enum { TW_MAX_REQUEST_SPANS = 1 << 21 };

#define TW_NO_SPAN UINT32_MAX

/* Above the event's `variant`. Stored in the analysis's file. */
enum tw_span_flags {
    TW_SPAN_NO_START = 1 << 8, /* It is then put at its parent's. */
    TW_SPAN_UNNAMED = 1 << 9,
    TW_SPAN_RECORDED_FLAGS = (1 << 10) - 1,
    /* The rest are found by tw_assemble(). */
    TW_SPAN_SERVER_HALF = 1 << 10, /* Its parent is the client's span of the same id. */
    TW_SPAN_ORPHAN = 1 << 11,      /* A root, because its parent is missing. */
    TW_SPAN_CYCLIC = 1 << 12,      /* A root, because it would be its own ancestor. */
    TW_SPAN_REUSES_ID = 1 << 13,
    TW_SPAN_GUESSED_PARENT = 1 << 14, /* Several spans have its parent's id. */
    TW_SPAN_SKEWED = 1 << 15,         /* Its shift is its own, and not its parent's. */
};

struct tw_span {
    struct tw_str id, parent_id; /* As recorded. */
    struct tw_str events;        /* The signed time and the ordinal of each of its records. */
    int64_t start_ns, end_ns;
    int64_t shift_ns;   /* What was added to the recorded times, to correct skew. */
    int64_t self_ns;    /* The part of it that no awaited child covers. */
    uint32_t operation; /* In the trace's table of operations. */
    tw_name service;
    uint32_t parent; /* Its place in the request, or TW_NO_SPAN. */
    uint32_t size;   /* Of its subtree, which is the spans from itself on. */
    uint16_t flags;
    uint16_t trace; /* In a request that was joined from several: which one it came from. */
};

/* Parents come before their children, and siblings in the order of their recorded starts. */
struct tw_request {
    struct tw_str trace_id;
    const struct tw_span *spans;
    uint32_t count;
    uint32_t first_number; /* Of its first span, among all that its trace stores. */
};

typedef TW_ARRAY(struct tw_span) tw_span_list;

static inline enum tw_span_role tw_span_role(const struct tw_span *span)
{
    return span->flags & TW_SPAN_ROLE_MASK;
}

static inline int64_t tw_span_length(const struct tw_span *span)
{
    return span->end_ns - span->start_ns;
}

static inline struct tw_range tw_span_range(const struct tw_span *span)
{
    return (struct tw_range){ span->start_ns, span->end_ns };
}

static inline bool tw_ranges_touch(struct tw_range a, struct tw_range b)
{
    return a.start_ns <= b.end_ns && a.end_ns >= b.start_ns;
}

/* The part of a span that lies in `range`. It ends before it starts if there is none. */
static inline struct tw_range tw_span_clip(const struct tw_span *span, struct tw_range range)
{
    return (struct tw_range){ TW_MAX(span->start_ns, range.start_ns),
                              TW_MIN(span->end_ns, range.end_ns) };
}

/* Whether `parent` can have waited for `child`. */
static inline bool tw_span_is_awaited(const struct tw_span *child, const struct tw_span *parent)
{
    return !(child->flags & TW_SPAN_FOLLOWS) &&
           !(tw_span_role(child) == TW_SPAN_CONSUMER && tw_span_role(parent) == TW_SPAN_PRODUCER);
}

/* The id that users see. That of a server half ends in ":shared", so that it is its own. */
struct tw_span_id {
    char text[144];
    size_t size;
};

struct tw_span_id tw_span_id_of(const struct tw_span *span);

/* Ids in hexadecimal match in either case, so a user can paste them from any tool. */
bool tw_span_has_id(const struct tw_span *span, const char *id);

/* Equal for the two spellings of a 64-bit trace id, with and without 16 zeros in front. */
struct tw_sort_key tw_trace_id_key(struct tw_str trace_id);

struct tw_range tw_request_range(const struct tw_request *request);

/* A span is encoded relative to the earlier ones of its request, which begin at `spans`. */
void tw_span_encode(const struct tw_span *spans, uint32_t place, struct tw_buffer *out);

/* Fills `spans[place]`, but for its `service` and `size`. Its texts borrow from `in`. */
void tw_span_decode(struct tw_span *spans, uint32_t place, size_t operation_count,
                    struct tw_decoder *in);

/* Completes the sizes of a request's spans, which must all be 1. */
void tw_spans_count_subtrees(struct tw_span *spans, uint32_t count);

/* Finds the event of one of a span's records, for tw_events_find(). */
struct tw_span_record {
    int64_t ts_ns;
    uint32_t ordinal;
};

/* Takes the next from a decoder of the span's `events`. */
bool tw_span_next_record(struct tw_decoder *events, struct tw_span_record *record);

/* Gives the two ids of a span's event, and a walk of the attributes after them. */
struct tw_fields tw_span_fields(const struct tw_batch *batch, const struct tw_event *event,
                                struct tw_span *ids);
