/* `read` merges the streams by time. It decodes only what frames a record and what places it on a
 * thread, since both depend on the records before. `parse` decodes all the fields, on many threads.
 */
#include "readers/ctf/reader.h"

#include "readers/ctf/finder.h"
#include "readers/ctf/records.h"
#include "readers/ctf/session.h"

/* Before every real time, so that each stream's first turn only finds its first item. */
#define NOT_STARTED INT64_MIN

/* A chunk ends at this cost, if it has too few records before. */
#define CHUNK_COST TW_MIB(2)

struct reader {
    struct tw_ctf_session session;
    struct tw_ctf_heap order;
    struct tw_notes notes;    /* Until the next batch takes them. */
    struct tw_warning damage; /* The first, as the cause if no event is left. */
    bool has_events, has_ended;
    struct tw_field clues[TW_CTF_CLUES];
    struct tw_ctf_reading reading;
    struct tw_ctf_threads threads;
};

static const struct tw_calls_identity ust_calls = {
    "org.eclipse.linuxtools.lttng2.ust.analysis.callstack", "LTTng-UST CallStack"
};

static bool probe(const struct tw_probe *probe)
{
    struct tw_error unreadable;
    struct tw_ctf_finder finder;

    if (!probe->is_folder || !tw_ctf_finder_open(&finder, probe->path, NULL, &unreadable))
        return false;
    bool found = tw_ctf_finder_next(&finder);

    tw_ctf_finder_close(&finder);
    return found;
}

static void close_traces(void *state)
{
    struct reader *reader = state;

    tw_ctf_session_close(&reader->session, &reader->reading);
    tw_containers_forget(&reader->threads.containers);
    tw_ctf_formatter_free(&reader->reading.decoder.formatter);
    tw_notes_free(&reader->notes);
    free(reader->order.turns);
    free(reader);
}

static void name_source(const struct tw_source *source, struct tw_error *err)
{
    if (err->code != TW_ERR_CANCELLED && !strstr(err->message, source->path))
        tw_error_set(err, err->code, "cannot read '%.200s': %s", source->path, err->message);
}

static void *open_traces(const struct tw_source *source, struct tw_error *err)
{
    struct reader *reader = tw_alloc(1, sizeof *reader, err);

    if (!reader)
        return NULL;
    struct tw_ctf_session *session = &reader->session;

    reader->reading.source = source;
    reader->reading.notes = &reader->notes;
    reader->reading.decoder.values = reader->clues;
    if (!tw_ctf_session_open(session, &reader->reading, err) ||
        !(reader->order.turns =
              tw_alloc(session->streams.count, sizeof *reader->order.turns, err))) {
        name_source(source, err);
        close_traces(reader);
        return NULL;
    }
    for (size_t i = 0; i < session->streams.count; i++)
        reader->order.turns[reader->order.count++] = (struct tw_ctf_turn){ NOT_STARTED, i };
    reader->threads.containers.has_kernel = session->has_kernel;
    reader->threads.containers.has_user_space = session->has_user_space;
    return reader;
}

/* NULL if memory ran out. The caller sets what follows its time. */
static inline struct tw_ctf_record *add_record(struct tw_buffer *records,
                                               enum tw_ctf_record_kind kind,
                                               const struct tw_ctf_stream *stream,
                                               size_t extra_bytes)
{
    size_t bytes = sizeof(struct tw_ctf_record) + tw_ctf_align(extra_bytes, 7);
    struct tw_ctf_record *record =
        (struct tw_ctf_record *)tw_buffer_room(records, bytes + TW_CTF_PADDING_BYTES);

    if (!record)
        return NULL;
    records->size += bytes;
    record->kind = (uint8_t)kind;
    record->cpu = stream->cpu;
    record->bytes = (uint32_t)bytes;
    record->ts_ns = stream->ts_ns;
    return record;
}

