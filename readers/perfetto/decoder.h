/* What the parts of the reader share while they turn one packet after another into events.
 * The first failure stays in `err`, and ends the reading after its packet. */
#pragma once

#include "base/event/layouts.h"
#include "base/text/json.h"
#include "readers/common/linux/tracepoints.h"
#include "readers/common/reader.h"
#include "readers/perfetto/envelope.h"
#include "readers/perfetto/known.h"
#include "readers/perfetto/measures.h"
#include "readers/perfetto/schema.h"
#include "readers/perfetto/sequences.h"
#include "readers/perfetto/survey.h"
#include "readers/perfetto/tracks.h"
#include "readers/perfetto/unread.h"

/* The time of an event that has none to trust. It is given a neighbour's before its batch ends. */
#define TW_TIME_LOST TW_TIME_MIN

struct tw_traced_cpu {
    int64_t tid, prio; /* Of the thread last switched in, if `is_known`. */
    char comm[16];
    uint8_t comm_size;
    bool is_known;
    uint64_t lost_at_start, lost; /* By the kernel's own counts. */
};

struct tw_lost_chunks {
    uint64_t overwritten, discarded;
};

/* The decoder of one machine's packets. */
struct tw_perfetto {
    uint64_t machine; /* Its id in them. */
    int64_t first_id; /* What is added to its pids and tids: 0 for the host. */
    bool has_packets;
    const struct tw_source *source;
    struct tw_clocks clocks;
    struct tw_sequences sequences;
    struct tw_tracks tracks;
    struct tw_schemas schemas;
    struct tw_survey survey;
    struct tw_containers containers;
    struct tw_sampled_counts counts;
    struct tw_known known;
    struct tw_unread *unread; /* Of all machines. */
    TW_ARRAY(struct tw_traced_cpu) cpus;
    struct tw_kernel kernel;
    bool has_function_graph, is_android;
    bool has_config, asks_for_tracks; /* Of the recording. */
    struct tw_lost_chunks lost_chunks;
    uint64_t packet_bytes, recalled_bytes;

    struct tw_batch *batch;
    uint32_t batch_number;      /* From 1. */
    struct tw_layouts *layouts; /* Of the batch, for all machines. */
    struct tw_buffer *deferred; /* What is left of the batch's events, or NULL: see deferred.h. */
    struct tw_error err;

    /* Of the packet being read. */
    const struct tw_envelope *packet;
    struct tw_sequence *sequence;
    uint64_t offset;
    struct tw_reading time; /* If `has_time`. */
    bool has_time, malformed;
    size_t deferring; /* Where its part of `deferred` begins, plus one; or 0. */
    bool lacks_state; /* It needs what was in packets that are lost. */

    /* Scratch space. */
    struct tw_buffer key, text;
    struct tw_json json;
    TW_ARRAY(tw_name) comms;
};

/* Counts one case, at the packet being read. */
void tw_perfetto_warn(struct tw_perfetto *in, enum tw_warning_kind kind);

/* False, with a warning, once a packet has made so much that the rest must be left out. */
static inline bool tw_perfetto_has_room(struct tw_perfetto *in)
{
    enum { MAX_BATCH_EVENTS = 1 << 19, MAX_BATCH_TEXT_BYTES = 1 << 27 };

    if (in->batch->events.count < MAX_BATCH_EVENTS &&
        tw_batch_text_bytes(in->batch) < MAX_BATCH_TEXT_BYTES)
        return true;
    tw_perfetto_warn(in, TW_WARN_OVERSIZED_PACKET);
    return false;
}

/* Fails if anything has. */
TW_NODISCARD bool tw_perfetto_check(const struct tw_perfetto *in, struct tw_error *err);

/* Counts interned bytes each time that a packet refers to them, since a small file could otherwise
 * expand without end. Returns them; past the limit it fails, and returns nothing. */
struct tw_str tw_perfetto_recall(struct tw_perfetto *in, struct tw_str bytes);

int64_t tw_perfetto_convert_time(struct tw_perfetto *in, struct tw_reading reading);

