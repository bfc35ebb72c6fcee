/* One stream's events and losses, in its own order. Its packets may lie in several files, as after
 * a rotation, and in more than one, as in snapshots that overlap. */
#pragma once

#include "readers/ctf/heap.h"
#include "readers/ctf/packets.h"

struct tw_ctf_loss {
    bool is_pending, has_times;
    bool is_damage; /* The tracer did not lose them, and there has been a warning. */
    uint64_t count; /* 0 if it is not known. */
    struct tw_range span;
};

struct tw_ctf_stream {
    /* Set these two. Each chain is at its first packet, and the turns give their order. */
    struct tw_ctf_chain **chains;
    struct tw_ctf_heap order;

    /* The next item: a loss if that is pending, and otherwise an event. */
    int64_t ts_ns;
    struct tw_ctf_loss loss;
    const struct tw_ctf_event_layout *event;
    struct tw_ctf_chain *chain; /* Whose packet is being read, or was last; NULL at first. */
    int16_t cpu;

    struct tw_ctf_window window;
    struct tw_ctf_packet previous; /* The header of the last packet that was entered. */
    struct tw_ctf_loss discarded;  /* That packet reports it, but it happened after its events. */
    uint64_t event_at;
    uint64_t clock;
    int64_t last_ns;
    bool is_in_packet, has_events, has_damage;
};

/* When a chain's packet has its turn. */
int64_t tw_ctf_chain_time_ns(const struct tw_ctf_chain *chain);

/* Moves to the next item. A loss is taken by clearing `is_pending`. */
enum tw_step tw_ctf_stream_advance(struct tw_ctf_stream *stream, struct tw_ctf_reading *reading,
                                   struct tw_error *err);

/* Takes the event by running `body`, a program for its contexts and payload. They are then the bits
 * from `*start` to the reading's cursor, until the next advance. TW_STEP_END means that the event
 * is damaged or cut, and is left out. */
enum tw_step tw_ctf_stream_take(struct tw_ctf_stream *stream, struct tw_ctf_reading *reading,
                                const struct tw_ctf_program *body, uint64_t *start,
                                struct tw_error *err);