/* Of a kernel's stream, if its packets name one. */
static struct tw_ctf_cpu *cpu_of(struct reader *reader, const struct tw_ctf_stream *stream)
{
    return tw_ctf_trace_of(stream->chain)->is_kernel && stream->cpu != TW_NO_CPU
               ? &reader->threads.cpus[stream->cpu]
               : NULL;
}

TW_RARE static bool take_loss(struct reader *reader, struct tw_ctf_stream *stream,
                              struct tw_buffer *records, struct tw_error *err)
{
    struct tw_ctf_record *record = add_record(records, TW_RECORD_LOSS, stream, 0);
    struct tw_ctf_cpu *cpu = cpu_of(reader, stream);
    struct tw_ctf_loss *loss = &stream->loss;

    if (!record)
        return tw_fail_memory(err);
    record->loss.count = loss->count;
    record->loss.duration_ns = TW_MAX(loss->span.end_ns - stream->ts_ns, 0);
    record->loss.has_times = loss->has_times;
    record->loss.is_damage = loss->is_damage;
    record->loss.is_kernel = tw_ctf_trace_of(stream->chain)->is_kernel;
    loss->is_pending = false;
    if (cpu)
        cpu->is_known = false;
    return true;
}

TW_RARE static const struct tw_ctf_class *
compile_class(struct reader *reader, const struct tw_ctf_stream *stream, struct tw_error *err)
{
    struct tw_ctf_trace *trace = tw_ctf_trace_of(stream->chain);

    if (trace->is_kernel && trace->is_other_host) {
        tw_error_set(err, TW_ERR_UNREADABLE,
                     "the folder holds the kernels of '%.100s' and '%.100s'; open each host's "
                     "folder as a trace of its own",
                     reader->session.host, trace->host);
        return NULL;
    }
    return trace->classes[stream->event->number] = tw_ctf_class_compile(
               trace, stream->chain->packet.class, stream->event, &reader->threads, err);
}

/* Copies the event that the reading's cursor has just passed. NULL if memory ran out. */
static inline struct tw_ctf_record *copy_event(const struct tw_ctf_reading *reading,
                                               const struct tw_ctf_stream *stream,
                                               const struct tw_ctf_class *class, uint64_t start,
                                               struct tw_buffer *records)
{
    const struct tw_ctf_cursor *cursor = &reading->decoder.cursor;
    size_t carried_bytes = class->carried_count * sizeof *cursor->slots;
    size_t bytes = (cursor->at + 7) / 8 - start / 8;
    struct tw_ctf_record *record =
        add_record(records, TW_RECORD_EVENT, stream, carried_bytes + bytes);

    if (!record)
        return NULL;
    record->event.class = class;
    record->event.at = start;
    record->event.bits = (uint32_t)(cursor->at - start);
    record->event.cost = (uint32_t)reading->last_cost;
    if (TW_UNLIKELY(carried_bytes))
        memcpy(record + 1, cursor->slots + 1, carried_bytes);
    memcpy((uint8_t *)(record + 1) + carried_bytes, tw_ctf_byte_at(cursor, start), bytes);
    return record;
}

/* Puts the last record on its thread. False if memory ran out. */
static inline bool place_event(struct reader *reader, const struct tw_ctf_stream *stream,
                               struct tw_ctf_record *record, struct tw_buffer *records)
{
    const struct tw_ctf_class *class = record->event.class;
    struct tw_ctf_placement placement;

    placement.ids = &record->event.ids;
    placement.cpu = stream->cpu;
    if (!tw_ctf_threads_place(&reader->threads, &class->clues, reader->clues, stream->ts_ns,
                              class->trace->is_other_host, &placement))
        return false;
    record->cpu = placement.cpu;
    for (size_t i = 0; i < placement.learned_count; i++) {
        if (!(record = add_record(records, TW_RECORD_INNER_IDS, stream, 0)))
            return false;
        record->inner_ids = placement.learned[i];
    }
    return true;
}