/* On the trace's clock; or TW_TIME_LOST, with a warning. */
static inline int64_t tw_perfetto_time(struct tw_perfetto *in, struct tw_reading reading)
{
    return reading.clock && reading.clock == in->clocks.trace_clock && reading.ns <= TW_TIME_MAX
               ? (int64_t)reading.ns
               : tw_perfetto_convert_time(in, reading);
}

int64_t tw_packet_time(struct tw_perfetto *in);

/* An interned value of the packet's sequence. One that is missing is empty, with a warning. */
struct tw_str tw_perfetto_interned(struct tw_perfetto *in, enum tw_interned_kind kind, uint64_t id);
tw_name tw_perfetto_name(struct tw_perfetto *in, enum tw_interned_kind kind, uint64_t id);
tw_name tw_perfetto_location(struct tw_perfetto *in, uint64_t id); /* As tw_describe_location(). */

/* Reads the whole file once more, and visits each packet of the machine. Damage is left for the
 * main reading to report. */
void tw_look_ahead(struct tw_perfetto *in,
                   void (*visit)(struct tw_perfetto *in, const struct tw_envelope *packet));

/* Give the batch's last event the meaning of a marker. False if it is malformed. */
bool tw_read_marker(struct tw_perfetto *in, struct tw_event *event, struct tw_str text);
bool tw_read_typed_marker(struct tw_perfetto *in, struct tw_event *event);
bool tw_is_typed_marker(struct tw_str name);

/* Whether markers can be read with no more than the survey's results, which no longer change. */
bool tw_markers_stand_alone(const struct tw_perfetto *in);

/* Gives the batch's last event the name, fields and meaning of a kernel event's body, unless it is
 * one of the scheduler's. */
void tw_read_ftrace_body(struct tw_perfetto *in, struct tw_event *event, uint32_t number,
                         struct tw_str body);

/* Each reads one kind of packet. */
void tw_read_ftrace_bundle(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_track_event(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_track_descriptor(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_process_descriptor(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_thread_descriptor(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_perf_sample(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_streamed_samples(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_stack_sample(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_heap_profile(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_log(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_frame_event(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_process_stats(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_system_stats(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_battery(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_power_rails(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_gpu_counters(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_gpu_memory(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_gpu_frequency(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_task_state(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_task_rename(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_cpu_frequency(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_generic_process_tree(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_extensions(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_process_tree(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_trace_config(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_system_info(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_ftrace_stats(struct tw_perfetto *in, struct tw_str bytes);
void tw_read_trace_stats(struct tw_perfetto *in, struct tw_str bytes);

/* Reads what there is of a dump that the current sequence will never finish. */
void tw_end_heap_profile(struct tw_perfetto *in);

/* Each adds the counter that a tracepoint's message stands for. `tid` is the thread that ran. */
void tw_derive_rss(struct tw_perfetto *in, int64_t tid, struct tw_str bytes, bool is_throttled);
void tw_add_gpu_memory(struct tw_perfetto *in, int64_t ts_ns, struct tw_str bytes);
void tw_add_gpu_frequency(struct tw_perfetto *in, int64_t ts_ns, struct tw_str bytes);

/* Adds a field of a TrackEvent to the batch's last event, by the trace's own descriptors. */
void tw_add_extension(struct tw_perfetto *in, const struct tw_wire *field);

/* What the survey learns from each kind of packet. */
void tw_learn_extensions(struct tw_perfetto *in, const struct tw_message *descriptor);
void tw_survey_symbols(struct tw_perfetto *in, const struct tw_message *module);
void tw_survey_clock_sync(struct tw_perfetto *in, const struct tw_message *sync);
void tw_survey_heap_profile(struct tw_perfetto *in, uint64_t sequence,
                            const struct tw_message *profile);

/* Warns of the losses in the kernel's and the recorder's statistics. They are running totals, so
 * call it once, at the end. */
void tw_warn_of_stats(struct tw_perfetto *in);

/* What a TraceStats tells. */
struct tw_lost_chunks tw_lost_chunks_of(const struct tw_message *stats);

/* NULL if the number is out of range, or memory ran out. Valid until the next call. */
struct tw_traced_cpu *tw_perfetto_cpu(struct tw_perfetto *in, uint64_t number);
