/* A trace's metadata, made ready for decoding. It lives in the metadata's arena. */
#pragma once

#include "readers/ctf/decoder/program.h"

#define TW_CTF_MAGIC UINT32_C(0xc1fc1fc1)

/* The common context, the specific context and the payload. */
enum { TW_CTF_BODY_SCOPES = TW_CTF_SCOPES - TW_CTF_COMMON_CONTEXT };

struct tw_ctf_event_layout {
    uint64_t id;
    size_t number; /* Below the layout's `event_count`. */
    struct tw_str name;
    struct tw_ctf_field *scopes[TW_CTF_BODY_SCOPES]; /* Any may be NULL. */
};

struct tw_ctf_stream_layout {
    uint64_t id;
    const struct tw_ctf_clock *clock; /* Or NULL. */
    struct tw_ctf_program packet_context, event_header;
    unsigned carried_count;
    const struct tw_ctf_event_layout *events; /* By id. */
    size_t event_count;
    bool has_one_event_class; /* As declared; so its records need no id. */
};

struct tw_ctf_layout {
    struct tw_ctf_program packet_header;
    struct tw_str magic; /* The bytes that every packet begins with. May be empty. */
    const struct tw_ctf_stream_layout *streams; /* By id. */
    size_t stream_count, event_count;
};

/* An event class that is not valid is left out, and becomes the metadata's flaw. Other faults fail
 * with TW_ERR_UNREADABLE. */
TW_NODISCARD bool tw_ctf_lay_out(struct tw_ctf_layout *layout, struct tw_ctf_metadata *metadata,
                                 struct tw_error *err);

/* These give NULL if there is none. */
const struct tw_ctf_stream_layout *tw_ctf_stream_layout_of(const struct tw_ctf_layout *layout,
                                                           uint64_t id);
const struct tw_ctf_event_layout *
tw_ctf_event_layout_search(const struct tw_ctf_stream_layout *stream, uint64_t id);

static inline const struct tw_ctf_event_layout *
tw_ctf_event_layout_of(const struct tw_ctf_stream_layout *stream, uint64_t id)
{
    return id < stream->event_count && stream->events[id].id == id
               ? &stream->events[id]
               : tw_ctf_event_layout_search(stream, id);
}