static inline bool take_event(struct reader *reader, struct tw_ctf_stream *stream,
                              struct tw_buffer *records, struct tw_error *err)
{
    const struct tw_ctf_trace *trace = tw_ctf_trace_of(stream->chain);
    const struct tw_ctf_class *class = trace->classes[stream->event->number];
    uint64_t start;

    if (TW_UNLIKELY(!class) && !(class = compile_class(reader, stream, err)))
        return false;
    enum tw_step step = tw_ctf_stream_take(stream, &reader->reading, &class->framing, &start, err);

    if (step != TW_STEP_ITEM)
        return step == TW_STEP_END;
    reader->has_events = true;
    struct tw_ctf_record *record = copy_event(&reader->reading, stream, class, start, records);

    return (record && place_event(reader, stream, record, records)) || tw_fail_memory(err);
}

TW_HOT static bool merge_streams(struct reader *reader, struct tw_buffer *records,
                                 struct tw_error *err)
{
    const uint64_t allowance = reader->reading.allowance;

    for (size_t count = 0; reader->order.count && count < TW_BATCH_EVENTS &&
                           allowance - reader->reading.allowance < CHUNK_COST;
         count++) {
        size_t number = reader->order.turns[0].number;
        struct tw_ctf_stream *stream = &reader->session.streams.items[number];

        if (stream->chain && !(stream->loss.is_pending ? take_loss(reader, stream, records, err)
                                                       : take_event(reader, stream, records, err)))
            return false;
        enum tw_step step = tw_ctf_stream_advance(stream, &reader->reading, err);

        if (step == TW_STEP_FAILED)
            return false;
        if (step == TW_STEP_ITEM) {
            tw_ctf_heap_replace_first(&reader->order,
                                      (struct tw_ctf_turn){ stream->ts_ns, number });
            continue;
        }
        if (cpu_of(reader, stream))
            cpu_of(reader, stream)->has_ended = true;
        tw_ctf_heap_drop_first(&reader->order);
    }
    return true;
}

static bool hand_over_notes(struct reader *reader, struct tw_batch *batch, struct tw_error *err)
{
    for (size_t i = 0; !reader->damage.count && i < reader->notes.warnings.count; i++) {
        const struct tw_warning *warning = &reader->notes.warnings.items[i];
        enum tw_warning_kind kind = tw_warning_kind_of(warning->kind);

        if (kind == TW_WARN_DAMAGED_DATA || kind == TW_WARN_CUT_SHORT)
            reader->damage = *warning;
    }
    if (!tw_notes_check(&reader->notes, err))
        return false;
    tw_notes_merge(&batch->notes, &reader->notes, 0);
    tw_notes_free(&reader->notes);
    return !reader->has_ended || reader->has_events || !reader->damage.count ||
           tw_fail(err, TW_ERR_UNREADABLE, "%s", reader->damage.meaning);
}

static enum tw_step read_chunk(void *state, struct tw_chunk *chunk, struct tw_batch *batch,
                               struct tw_error *err)
{
    struct reader *reader = state;
    const struct tw_source *source = reader->reading.source;

    if (reader->has_ended)
        return TW_STEP_END;
    bool ok = merge_streams(reader, &chunk->bytes, err);

    reader->has_ended = !reader->order.count;
    if (!ok || !hand_over_notes(reader, batch, err)) {
        name_source(source, err);
        return TW_STEP_FAILED;
    }
    tw_source_report(source, reader->reading.entered_bytes, reader->session.stream_bytes);
    return TW_STEP_ITEM;
}

static bool parse(const void *state, const struct tw_chunk *chunk, struct tw_batch *batch,
                  struct tw_error *err)
{
    (void)state;
    return tw_ctf_decode_records(&chunk->bytes, batch, err);
}

const struct tw_reader_class tw_ctf_reader = {
    .id = "ctf",
    .name = "CTF",
    .calls = &ust_calls,
    .probe = probe,
    .open = open_traces,
    .close = close_traces,
    .read = read_chunk,
    .parse = parse,
};
